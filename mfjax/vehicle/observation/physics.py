"""What one filter of the observer believes of a car, and what the car's sensors tell it.

The accelerations are states of their own, so the motion between samples needs no tire. The
vehicle's rates enter as a measurement: they must equal those accelerations, but for errors that
last a while. Where the tires slide, they say nothing of the sideslip, which follows the sensors.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.models.backend.maths import JAX, Value
from mfjax.models.backend.primitives import stored
from mfjax.models.backend.programs import program
from mfjax.models.interface import Coefficients, Model
from mfjax.models.quantities import Inputs
from mfjax.vehicle import layout
from mfjax.vehicle.car import GRAVITY, smallness
from mfjax.vehicle.dynamics import Vehicle
from mfjax.vehicle.kinematics import guarded_speed
from mfjax.vehicle.observation.listening import LEAST_NOISE, with_shaking
from mfjax.vehicle.observation.roads import FRICTIONS, Roads
from mfjax.vehicle.state import Controls
from mfjax.vehicle.suitability import friction_along

Named = Mapping[str, Value]


class Drift(NamedTuple):
    """A state that wanders about zero."""

    spread: float
    seconds: float
    """The time in which it forgets its value."""


_MOTION = {"vx": 1.0, "vy": 0.05, "yaw_rate": 0.5, "ax": 5.0, "front": 5.0, "rear": 5.0}
"""Each state with its spread at a start. The last two are the axles' side forces over the mass."""
_JERK = 8.0
"""An acceleration may change by so many m/s² in a second, and by a tenth of that in a hundredth."""
_DRIFTS = {
    **dict.fromkeys(("front error", "rear error", "ax error"), Drift(1.0, 1.5)),
    "steer offset": Drift(0.005, 300.0),
    "yaw rate bias": Drift(0.005, 300.0),
    "ay bias": Drift(0.15, 300.0),
    "ay gain": Drift(0.04, 1000.0),
    "sideslip offset": Drift(0.005, 100.0),
    "bank": Drift(0.25, 8.0),
    "grade": Drift(0.4, 10.0),
    **dict.fromkeys(("front stiffness", "rear stiffness"), Drift(0.15, 100.0)),
    **dict.fromkeys(("front grip", "rear grip"), Drift(0.06, 10.0)),
    **dict.fromkeys(("front radius", "rear radius"), Drift(0.01, 1000.0)),
    "slip stiffness": Drift(0.3, 100.0),
}
"""The errors are in units of `_error_sizes`, and stiffness and grip are logarithms of factors.

Bank and grade are accelerations [m/s²]. The gain is mostly that of the body's roll.
"""
_LEANING = 0.4, 0.5, 1.0
"""A bend's own bank spreads by this share of its acceleration, up to so many m/s².

It fades once the tires bear so many m/s², as no bank can then pass for a slide.
"""
_INDEX = {name: place for place, name in enumerate([*_MOTION, *_DRIFTS])}
_NUDGES = {
    **dict.fromkeys(("vy", "yaw_rate", "steer offset"), 2e-3),
    **dict.fromkeys(("front stiffness", "rear stiffness", "front grip", "rear grip"), 0.03),
}
_WITH_TREADS = {"vx": 2e-3, "front radius": 2e-3, "rear radius": 2e-3, "slip stiffness": 0.03}
"""The steps of the finite differences. Those of the motion are slips."""
_STIFFNESSES, _NEW_STIFFNESS = ("front stiffness", "rear stiffness"), 0.3
"""Another road may change the logarithm of all stiffnesses by this much."""
_BEND = 1.25, 0.8
"""Where its tangent has the first share of the peak, a brush tire has the second."""
_LEAST_ERROR, _SLIP_ERROR, _STEER_ERROR = 0.03, 0.001, 0.3
"""The model is wrong by at least these m/s², by this slip, and by this times the steering²."""
_WANDER, _YAW_WANDER = 0.04, 0.06
"""The speeds leave their equations by so many m/s in a second, and the yaw rate by so many rad/s.

The latter is mostly the body's roll and pitch, which a real sensor picks up.
"""
_EVIDENCE = 0.02
"""Samples that are less than so many seconds apart count together as one."""
_FADING = 6.0
"""Near the peak, evidence lasts so many seconds. In a long bend, the least error in what is assumed
of the noise would otherwise add up to a proof of ice.
"""
_GENTLE, _ON_ROUGH_ROADS, _OF_AX = 0.035, 0.2, 0.35
"""Evidence begins at this friction, and counts in full from twice that. On a rough road it begins
later, but by the second figure. Wheel speeds show a small slip poorly, so only this share of drive
and brake counts towards it.
"""
_USUAL_SQUARE = 0.5
"""A filter's doubt counts against it in full once the errors' squares are this share of what it
expects. Smooth or filtered signals have far smaller errors. They would otherwise speak for the
roads on which the car slides, since a sliding tire has no doubt of its force.
"""
_GRIPPY = 0.3
"""Without evidence no filter has less friction than this, or it could slide away unchecked."""
_LEVEL = 0.25
"""A curve counts as level where its slope is less than this share of its secant."""
_STEEPEST, _LEAST_DRAG = 1.5, 0.25
"""A grade gives at most the first acceleration [m/s²], and sliding tires at least the second."""
_SKID, _LASTING = 0.07, 0.12
"""A skid has at least this slip, for so many seconds."""
_PROOF, _FAR_SLIDE = 0.05, 0.6
"""The friction used may pass a road's by this share, and the slip this multiple of it."""


