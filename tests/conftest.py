"""Fixtures for the whole test suite."""

import os

import jax
import pytest

# Newer versions of XLA have only the slower code generator, and abort on its flag.
QUICK_COMPILATION = "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"


def pytest_configure(config):
    """Most of the suite's time goes to compiling, here and in child processes, so save on that."""
    if jax.__version_info__[:2] == (0, 10):
        os.environ.setdefault("XLA_FLAGS", QUICK_COMPILATION)
    if cache := getattr(config, "cache", None):
        folder = str(cache.mkdir("jax"))
        os.environ["JAX_COMPILATION_CACHE_DIR"] = folder
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"
        jax.config.update("jax_compilation_cache_dir", folder)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


@pytest.fixture
def x64():
    """Let JAX compute in float64 for one test."""
    with jax.enable_x64(True):
        yield
