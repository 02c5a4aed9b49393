"""The models with one curve for each channel: Pacejka '89 and '94, simple and per-load."""
