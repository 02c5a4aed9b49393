"""`identify`: fits axle tires to a driving log, and says how much of them the log shows."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from mfjax.errors import InputError, keyword
from mfjax.measurements.sampling import evenly
from mfjax.models.quantities import TESTED
from mfjax.models.tire import Tire
from mfjax.vehicle.car import GRAVITY, Car
from mfjax.vehicle.identification import doubts, evidence, rollouts, unknowns
from mfjax.vehicle.identification.evidence import Driven, Spans
from mfjax.vehicle.identification.problem import Fit, Problem
from mfjax.vehicle.identification.result import Axle, Identification, with_lateral_speed
from mfjax.vehicle.identification.unknowns import AXLES, EXTRAS, NAMES, among
from mfjax.vehicle.logs.reading import MOTION, TREADS, DrivingLog, is_moving, log_of
from mfjax.vehicle.signals import smoothed

_MOST_WINDOWS, _MOST_STARTS = 512, 1024
_MOST_ERRORS = 1600
"""A window counts as one error in each state. The misfit is mostly the model's own, and does not
average out, so no log counts as more errors than this.
"""
_REACHED = 0.97
_SCATTER = 0.15
"""The starts scatter by this share of each unknown's range."""


def identify(
    log: Any,
    car: Car,
    *,
    dt: float | None = None,
    horizon: float = 1.0,
    free: Sequence[str] = ("steer_delay",),
    starts: int = 8,
    seed: int = 0,
) -> Identification:
    """Fit a "simple" tire to each axle, so that the single-track model follows a driving log.

    The model is run from many points of the log for a short time, and its lateral speed and yaw
    rate are fitted to the log's. Where the driving did not approach the peak, the peak friction has
    only a lower bound, and the tire's peak is a guess.

    Args:
        log: What `read_log` takes or returns. It needs `vx` [m/s], `yaw_rate` [rad/s] and
            `steer` [rad], or signals from which they follow. `vy` [m/s], or else `ay` [m/s²],
            narrows the intervals. Wheel speeds bring in combined slip.
        car: The car. Its `mass`, `inertia`, `lf` and `lr` matter most.
        dt: The time between samples [s]. Only a log without a time column needs it.
        horizon: The length of each short run [s].
        free: What to fit besides the tires, of "inertia", "lr", "steer_gain" and "steer_delay".
        starts: The number of starting points, from 1 to 1,024.
        seed: The seed that draws them.

    Returns:
        An `Identification`, with the vehicle as its `model`, and with intervals for each axle's
        cornering stiffness and peak friction.
    """
    free = (free,) if isinstance(free, str) else tuple(free)
    if unknown := set(free) - EXTRAS.keys():
        raise InputError(keyword("free") + f" takes {', '.join(EXTRAS)}, not {min(unknown)!r}")
    if not isinstance(starts, Integral) or not 1 <= starts <= _MOST_STARTS:
        raise InputError(f"starts must be from 1 to {_MOST_STARTS}, not {starts!r}")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"the seed must be a whole number from 0 up, not {seed!r}")
    log = log_of(log, car, dt)
    if not 0.1 < (index := car.inertia / (car.mass * car.lf * car.lr)) < 10:
        raise InputError(
            f"the car's inertia is {index:.2g} times mass·lf·lr, and should be near it; the units "
            "are kg, kg·m² and m"
        )
    problem, rows = _problem(log, car, horizon, free)
    unmeasured = [f"{axle} x_stiffness" for axle in AXLES if vars(log)[f"{axle}_speed"] is None]
    possible = unknowns.acting(len(unmeasured) < 2) & ~among(*unmeasured)
    # Without vy, nothing tells the car's own axis from the one along which its rear wheels roll.
    possible &= ~among("rear offset") | (log.vy is not None)
    fitted = possible & ~among(*EXTRAS.keys() - set(free))

    ends = _screen(problem.first_tile(), fitted, starts, seed)
    costs = np.array([problem.squares(point).mean() for point in ends])
    if not np.isfinite(costs).any():
        raise InputError("no start gives a finite rollout; check the units of the log and the car")
    point = ends[np.nanargmin(costs)]
    for tolerance in (1.0, 0.01):
        problem = problem.scaled_to(point)
        point = problem.solve(point, fitted, 30, tolerance).point

    # The car's stated figures are not exact either, so for the intervals all of them may move.
    loose = problem.solve(point, possible, 30, 0.03)
    found = _identification(loose.point, car, costs)
    driven = evidence.driven(found, with_lateral_speed(found, log, horizon))
    grips = evidence.other_grips(problem, loose, rows, driven[0].friction)
    spans = evidence.holding(evidence.spans(problem, loose, possible, rows, driven), grips)
    point = _with_peaks_inside(problem, point, fitted, loose, spans, driven)
    if problem.misfit > evidence.POOR_FIT**2:
        spans = evidence.without_peaks(spans, min(own.friction for own in driven))
    found = _identification(point, car, costs)
    found = _described(found, with_lateral_speed(found, log, horizon), point, spans, driven)
    doubts.remark_on(found, problem.misfit, grips, point, loose.point, free)
    return found


