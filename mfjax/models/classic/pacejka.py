"""Pacejka '89 (SAE 890087) and '94, as Adams numbers their coefficients.

Inside the formulas the load Z is in kN, angles in degrees and the slip ratio in percent.
"""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from mfjax.errors import InputError
from mfjax.models.backend.maths import Maths, Value
from mfjax.models.classic.family import Factors, Family, near_lift_off
from mfjax.models.classic.model import model_type
from mfjax.models.formula import kept_asymmetry
from mfjax.models.interface import Changes, Coefficient, Coefficients, Expanded
from mfjax.units import SIZES

DEGREES, PERCENT, KILONEWTON = 1 / SIZES["deg"], 1 / SIZES["%"], SIZES["kN"]
SECTIONS = {
    "a": "LATERAL_COEFFICIENTS",
    "b": "LONGITUDINAL_COEFFICIENTS",
    "c": "ALIGNING_COEFFICIENTS",
}
_LAST = {"pac89": {"a": 13, "b": 12, "c": 17}, "pac94": {"a": 17, "b": 13, "c": 20}}
_ADDED_TO_89 = ("b11", "b12", "a111")


def _curve(
    per: float,
    S: Value,
    C: Value,
    D: Value,
    E: Value,
    SH: Value,
    SV: Value,
    xp: Maths,
    asymmetry: Value = 0.0,
) -> Factors:
    """`S` is the slope and `SH` the shift in the formula's unit, of which `per` make one of SI."""
    return Factors(S * per / xp.guard(C * D), C, D, E, SH / per, SV, asymmetry)


def _longitudinal(p: Coefficients, Z: Value, floor: Value, xp: Maths, *, v94: bool) -> Factors:
    S, D = (p.b3 * Z + p.b4) * Z * xp.exp(-p.b5 * Z), (p.b1 * Z + p.b2) * Z
    if v94:
        S, D = S * p.BCDLON, D * p.DLON
    E, SH, SV = (p.b6 * Z + p.b7) * Z + p.b8, p.b9 * Z + p.b10, p.b11 * Z + p.b12 * floor
    return _curve(PERCENT, S, p.b0, D, E, SH, SV, xp, p.b13 if v94 else 0.0)


def _cornering_stiffness(p: Coefficients, Z: Value, G: Value, xp: Maths) -> Value:
    # sin(2·atan(Z/a4)), in a form that survives a4 = 0
    return p.a3 * 2 * Z * p.a4 / (Z * Z + p.a4 * p.a4 + 1e-12) * (1 - p.a5 * xp.abs(G))


def _aligning_stiffness(p: Coefficients, Z: Value, G: Value, xp: Maths) -> Value:
    return (p.c3 * Z + p.c4) * Z * (1 - p.c6 * xp.abs(G)) * xp.exp(-p.c5 * Z)


def law_89(p: Coefficients, channel: str, Fz: Value, gamma: Value, xp: Maths) -> Factors:
    """The factors of one curve in Pacejka '89 (Bakker, Pacejka and Lidner, SAE 890087)."""
    Z, G, floor = Fz / KILONEWTON, gamma * DEGREES, near_lift_off(p, Fz, xp)
    if channel == "fx":
        return _longitudinal(p, Z, floor, xp, v94=False)
    if channel == "fy":
        S, D, E = _cornering_stiffness(p, Z, G, xp), (p.a1 * Z + p.a2) * Z, p.a6 * Z + p.a7
        SV = ((p.a111 * Z + p.a11) * G + p.a12) * Z + p.a13 * floor
        return _curve(DEGREES, S, p.a0, D, E, p.a8 * G + p.a9 * Z + p.a10, SV, xp)
    S, D = _aligning_stiffness(p, Z, G, xp), (p.c1 * Z + p.c2) * Z
    E = ((p.c7 * Z + p.c8) * Z + p.c9) * (1 - p.c10 * xp.abs(G))
    SV = ((p.c14 * Z + p.c15) * G + p.c16) * Z + p.c17 * floor
    return _curve(DEGREES, S, p.c0, D, E, p.c11 * G + p.c12 * Z + p.c13, SV, xp)


def law_94(p: Coefficients, channel: str, Fz: Value, gamma: Value, xp: Maths) -> Factors:
    """The factors of one curve in Pacejka '94, in the form that Adams evaluates."""
    Z, G, floor = Fz / KILONEWTON, gamma * DEGREES, near_lift_off(p, Fz, xp)
    if channel == "fx":
        return _longitudinal(p, Z, floor, xp, v94=True)
    if channel == "fy":
        S = _cornering_stiffness(p, Z, G, xp) * p.BCDLAT
        D = (p.a1 * Z + p.a2) * Z * (1 - p.a15 * G * G) * p.DLAT
        SH = p.a8 * Z + p.a9 + p.a10 * G
        SV = ((p.a13 * Z + p.a14) * G + p.a11) * Z + p.a12 * floor
        return _curve(DEGREES, S, p.a0, D, p.a6 * Z + p.a7, SH, SV, xp, p.a16 * G + p.a17)
    S, D = _aligning_stiffness(p, Z, G, xp), (p.c1 * Z + p.c2) * Z * (1 - p.c18 * G * G)
    E = ((p.c7 * Z + p.c8) * Z + p.c9) / xp.nonzero(1 - p.c10 * xp.abs(G))
    SH = p.c11 * Z + p.c12 + p.c13 * G
    SV = ((p.c16 * Z + p.c17) * G + p.c14) * Z + p.c15 * floor
    return _curve(DEGREES, S, p.c0, D, E, SH, SV, xp, p.c19 * G + p.c20)


