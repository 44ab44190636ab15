"""Comparing models, testing them against each other, and choosing among them."""
