"""Gives a tire what its file says outside the coefficients and the marks.

A negative `USE_MODE` asks for the mirror image. Files of release 0.1 and 0.2 say more in `source`.
"""

from typing import Any

from mfjax.errors import remark
from mfjax.models import estimated, marks, ranges
from mfjax.models.quantities import RANGES, TESTED
from mfjax.models.tire import Tire
from mfjax.tirefiles import tir_syntax

_FITTED, _CONVERTED = "fitted by mfjax", "converted by mfjax"
_STARTING_FROM = ", starting from "
_SAMPLE_OF = ", as a bootstrap sample of the tire "
OWN_MODE = "A negative USE_MODE mirrors this tire."
"""A comment or a key of `info` in the file alone. Releases up to 0.2 did not write it."""


def saved_info(tire: Tire) -> dict[str, Any]:
    return tire.info | ({OWN_MODE: True} if _had_an_initial_tire(tire) else {})


def migrated(tire: Tire) -> Tire:
    """The tire with the mark of its own test, its tested ranges, and what it is a sample of."""
    source = str(tire.info.get("source", ""))
    if source.rpartition(_STARTING_FROM)[2].startswith(_FITTED):
        tire = tire._marked({marks.OWN_TEST: 1.0})
    if source.startswith((_FITTED, _CONVERTED)) and not ranges.stated(tire, TESTED["fz"]):
        # Release 0.1 wrote the tested ranges into the standard keys alone.
        for name in RANGES:
            if ends := ranges.tested(tire, name):
                tire = tire.replace(**dict(zip(TESTED[name], ends, strict=True)))
    if _SAMPLE_OF in source:
        tire.info.setdefault("sample_of", source.rpartition(_SAMPLE_OF)[2])
    has_own_mode = tire.info.pop(OWN_MODE, False)
    return as_its_mode_asks(tire, _had_an_initial_tire(tire) and not has_own_mode)


def _had_an_initial_tire(tire: Tire) -> bool:
    return _STARTING_FROM in str(tire.info.get("source", ""))


def as_its_mode_asks(tire: Tire, is_inherited: bool = False) -> Tire:
    """The side stays, and the mode loses its sign, so that a saved file means what this one did."""
    mode = tir_syntax.number(str(estimated.kept_keys(tire.info).get("USE_MODE")).strip())
    if mode is None or mode >= 0:
        return tire
    asks = f"USE_MODE = {mode:g} asks for the mirror image of the coefficients"
    if is_inherited:
        # Releases up to 0.2 passed the initial tire's mode on, and fitted the data without it.
        remark(f"{asks}, but they were fitted to their data as they stand, so the sign is dropped")
    else:
        remark(f"{asks}, so that is loaded")
        tire = tire.mirrored()._marked({side: marks.read(tire, side) for side in marks.SIDES})
    estimated.keep(tire.info, "USE_MODE", -mode)
    return tire
