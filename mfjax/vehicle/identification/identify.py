"""`identify`: fits axle tires to a driving log, and says how much of them the log shows."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from mfjax.errors import InputError, keyword, remark
from mfjax.models.quantities import TESTED
from mfjax.models.tire import Tire
from mfjax.vehicle.car import GRAVITY, SUSPENSION, Car
from mfjax.vehicle.identification import doubts, evidence, kernel, opinions, rollouts, unknowns
from mfjax.vehicle.identification.evidence import Driven, Spans
from mfjax.vehicle.identification.kernel import Fit
from mfjax.vehicle.identification.problem import Problem
from mfjax.vehicle.identification.result import Axle, Identification
from mfjax.vehicle.identification.unknowns import AXLES, EXTRAS, NAMES, among
from mfjax.vehicle.logs import banking
from mfjax.vehicle.logs.motion import (
    DrivingLog,
    accelerometers,
    is_moving,
    turning,
    without,
)
from mfjax.vehicle.logs.reading import log_of

_MOST_STARTS, _MOST_ROADS = 1024, 3
_CONTRADICTED = 3.0
"""A log that moves a stated figure by so many of its doubts does not suit the car."""
_LEANING = 0.05
"""Without vy, an accelerometer that reads this share less than the motion shows banked bends."""
_WITHOUT_VY = (
    "vy is left out, as the other signals fit a car only without it; it may be too noisy, or not "
    "in the car's own axes, not positive to the left, or not measured at the car's sensor_x"
)


class Options(NamedTuple):
    horizon: float
    free: tuple[str, ...]
    starts: int
    seed: int

    @classmethod
    def of(cls, horizon: float, free: Sequence[str], starts: int, seed: int) -> "Options":
        free = (free,) if isinstance(free, str) else tuple(free)
        if unknown := set(free) - EXTRAS.keys():
            raise InputError(keyword("free") + f" takes {', '.join(EXTRAS)}, not {min(unknown)!r}")
        if not isinstance(starts, Integral) or not 1 <= starts <= _MOST_STARTS:
            raise InputError(f"starts must be from 1 to {_MOST_STARTS}, not {starts!r}")
        if not isinstance(seed, Integral) or seed < 0:
            raise InputError(f"the seed must be a whole number from 0 up, not {seed!r}")
        return cls(horizon, free, starts, seed)


class Outcome(NamedTuple):
    found: Identification
    remarks: list[str]
    log: DrivingLog
    """With the vy that the fit gives, where the log's own was lacking or faulty."""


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
    options = Options.of(horizon, free, starts, seed)
    return told(log_of(log, car, dt), car, options).found


def told(log: DrivingLog, car: Car, options: Options) -> Outcome:
    """Identify one log, and tell the user what it does not show."""
    (outcome,) = kernel.together([lambda: identified(log, car, options)])
    for axle in AXLES:
        if not (own := getattr(outcome.found, f"{axle}_axle")).tested:
            remark(
                f"the log does not show the {axle} axle's peak friction: it is at least "
                f"{own.mu_low:.2f}, and the tire's {own.mu:.2f} is a guess"
            )
    for text in outcome.remarks:
        remark(text)
    return outcome


def identified(log: DrivingLog, car: Car, options: Options) -> Outcome:
    """The whole method for one log."""
    if not 0.1 < (index := car.inertia / (car.mass * car.lf * car.lr)) < 10:
        raise InputError(
            f"the car's inertia is {index:.2g} times mass·lf·lr, and should be near it; the units "
            "are kg, kg·m² and m"
        )
    (horizon, free, *_), bank = options, banking.of(log)
    problem = Problem.of(log, bank, car, horizon, free)
    problem, point, costs = problem.search(options.starts, options.seed)
    opinions.require_metres_a_second(problem, log, car, horizon)
    if opinions.is_vy_faulty(problem, point, log, car, horizon):
        outcome = identified(without(log, "vy"), car, options)
        return outcome._replace(remarks=[_WITHOUT_VY, *outcome.remarks])
    # In a steady turn, the accelerometer's gain cannot be told from its bias.
    varies = np.nanstd(turn := turning(log)) > 0.5 * abs(np.nanmean(turn))
    if (gain := unknowns.figure(point, "ay_gain")) < -_LEANING and varies:
        # The accelerometer then shows the road, and cannot show the car's slip as well.
        bank = banking.angle(gain * turn)
        problem = Problem.of(without(log, "ay"), bank, car, horizon, free)
        problem, point = problem.refined(point)

    problem, point, loose, confirmed = _with_figures_tried(problem, point)
    if "steer_gain" in confirmed:
        opinions.require_steering_at_fault(unknowns.figure(point, "steer_gain"), log, free)
    moves = [doubts.moves(loose.point)[name] for name in confirmed if name not in problem.free]
    seen = _with_lateral_speed(log, bank, car, horizon, loose.point)
    driven = evidence.driven(_identification(loose.point, car, costs), seen, bank)
    grips: list[float] = []
    if problem.misfit > evidence.POOR_FIT**2 or max(moves, default=0) > _CONTRADICTED:
        spans = evidence.of_a_poor_fit(min(own.friction for own in driven))
    else:
        problem, point, loose, grips = _on_one_road(problem, point, loose, driven[0].friction)
        spans = evidence.holding(evidence.spans(problem, loose, driven), grips)
    point = _with_peaks_inside(problem, point, loose, spans, driven)
    seen = _with_lateral_speed(log, bank, car, horizon, point)
    found = _described(_identification(point, car, costs), seen, bank, point, spans, driven)
    remarks = [*doubts.of_the_fit(problem, grips, bank)]
    # Between two roads, any figure of the car helps a little.
    confirmed = [name for name in confirmed if name in problem.free or not grips]
    remarks += doubts.of_the_car(problem, point, loose.point, confirmed)
    derived = {"ax", "ay"}.difference(accelerometers(log))
    signals = tuple(name for name in log.signals() if name not in derived)
    return Outcome(replace(found, signals=signals), remarks, seen)


