"""Sensitivity studies, against operating conditions and by coefficient."""
