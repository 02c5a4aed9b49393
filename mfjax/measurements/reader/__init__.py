"""From measurement files to columns in SI units and ISO axes."""
