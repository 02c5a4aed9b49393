"""Differentiable Pacejka Magic Formula tires in JAX. SI units, radians and ISO axes throughout."""

import importlib
from types import ModuleType

from mfjax import export, sensitivity, vehicle
from mfjax.analysis.bands import Band
from mfjax.analysis.checks.check import check
from mfjax.analysis.checks.findings import Finding
from mfjax.analysis.peaks import Peak, peak
from mfjax.errors import InputError, Remark
from mfjax.fitting.conversion import convert
from mfjax.fitting.curves.fit import CurveFits, fit_curves
from mfjax.fitting.fit import fit
from mfjax.fitting.many import fit_many
from mfjax.fitting.quality.confidence import band, bootstrap
from mfjax.fitting.quality.validation import Validation, validate
from mfjax.fitting.refit.fit import Refit, refit
from mfjax.fitting.result import FitResult
from mfjax.friction.estimator import FrictionEstimate, FrictionEstimator
from mfjax.measurements.container import Measurements
from mfjax.measurements.reader.reading import read
from mfjax.measurements.synthetic import example_measurements
from mfjax.models.example import example_tire
from mfjax.models.formula import curve
from mfjax.models.interface import Forces, Properties
from mfjax.models.tire import Tire, stack
from mfjax.tirefiles import load, save
from mfjax.views.report.page import report

__all__ = [
    "Band",
    "CurveFits",
    "Finding",
    "FitResult",
    "Forces",
    "FrictionEstimate",
    "FrictionEstimator",
    "InputError",
    "Measurements",
    "Peak",
    "Properties",
    "Refit",
    "Remark",
    "Tire",
    "Validation",
    "band",
    "bootstrap",
    "check",
    "convert",
    "curve",
    "example_measurements",
    "example_tire",
    "export",
    "fit",
    "fit_curves",
    "fit_many",
    "load",
    "peak",
    "read",
    "refit",
    "report",
    "save",
    "sensitivity",
    "stack",
    "validate",
    "vehicle",
]


def __getattr__(name: str) -> ModuleType:
    """`mfjax.plot` loads matplotlib, so it waits until it is used."""
    if name == "plot":
        return importlib.import_module("mfjax.plot")
    raise AttributeError(f"module 'mfjax' has no attribute {name!r}")
