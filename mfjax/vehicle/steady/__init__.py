"""A car at its steady state: trims, its limits, and laps."""
