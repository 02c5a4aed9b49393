"""The whole `mfjax fit` command, from a new process to the written file."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import mfjax
from benchmarks import report, rig
from benchmarks.peers import scipy_fit

# A child's peak starts at its parent's size, so a small process stands in between.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_memory(arguments: list[str], **environment: str) -> float:
    """Run Python with these arguments, and give its peak resident memory in MB."""
    # This process may hold a GPU too, so the child must not reserve all of it.
    environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false", **environment}
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, check=True)
    return int(done.stdout) / (1e6 if sys.platform == "darwin" else 1e3)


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
