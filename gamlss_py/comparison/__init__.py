"""Comparing models, testing them against each other, and drawing them side by side."""
