"""Differentiable Pacejka Magic Formula tires in JAX. SI units, radians and ISO axes throughout."""

import lazy_loader

from mfjax import source as _source  # noqa: F401, as it must see the files before any is imported.

# The stub lists the public names. Each is imported at its first use, so a small job starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# `from mfjax import *` must not wait for Matplotlib.
__all__.remove("plot")
