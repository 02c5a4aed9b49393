"""Speed and memory beside NumPy, SciPy and C, as ratios in one run: `python -m benchmarks`."""
