"""Tests whether the signals of a driving log agree, and finds the one that does not.

The steering, the yaw rate, the rear axle's slip and the accelerometer all tell how the car turns,
and the speed and the accelerometer how it gains speed. `_disagreements` compares them. The signal
at fault is the one whose other unit, other sign or absence ends a disagreement.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mfjax.errors import InputError, Message, joined, keyword
from mfjax.measurements import units
from mfjax.measurements.reader.driving import Signals
from mfjax.vehicle.car import GRAVITY, Car
from mfjax.vehicle.logs.motion import MOTION, DrivingLog, accelerometers, is_moving, without
from mfjax.vehicle.logs.signals import smoothed

_FASTEST, _MOST_G, _RARE_FRICTION = 130.0, 7.0, 1.6
_CLEAR = 0.6
"""Two signals follow each other clearly from this correlation up."""
_SLIGHT, _LASTING = 0.05, 0.2
"""Below these accelerations [g], a swing may be noise, and a mean may be an offset or a camber."""
_BRISK = 0.1 * GRAVITY
"""Accelerations that spread by this much [m/s²] do not agree by chance."""
_SLOPES, _MOST_ROLL = {"ay": 0.07, "ax": 0.1}, 1.25
_OTHER_UNITS = {
    "m/s": ("km/h", "mph", "knots"),
    "m": ("mm",),
    "rad": ("deg",),
    "rad/s": ("deg/s",),
    "m/s²": ("g",),
}
_USUAL_RATIO = 15.0

Motion = dict[str, np.ndarray]
"""The smoothed signals while the car moves, and the rates "vx'" and "vy'" of its speeds."""


class _Reading(NamedTuple):
    """Another way to read the log."""

    factors: dict[str, float]
    remedy: Message


def agreeing(log: DrivingLog, car: Car, table: Signals, sources: Mapping[str, str]) -> DrivingLog:
    """The log, less a faulty signal that it can do without. Other faults raise `InputError`.

    `sources` has the name in the `table` from which each signal came.
    """
    if not is_moving(log, car).any():
        raise InputError("the car never moves in this log; check the unit of its speed")
    motion = _motion(log, car)
    if not (found := _disagreements(motion, car, log._is_speed_bare)):
        return log
    (first, text), doubt = next(iter(found.items())), _doubt(next(iter(found)), table, sources)
    is_steered, mends = np.isfinite(_steering(motion, car)), {}
    for factors, remedy in _readings(table, sources, car):
        other = _scaled(motion, factors)
        left = _disagreements(other, car, True, 1.25)
        # A signal that is only made too small to judge is not mended.
        is_judged = is_steered <= np.isfinite(_steering(other, car))
        if first not in left and is_judged and (first != "rear" or min(factors.values()) < 0):
            mends[remedy] = len(left)
    if mends and (fewest := min(mends.values())) < len(found):
        remedies = [remedy for remedy, count in mends.items() if count == fewest]
        if remedies == [_of_the_wheel(table)] and car.steering_ratio and table.is_vague("steer"):
            table.notes.append(
                f"took {table.header('steer')} for the steering wheel's angle: {text}"
            )
            log = replace(log, steer=log.steer / car.steering_ratio)
            return agreeing(log, car, table, {**sources, "steer": ""})
        raise InputError(
            f"{text}; the signals would agree with " + joined(" or ", remedies) + doubt
        )
    # An accelerometer that follows the motion, at a gain that is no unit's, may be the right one.
    spare = [name for name in ("vy", "ay", "ax") if name == "vy" or f"no {name}" in found]
    for name in filter(motion.__contains__, spare * ("sideways" not in found)):
        rest = {key: x for key, x in motion.items() if key[:2] != name}
        if _steering(rest, car) > 0 and not _disagreements(rest, car, log._is_speed_bare):
            table.notes.append(f"{name} is left out, as the others agree only without it: {text}")
            return without(log, name)
    raise InputError(f"{text}; check the sensors, with their signs and units" + doubt)


def _motion(log: DrivingLog, car: Car) -> Motion:
    own = (name for name in (*MOTION, *accelerometers(log)) if vars(log)[name] is not None)
    s = {name: smoothed(vars(log)[name], min(2.0, 0.3 / log.dt), log.dt) for name in own}
    s |= {f"{name}'": np.gradient(s[name], log.dt) for name in ("vx", "vy") if name in s}
    rows = is_moving(log, car) & np.isfinite(s["vx'"])
    return {name: x[rows] for name, x in s.items()}


def _scaled(motion: Motion, factors: dict[str, float]) -> Motion:
    return {name: factors.get(name.rstrip("'"), 1.0) * x for name, x in motion.items()}


def _disagreements(s: Motion, car: Car, is_bare: bool, room: float = 1.6) -> dict[str, str]:
    """Each comparison that fails, in words. An accelerometer may be off by the factor `room`."""
    vx, vy, r, found = s["vx"], s.get("vy", 0.0), s["yaw_rate"], {}
    given = {"ay": s.get("vy'", 0.0) + vx * r, "ax": s["vx'"] - vy * r}
    if (top := _size(vx)) > _FASTEST:
        found["speed"] = f"vx reaches {top:.3g} m/s"
    if (top := _size(vx * r) / GRAVITY) > _MOST_G:
        found["turn"] = f"vx times the yaw rate reaches {top:.3g} g"
    if _size(s["steer"]) > np.pi / 2:
        found["steer"] = "steer passes a right angle, and should be the road wheels' in radians"
    if np.quantile(np.abs(vy) / np.hypot(vx, vy), 0.75) > 0.8:
        found["sideways"] = "the car moves sideways for a quarter of the time"
    steered, turned = _steered(s, car)
    if (gain := _gain(steered, turned)) < 0:
        found["steering"] = (
            "the car turns against its steering, though both are positive to the left"
        )
    elif gain < 0.1 or gain > 5:
        found["steering"] = (
            f"the car turns {gain:.2g} times as sharply as its steering and wheelbase say"
        )
    elif (
        max(turned.std(), np.std(s.get("ay", 0))) > _BRISK
        and _likeness(steered, turned) < _CLEAR / 2
    ):
        odd = "steer" if (vx * r).std() > _BRISK else "yaw_rate"
        found["steering"] = f"{odd} does not follow the other signals"
    for name in filter(s.__contains__, given):
        felt, motion, gain = s[name], given[name], _gain(given[name], s[name])
        likeness, gap = _likeness(felt, motion), np.sqrt(np.mean((felt - motion) ** 2))
        # Banking and hills put gravity on an accelerometer, and the body's roll adds to its gain.
        is_far = gap > _SLOPES[name] * GRAVITY
        is_off = gain < 1 / room or gain * likeness > _MOST_ROLL or gain > room
        if (is_far and is_off) or (name == "ay" and (gain < 0.25 or gain > 4)):
            found[name] = f"{name} is {gain:.2g} times what the speeds and the yaw rate give"
        elif likeness < _CLEAR and (felt - motion).std() > _BRISK:
            text = f"{name} does not follow what the speeds and the yaw rate give"
            # The steering can vouch for the turning, but nothing can for a speed that jumps.
            if name == "ay" or felt.std() < motion.std() / 4:
                found[f"no {name}"] = text
            elif felt.std() > max(2 * _BRISK, motion.std()):
                found[name] = text
    if "vy" in s and not np.ptp(vy) > 1e-9 and np.ptp(r):
        found["no vy"] = "vy never changes"
    # The rear axle slides outwards in a turn. At speed, a reversed vy has it slide inwards.
    if "vy" in s and _gain(vx * r, GRAVITY * _rear_slip(s, car), of_means=False) > 0.01:
        found["rear"] = "the rear axle slides towards the inside of the turns"
    used = _size(given["ay"] / (GRAVITY + car.downforce / car.mass * vx**2))
    if is_bare and "ay" not in s and used > _RARE_FRICTION:
        found["grip"] = f"the car turns with a friction of {used:.2f}, which few tires have"
    return found


def _rear_slip(s: Motion, car: Car) -> np.ndarray:
    vy = s.get("vy", 0.0)
    return (vy - car.lr * s["yaw_rate"]) / np.hypot(s["vx"], vy)


def _steered(s: Motion, car: Car) -> tuple[np.ndarray, np.ndarray]:
    """The lateral accelerations that the steering and the yaw rate each say."""
    # A car that drifts turns against its steering, so only its calmer half is judged.
    slip = np.abs(_rear_slip(s, car))
    calm = slip <= max(np.median(slip), 0.1)
    steered = s["vx"] ** 2 * s["steer"] / (car.lf + car.lr)
    return steered[calm], (s["vx"] * s["yaw_rate"])[calm]


def _steering(s: Motion, car: Car) -> float:
    return _gain(*_steered(s, car))


def _readings(table: Signals, sources: Mapping[str, str], car: Car) -> Iterator[_Reading]:
    """Each signal in each other unit and with the other sign, and the steering as the wheel's."""
    for signal in filter(sources.get, (*MOTION, "ay", "ax")):
        name = sources[signal]
        if signal != "vx":
            yield _Reading({signal: -1.0}, table.reversal(name))
        for unit in _OTHER_UNITS.get(units.UNITS[name], ()) if name != "y" else ():
            factor = units.factor(name, unit) / units.factor(name, table.origins[name].unit)
            follows = signal == "vx" and sources["vy"] in ("sideslip", "y")
            scaled = dict.fromkeys((signal, *["vy"] * follows), factor)
            yield _Reading(
                scaled, keyword("units", dict.fromkeys((name, *["y"] * (name == "x")), unit))
            )
            if signal == "vx" and sources["vy"] == "vy":
                yield _Reading(scaled | {"vy": factor}, keyword("units", {name: unit, "vy": unit}))
    if sources["steer"] == "steer":
        yield _Reading(
            {"steer": 1 / (car.steering_ratio or _USUAL_RATIO)},
            _of_the_wheel(table),
        )


