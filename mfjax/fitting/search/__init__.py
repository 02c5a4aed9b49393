"""The search for the best coefficients of one stage, and their standard errors."""
