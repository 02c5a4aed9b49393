"""Bounded least squares in batches, on any device. Nothing in here knows of tires."""
