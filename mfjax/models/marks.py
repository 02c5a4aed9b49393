"""What a tire knows of itself besides its coefficients: its side, its test and its estimates.

The marks are the last numbers of the tire's vector, so they go wherever JAX takes the coefficients,
and never cause a compilation. No equation reads them, so their gradient is zero. Each keeps its
meaning if the whole vector is rounded or scaled, as by float32 or by an optimiser's weight decay:

- The side and `OWN_TEST` are flags, which are set if they are above zero.
- The mark of an estimate is a copy of the value that was estimated, and zero is no mark. A key that
  has another value by now is the user's own, however it was changed.
"""

from collections.abc import Mapping
from typing import Any

from mfjax.models.backend.maths import Value
from mfjax.models.interface import Coefficients
from mfjax.models.quantities import RANGES, TESTED

SIDES = ("left", "right", "symmetric", "unknown")
OWN_TEST = "own_test"
"""The tested ranges are those of a fit's data, and not taken from another tire's file."""
ESTIMABLE = (
    *"""UNLOADED_RADIUS WIDTH ASPECT_RATIO RIM_RADIUS RIM_WIDTH INFLPRES NOMPRES
    VERTICAL_STIFFNESS VERTICAL_DAMPING BREFF DREFF FREFF Q_RE0 Q_FZ2
    LONGITUDINAL_STIFFNESS LATERAL_STIFFNESS PTX1 PTY1 PTY2
    RBX1 RBX2 RCX1 RBY1 RBY2 RCY1 FNOMIN PCX1 PDX1 PKX1 PCY1 PDY1 PKY1 PKY2""".split(),
    *(key for pair in (*RANGES.values(), TESTED["fz"]) for key in pair),
)
"""The keys that mfjax may estimate. The main coefficients of a force stand for all of them."""
NAMES = (*SIDES, OWN_TEST, *ESTIMABLE)
PLACES = {name: place - len(NAMES) for place, name in enumerate(NAMES)}
"""Where each mark stands, counted from the end of the vector."""
IN_INFO = ("side", OWN_TEST, "estimated")
"""The entries under which `Tire.info` and the files show the marks."""


def read(p: Coefficients, name: str) -> Value:
    """One mark of a tire or of its unpacked coefficients. It takes batches and tracers."""
    return p._values[..., PLACES[name]]


def side(tire: Coefficients) -> str | None:
    """The side of the car that one tire stands for, if it states one."""
    likeliest = max(SIDES, key=lambda name: float(read(tire, name)))
    return likeliest if read(tire, likeliest) > 0 else None


def of_side(name: str) -> dict[str, float]:
    """The marks that state this side. Any other word stands for an unknown side."""
    name = name.strip().lower()
    return dict.fromkeys(SIDES, 0.0) | {name if name in SIDES else "unknown": 1.0}


def has_own_test(tire: Coefficients) -> bool:
    return bool(read(tire, OWN_TEST) > 0)


def from_info(info: Mapping[str, Any]) -> dict[str, float]:
    """All the marks, as the entries of an `info` state them."""
    estimates = info.get("estimated", {})
    sides = of_side(str(info["side"])) if "side" in info else dict.fromkeys(SIDES, 0.0)
    own_test = {OWN_TEST: float(bool(info.get(OWN_TEST)))}
    return sides | own_test | {key: float(estimates.get(key, 0)) for key in ESTIMABLE}
