"""Fitting and scoring a Dask DataFrame. Nothing imports this until one is passed."""
