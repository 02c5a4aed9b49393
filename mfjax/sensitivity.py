"""Sensitivity studies: against load, camber and pressure, and by coefficient."""

from mfjax.analysis.derivatives import Local, local
from mfjax.analysis.trends import AxleGrip, Trend, axle, trend
from mfjax.analysis.variance import Sobol, sobol

__all__ = ["AxleGrip", "Local", "Sobol", "Trend", "axle", "local", "sobol", "trend"]
