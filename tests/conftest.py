"""Fixtures for the whole test suite."""

import jax
import pytest


@pytest.fixture
def x64():
    """Let JAX compute in float64 for one test."""
    with jax.enable_x64(True):
        yield
