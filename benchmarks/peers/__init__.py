"""The baselines: what a capable user would write without mfjax."""
