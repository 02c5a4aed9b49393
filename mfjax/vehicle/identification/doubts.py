"""Tells the user what a log does not show, and where it does not suit the model or the car."""

import numpy as np

from mfjax.errors import call, keyword, remark
from mfjax.vehicle.identification import evidence, unknowns
from mfjax.vehicle.identification.result import Identification
from mfjax.vehicle.identification.unknowns import AXLES, EXTRAS, NAMES
from mfjax.vehicle.logs.advice import through_read_log

_RARE_FRICTION = 1.6


def remark_on(
    found: Identification,
    misfit: float,
    grips: list[float],
    point: np.ndarray,
    loose: np.ndarray,
    free: tuple[str, ...],
) -> None:
    """`loose` is the fit in which all of the car's figures could move, and `point` the result."""
    for axle in AXLES:
        if not (own := getattr(found, f"{axle}_axle")).tested:
            remark(
                f"the log does not show the {axle} axle's peak friction: it is at least "
                f"{own.mu_low:.2f}, and the tire's {own.mu:.2f} is a guess"
            )
    if (used := found.front_axle.used) > _RARE_FRICTION:
        remark(
            f"the car used a friction of {used:.2f}, which few tires have; if its speed is not in "
            "m/s, state the unit, as in "
            + through_read_log(keyword("units", {"vx": "km/h"}))
            + ". If it has downforce, state that"
        )
    if (error := np.sqrt(misfit)) > evidence.POOR_FIT:
        remark(
            f"the rollouts miss {error:.0%} of the car's motion, so the log is noisy or does not "
            "suit the model; check the sign of vy and the car's figures, its sensor_x too"
        )
    elif grips:
        remark(
            "the grip changes along the log, so each tire is a compromise and its interval is "
            "wide; identify one road at a time"
        )
    else:
        _remark_on_the_car(point, loose, free)


def _remark_on_the_car(point: np.ndarray, loose: np.ndarray, free: tuple[str, ...]) -> None:
    values, moved = unknowns.values_at(loose), np.abs(loose - unknowns.USUAL) / unknowns.DOUBT
    for name in EXTRAS:
        index = NAMES.index(name)
        if name in free and name != "steer_delay" and not 0.01 < point[index] < 0.99:
            remark(f"at a bound, so not measured by this log: {name}")
        elif name not in free and moved[index] > 2:
            unit = "s" if name == "steer_delay" else "times the stated one"
            remark(
                f"the log fits much better with a {name} of {values[index]:.2f} {unit}; if the "
                "road is flat and the car's sensor_x is right, correct that figure, or let "
                + call("vehicle.identify")
                + " fit it with "
                + keyword("free", [*free, name])
            )