def _problem(
    log: DrivingLog, car: Car, horizon: float, free: tuple[str, ...]
) -> tuple[Problem, np.ndarray]:
    """The problem, and each window's first row. Any few first windows are spread over the log."""
    rows = rollouts.first_rows(log, is_moving(log, car), horizon, 0.5 * horizon)
    errors = min(2 * len(rows), _MOST_ERRORS)
    rows = rows[evenly(len(rows), _MOST_WINDOWS)]
    rows = np.random.default_rng(0).permutation(rows)
    # The rollouts read only some rows of a fast log, so those take the mean of the others.
    cutoff = 20.0 if log.dt < 0.008 else None
    smooth: dict[str, Any] = {k: smoothed(x, cutoff, log.dt) for k, x in log.signals().items()}
    for name in filter(smooth.__contains__, MOTION[1:]):
        if not np.ptp(rollouts.at_marks(log, smooth[name], rows, horizon)) > 0:
            raise InputError(f"{name} must vary while the car moves")
    doubt, sizes = np.where(among(*free), 1.0, unknowns.DOUBT), unknowns.of_car(car)
    return Problem.of(replace(log, **smooth), rows, horizon, sizes, doubt, errors), rows


def _screen(problem: Problem, fitted: np.ndarray, starts: int, seed: int) -> list[np.ndarray]:
    """The point at which each start ends. The first is the usual tire."""
    moves = np.random.default_rng(seed).normal(0, _SCATTER, (starts, len(NAMES)))
    # Axles that differ much make a car that spins, and derivatives that say nothing.
    moves[:, 1 : unknowns.OF_AXLES : 2] = moves[:, : unknowns.OF_AXLES : 2]
    moves *= (np.arange(starts) > 0)[:, None] * (
        fitted & among("stiffness", "mu", "C", "E", "x_stiffness", *EXTRAS)
    )
    return [problem.solve(unknowns.USUAL + move, fitted, 12, 0.1).point for move in moves]


def _with_peaks_inside(
    problem: Problem,
    point: np.ndarray,
    fitted: np.ndarray,
    loose: Fit,
    spans: Spans,
    driven: list[Driven],
) -> np.ndarray:
    """The best fit whose peaks agree with their intervals.

    A peak that the log does not show would follow its errors, and could fall just beyond the driven
    slips. It is set to a dry road's instead, or well above its lower bound. One that the log
    shows must reach what the car did, and lie nearer to the `loose` fit's than to its upper end.
    """
    values, held = unknowns.values_at(point), []
    for name, own in zip((f"{axle} mu" for axle in AXLES), driven, strict=True):
        (low, high), index = spans[name], NAMES.index(name)
        least, middle = max(low, _REACHED * own.friction), unknowns.values_at(loose.point)[index]
        if high == np.inf:
            values[index] = max(1.0, 1.25 * low)
        elif not least <= unknowns.figure(point, name) <= (middle + high) / 2:
            values[index] = np.clip(middle, least, high)
        else:
            continue
        held.append(name)
    start = np.where(among(*held), unknowns.point_of(values), point)
    return problem.solve(start, fitted & ~among(*held), 30, 0.01).point if held else point


