"""Tires and vehicles for other tools, from the same equations, in SI units and ISO axes."""

from mfjax.export.c_source import to_c
from mfjax.export.fmu import to_fmu
from mfjax.export.frameworks import to_casadi, to_torch
from mfjax.export.lookup import LookupTable, to_table
from mfjax.export.plain_python import to_python

__all__ = ["LookupTable", "to_c", "to_casadi", "to_fmu", "to_python", "to_table", "to_torch"]