def named(states: jax.Array) -> dict[str, jax.Array]:
    return dict(zip(_INDEX, jnp.unstack(states), strict=True))


def _vector(values: Named) -> jax.Array:
    return jnp.array([values.get(name, 0.0) for name in _INDEX], float)


def _by_place(slopes: Named) -> dict[int, Value]:
    return {_INDEX[name]: x for name, x in slopes.items()}


def start() -> Roads:
    return Roads.of(_first_covariance())


def _first_covariance() -> jax.Array:
    spread = _vector(_MOTION | {name: x.spread for name, x in _DRIFTS.items()})
    return jnp.diag(spread**2) + _new_road()


def _new_road() -> jax.Array:
    stiffer = _vector(dict.fromkeys(_STIFFNESSES, _NEW_STIFFNESS))
    return jnp.outer(stiffer, stiffer)


class Reference(NamedTuple):
    """What the weaker axle does at its static load, on the tires' reference road."""

    friction: Value
    along: Value
    """Its friction in drive and brake, over that."""
    too_sharp: Value
    """The logarithm by which it must be softer at its peak, to bend as early as a real axle."""
    front_is_weaker: Value
    """How surely, from 0 to 1, the weaker axle is the front one."""


@program(is_brief=True)
def reference_of(model: Vehicle) -> Reference:
    fz = layout.loads(model.car, 0.0, 0.0)
    tires = model._properties(fz)
    peak = jnp.abs(tires.mu_y) * fz

    def share(tire: Model, p: Coefficients, fz: Value, alpha: Value) -> Value:
        left, right = (tire.forces(p, Inputs(fz, 0.0, x), "capped", JAX) for x in (-alpha, alpha))
        return (left.fy - right.fy) / 2

    slip = _BEND[0] * peak / jnp.abs(tires.cornering_stiffness)
    excess = jnp.mean(model._on_treads(share, fz, slip) / peak) - _BEND[1]
    friction = jnp.min(jnp.abs(tires.mu_y))
    spare = jnp.log(tires.mu_y[2:].sum() / tires.mu_y[:2].sum())
    along = jnp.min(friction_along(tires)) / friction
    return Reference(
        friction, along, jnp.clip(3 * excess, 0, 0.3), jnp.clip(0.5 + spare / 0.3, 0, 1)
    )


class Skid(NamedTuple):
    """The slide of the treads that the accelerometer proves. The filters may imagine one."""

    speed: Value
    """By how much the car is at least faster than its treads [m/s]."""
    lasting: Value
    """It rises from 0 to 1 while that speed is large, and the force is that of a slide."""

    def after(self, roads: Roads, before: Named, now: Named, dt: Value, is_new: Value) -> "Skid":
        """Treads slide if they leave the car's speed faster than any grade explains."""
        x, treads = named(roads.belief), mean_tread(now)
        gained = self.speed + dt * (now["ax"] + x["yaw_rate"] * x["vy"])
        gained = gained - treads + mean_tread(before)
        vx, slip = guarded_speed(x["vx"]), jnp.where(is_new, 0, x["vx"] - treads)
        # Treads that stand still cannot come any nearer to the car's speed.
        doubt = _STEEPEST * dt * jnp.minimum(jnp.abs(treads) / vx, 1)
        least = gained - jnp.clip(gained, -doubt, doubt)
        speed = jnp.clip(least, jnp.minimum(slip, 0), jnp.maximum(slip, 0))
        slides = (jnp.abs(speed) > _SKID * vx) & (-jnp.sign(speed) * now["ax"] > _LEAST_DRAG)
        return Skid(speed, jnp.clip(self.lasting + jnp.where(slides, dt, -dt) / _LASTING, 0, 1))

    @property
    def surely(self) -> jax.Array:
        """From 0 to 1. A spike in a signal is too short to raise it."""
        return _onset(2 * self.lasting)