def _identification(point: np.ndarray, car: Car, costs: np.ndarray) -> Identification:
    values = unknowns.values_at(point)
    values = np.where(point == unknowns.USUAL, values.round(12), values)
    body = unknowns.body(values, sizes := unknowns.of_car(car))
    if (body.gyration, body.lr) != (car.inertia / car.mass, car.lr):
        car = car.replace(inertia=body.gyration * car.mass, lf=body.lf, lr=body.lr)
    tires = []
    for i, lever in enumerate((car.lr, car.lf)):
        p = {name: x[i, 0] for name, x in unknowns.coefficients(values).items()}
        given = {"Bx": p["Bx"], "By": p["By"], "Dx1": p["D"], "Dy1": p["D"]}
        given |= {name + axis: p[name] for name in "CE" for axis in "xy"}
        given["FNOMIN"] = 0.5 * car.mass * GRAVITY * lever / (car.lf + car.lr)
        tires.append(Tire.from_coefficients("simple", given, axes="adapted-sae"))
    (front, rear), (ahead, behind) = tires, body.offsets[:, 0]
    fitted = {"cg_height": body.transfer * (car.lf + car.lr), "front_drive": body.front_drive}
    fitted |= {"front_brake": body.front_brake}
    return Identification(
        front,
        rear,
        car,
        body.steer_gain,
        body.steer_delay,
        ahead,
        behind,
        costs,
        _effective=fitted,
        _fit=(point, sizes),
    )


def _described(
    found: Identification, log: DrivingLog, point: np.ndarray, spans: Spans, driven: list[Driven]
) -> Identification:
    """The result with each axle's figures, and with the driven slips as its tires' tested range."""
    changes: dict[str, Any] = {}
    for axle, own, last in zip(AXLES, driven, evidence.driven(found, log), strict=True):
        tire, figures = getattr(found, axle), []
        load = float(tire.FNOMIN)
        for name, scale in ((f"{axle} mu", 1.0), (f"{axle} stiffness", 2 * load)):
            figures += [scale * float(x) for x in evidence.with_interval(point, name, spans)]
        changes[f"{axle}_axle"] = shown = Axle(*[*figures, own.friction])
        # Errors in the slip can reach past a peak that the forces never came near.
        edge = (
            np.inf
            if shown.tested
            else 0.8 * abs(float(unknowns.peak_slips(point)[AXLES.index(axle)]))
        )
        ranges: dict[str, Any] = {
            "alpha": np.clip(last.alpha, -edge, edge),
            "kappa": last.kappa,
            "fz": (load, load),
        }
        keys = (zip(TESTED[name], ends, strict=True) for name, ends in ranges.items())
        tire.info["comments"] = _comments(axle, shown, spins=vars(log)[f"{axle}_speed"] is not None)
        changes[axle] = tire.replace(**{key: float(x) for pairs in keys for key, x in pairs})
    spins = any(vars(log)[name] is not None for name in TREADS)
    return replace(found, **changes, _wheel_slip=spins)


def _comments(axle: str, shown: Axle, *, spins: bool) -> list[str]:
    """What a tire's file should say of where it came from."""
    peak = f"{shown.mu_low:.2f} to {shown.mu_high:.2f}"
    if not shown.tested:
        peak = f"a guess; the log shows only that it is at least {shown.mu_low:.2f}"
    return [
        f"This is one wheel of a {axle} axle, identified from a driving log.",
        f"Its peak friction is {peak}.",
        *["Fx is a copy of Fy, as the log has no wheel speeds."] * (not spins),
    ]
