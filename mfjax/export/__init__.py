"""A tire for other tools, from the same equations. SI units, radians and ISO axes throughout."""

from mfjax.export.c_source import to_c
from mfjax.export.fmu import to_fmu
from mfjax.export.frameworks import to_casadi, to_torch
from mfjax.export.lookup import LookupTable, to_table

__all__ = ["LookupTable", "to_c", "to_casadi", "to_fmu", "to_table", "to_torch"]
