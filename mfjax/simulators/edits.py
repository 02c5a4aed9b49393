"""`edit`: change any key of a tire's file, its size or its side.

Some edits move a factor between the coefficients of an MF tire, and leave what it does alone.
"""

import math
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

from mfjax.analysis import typical
from mfjax.errors import InputError, call, keyword, remark
from mfjax.measurements import tire_size
from mfjax.models import estimated, marks, ranges, registry
from mfjax.models.estimated import OTHER_KEYS
from mfjax.models.mf.coefficients import VERSIONS
from mfjax.models.quantities import ALL_RANGES, RANGES, TESTED
from mfjax.models.tire import Tire, require_side, require_single
from mfjax.tirefiles import records
from mfjax.tirefiles.tir_reader import ADAMS_SPELLINGS, OUR_KEYS

_TEXTS = ("FE_METHOD", "FUNCTION_NAME")
_OF_THE_FORM = ("FITTYP", "PROPERTY_FILE_FORMAT", *OUR_KEYS.values())
_REFERENCES = {
    "FNOMIN": "the load terms are relative to FNOMIN, so every force has changed with it",
    "NOMPRES": "the pressure terms are relative to NOMPRES; the inflation pressure is INFLPRES",
    "TEMP_REF": "the temperature terms are relative to TEMP_REF; for one temperature, see "
    + call("tire.at_temperature"),
    "UNLOADED_RADIUS": "the moments are multiples of UNLOADED_RADIUS, and have changed with it",
}
_TIMES_THE_RADIUS = """QDZ1 QDZ2 QDZ6 QDZ7 QDZ8 QDZ9 QDZ10 QDZ11 SSZ1 SSZ2 SSZ3 SSZ4
    QSX1 QSX2 QSX3 QSX4 QSX10 QSX12 QSX13 QSX14 QSY1 QSY2 QSY3 QSY4 QSY5 QSY6 PTX1 PTX2 PTY1"""
_OF_ONE_SIZE = "RIM_WIDTH VERTICAL_STIFFNESS Q_FZ2 LONGITUDINAL_STIFFNESS LATERAL_STIFFNESS"
_SAME_RADIUS = 0.04
"""A true radius lies within about this share of the one that its size gives."""
_TIMES_LMUY = "PDY1 PDY2 PVY1 PVY2 PVY3 PVY4 QDZ6 QDZ7 QDZ8 QDZ9 QDZ10 QDZ11"
_TIMES_LKY_OVER_LMUY = "QBZ1 QBZ2 QBZ3 QBZ9"


def edit(tire: Tire, /, *, size: str | None = None, side: str | None = None, **keys: Any) -> Tire:
    """Copy a tire with other values for any keys of its file, its size or its side.

    Unlike `Tire.replace`, it checks the values, and also takes the keys that only other programs
    use. A key that you set no longer counts as an estimate. Other keys follow in two cases: a new
    radius renews the estimates, and a new vertical spring scales its quadratic term Q_FZ2.

    Args:
        tire: One tire.
        size: The size on the sidewall, such as "205/55R16 91V". The estimates follow it, and a
            known radius within 4 % of it stays. Another radius gives way. A load index then scales
            the tire's loads too, as it does a load that was only assumed, which needs an MF tire.
            Otherwise the forces and moments stay. A fitted tire keeps its radius, and refuses a
            size that is more than 12 % off. By default the size stays.
        side: "left", "right", "symmetric" or "unknown". It labels the tire, and does not mirror it.
            "symmetric" also takes out the terms by which it differs from its mirror image, gives
            its ranges both signs, and refuses such a term from then on. By default the label stays.
        **keys: Values in SI units, by their .tir names. A key that neither mfjax nor the file knows
            needs its section, as in `**{"VERTICAL.QV2": 0.05}`.

    Returns:
        The changed `Tire`.

    Examples:
        >>> wet = mfjax.edit(mfjax.example_tire(), LMUY=0.65, VERTICAL_DAMPING=200)
    """
    require_single(tire, "edit")
    edited = tire.replace() if size is None else _with_size(tire, size)
    if side is not None:
        keys = {"TYRESIDE": side} | keys
    for name, value in keys.items():
        edited = _with_key(edited, name.upper(), value)
    records.coefficients_of(edited)
    named = {name.upper().rpartition(".")[2] for name in keys}
    return _consistent(tire, edited, named)


def _consistent(old: Tire, new: Tire, named: set[str]) -> Tire:
    """The edited tire, with what must follow the `named` keys. It refuses what cannot be."""
    if "UNLOADED_RADIUS" in named and estimated.of(new):
        new = typical.completed(typical.stripped(new))
    if named & {"UNLOADED_RADIUS", "RIM_RADIUS"}:
        tire_size.require_room(float(new.RIM_RADIUS), float(new.UNLOADED_RADIUS))
    odd = (x for x in registry.definition(new._structure).odd if x.upper() in named)
    if marks.side(new) == "symmetric" and (name := next((x for x in odd if getattr(new, x)), None)):
        raise InputError(f"a symmetric tire has no {name}; give " + keyword("side", "unknown"))
    for low, high in (pair for pair in ALL_RANGES if named & set(pair)):
        if getattr(new, low) > getattr(new, high):
            raise InputError(f"{low} = {getattr(new, low):g} would be above {high}")
    if new.model in VERSIONS and new.Q_FZ2 and "Q_FZ2" not in {*named, *estimated.of(new)}:
        before, after = (x.VERTICAL_STIFFNESS * x.UNLOADED_RADIUS / x.FNOMIN for x in (old, new))
        if before and after != before:
            new = new.replace(Q_FZ2=new.Q_FZ2 * (after / before) ** 2)
            remark(f"Q_FZ2 is now {new.Q_FZ2:.3g}, so that the spring stiffens as much as it did")
    return new