def _bent(
    p: Coefficients, channel: str, fz: Value, by: Changes, xp: Maths, *, v94: bool
) -> dict[str, Value]:
    Z, tilt = fz / KILONEWTON, by.tilt * KILONEWTON
    if channel == "fx":
        new = {"b1": p.b1 + tilt / Z, "b2": p.b2 - tilt, "b8": p.b8 + by.curvature}
        E, by_side = (p.b6 * Z + p.b7) * Z + p.b8, ["b13"]
    else:
        new = {"a1": p.a1 + tilt / Z, "a2": p.a2 - tilt, "a7": p.a7 + by.curvature}
        E, by_side = p.a6 * Z + p.a7, ["a16", "a17"]
    return new | {n: getattr(p, n) * kept_asymmetry(E, by.curvature) for n in by_side if v94}


def _has(p: Coefficients, channel: str) -> Value:
    letter = {"fx": "b", "fy": "a", "mz": "c"}[channel]
    C, D2, D1, first, second = (getattr(p, f"{letter}{n}") for n in range(5))
    slope = (first != 0) * (second != 0) if channel == "fy" else first**2 + second**2 != 0
    return (C != 0) * (D2**2 + D1**2 != 0) * slope


def _table(model: str, extra: dict[str, Coefficient]) -> dict[str, Coefficient]:
    numbered = {
        name: Coefficient(
            SECTIONS[letter], 0.0, () if model == "pac89" and name in _ADDED_TO_89 else (model,)
        )
        for letter, last in _LAST[model].items()
        for name in (f"{letter}{number}" for number in range(last + 1))
    }
    return numbered | extra


_NEEDS = "Fy needs a0, a1 or a2, a3 and a4, and Fx needs b0, b1 or b2, and b3 or b4"
_PEAK = "a1, a2, b1 and b2 give the peak in N for a load in kN, so a2 is 1000 times the friction"
_MAIN = {"fx": r"b\d+", "fy": r"a\d+", "mz": r"c\d+"}
_SCALING = {
    "fx friction": {"b[12]": 1},
    "fx stiffness": {"b[34]": 1},
    "fx shape": {"b0": 1},
    "fy friction": {"[ac][12]": 1},
    "fy stiffness": {"a3|c[34]": 1},
    "fy shape": {"a0": 1},
}
_SCALE = Coefficient("SCALING_COEFFICIENTS", 1.0, ("pac94",))
FAMILIES = {
    "pac89": Family(
        _table("pac89", {"a111": Coefficient(SECTIONS["a"])}),
        law_89,
        _has,
        _NEEDS,
        tuple("a9 a10 a12 a13 c12 c13 c16 c17".split()),
        main=_MAIN,
        peak=_PEAK,
        scaling=_SCALING,
        bent=partial(_bent, v94=False),
    ),
    "pac94": Family(
        _table("pac94", dict.fromkeys(["DLAT", "DLON", "BCDLAT", "BCDLON"], _SCALE)),
        law_94,
        _has,
        _NEEDS,
        tuple("a8 a9 a11 a12 a17 c11 c12 c14 c15 c20".split()),
        main=_MAIN,
        peak=_PEAK,
        scaling=_SCALING,
        bent=partial(_bent, v94=True),
    ),
}


def _expand(model: str, given: Mapping[str, Any]) -> Expanded:
    """Spells out the lists a, b and c, and drops the zeros that run past the model's last."""
    pairs = []
    for name, value in given.items():
        if name.lower() in SECTIONS:
            items: np.ndarray = np.ma.asarray(value, object).filled(np.nan).ravel()
            pairs += [(f"{name.lower()}{number}", item) for number, item in enumerate(items)]
        else:
            # Genta splits a11 into a111·Z + a112.
            pairs.append(("a11" if model == "pac89" and name.lower() == "a112" else name, value))
    kept = []
    for name, value in pairs:
        match = re.fullmatch(r"([abc])(\d\d)", name.lower())
        if not match or int(match[2]) <= _LAST[model][match[1]]:
            kept.append((name, value))
        elif np.any(value != 0) and not re.fullmatch(r"\s*[-+]?0*\.?0+\.?\s*", str(value)):
            other = ". Is it a pac94 set, or does it split a11 in a111 and a112?" * (
                model == "pac89"
            )
            last = f"{match[1]}{_LAST[model][match[1]]}"
            raise InputError(f"{model} ends at {last}, but {name} is {value}{other}")
    return kept, ()


TYPES = [
    model_type(
        name,
        FAMILIES[name],
        axes=axes,
        axes_by_slope=("adapted-sae", "sae"),
        expand=partial(_expand, name),
    )
    for name, axes in (("pac89", "adapted-sae"), ("pac94", "sae"))
]
