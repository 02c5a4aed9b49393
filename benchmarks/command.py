"""The whole `mfjax fit` command, from a new process to the written file."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import mfjax
from benchmarks import report, rig
from benchmarks.peers import scipy_fit


def peak_memory(arguments: list[str], **environment: str) -> float:
    """Run Python with these arguments, and give its peak resident memory in MB."""
    # This process may hold a GPU too, so the child must not reserve all of it.
    environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false", **environment}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = subprocess.Popen([sys.executable, *arguments], env=environment, **quiet)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"failed: python {' '.join(arguments)}")
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def run() -> list[report.Row]:
    with tempfile.TemporaryDirectory() as scratch:
        source = rig.find(Path(scratch))
        files = [str(source.cornering), str(source.drive_brake)]
        arguments = ["-m", "mfjax", "fit", *files, "-o", f"{scratch}/tire.tir"]
        arguments += ["--radius", str(source.radius)]
        cold, *warm = (
            report.timed(
                lambda: peak_memory(arguments, JAX_COMPILATION_CACHE_DIR=f"{scratch}/cache")
            )
            for _ in range(4)
        )
        data = mfjax.read(files)
    theirs = report.best(lambda: scipy_fit.fit(data, 1, 40, source.radius), 2)
    return [
        report.Row(
            f"`mfjax fit`, 64 starts, all {source.label}, {cache} cache",
            seconds,
            "one SciPy start",
            theirs,
            notes=f"peak memory {memory:.0f} MB",
        )
        for cache, (seconds, memory) in (("cold", cold), ("warm", min(warm)))
    ]
