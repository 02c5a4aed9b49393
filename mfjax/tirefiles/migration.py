"""Gives a tire from a file of release 0.1 or 0.2 what that file says only in its `source`."""

from mfjax.models import marks, ranges
from mfjax.models.quantities import RANGES, TESTED
from mfjax.models.tire import Tire

_FITTED, _CONVERTED = "fitted by mfjax", "converted by mfjax"
_STARTING_FROM = ", starting from "
_SAMPLE_OF = ", as a bootstrap sample of the tire "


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
    return tire
