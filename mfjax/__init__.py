"""Differentiable Pacejka Magic Formula tires in JAX. SI units, radians and ISO axes throughout."""

from mfjax.errors import InputError, Remark
from mfjax.fitting.curves import CurveFits, fit_curves
from mfjax.fitting.fit import fit
from mfjax.fitting.many import fit_many
from mfjax.fitting.result import FitResult
from mfjax.measurements.container import Measurements
from mfjax.measurements.reading import read
from mfjax.measurements.synthetic import example_measurements
from mfjax.models.example import example_tire
from mfjax.models.formula import curve
from mfjax.models.interface import Forces
from mfjax.models.tire import Tire, stack
from mfjax.tirefiles import load, save

__all__ = [
    "CurveFits",
    "FitResult",
    "Forces",
    "InputError",
    "Measurements",
    "Remark",
    "Tire",
    "curve",
    "example_measurements",
    "example_tire",
    "fit",
    "fit_curves",
    "fit_many",
    "load",
    "read",
    "save",
    "stack",
]
