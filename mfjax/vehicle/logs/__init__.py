"""Driving logs, from a raw table to the motion of a car."""
