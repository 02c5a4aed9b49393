"""Differentiable Pacejka Magic Formula tires in JAX. SI units, radians and ISO axes throughout."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mfjax import control, export, sensitivity, vehicle
    from mfjax.analysis.bands import Band
    from mfjax.analysis.checks.check import check
    from mfjax.analysis.findings import Finding
    from mfjax.analysis.peaks import Peak, peak
    from mfjax.analysis.tread import tread_temperature
    from mfjax.errors import InputError, Remark
    from mfjax.fitting.conversion import convert
    from mfjax.fitting.curves.fit import CurveFits, fit_curves
    from mfjax.fitting.fit import fit, fit_many
    from mfjax.fitting.quality.confidence import band, bootstrap
    from mfjax.fitting.quality.sampling import sample
    from mfjax.fitting.quality.validation import Validation, validate
    from mfjax.fitting.refit.fit import Refit, refit
    from mfjax.fitting.result import FitResult
    from mfjax.friction.driving import estimate_friction
    from mfjax.friction.estimator import FrictionEstimate, FrictionEstimator
    from mfjax.measurements.container import Measurements
    from mfjax.measurements.reader.reading import read
    from mfjax.measurements.synthetic import example_measurements
    from mfjax.models.example import example_tire
    from mfjax.models.formula import curve
    from mfjax.models.interface import Forces, Properties
    from mfjax.models.tire import Tire, stack
    from mfjax.models.trainable import Trainable
    from mfjax.simulators.borrowing import borrow
    from mfjax.simulators.edits import edit
    from mfjax.simulators.saving import save
    from mfjax.tirefiles import load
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
    "Trainable",
    "Validation",
    "band",
    "bootstrap",
    "borrow",
    "check",
    "control",
    "convert",
    "curve",
    "edit",
    "estimate_friction",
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
    "sample",
    "save",
    "sensitivity",
    "stack",
    "tread_temperature",
    "validate",
    "vehicle",
]

_MODULES = ("control", "export", "plot", "sensitivity", "vehicle")
_NAMES_IN = {
    "analysis.bands": "Band",
    "analysis.checks.check": "check",
    "analysis.findings": "Finding",
    "analysis.peaks": "Peak peak",
    "analysis.tread": "tread_temperature",
    "errors": "InputError Remark",
    "fitting.conversion": "convert",
    "fitting.curves.fit": "CurveFits fit_curves",
    "fitting.fit": "fit fit_many",
    "fitting.quality.confidence": "band bootstrap",
    "fitting.quality.sampling": "sample",
    "fitting.quality.validation": "Validation validate",
    "fitting.refit.fit": "Refit refit",
    "fitting.result": "FitResult",
    "friction.driving": "estimate_friction",
    "friction.estimator": "FrictionEstimate FrictionEstimator",
    "measurements.container": "Measurements",
    "measurements.reader.reading": "read",
    "measurements.synthetic": "example_measurements",
    "models.example": "example_tire",
    "models.formula": "curve",
    "models.interface": "Forces Properties",
    "models.tire": "Tire stack",
    "models.trainable": "Trainable",
    "simulators.borrowing": "borrow",
    "simulators.edits": "edit",
    "simulators.saving": "save",
    "tirefiles": "load",
    "views.report.page": "report",
}


def __getattr__(name: str) -> Any:
    """Each name is imported when it is first used, so that a small job waits only for its own."""
    if name in _MODULES:
        return importlib.import_module(f"mfjax.{name}")
    for module, names in _NAMES_IN.items():
        if name in names.split():
            return globals().setdefault(
                name, getattr(importlib.import_module(f"mfjax.{module}"), name)
            )
    raise AttributeError(f"module 'mfjax' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_MODULES})
