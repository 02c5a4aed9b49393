"""How an ordinary tire behaves wherever a car takes it, which settles what the data leave open.

Everything here speaks of curves and conditions, never of coefficients, so it serves every model.
Priors say what is usual, and limits say what no ordinary tire does. The figures are round numbers
after published tires; docs/sign-off.md lists the limits.

Without rows in combined slip, an MF tire gets the terms of the rule "weighting".
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfjax.analysis.checks.curves import reaches_sliding
from mfjax.analysis.checks.survey import STEADY, STEADY_WITH_LOAD
from mfjax.fitting.planning.estimates import CAR_CAMBER
from mfjax.fitting.planning.setup import Scope, combinations
from mfjax.fitting.search.expectations import (
    FREE_ROLLING,
    PRIORS,
    STATED_SLIDING,
    Expectation,
    Points,
)
from mfjax.models import combining
from mfjax.models.backend.maths import NUMPY
from mfjax.models.quantities import OTHER_FORCE, SLIDING_SLIP, SLIP_OF
from mfjax.models.ranges import is_one_sided

DEPARTURES = {
    "sliding": "its fall past the peak is unusual",
    "margin": "it changes steeply just beyond the tested load, inclination or pressure",
    "curvature": "its E passes 1 just beyond the tested load, inclination or pressure",
    "weight": "it gains from the other slip, or changes sign under much of it",
    "ellipse": "its friction ellipse bulges",
    "symmetry": "its friction ellipse is lopsided",
    "steering": "it steers with a locked wheel",
}
"""The topics that limits have, and what a force does if the data overrule them."""


_SPREADS = {
    "curvature": {"fz": 0.6, "gamma": 0.4, "pressure": 1.0, "temperature": 5.0},
    "friction": {"fz": 0.15, "gamma": 0.08, "pressure": 0.4, "temperature": 3.0},
    "stiffness": {"fz": 0.4, "gamma": 0.15, "pressure": 1.0, "temperature": 6.0},
}
"""How much each figure usually changes if a condition doubles, or the camber is a car's.

A temperature counts in kelvin, so 3 stands for about a tenth in 10 K.
"""
_USUAL_CAMBER = 0.07
_LIMIT_WIDTH = 0.004
"""The width of a limit on a figure whose size is about 1."""
_SIDES = np.array([-1.0, 1.0])


@dataclass(frozen=True)
class _Curve:
    """What is usual for one kind of curve."""

    shape: tuple[float, float]
    curvature: tuple[float, float]
    """The usual C and E, each with its spread."""
    far_slip: float
    far_angle: tuple[float, float]
    """The limits of the formula's angle at that slip."""
    friction_by_load: float
    stiffness_by_load: float
    """The powers of the load that friction, and stiffness over load, usually follow."""


def _past_peak(ratio: float) -> float:
    """The angle at which a force has fallen to this share of its peak."""
    return math.pi - math.asin(ratio)


_CURVES = {
    "fx": _Curve((1.6, 0.15), (0.2, 0.6), 1.0, (_past_peak(0.905), _past_peak(0.63)), -0.1, 0.0),
    "fy": _Curve((1.4, 0.15), (-0.1, 0.6), 1.0, (_past_peak(0.98), _past_peak(0.63)), -0.1, -0.4),
    "trail": _Curve((1.2, 0.15), (-1.5, 2.5), 0.5, (1.0, 1.95), -0.1, -0.1),
    "mz": _Curve((2.3, 0.3), (-1.5, 2.5), 0.5, (2.4, 3.8), 0.7, 0.6),
}


def of_curve(kind: str, scope: Scope) -> Iterator[Expectation]:
    """A pure-slip curve: "fx", "fy", "mz", or the "trail" that is a factor of Mz."""
    usual = _CURVES[kind]
    slip = 0.5 * _SIDES
    for figure, (mean, spread) in (("shape", usual.shape), ("curvature", usual.curvature)):
        yield Expectation(PRIORS, figure, scope.along(slip), mean, mean, math.sqrt(2) * spread)
    yield Expectation(PRIORS, "curvature", scope.along(0.5), 0, 0, 0.3, scope.along(-0.5))
    yield from _trends(usual, scope)
    yield from _margins(scope)
    yield from _sliding(kind, usual, scope)
    if kind in SLIDING_SLIP:
        yield Expectation(PRIORS, "stiffness", scope.middle(), 20.0, 20.0, 15.0)
        fz = scope.tested("fz")
        width = 0.05 * scope.estimates[kind].friction * fz
        yield Expectation(PRIORS, "value", scope.middle(fz=fz), 0, 0, width)
    if scope.offset is not None:
        yield from _free_rolling(scope, *scope.offset)


def of_one_curve(kind: str, scope: Scope) -> Iterator[Expectation]:
    """The curve at one load, for a model that has no laws between its loads."""
    return (e for e in of_curve(kind, scope) if e.figure not in ("friction", "stiffness"))


