"""How good a fitted tire is: its errors, confidence bands and validation."""
