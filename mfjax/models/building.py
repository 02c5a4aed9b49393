"""Turns published coefficients into a tire's structure and vector."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from mfjax.errors import InputError, remark
from mfjax.models import evaluation, marks, registry
from mfjax.models.axes import AXES
from mfjax.models.backend.maths import NUMPY
from mfjax.models.classic.family import refuse_if_typed
from mfjax.models.interface import ModelType, Structure
from mfjax.models.quantities import Inputs
from mfjax.units import SIZES

_LARGEST = float(np.finfo(np.float32).max)
_SLIP_UNITS = {"kappa": {"ratio": "1", "%": "%"}, "alpha": {"rad": "rad", "deg": "deg"}}


def build(
    model: str,
    coefficients: Mapping[str, Any],
    axes: str | None,
    rule: str | None,
    units: Mapping[str, str],
) -> tuple[Structure, np.ndarray]:
    """The structure and the vector for the arguments of `Tire.from_coefficients`."""
    kind = registry.model_type(model)
    if not isinstance(coefficients, Mapping) or not all(isinstance(k, str) for k in coefficients):
        raise InputError("give the coefficients by name, as in {'PCY1': 1.3} or {'a': [1.3, ...]}")
    pairs, loads = kind.expand(coefficients)
    structure = registry.structure_of(model, axes, rule, loads)
    definition = registry.definition(structure)
    given = definition.complete(_in_si(kind, _by_name(structure, pairs), units))
    for name, value in given.items():
        if abs(value) > _LARGEST:
            raise InputError(f"{name} = {value:g} is too large for a coefficient")
    listed = [given.get(name, c.default) for name, c in definition.coefficients.items()]
    values = np.array(listed + [0.0] * len(marks.NAMES))
    if kind.axes_by_slope:
        structure = _with_likely_axes(structure, values, given, kind.axes_by_slope, bool(axes))
    return structure, values


def _by_name(structure: Structure, pairs: list[tuple[str, Any]]) -> dict[str, float]:
    given, known = dict(pairs), registry.positions(structure)
    # A fit gives hundreds of floats under their own names, which are checked all at once.
    is_plain = len(given) == len(pairs) and set(map(type, given.values())) == {float}
    if is_plain and given.keys() <= known.keys() and math.isfinite(sum(given.values())):
        return given
    given = {}
    for spelt, value in pairs:
        name = spelt if spelt in known else registry.spelt(structure, spelt)
        if given.setdefault(name, number := _finite(name, value)) != number:
            raise InputError(f"{name} is given twice, with different values")
    return given


def _finite(name: str, value: Any) -> float:
    try:
        number = float(value) if isinstance(value, float) or not np.ndim(value) else math.nan
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        has_comma = isinstance(value, str) and "," in value
        hint = "; write a decimal point, not a comma" * has_comma
        raise InputError(f"{name} must be a finite number, not {repr(value)[:60]}{hint}")
    return number


def _in_si(kind: ModelType, given: dict[str, float], units: Mapping[str, str]) -> dict[str, float]:
    """Convert B, which is per unit of slip, and Sh, which is a slip."""
    if not isinstance(units, Mapping):
        raise InputError("units= is by slip, as in {'alpha': 'deg'}")
    if units and not kind.takes_units:
        raise InputError(f"the units of {kind.name} coefficients are fixed, so it takes no units=")
    for slip, unit in units.items():
        if unit not in list(_SLIP_UNITS.get(slip, ())):
            raise InputError("units= takes {'kappa': '%' or 'ratio', 'alpha': 'deg' or 'rad'}")
        size = SIZES[_SLIP_UNITS[slip][unit]]
        for name in given:
            if match := re.fullmatch(rf"(B|Sh)[{'x' if slip == 'kappa' else 'yzt'}]\d*", name):
                given[name] *= size if match[1] == "Sh" else 1 / size
    return given


def _with_likely_axes(
    structure: Structure,
    values: np.ndarray,
    given: Mapping[str, float],
    by_slope: tuple[str, str],
    stated: bool,
) -> Structure:
    """Choose the axes by the sign of Fy's slope. Stated axes must agree with it."""
    p = evaluation.named(values, structure)
    with np.errstate(all="ignore"):
        nominal = registry.definition(structure).properties(p, Inputs(p.FNOMIN), "plain", NUMPY)
    if not nominal.cornering_stiffness > 0:
        return structure
    rises = AXES[structure.axes].cornering_slope < 0
    trend = f"Fy {'rises' if rises else 'falls'} with slip angle in this {structure.model} set"
    other = by_slope[0 if rises else 1]
    if stated:
        fault = f"{trend}, so in {structure.axes} axes it pushes the wrong way"
        refuse_if_typed(given, f"{fault}; are they {other}? Without axes, the slope decides")
        return structure
    remark(f"{trend}, so its axes are taken to be {other}")
    return structure._replace(axes=other)
