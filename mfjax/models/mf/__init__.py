"""The Magic Formula in versions 5.2, 6.1 and 6.2."""
