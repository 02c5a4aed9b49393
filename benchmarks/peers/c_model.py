"""Builds model.c for this machine: vectorised with glibc's libmvec, and on all cores."""

import ctypes
import platform
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

_FLAGS = "-O3 -march=native -ffast-math -fopenmp -fPIC".split()


def build(coefficients: Mapping[str, float], inputs: np.ndarray) -> Callable[[], np.ndarray] | None:
    """A call that gives Fx, Fy and Mz for the five rows of `inputs`; None if it cannot be built."""
    defines = [f"-D{name}=p[{index}]" for index, name in enumerate(coefficients)]
    defines.append(f"-Dreal={'float' if inputs.dtype == np.float32 else 'double'}")
    wide = ["-mprefer-vector-width=512"] if platform.machine() == "x86_64" else []
    source = Path(__file__).with_name("model.c")
    with tempfile.TemporaryDirectory() as scratch:
        # Linked apart, since -ffast-math there would flush subnormals in this whole process.
        steps = (
            ["gcc", *_FLAGS, *wide, *defines, "-c", str(source), "-o", "model.o"],
            ["gcc", "-shared", "-fopenmp", "model.o", "-o", "model.so", "-lm"],
        )
        try:
            for step in steps:
                subprocess.run(step, cwd=scratch, check=True)
            library = ctypes.CDLL(f"{scratch}/model.so")
        except (OSError, subprocess.CalledProcessError):
            return None
    values = np.array(list(coefficients.values()), inputs.dtype)
    out = np.empty((3, inputs.shape[1]), inputs.dtype)

    def call() -> np.ndarray:
        library.combined(ctypes.c_long(inputs.shape[1]), values.ctypes, inputs.ctypes, out.ctypes)
        return out

    return call
