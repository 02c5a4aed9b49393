"""Sideslip and road friction, sample by sample, from the sensors of a production car."""
