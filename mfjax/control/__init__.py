"""Predictive controllers, as pure functions of pytrees, in SI units and ISO axes."""

from mfjax.control.gauss_newton import GaussNewton
from mfjax.control.inputs import Input
from mfjax.control.mppi import MPPI
from mfjax.control.planner import Memory

__all__ = ["MPPI", "GaussNewton", "Input", "Memory"]