def _with_size(tire: Tire, size: str) -> Tire:
    values, load = tire_size.dimensions(size), typical.usual_load(size)
    own = 0.0 if estimated.has(tire, "UNLOADED_RADIUS") else float(tire.UNLOADED_RADIUS)
    is_other = bool(own) and abs(values["UNLOADED_RADIUS"] / own - 1) > _SAME_RADIUS
    if own and (marks.has_own_test(tire) or not is_other):
        tire_size.require_radius(values, own)
        values["UNLOADED_RADIUS"], is_other = own, False
    is_mf = tire.model in VERSIONS
    if load and (is_other or (is_mf and ranges.has_assumed_load(tire))):
        if not is_mf:
            raise InputError(
                f"a {tire.model} tire cannot be scaled to the load index of another size; leave "
                "out the index, or make it an MF tire with " + call("mfjax.convert")
            )
        remark(f"the tire is scaled to a nominal load of {load:g} N, which is an estimate")
        return resized(tire, values, load)
    bare = typical.stripped(tire.replace(RIM_WIDTH=0.0) if is_other else tire)
    if is_mf:
        bare = with_radius(bare, values["UNLOADED_RADIUS"])
    sized = bare.replace(**values)._marked(dict.fromkeys(values, 0.0))
    return typical.completed(sized, size) if estimated.of(tire) else sized


def resized(tire: Tire, dimensions: Mapping[str, float], load: float) -> Tire:
    """An MF tire with other dimensions and another nominal load [N], at which nothing was tested.

    Its curves keep their shapes. Its carcass is estimated anew.
    """
    bare = typical.stripped(tire)
    ends = "FZMIN FZMAX" if ranges.stated(bare, RANGES["fz"]) else "FZMIN"
    loads = scaled(bare, f"FNOMIN {ends}", load / ranges.nominal_load(bare))
    loads |= dict.fromkeys(TESTED["fz"], load)
    estimated.keep(bare.info, "VERTICAL_DAMPING", None)
    sized = bare.replace(**dimensions, **loads, **dict.fromkeys(_OF_ONE_SIZE.split(), 0.0))
    return typical.completed(sized._marked(loads | dict.fromkeys(dimensions, 0.0)))


def _with_key(tire: Tire, name: str, value: Any) -> Tire:
    section, _, key = name.rpartition(".")
    key, kept = ADAMS_SPELLINGS.get(key, key), estimated.kept_keys(tire.info)
    if key in _OF_THE_FORM or section == "UNITS":
        raise InputError(f"{key} says what the other keys mean; see " + call("mfjax.convert"))
    if coefficient := registry.spellings(tire._structure).get(key):
        _remark_on(tire, key)
        edited = tire.replace(**{coefficient: _number(key, value)})
    elif key == "TYRESIDE":
        require_side(value)
        edited = tire._on_side(value)
    elif key in kept or key in OTHER_KEYS or re.fullmatch(r"\w+\.\w+", name, re.ASCII):
        takes_text = key in _TEXTS or (
            key not in OTHER_KEYS and not isinstance(kept.get(key), Real)
        )
        is_text = takes_text and isinstance(value, str)
        edited = tire.replace()
        estimated.keep(edited.info, key, value if is_text else _number(key, value), section)
    else:
        raise InputError(
            registry.unknown_coefficient(tire._structure, key)
            + f" To add a key for another program, name its section, as in VERTICAL.{key}"
        )
    return edited._marked({key: 0.0}) if key in marks.ESTIMABLE else edited


def _number(key: str, value: Any) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{key} must be a finite number, not {repr(value)[:60]}")
    if value < 0 and key in typical.AMOUNTS:
        raise InputError(f"{key} cannot be negative")
    if value < 0 and key == "USE_MODE":
        raise InputError(
            "a negative USE_MODE would mirror the file but not this tire; use "
            + call("tire.mirrored")
        )
    return float(value)


def _remark_on(tire: Tire, key: str) -> None:
    if key == "INFLPRES" and not ranges.nominal_pressure(tire):
        remark("this tire has no pressure terms, so INFLPRES changes no force")
    has_moments = any(channel.startswith("m") for channel in tire.channels)
    if key in _REFERENCES and tire.model in VERSIONS and (has_moments or key != "UNLOADED_RADIUS"):
        remark(_REFERENCES[key])


def scaled(tire: Tire, names: str, factor: float) -> dict[str, float]:
    return {name: factor * x for name, x in tire.coefficients(names.split()).items()}


def with_radius(tire: Tire, radius: float) -> Tire:
    """The tire with another UNLOADED_RADIUS, and the same moments and relaxation lengths."""
    terms = scaled(tire, _TIMES_THE_RADIUS, (tire.UNLOADED_RADIUS or radius) / radius)
    return tire.replace(UNLOADED_RADIUS=radius, **terms)


def without_lateral_factors(tire: Tire) -> Tire:
    """The same tire with LMUY and LKY at 1."""
    terms = scaled(tire, _TIMES_LMUY, tire.LMUY) | scaled(tire, "PKY1", tire.LKY)
    terms |= scaled(tire, _TIMES_LKY_OVER_LMUY, tire.LKY / (tire.LMUY or 1))
    return tire.replace(LMUY=1.0, LKY=1.0, **terms)