def _trends(usual: _Curve, scope: Scope) -> Iterator[Expectation]:
    """Each condition by itself changes the curve by about as much as it usually does."""
    middle = scope.middle()
    points = [
        middle | {name: value}
        for name in scope.levels
        for value in scope.in_use(name)
        if len(scope.levels[name]) > 1 and value != middle[name]
    ]
    if not points:
        return
    held = {name: np.array([point[name] for point in points]) for name in scope.levels}
    steps = {n: np.abs(x / middle[n] - 1) if middle[n] else 0 * x for n, x in held.items()}
    steps["gamma"] = np.minimum(np.abs(held["gamma"]), 1.5 * CAR_CAMBER) / _USUAL_CAMBER
    width = {figure: sum(x[n] * steps[n] for n in steps) for figure, x in _SPREADS.items()}
    slip = 0.5 * _SIDES[:, None]
    at, against = scope.along(slip, **held), scope.along(slip)
    yield Expectation(PRIORS, "curvature", at, 0, 0, width["curvature"], against)
    powers = {"friction": usual.friction_by_load, "stiffness": usual.stiffness_by_load}
    for figure, power in powers.items():
        # Unlike the power of the load itself, this stays finite at no load.
        share = ((1 + held["fz"] / middle["fz"]) / 2) ** (2 * power)
        yield Expectation(
            PRIORS, figure, middle | held, 0, 0, width[figure], middle, share, relative=True
        )


def _margins(scope: Scope) -> Iterator[Expectation]:
    """Just beyond the test, friction and stiffness stay near those at its edge."""
    # Whatever holds at the corners of the conditions of use holds between them.
    used = {name: scope.in_use(name).tolist() for name in scope.levels}
    corners = {name: sorted({x[0], x[-1]} | ({0.0} & set(x))) for name, x in used.items()}
    grid = combinations({name: np.array(x) for name, x in corners.items()})
    edge = {n: x.clip(scope.levels[n][0], scope.levels[n][-1]) for n, x in grid.items()}
    for figure, reference in (("friction", edge), ("stiffness", edge | {"fz": grid["fz"]})):
        rows = sum(grid[n] != reference[n] for n in grid) > 0
        at, against = (scope.middle(**{n: x[n][rows] for n in x}) for x in (grid, reference))
        yield from _ratio_within("margin", figure, at, against, *STEADY)
    fz, gamma = (np.array([used[name][0], used[name][-1]]) for name in ("fz", "gamma"))
    ends, tested = scope.middle(fz=fz), scope.middle(fz=scope.levels["fz"][[0, -1]])
    yield from _ratio_within("margin", "stiffness", ends, tested, *STEADY_WITH_LOAD)
    at = scope.along(0.5 * _SIDES, fz=fz[:, None, None], gamma=gamma[:, None])
    yield Expectation("curvature", "curvature", at, -np.inf, 0.99, 5 * _LIMIT_WIDTH)


def _ratio_within(
    topic: str, figure: str, at: Points, against: Points, low: float, high: float
) -> Iterator[Expectation]:
    yield Expectation(topic, figure, at, 0.0, np.inf, _LIMIT_WIDTH, against, low, relative=True)
    yield Expectation(topic, figure, at, -np.inf, 0.0, _LIMIT_WIDTH, against, high, relative=True)


def shows_sliding(channel: str, slips: tuple[float, float], far: float | None = None) -> bool:
    """Whether this range of slips comes near full sliding, or near the slip `far`."""
    return reaches_sliding(slips, far or SLIDING_SLIP[channel])


def _sliding(kind: str, usual: _Curve, scope: Scope) -> Iterator[Expectation]:
    """Far past its peak a force has fallen, but not by half, unless the data go that far."""
    slips, stated = scope.slips[SLIP_OF[scope.channel]], scope.sliding_ratio
    if stated is not None and kind in SLIDING_SLIP:
        if not shows_sliding(kind, slips):
            angle = _past_peak(stated)
            at = scope.along(SLIDING_SLIP[kind] * _SIDES)
            yield Expectation(
                STATED_SLIDING,
                "angle",
                at,
                angle - _LIMIT_WIDTH,
                angle + _LIMIT_WIDTH,
                2 * _LIMIT_WIDTH,
            )
    elif not shows_sliding(kind, slips, usual.far_slip):
        fz = np.unique(np.linspace(scope.levels["fz"][0], scope.levels["fz"][-1], 7))[:, None, None]
        gamma = scope.tested("gamma")[:, None]
        at = scope.along(usual.far_slip * _SIDES, fz=fz, gamma=gamma)
        yield Expectation("sliding", "angle", at, *usual.far_angle, 2 * _LIMIT_WIDTH)


