"""Tests, intervals and the bootstrap."""
