"""From coefficients as they were published to a tire's structure and vector."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from mfjax.errors import InputError, remark
from mfjax.models import classic, evaluation, pacejka, per_load, ranges, registry
from mfjax.models.elementwise import NUMPY
from mfjax.models.interface import Inputs, Structure

_LARGEST = float(np.finfo(np.float32).max)
_SLIP_UNITS = {"kappa": {"ratio": 1.0, "%": 0.01}, "alpha": {"rad": 1.0, "deg": math.pi / 180}}


def build(
    model: str,
    coefficients: Mapping[str, Any],
    axes: str | None,
    rule: str | None,
    units: Mapping[str, str],
) -> tuple[Structure, np.ndarray]:
    registry.require_model(model)
    if not isinstance(coefficients, Mapping) or not all(isinstance(k, str) for k in coefficients):
        raise InputError("give the coefficients by name, as in {'PCY1': 1.3} or {'a': [1.3, ...]}")
    pairs = list(coefficients.items())
    loads: tuple[int, ...] = ()
    if model == "per-load":
        pairs, loads = per_load.named(coefficients)
    elif model in pacejka.FAMILIES:
        pairs = pacejka.named(model, coefficients)
    structure = registry.structure_of(model, axes, rule, loads)
    given = _in_si(model, _by_name(structure, pairs), units)
    if model == "per-load":
        per_load.require_curves(given, loads)
        loads_given = [value for name, value in given.items() if name.startswith("Fz")]
        if len(set(loads_given)) > 1:
            given = {"FZMIN": min(loads_given), "FZMAX": max(loads_given)} | given
    if model not in registry.MF_MODELS and "FNOMIN" not in given:
        given |= _implied_load(given)
    definition = registry.definition(structure)
    given = definition.complete(given)
    for name, value in given.items():
        if abs(value) > _LARGEST:
            raise InputError(f"{name} = {value:g} is too large for a coefficient")
    values = np.array([given.get(name, c.default) for name, c in definition.coefficients.items()])
    if model not in registry.MF_MODELS:
        _tell_if_incomplete(structure, values, given)
        structure = _by_slope(structure, values, stated=axes is not None)
    return structure, values


def _by_name(structure: Structure, pairs: list[tuple[str, Any]]) -> dict[str, float]:
    given: dict[str, float] = {}
    for spelt, value in pairs:
        name = registry.spellings(structure).get(spelt.upper(), spelt)
        registry.require_known(structure, [name])
        if given.setdefault(name, _finite(name, value)) != float(value):
            raise InputError(f"{name} is given twice, with different values")
    return given


def _finite(name: str, value: Any) -> float:
    try:
        number = math.nan if np.ndim(value) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{name} must be a finite number, not {repr(value)[:60]}")
    return number


def _in_si(model: str, given: dict[str, float], units: Mapping[str, str]) -> dict[str, float]:
    """B is per unit of slip, and Sh is a slip."""
    if not isinstance(units, Mapping):
        raise InputError("units= is by slip, as in {'alpha': 'deg'}")
    if units and model not in ("simple", "per-load"):
        raise InputError(f"the units of {model} coefficients are fixed, so it takes no units=")
    for slip, unit in units.items():
        if unit not in list(_SLIP_UNITS.get(slip, ())):
            raise InputError("units= takes {'kappa': '%' or 'ratio', 'alpha': 'deg' or 'rad'}")
        size = _SLIP_UNITS[slip][unit]
        for name in given:
            if found := re.fullmatch(rf"(B|Sh)[{'x' if slip == 'kappa' else 'yzt'}]\d*", name):
                given[name] *= size if found[1] == "Sh" else 1 / size
    return given


def _implied_load(given: dict[str, float]) -> dict[str, float]:
    """A load at which the curves are meant to hold, where that is not a car's."""
    if powers := [name for name in ("Bxp", "Byp", "Bzp") if given.get(name)]:
        raise InputError(f"{powers[0]} needs FNOMIN, the load at which B is as given")
    if loads := [value for name, value in given.items() if name.startswith("Fz")]:
        return {"FNOMIN": float(np.median(loads))}
    if 0 < given.get("FZMAX", 0.0) < ranges.NO_LIMIT / 2:
        return {"FNOMIN": (max(given.get("FZMIN", 0.0), 0.0) + given["FZMAX"]) / 2}
    # A quarter of the way to where a linear law would bring friction or B to zero.
    laws = [
        (f"{stem}{axis}{n}".removesuffix("0"), f"{stem}{axis}{n + 1}")
        for stem, n in (("D", 1), ("B", 0))
        for axis in "xy"
    ]
    ends = [-given[a] / given[b] / 4 for a, b in laws if given.get(a, 0.0) * given.get(b, 0.0) < 0]
    if min(ends, default=math.inf) < 2000:
        return {"FNOMIN": min(ends)}
    rising = any(given.get(f"D{axis}{power}") for axis in "xy" for power in (1, 2))
    peak = max(abs(given.get(name, 0.0)) for name in ("Dx", "Dy"))
    return {"FNOMIN": peak} if peak and not rising else {}


def _tell_if_incomplete(structure: Structure, values: np.ndarray, given: dict[str, float]) -> None:
    p, family = evaluation.named(values, structure), registry.family(structure)
    for channel, axis in classic.CURVES.items():
        letter = {"x": "b", "y": "a", "z": "c"}[axis]
        begun = any(x and re.fullmatch(rf"{letter}\d+|[BCD]{axis}\d?", n) for n, x in given.items())
        if begun and not family.has(p, channel):
            remark(
                f"{channel.capitalize()} is zero, as a main coefficient is missing: {family.needs}"
            )


def _by_slope(structure: Structure, values: np.ndarray, *, stated: bool) -> Structure:
    """The sign of Fy's slope tells axes that were not stated, and tests those that were."""
    p = evaluation.named(values, structure)
    with np.errstate(all="ignore"):
        found = registry.definition(structure).properties(p, Inputs(p.FNOMIN), "plain", NUMPY)
    if not found.cornering_stiffness > 0:
        return structure
    slip, _, force = classic.SIGNS[structure.axes]
    rises = slip * force > 0
    trend = f"Fy {'rises' if rises else 'falls'} with slip angle in this {structure.model} set"
    other = "adapted-sae" if rises else "sae" if structure.model in pacejka.FAMILIES else "iso"
    if stated:
        remark(f"{trend}, so in {structure.axes} axes it pushes the wrong way; are they {other}?")
        return structure
    remark(f"{trend}, so its axes are taken to be {other}")
    return structure._replace(axes=other)