def _with_figures_tried(
    problem: Problem, point: np.ndarray
) -> tuple[Problem, np.ndarray, Fit, list[str]]:
    """The fit with the log's confirmed faults freed, the loose fit, and all that was confirmed.

    The car's stated figures are not exact either, so in the loose fit all of them may move.
    """
    confirmed: list[str] = []
    while True:
        loose = problem.solve(point, problem.possible, 30, 0.03)
        moved = doubts.moved_figures(problem, loose.point)
        name = opinions.best_confirmed(problem, point, moved)
        confirmed += [name] if name else []
        if name not in ("steer_gain", "steer_lead", "ay_lead"):
            return problem, point, loose, confirmed
        problem, point = replace(problem, free=(*problem.free, name)).refined(point)


def _on_one_road(
    problem: Problem, point: np.ndarray, loose: Fit, used: float
) -> tuple[Problem, np.ndarray, Fit, list[float]]:
    """The fits without the stretches that have less grip, and the grips of all that differ.

    One tire for two roads would be right on neither.
    """
    grips = np.full(len(problem.rows), np.nan)
    for _ in range(_MOST_ROADS):
        grips = np.fmin(grips, evidence.other_grips(problem, loose, used))
        weights = problem.weights * ~(grips < used)
        if weights.sum() == problem.weights.sum() or np.mean(weights > 0) < 0.3:
            break
        problem, point = replace(problem, weights=weights).refined(point)
        loose = problem.solve(point, problem.possible, 30, 0.03)
    return problem, point, loose, np.unique(grips[np.isfinite(grips)]).tolist()


def _with_lateral_speed(
    log: DrivingLog, bank: np.ndarray, car: Car, horizon: float, point: np.ndarray
) -> DrivingLog:
    """The log with the vy that the fit gives, if it has none. Slips are known only through that."""
    if log.vy is not None:
        return log
    rows, every = (
        rollouts.first_rows(log, is_moving(log, car), horizon, horizon),
        np.arange(len(bank)),
    )
    parts = []
    for own in np.array_split(rows, -(-len(rows) // (kernel.TILES * rollouts.TILE))):
        (fit,) = Problem.at_rows(log, bank, car, horizon, own).at(point)
        parts.append(fit.vy.T.ravel())
    places = rollouts.at_marks(log, every, rows, horizon)[:-1].T.ravel()
    seen = replace(log, vy=np.interp(every, places, np.concatenate(parts)) + 0 * log.vx)
    return seen if log.ay is not None else replace(seen, ay=turning(seen))


def _with_peaks_inside(
    problem: Problem,
    point: np.ndarray,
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
        least, middle = max(low, own.friction), unknowns.values_at(loose.point)[index]
        if high == np.inf:
            values[index] = max(1.0, 1.25 * low)
        elif not least <= unknowns.figure(point, name) <= (middle + high) / 2:
            values[index] = np.clip(middle, least, high)
        else:
            continue
        held.append(name)
    start = np.where(among(*held), unknowns.point_of(values), point)
    if not held:
        return point
    return problem.solve(start, problem.fitted & ~among(*held), 30, 0.01).point


def _identification(point: np.ndarray, car: Car, costs: np.ndarray) -> Identification:
    values = unknowns.values_at(point)
    values = np.where(point == unknowns.USUAL, values.round(12), values)
    body = unknowns.body(values, unknowns.of_car(car))
    if (body.gyration, body.lr) != (car.inertia / car.mass, car.lr):
        car = car.replace(inertia=body.gyration * car.mass, lf=body.lf, lr=body.lr)
    tires = []
    for i, lever in enumerate((car.lr, car.lf)):
        p = {name: x[i, 0] for name, x in unknowns.coefficients(values).items()}
        given = {"Bx": p["Bx"], "By": p["By"], "Dx1": p["D"], "Dy1": p["D"]}
        given |= {name + axis: p[name] for name in "CE" for axis in "xy"}
        given |= {"Bxp": body.softening, "Byp": body.softening}
        given["FNOMIN"] = 0.5 * car.mass * GRAVITY * lever / (car.lf + car.lr)
        tires.append(Tire.from_coefficients("simple", given, axes="adapted-sae"))
    (front, rear), (ahead, behind) = tires, body.offsets[:, 0]
    fitted = {"cg_height": body.transfer * (car.lf + car.lr), "front_drive": body.front_drive}
    # The tires that a log shows already hold what the suspension does.
    fitted |= {"front_brake": body.front_brake} | dict.fromkeys(SUSPENSION, 0.0)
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
    )


def _described(
    found: Identification,
    log: DrivingLog,
    bank: np.ndarray,
    point: np.ndarray,
    spans: Spans,
    driven: list[Driven],
) -> Identification:
    """The result with each axle's figures, and with the driven slips as its tires' tested range."""
    changes: dict[str, Any] = {}
    for axle, own, last in zip(AXLES, driven, evidence.driven(found, log, bank), strict=True):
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
    return replace(found, **changes)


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
