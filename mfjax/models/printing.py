"""Figures as tires and results show them when they are printed."""

from typing import Any

import jax
import numpy as np

from mfjax.models import marks
from mfjax.models.evaluation import named, properties_on_host
from mfjax.models.quantities import Inputs
from mfjax.models.ranges import nominal_load
from mfjax.models.registry import definition, positions
from mfjax.units import as_text


def figure(x: Any, digits: int = 4) -> str:
    """A number to a few digits, or the median of a batch. JAX's placeholders give "?"."""
    if not _has_numbers(x) or not np.size(x):
        return "?"
    text = as_text(float(np.median(np.asarray(x, float))), digits, grouped=True)
    return f"median {text}" if np.ndim(x) else text


def main_figures(tire: Any) -> str:
    """The formula's friction and the stiffness of each force at the nominal load, as a clause.

    It is empty where there are none, as for a traced tire or one of JAX's placeholders.
    """
    if not is_one_tire(tire):
        return ""
    with np.errstate(all="ignore"):
        p = named(tire._values, tire._structure)
        own = properties_on_host(tire, Inputs(load := nominal_load(p)), "capped")
        present = definition(tire._structure).channels(p)
    forces = (
        ("fx", own.mu_x, own.slip_stiffness, "N"),
        ("fy", own.mu_y, own.cornering_stiffness, "N/rad"),
    )
    parts = [
        f"{name.capitalize()} has friction {abs(mu):.3g} and stiffness {figure(abs(slope))} {unit}"
        for name, mu, slope, unit in forces
        if present[name]
    ]
    return f"; at {figure(load)} N, {', '.join(parts)}" if parts and load > 0 else ""


def is_one_tire(tire: Any) -> bool:
    """Whether it holds the numbers of one tire, and no batch, tracer or placeholder."""
    size = len(positions(tire._structure)) + len(marks.NAMES)
    return _has_numbers(tire._values) and tire._values.shape == (size,)


def _has_numbers(x: Any) -> bool:
    is_array = isinstance(x, float | np.number | np.ndarray | jax.Array)
    return is_array and not isinstance(x, jax.core.Tracer) and np.asarray(x).dtype.kind in "biuf"
