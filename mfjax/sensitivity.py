"""Sensitivity studies: against load, camber and pressure, and by coefficient."""

from mfjax.analysis.studies.local import Local, local
from mfjax.analysis.studies.sobol import Sobol, sobol
from mfjax.analysis.studies.trends import AxleGrip, Trend, axle, trend

__all__ = ["AxleGrip", "Local", "Sobol", "Trend", "axle", "local", "sobol", "trend"]
