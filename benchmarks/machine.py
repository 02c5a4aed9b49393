"""What the benchmarks ran on."""

import os
import platform
import re
from pathlib import Path

import jax
import numpy as np
import scipy


def description() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    devices = jax.devices()
    return (
        f"{named[1] if named else platform.processor()}, {os.cpu_count()} cores; "
        f"JAX {jax.__version__} on {len(devices)} × {devices[0].device_kind}; "
        f"Python {platform.python_version()}, NumPy {np.__version__}, SciPy {scipy.__version__}"
    )