def _of_the_wheel(table: Signals) -> Message:
    remedy = keyword("columns", {"steering_wheel": table.header("steer")})
    return remedy + " with the car's steering_ratio"


def _doubt(disagreement: str, table: Signals, sources: Mapping[str, str]) -> Message:
    """What else can cause a disagreement."""
    name = disagreement.removeprefix("no ")
    if name in ("ax", "ay"):
        return ". If the accelerometer is at fault, ignore it with " + keyword(
            "columns", {name: "none"}
        )
    if name == "grip":
        stated = keyword("units", {sources["vx"]: units.SI[sources["vx"]]})
        return ". If the speed is right, say so with " + stated + ", and state the car's downforce"
    if name == "sideways" and sources["vy"] == "y":
        x, y, yaw = map(table.header, ("x", "y", "yaw"))
        return (
            ". yaw must be in radians, anticlockwise from the x axis. For a compass heading, with "
            f"{x} to the east, add " + keyword("columns", {"x": y, "y": f"-{x}", "yaw": f"-{yaw}"})
        )
    frame = (
        ". vx and vy must be in the car's own axes, and at its centre of gravity or its sensor_x"
    )
    return Message(frame * (name in ("sideways", "rear")))


def _likeness(x: np.ndarray, y: np.ndarray) -> float:
    """The size of the correlation."""
    x, y = x - x.mean(), y - y.mean()
    return float(abs(x @ y) / np.sqrt((x @ x) * (y @ y) + 1e-30))


def _size(values: np.ndarray) -> float:
    return float(np.quantile(np.abs(values), 0.99)) if len(values) else 0.0


def _gain(x: np.ndarray, y: np.ndarray, *, of_means: bool = True) -> float:
    """The slope of y against the acceleration x, or NaN unless the one clearly follows the other.

    Slow drifts agree by chance, so both must pass their means several times. In a turn that lasts,
    the means themselves are beyond any sensor's offset, and are compared.
    """
    if not len(x):
        return np.nan
    is_lasting = of_means and abs(x.mean()) > max(_LASTING * GRAVITY, x.std())
    if not is_lasting:
        x, y = x - x.mean(), y - y.mean()
    sides = np.sign(x[np.abs(x) > 0.5 * x.std()])
    swings = np.count_nonzero(np.diff(sides)) > 2 and _size(x) > _SLIGHT * GRAVITY
    if not (is_lasting or swings or x.std() > _BRISK) or (x @ y) ** 2 <= _CLEAR**2 * (x @ x) * (
        y @ y
    ):
        return np.nan
    # Noise in x would lower the slope of least squares.
    return float(np.sign(x @ y) * np.sqrt(y @ y / (x @ x)))