class Filters:
    """The bank's equations for one vehicle."""

    def __init__(self, model: Vehicle, reference: Reference, model_error: Value) -> None:
        self._model, self._reference, self._model_error = model, reference, model_error
        car = model.car
        self._wheelbase, self._gyration = car.lf + car.lr, car.inertia / car.mass

    def restarted(self, roads: Roads, vx: Value, yaw_rate: Value) -> Roads:
        """The bank with what it knows of road and sensors, and with a car in a steady turn."""
        car, kept = self._model.car, np.arange(len(_INDEX)) >= len(_MOTION)
        ay = vx * yaw_rate / self._wheelbase
        motion = {"vx": vx, "yaw_rate": yaw_rate, "front": ay * car.lr, "rear": ay * car.lf}
        spread = _vector(_MOTION | {"vy": _MOTION["vy"] * (0.1 + jnp.abs(vx))})
        covariance = roads.covariance * (kept & kept[:, None])[..., None]
        return roads._replace(
            mean=roads.mean * kept[:, None] + _vector(motion)[:, None],
            covariance=covariance + jnp.diag(spread**2)[..., None],
        )

    def advanced(self, roads: Roads, dt: Value, chance: Value) -> Roads:
        """The bank `dt` later, in which time the road has changed with this chance."""
        car, quick = self._model.car, smallness(self._model.car)
        rates = _vector({name: 1 / x.seconds for name, x in _DRIFTS.items()})
        is_error = np.array([name.endswith("error") for name in _INDEX])
        kept = jnp.exp(-dt * rates / jnp.where(is_error, quick, 1))

        def motion(mean: jax.Array) -> jax.Array:
            x = named(mean)
            turn = dt * (car.lf * x["front"] - car.lr * x["rear"]) / self._gyration
            r = x["yaw_rate"] + turn / 2
            vx = x["vx"] + dt * (x["ax"] + r * x["vy"] - x["grade"])
            vy = x["vy"] + dt * (x["front"] + x["rear"] - r * x["vx"] - x["bank"])
            return jnp.concatenate(
                [jnp.stack([vx, vy, x["yaw_rate"] + turn]), (mean * kept[:, None])[3:]]
            )

        noise = _vector({name: x.spread**2 for name, x in _DRIFTS.items()}) * (1 - kept**2)
        noise += _vector(dict.fromkeys(("ax", "front", "rear"), _JERK**2)) * dt / quick
        noise += _vector(dict.fromkeys(("vx", "vy"), _WANDER**2)) * dt
        noise += _vector({"yaw_rate": _YAW_WANDER**2}) * dt / quick**5
        # Bends are banked, so the bank changes most where the car turns.
        x, bank = named(roads.belief), _INDEX["bank"]
        leaning = jnp.minimum(_LEANING[0] * jnp.abs(x["vx"] * x["yaw_rate"]), _LEANING[1])
        leaning *= 1 - _onset(jnp.abs(x["front"] + x["rear"]) / _LEANING[2])
        noise = noise.at[bank].add(leaning**2 * (1 - kept[bank] ** 2))
        return roads.mixed(chance, _new_road()).moved(motion, noise)

    def told(
        self,
        roads: Roads,
        sample: Named,
        inputs: Named,
        noise: Named,
        used: Value,
        skid: Skid,
        dt: Value,
    ) -> tuple[Roads, jax.Array]:
        """The bank after one sample, and the mean square error of the vehicle's rates in it.

        That error is over what is allowed for. A sudden one counts by what passes two deviations.

        Args:
            sample: The signals, of which some may be NaN.
            inputs: The steering that acts, and the last speeds of the treads.
            noise: The variance of each signal.
            used: The friction that the recent accelerations took.
        """
        # The model is linearised where this sample's noise has had no say. Otherwise its errors
        # would go together with its slopes, and the stiffness would drift.
        evidence, weights, before, usual = [], roads.weights, roads.mean, named(roads.belief)
        for name in filter(sample.__contains__, ("yaw_rate", "ay", "ax", "vx", "vy")):
            expected, slopes = _sensor(name, named(roads.mean))
            roads, _, own = roads.told(sample[name] - expected, _by_place(slopes), noise[name])
            evidence.append(own)
        # At a crawl the slips are mostly the sensors' errors, and so are a rolling car's forces.
        speed = guarded_speed(usual["vx"], smallness(self._model.car))
        across = jnp.hypot(usual["front"] + usual["rear"], 1e-3)
        clear = used * jnp.hypot(across, _OF_AX * usual["ax"]) / jnp.hypot(across, usual["ax"])
        shaking = jnp.sqrt(with_shaking("ay", noise["ay"], dt)) / LEAST_NOISE["ay"]
        gentle = jnp.minimum(_GENTLE * shaking, _ON_ROUGH_ROADS)
        say = _onset(self.froude(speed)) * jnp.maximum(_onset(clear / gentle), skid.surely)
        learns, sizes, squares = say * _onset(used / (1.5 * gentle)), self._error_sizes(usual), []
        frictions = jnp.maximum(FRICTIONS.astype(used.dtype), _GRIPPY * (1 - say))
        linear = self._linearised(before, inputs, speed, frictions, used)
        if self._model.wheel_slip:
            linear["ax"] = _towards_rolling(*linear["ax"], named(before), inputs)
        apart = (jnp.abs(inputs[f"{axle}_speed"] - usual["vx"]) for axle in ("front", "rear"))
        all_slide = (skid.lasting > 0) & (jnp.minimum(*apart) > _SKID * speed)
        # Without drive or brake, the treads show only their noise, which a sliding tire ignores.
        pushed = jnp.maximum((usual["ax"] / jnp.hypot(across, usual["ax"])) ** 2, skid.surely)
        stretch, seen = self._stretch(linear, ~all_slide * pushed, dt), {}
        for name, (value, slopes) in linear.items():
            white = _LEAST_ERROR**2 / 4 + slopes["steer offset"] ** 2 * noise["steer"]
            for axle in ("front", "rear") * self._model.wheel_slip:
                of_tread = with_shaking(f"{axle}_speed", noise[f"{axle}_speed"], dt)
                white += (slopes[f"{axle} radius"] / speed) ** 2 * of_tread
            slip = _SLIP_ERROR + _STEER_ERROR * inputs["steer"] ** 2 * (name == "front")
            by_slip = 2 * slopes["vx"] if name == "ax" else slopes["vy"]
            size = jnp.hypot(sizes[name], slip * speed * by_slip)
            slopes = {
                n: x * learns if n.endswith(("stiffness", "grip")) else x for n, x in slopes.items()
            }
            if "vx" in slopes:
                # A sliding tire's force says nothing of the speed, whatever slope the model has.
                slopes["vx"] *= ~all_slide
            since, x = named(roads.mean - before), named(roads.mean)
            value += sum(slope * since[state] for state, slope in slopes.items())
            error = x[name] - value - size * x[f"{name} error"]
            slopes |= {name: -1.0, f"{name} error": size}
            # A sliding tire would ignore the inputs' noise, which must not speak for it.
            roads, square, own = roads.told(error, _by_place(slopes), jnp.max(white))
            squares.append(jnp.sum(weights * jnp.maximum(square - 4, x[f"{name} error"] ** 2)))
            seen[name] = jnp.sum(weights * square)
            evidence.append(own * (pushed if name == "ax" else 1))
        of_errors, of_doubt = jnp.stack(evidence).sum(0)
        warranted = jnp.minimum((seen["front"] + seen["rear"]) / (2 * _USUAL_SQUARE), 1)
        told = jnp.minimum(dt / _EVIDENCE, 1) * (of_errors + warranted * (of_doubt + stretch))
        most = {n: 4 * x.spread for n, x in _DRIFTS.items() if not n.endswith("error")}
        most |= {n: 4 * math.hypot(_DRIFTS[n].spread, _NEW_STIFFNESS) for n in _STIFFNESSES}
        near_peak = _onset(2 * used / jnp.exp(roads.likeliest))
        roads = roads.faded(near_peak * dt / _FADING).settled(say * told).within(_by_place(most))
        # In a skid the speed's doubt is so large that any slight error elsewhere would move it far.
        kept = all_slide & np.isin(list(_INDEX), ("vx", "grade"))[:, None]
        roads = roads._replace(mean=jnp.where(kept, before, roads.mean))
        return roads, say * jnp.stack(squares).mean()

    def _stretch(
        self, linear: Mapping[str, tuple[Value, Named]], of_ax: Value, dt: Value
    ) -> jax.Array:
        """The logarithm of the determinant of the model's errors by the accelerations.

        Within a step, an acceleration changes the slips, and so the force that should equal it.
        The density of the signals is that of the errors times this determinant. Without it, every
        sample would speak for the roads on which the tires slide, and most at a long `dt`.
        `of_ax` is the share that counts of the error along the car.
        """
        car, half, slopes = self._model.car, dt / 2, {n: x for n, (_, x) in linear.items()}
        (a, b), (c, d) = (
            [
                half * (slopes[axle]["vy"] + slopes[axle]["yaw_rate"] * arm / self._gyration)
                for arm in (car.lf, -car.lr)
            ]
            for axle in ("front", "rear")
        )
        along = 1 - half * of_ax * slopes["ax"]["vx"] if "ax" in slopes else 1.0
        return jnp.log(jnp.maximum(((1 - a) * (1 - d) - b * c) * along, 0.1))

    def froude(self, speed: Value) -> jax.Array:
        return jnp.abs(speed) / jnp.sqrt(GRAVITY * self._wheelbase)

    def _linearised(
        self, mean: jax.Array, inputs: Named, speed: Value, frictions: jax.Array, used: Value
    ) -> dict[str, tuple[jax.Array, dict[str, Value]]]:
        """Each of `_accelerations` on every road, with its slopes by the states that matter."""
        units = {"vx": speed, "vy": speed, "yaw_rate": speed / self._wheelbase}
        nudges = _NUDGES | (_WITH_TREADS if self._model.wheel_slip else {})
        steps = {name: x * units.get(name, 1.0) for name, x in nudges.items()}
        moves = jnp.stack([_vector({}), *(_vector({name: x}) for name, x in steps.items())], axis=1)
        softer = _vector(dict.fromkeys(_STIFFNESSES, 1.0))[:, None]
        mean -= softer * jnp.minimum(used / frictions, 1) * self._reference.too_sharp
        points = named((mean[:, None] + moves[..., None]).reshape(len(mean), -1))
        scales = jnp.tile(frictions, len(steps) + 1) / self._reference.friction
        found = {}
        for name, x in jax.vmap(self._accelerations, (0, 0, None))(points, scales, inputs).items():
            lanes = stored(x).reshape(len(steps) + 1, -1)
            slopes = (lanes[1:] - lanes[0]) / jnp.array([*steps.values()])[:, None]
            found[name] = lanes[0], dict(zip(steps, jnp.unstack(slopes), strict=True))
        return found

    def _error_sizes(self, x: Named) -> dict[str, jax.Array]:
        """By how much [m/s²] each of the model's accelerations may be wrong at a given slip."""
        along, across = jnp.abs(x["ax"]), jnp.abs(x["front"] + x["rear"])
        sizes = {name: jnp.abs(x[name]) + along / 4 for name in ("front", "rear")}
        # Drag and rolling resistance are hardly known.
        sizes["ax"] = 1.5 * (along + across / 2) + 2.0
        return {name: _LEAST_ERROR + self._model_error * size for name, size in sizes.items()}

    def _accelerations(self, x: Named, mu_scale: Value, inputs: Named) -> dict[str, Value]:
        """What the vehicle's rates give for the states "front", "rear" and, with treads, "ax"."""
        model, car = self._model, self._model.car
        steer = inputs["steer"] + x["steer offset"]
        motion = {name: x[name] for name in ("vx", "vy", "yaw_rate")}
        state = model.init(0.0).replace(
            **motion, lagged_ax=x["ax"], lagged_ay=x["front"] + x["rear"]
        )

        def by_axle(name: str) -> jax.Array:
            return layout.by_axle(x[f"front {name}"], x[f"rear {name}"])

        # No sensor tells how the torque is shared. In proportion to the loads, it costs least grip.
        torques = layout.loads(car, x["ax"], 0.0) * x["ax"] * car.wheel_radius / GRAVITY
        if model.wheel_slip:
            rolling = layout.directions(car, model._two_track, steer)[0].speed(*motion.values())
            treads = layout.by_axle(inputs["front_speed"], inputs["rear_speed"])
            of_axle = layout.by_axle(rolling[0] + rolling[1], rolling[2] + rolling[3]) / 2
            sliding = (treads * (1 + by_axle("radius")) - of_axle) * jnp.exp(x["slip stiffness"])
            state = state.replace(spin=(rolling + sliding) / car.wheel_radius)
        rates = model.rates(
            state,
            Controls(steer=steer, drive=torques),
            mu_scale=mu_scale * jnp.exp(by_axle("grip")),
            stiffness_scale=jnp.exp(by_axle("stiffness")),
        )
        ay, turning = rates.vy + x["yaw_rate"] * x["vx"], self._gyration * rates.yaw_rate
        given = {"front": (car.lr * ay + turning) / self._wheelbase}
        given["rear"] = ay - given["front"]
        return given | ({"ax": rates.vx - x["yaw_rate"] * x["vy"]} if model.wheel_slip else {})

    def used(self, ax: Value, ay: Value, vx: Value) -> jax.Array:
        """The friction that these accelerations take."""
        car = self._model.car
        along = (ax + car.drag / car.mass * vx * jnp.abs(vx)) / self._reference.along
        return jnp.hypot(along, ay) / (GRAVITY + car.downforce / car.mass * vx * vx)

    def proven(self, roads: Roads, used: Value, speed: Value, skid: Skid, dt: Value) -> Roads:
        """The bank, less the roads that cannot give this friction or that need an endless slide."""
        x, frictions = named(roads.mean), FRICTIONS.astype(roads.mean.dtype)
        along = (x["vx"] - speed) * (1 - skid.surely)
        sliding = jnp.hypot(along, x["vy"] - self._model.car.lr * x["yaw_rate"])
        slip = sliding / guarded_speed(x["vx"])
        too_weak = jnp.clip((used / frictions - 1) / _PROOF, 0, 10)
        too_far = _onset(slip / (_FAR_SLIDE * frictions))
        return roads._replace(evidence=roads.evidence - 5 * dt * (too_weak**2 + 2 * too_far**2))


