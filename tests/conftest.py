"""Fixtures for the whole test suite."""

import os

import jax
import pytest


def pytest_configure(config):
    """The workers and their child processes share compilations, and later runs reuse them."""
    if cache := getattr(config, "cache", None):
        folder = str(cache.mkdir("jax"))
        os.environ["JAX_COMPILATION_CACHE_DIR"] = folder
        jax.config.update("jax_compilation_cache_dir", folder)


@pytest.fixture
def x64():
    """Let JAX compute in float64 for one test."""
    with jax.enable_x64(True):
        yield
