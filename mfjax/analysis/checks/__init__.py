"""Checks of whether a tire behaves like a real one."""