def mean_tread(inputs: Named) -> Value:
    return (inputs["front_speed"] + inputs["rear_speed"]) / 2


def shortfall(x: Named) -> jax.Array:
    """By how many of its errors the model overrates the side force of an axle."""
    return jnp.maximum(*(-x[f"{axle} error"] * jnp.tanh(x[axle]) for axle in ("front", "rear")))


def doubt_of(roads: Roads, *states: str) -> jax.Array:
    """The standard deviation of the sum of some states."""
    own = sum(roads.covariance[_INDEX[one], _INDEX[other]] for one in states for other in states)
    return jnp.sqrt(jnp.maximum(jnp.sum(roads.weights * own), 0))


def _towards_rolling(
    value: Value, slopes: Named, x: Named, inputs: Named
) -> tuple[Value, dict[str, Value]]:
    """The model's ax and its slopes, which are secants where the car lacks most of that force.

    Beyond its peak a force falls with the slip, so the tangent would seek ever more of it.
    """
    slip = x["vx"] - mean_tread(inputs)
    secant = -jnp.abs(value) / (jnp.abs(slip) + 0.01 * guarded_speed(x["vx"]))
    is_lost = (value * (value - 2 * x["ax"]) > 0) & (slopes["vx"] > _LEVEL * secant)
    own = {name: jnp.where(is_lost, 0, slope) for name, slope in slopes.items()}
    return value, own | {"vx": jnp.where(is_lost, secant, slopes["vx"])}


def _onset(x: Value) -> jax.Array:
    """It rises from 0 at 1 to 1 at 2."""
    return jnp.clip(x - 1, 0, 1)


def _sensor(name: str, x: Named) -> tuple[Value, dict[str, Value]]:
    """What a sensor should read, and the slopes of that."""
    if name == "ay":
        ay, gain = x["front"] + x["rear"], 1 + x["ay gain"]
        slopes = {"front": gain, "rear": gain, "ay bias": 1.0, "ay gain": ay}
        return gain * ay + x["ay bias"], slopes
    biases = {"yaw_rate": {"yaw rate bias": 1.0}, "vy": {"sideslip offset": x["vx"]}}
    slopes = {name: 1.0, **biases.get(name, {})}
    return sum(x[state] * slope for state, slope in slopes.items()), slopes
