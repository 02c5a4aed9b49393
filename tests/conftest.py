"""Fixtures for the whole test suite."""

import gc
import os
from pathlib import Path

import jax
import pytest

from mfjax.models.backend import programs

MAPS, MOST_MAPS = Path("/proc/self/maps"), 40_000  # Linux allows 65,530 by default.

# These are cheap, and most of what they test is done by pandas, matplotlib, typer or JAX.
ON_BOTH_VERSIONS = (
    "tests/measurements/",
    "tests/views/test_curves.py",
    "tests/models/test_programs.py",
    "tests/cli/test_inspect.py",
    "tests/cli/test_eval.py",
)


def pytest_configure(config):
    """Most of the suite's time goes to compiling, here and in child processes, so cache that."""
    # Tracing leaves millions of live objects, which the collector would go through again and again.
    gc.set_threshold(50_000, 20, 20)
    if cache := getattr(config, "cache", None):
        folder = os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache.mkdir("jax")))
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
        jax.config.update("jax_compilation_cache_dir", folder)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def pytest_itemcollected(item):
    if item.nodeid.startswith(ON_BOTH_VERSIONS):
        item.add_marker("both_versions")


def pytest_runtest_logfinish():
    """Free what a test leaves behind, and keep what survives out of all later collections.

    While a jitted function lives, JAX keeps each NumPy array that it captured in the precision of
    that time. A dead one from a test in float64 could otherwise break a later test in float32.
    """
    gc.collect()
    gc.freeze()


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    # Each compiled program keeps many memory maps, and a process that runs out of them crashes.
    if report.duration > 0.5 and MAPS.exists() and MAPS.read_bytes().count(b"\n") > MOST_MAPS:
        jax.clear_caches()
        programs.forget()
        gc.unfreeze()
    if report.skipped and item.config.getoption("no_skips"):
        report.outcome, report.longrepr = "failed", report.longrepr[-1]
    return report


@pytest.fixture
def x64():
    """Let JAX compute in float64 for one test."""
    with jax.enable_x64(True):
        yield


@pytest.fixture(autouse=True, scope="session")
def receipts(tmp_path_factory):
    """Keep the commands' receipts out of the user's own state folder."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
