"""Plots. Only the modules in here import matplotlib."""
