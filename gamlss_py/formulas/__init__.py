"""From formulas and a table to checked responses, covariates and design columns."""
