"""Fitted models, and their verbs."""
