"""Differentiable Pacejka Magic Formula tires in JAX. SI units, radians and ISO axes throughout."""

from mfjax.errors import InputError, Remark
from mfjax.fitting.fit import fit
from mfjax.fitting.result import FitResult
from mfjax.measurements.container import Measurements
from mfjax.measurements.reading import read
from mfjax.measurements.synthetic import example_measurements
from mfjax.models.example import example_tire
from mfjax.models.interface import Forces
from mfjax.models.tire import Tire, stack
from mfjax.tirefiles import load, save

__all__ = [
    "FitResult",
    "Forces",
    "InputError",
    "Measurements",
    "Remark",
    "Tire",
    "example_measurements",
    "example_tire",
    "fit",
    "load",
    "read",
    "save",
    "stack",
]