def _free_rolling(scope: Scope, low: float, high: float) -> Iterator[Expectation]:
    """Without slip or camber there is next to no force, and the untested side mirrors the other.

    On one side of a curve, a shift passes for a change of shape and would absorb any misfit.
    """
    fz, lean = scope.tested("fz"), np.abs(scope.levels["gamma"]).min()
    # A test that was never upright has the camber's thrust or torque in its shifts.
    room = {"fx": 0.01, "fy": 0.01 + 1.5 * lean / scope.peak, "mz": 0.05 + 6 * lean}[scope.channel]
    low, high = (low - room * scope.peak) * fz, (high + room * scope.peak) * fz
    width = _LIMIT_WIDTH * scope.peak * fz
    yield Expectation(FREE_ROLLING, "value", scope.middle(fz=fz), low, high, width)
    if scope.channel == "mz":
        # The trail has a shift of its own, which shows only away from zero slip.
        slip = scope.saturation_slip("fy") * np.array([[0.5], [1], [2], [4]])
        right, left = (scope.along(side * slip, fz=fz) for side in _SIDES)
        most = 2 * np.maximum(-low, high)
        yield Expectation(FREE_ROLLING, "value", right, -most, most, width, left, -1.0)


def of_weight(scope: Scope) -> Iterator[Expectation]:
    """What the other slip leaves of a force falls from 1 towards 0, alike on each side."""
    own, other = scope.channel, OTHER_FORCE[scope.channel]

    def point(along: Any, across: Any, **conditions: Any) -> Points:
        slips = {
            SLIP_OF[own]: along * scope.saturation_slip(own),
            SLIP_OF[other]: across * scope.saturation_slip(other),
        }
        return scope.middle(**slips, **conditions)

    along, across = np.array([[-8.0], [-2], [2], [8]]), np.array([1.0, 3, 10])
    usual = combining.usual_weight(along, across**2, NUMPY)
    for side in _SIDES:
        yield Expectation(PRIORS, "weight", point(along, side * across), usual, usual, 0.4)
    right, left = point(along, across), point(-along, -across)
    yield Expectation(PRIORS, "weight", right, 0, 0, 0.1, left)
    fz, gamma = scope.in_use("fz")[[0, -1], None, None], scope.in_use("gamma")[[0, -1], None]
    at, against = point(1.0, 3 * _SIDES, fz=fz, gamma=gamma), point(1.0, 3 * _SIDES)
    yield Expectation(PRIORS, "weight", at, 0, 0, 0.3, against)
    far = np.array([-1.0, -0.3, 0.3, 1]) * SLIDING_SLIP[other] / scope.saturation_slip(other)
    at = point(0.0, far, fz=scope.tested("fz")[:, None, None], gamma=gamma)
    yield Expectation("weight", "weight", at, 0.0, 1.0, _LIMIT_WIDTH)
    if any(is_one_sided(*ends) for ends in scope.slips.values()):
        yield Expectation("symmetry", "weight", right, -0.05, 0.05, _LIMIT_WIDTH, left)


def _ellipse_points(scope: Scope) -> Points:
    """Combined slips in all four quadrants, from the rise to well past the peaks."""
    steps = np.array([0.8, 1.5, 2.5, 4.0, 7.0])
    steps = np.concatenate([-steps, steps])
    fz = scope.tested("fz")[:, None, None]
    return scope.middle(
        fz=fz,
        kappa=steps[:, None] * scope.saturation_slip("fx"),
        alpha=steps * scope.saturation_slip("fy"),
    )


def of_side_force(
    scope: Scope, forces: Callable[[Points], Any], peaks: Callable[[np.ndarray], Any]
) -> Iterator[Expectation]:
    """Fy in combined slip, once its pure curve and all of Fx are known.

    Args:
        forces: Gives the fitted Fx and the pure Fy at some points.
        peaks: Gives the greatest pure Fx and Fy at some loads.
    """
    at = _ellipse_points(scope)
    (fx, pure), (peak_x, peak_y) = forces(at), peaks(at["fz"])
    used = np.divide(fx, peak_x, out=np.zeros(fx.shape), where=peak_x > 0)
    room = peak_y * np.sqrt(np.maximum(combining.LARGEST_RADIUS**2 - used**2, 0.1))
    low, high = np.where(pure < 0, -room, -np.inf), np.where(pure < 0, np.inf, room)
    yield Expectation("ellipse", "value", at, low, high, _LIMIT_WIDTH * peak_y)
    if not shows_sliding("fx", scope.slips["kappa"]):
        locked = scope.middle(fz=at["fz"], kappa=_SIDES[:, None], alpha=0.035 * _SIDES)
        yield Expectation(
            "steering", "value", locked, -0.13 * peak_y, 0.13 * peak_y, _LIMIT_WIDTH * peak_y
        )
    if is_one_sided(*scope.slips["alpha"]):
        kappa = np.array([[-3.0], [3]]) * scope.saturation_slip("fx")
        right, left = (
            scope.middle(
                fz=at["fz"],
                kappa=kappa,
                alpha=side * np.array([1.2, 2.5]) * scope.saturation_slip("fy"),
            )
            for side in _SIDES
        )
        pure, mirrored = forces(right)[1], forces(left)[1]
        most = 0.06 * np.abs(pure)
        yield Expectation(
            "symmetry", "value", right, -most, most, _LIMIT_WIDTH * peak_y, left, pure / mirrored
        )
