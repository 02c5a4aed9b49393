"""Test data: the container, and the readers that fill it."""
