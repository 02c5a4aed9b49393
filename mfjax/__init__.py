"""Differentiable Pacejka Magic Formula tires in JAX. SI units, radians and ISO axes throughout."""

from mfjax.errors import InputError, Remark
from mfjax.models.example import example_tire
from mfjax.models.interface import Forces
from mfjax.models.tire import Tire, stack
from mfjax.tirefiles import load, save
