"""Tells the user where a log does not suit the model, or the car as it was stated."""

from collections.abc import Iterator

import numpy as np

from mfjax.errors import call, keyword
from mfjax.vehicle.identification import evidence, unknowns
from mfjax.vehicle.identification.problem import Problem
from mfjax.vehicle.identification.unknowns import EXTRAS, NAMES

_PROMPT = 0.005
"""A steering delay [s] below this is at its bound."""
_BANKED = 0.03
"""A road whose RMS banking is this angle [rad] is worth a word."""


def of_the_fit(problem: Problem, grips: list[float], bank: np.ndarray) -> Iterator[str]:
    if (error := np.sqrt(problem.misfit)) > evidence.POOR_FIT:
        yield (
            f"the rollouts miss {error:.0%} of the car's motion, so the log is noisy or does not "
            "suit the model; check its signals and the car's figures, its sensor_x too"
        )
    elif grips:
        yield (
            "the grip changes along the log, so the tires are those of its better road and their "
            "intervals are wide; identify one road at a time"
        )
    if (slope := np.sqrt(np.mean(bank**2))) > _BANKED:
        yield (
            f"ay differs from the car's motion as on a road that is banked by {slope:.0%}, and the "
            "fit allows for that; if the road is flat, check the gains of ay and of the speed"
        )


def moves(loose: np.ndarray) -> dict[str, float]:
    """By how many of its doubts each figure moves in the `loose` fit, where all may move."""
    return dict(zip(NAMES, np.abs(loose - unknowns.USUAL) / unknowns.DOUBT, strict=True))


def moved_figures(problem: Problem, loose: np.ndarray) -> list[str]:
    """The stated figures that may be wrong."""
    # A poor fit moves them all, and only a wrong scale of the steering would explain that.
    names = ["steer_gain"] if problem.misfit > evidence.POOR_FIT**2 else [*EXTRAS, "ay_lead"]
    moved = [name for name in names if name not in problem.free and moves(loose)[name] > 1]
    # They also make up for a steering that was logged late.
    is_held = "steer_delay" in problem.free and unknowns.figure(loose, "steer_delay") < _PROMPT
    return moved + ["steer_lead"] * bool(moved and is_held and "steer_lead" not in problem.free)


def of_the_car(
    problem: Problem, point: np.ndarray, loose: np.ndarray, confirmed: list[str]
) -> Iterator[str]:
    """`confirmed` has the figures that are better freed, going by driving that was left out."""
    for name in (name for name in EXTRAS if name in problem.free and name != "steer_delay"):
        if not 0.01 < point[NAMES.index(name)] < 0.99:
            yield f"at a bound, so not measured by this log: {name}"
    for name in (name for name in confirmed if name != "steer_lead"):
        value = unknowns.figure(point if name in problem.free else loose, name)
        text = "driving that was left out is predicted better with "
        if name == "ay_lead":
            yield text + f"ay {value:+.3f} s ahead of the yaw rate, so that was allowed for"
            continue
        text += f"{name} at {value:.2f} " + (
            "s" if name == "steer_delay" else "times the stated one"
        )
        if name in problem.free:
            yield text + ", so that was fitted; check the car's steering_ratio"
        else:
            yield (
                text
                + "; if the signals and sensor_x are right, correct that figure, or let "
                + call("vehicle.identify")
                + " fit it with "
                + keyword("free", [x for x in (*problem.free, name) if x in EXTRAS])
            )
