"""The tires of both axles, from a driving log."""
