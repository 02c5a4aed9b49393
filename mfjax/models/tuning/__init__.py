"""Changes to a tire by what they do to its curves, and not by single coefficients."""
