"""What does `vehicle.Observer` find, on cars whose tires are not the Magic Formula?

The cars have equations of their own: four wheels with brush, Dugoff or Burckhardt tires, on roads
that are banked and sloped. Their bodies roll, and their sensors have bias, drift and noise. The
observer always gets the example tire, and a car whose figures are a little wrong.
Writes observed_roads.png and observed_roads.csv to experiments/out/. The optional arguments are the
number of cars and the seed.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

import mfjax
from mfjax import vehicle

OUT = Path(__file__).parent / "out"
SEED, DT, G, SUBSTEPS = 2027, 0.01, 9.80665, 10
CAR = vehicle.example_car().replace(drag=0.0)
MODEL = vehicle.SingleTrack(mfjax.example_tire(), CAR)
SENSORS = {
    "speed": ("steer", "yaw_rate", "ay", "ax", "vx"),
    "wheel speeds": ("steer", "yaw_rate", "ay", "ax", "front_speed", "rear_speed"),
}
RANGES = {
    "law": (0, 3),
    "mu": (0.2, 1.1),
    "use": (0.2, 1.15),
    "pedals": (-0.5, 1.0),
    "speed": (15.0, 30.0),
    "front stiffness": (11.0, 18.0),
    "rear over front": (1.1, 1.5),
    "along over across": (1.0, 1.6),
    "softening": (0.0, 0.6),
    "inertia": (0.85, 1.15),
    "front drive": (0.0, 1.0),
    "roll": (0.02, 0.08),
}
"""Stiffness is over the load, and follows the friction to the power of `softening`."""
AHEAD, LEFT = np.array([1, 1, 0, 0]), np.array([1, -1, 1, -1])
X, Y = np.where(AHEAD, CAR.lf, -CAR.lr), LEFT * CAR.track / 2
STATIC = CAR.mass * G * np.where(AHEAD, CAR.lr, CAR.lf) / (2 * (CAR.lf + CAR.lr))
REAR_GRIP, LOAD_SENSITIVITY = 1.08, 0.1


def share_of_peak(law: Any, s: Any) -> Any:
    """The force over its peak. `s` is the slip at which the tangent gives that share."""
    brush = 1 - jnp.maximum(1 - s / 3, 0) ** 3 - 0.15 * jnp.clip(s / 3 - 1, 0, 3) / 3
    dugoff = jnp.where(s < 0.5, s, 1 - 0.25 / jnp.maximum(s, 0.5))
    burckhardt = (1 - jnp.exp(-0.92 * s) - 0.0184 * jnp.minimum(s, 12)) / 0.9018
    return jnp.select([law < 1, law < 2], [brush, dugoff], burckhardt)


def peak_of_car(mu: Any) -> Any:
    """The front axle's peak side force over its load, after the load transfer that it causes."""
    moved = np.minimum(
        CAR.front_roll * CAR.mass * G * mu * CAR.cg_height / CAR.track / STATIC[0], 1
    )
    return mu * (1 - LOAD_SENSITIVITY * moved**2)


def advance(
    p: dict[str, Any], s: dict[str, Any], steer: Any, push: Any, road: Any
) -> dict[str, Any]:
    """The car `DT` later. `push` is the force of drive or brake over the mass."""
    mu, bank, grade = road
    cos, sin, h = jnp.cos(AHEAD * steer), jnp.sin(AHEAD * steer), DT / SUBSTEPS
    share = jnp.where(push > 0, p["front drive"], 0.55 + 0.2 * mu)
    torque = push * CAR.mass * CAR.wheel_radius * jnp.where(AHEAD, share, 1 - share) / 2

    def substep(_: int, s: dict[str, Any]) -> dict[str, Any]:
        u, v = s["vx"] - Y * s["yaw_rate"], s["vy"] + X * s["yaw_rate"]
        u, v = u * cos + v * sin, v * cos - u * sin
        rolled = jnp.where(AHEAD, CAR.front_roll, 1 - CAR.front_roll) * s["roll"] / CAR.track
        pitched = (AHEAD - 0.5) * s["pitch"] / (CAR.lf + CAR.lr)
        fz = jnp.maximum(STATIC - CAR.mass * CAR.cg_height * (LEFT * rolled + pitched), 1.0)
        peak = mu * jnp.where(AHEAD, 1, REAR_GRIP) * fz * (1 - LOAD_SENSITIVITY * (fz / STATIC - 1))
        slope = p["front stiffness"] * jnp.where(AHEAD, 1, p["rear over front"])
        slope *= STATIC * (fz / STATIC) ** 0.75 * mu ** p["softening"] / peak
        speed = jnp.maximum(jnp.hypot(u, v), 8.0)
        kappa = (s["tread"] - u) / speed
        along, across = slope * p["along over across"] * kappa, -slope * s["slip"]
        size = jnp.hypot(along, across) + 1e-6
        fx, fy = (peak * share_of_peak(p["law"], size) * x / size for x in (along, across))
        forward, sideways = fx * cos - fy * sin, fx * sin + fy * cos
        ax, ay = forward.sum() / CAR.mass, sideways.sum() / CAR.mass
        # A plain slip control keeps the wheels from locking or spinning.
        eased = torque * jnp.clip((0.05 + 0.2 * mu - jnp.abs(kappa)) / (0.1 * mu), 0, 1)
        # Without it, a brake holds a wheel that stands still.
        eased = jnp.where(p.get("locks", 0), torque * jnp.clip(s["tread"] / 0.2, 0, 1), eased)
        rates = {
            "vx": ax + s["yaw_rate"] * s["vy"] - G * grade,
            "vy": ay - s["yaw_rate"] * s["vx"] - G * bank,
            "yaw_rate": (X * sideways - Y * forward).sum() / (CAR.inertia * p["inertia"]),
            "tread": (eased - CAR.wheel_radius * fx) * CAR.wheel_radius / 1.5,
            "slip": (v - speed * s["slip"]) / 0.5,
            "roll": (ay - s["roll"]) / 0.1,
            "pitch": (ax - s["pitch"]) / 0.1,
            "yaw": s["yaw_rate"],
            "x": s["vx"] * jnp.cos(s["yaw"]) - s["vy"] * jnp.sin(s["yaw"]),
            "y": s["vx"] * jnp.sin(s["yaw"]) + s["vy"] * jnp.cos(s["yaw"]),
        }
        return {name: s[name] + h * x for name, x in rates.items()} | {"ax": ax, "ay": ay}

    return jax.lax.fori_loop(0, SUBSTEPS, substep, s)


def rolling(speed: Any) -> dict[str, Any]:
    still = dict.fromkeys(
        ("vy", "yaw_rate", "roll", "pitch", "yaw", "x", "y", "ax", "ay"), 0.0 * speed
    )
    return still | {"vx": speed, "tread": jnp.full(4, speed), "slip": jnp.zeros(4)}


def read(
    p: dict[str, Any], s: dict[str, Any], steer: Any, errors: dict[str, Any]
) -> dict[str, Any]:
    """What the sensors give. Each of `errors` is a factor and a term."""
    exact = {name: s[name] for name in ("vx", "yaw_rate", "ax")} | {"steer": steer}
    exact |= {"front_speed": s["tread"][:2].mean(), "rear_speed": s["tread"][2:].mean()}
    exact["ay"] = s["ay"] + p["roll"] * s["roll"]
    return {name: errors[name][0] * x + errors[name][1] for name, x in exact.items()}


def wander(random: np.random.Generator, seconds: float, shape: tuple[int, int]) -> np.ndarray:
    """Noise of unit variance that is correlated over this time, along the last axis."""
    kept = np.exp(-DT / seconds)
    steps, first = (
        np.sqrt(1 - kept**2) * random.normal(size=shape),
        random.normal(size=(shape[0], 1)),
    )
    return lfilter([1], [1, -kept], steps, zi=kept * first)[0]


def sensor_errors(random: np.random.Generator, shape: tuple[int, int]) -> dict[str, Any]:
    """For each sensor: the spreads of its gain, of its bias and of its noise give these."""
    spreads = {
        "steer": (0.03, 0.004, 5e-4),
        "yaw_rate": (0.01, 0.004, 0.004),
        "vx": (0.01, 0.03, 0.05),
    }
    spreads |= dict.fromkeys(("ax", "ay"), (0.01, 0.1, 0.15))
    spreads |= dict.fromkeys(("front_speed", "rear_speed"), (0.005, 0.0, 0.04))
    return {
        name: (
            np.broadcast_to(random.normal(1, gain, (shape[0], 1)), shape),
            bias * wander(random, 100.0, shape)
            + noise * (random.normal(size=shape) + 0.5 * wander(random, 0.2, shape)),
        )
        for name, (gain, bias, noise) in spreads.items()
    }


def shaken(
    errors: dict[str, Any], random: np.random.Generator, shape: tuple[int, int]
) -> dict[str, Any]:
    """The sensors' errors on rough roads, where the body sways and the wheels hop."""
    rough = np.maximum(random.uniform(-0.5, 1, (shape[0], 1)), 0) * np.exp(
        0.5 * wander(random, 5.0, shape)
    )
    sizes = {"ax": 0.4, "ay": 0.6, "yaw_rate": 0.01, "front_speed": 0.1, "rear_speed": 0.1}

    def shaking() -> np.ndarray:
        sway, hop = (wander(random, seconds, shape) for seconds in (0.15, 0.02))
        return rough * (sway + hop) / np.sqrt(2)

    return errors | {n: (errors[n][0], errors[n][1] + x * shaking()) for n, x in sizes.items()}


@jax.jit
@jax.vmap
def _drive(p: dict[str, Any], course: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    def sample(s: dict[str, Any], now: Any) -> tuple[dict[str, Any], Any]:
        ay, ax, road, errors = now
        steer = (CAR.lf + CAR.lr) * ay / s["vx"] ** 2 + 0.003 * ay
        steer += 0.06 * jnp.tanh((ay - s["vx"] * s["yaw_rate"]) / (p["mu"] * G))
        # Steering into a slide keeps the car from spinning.
        sliding = (s["vy"] - CAR.lr * s["yaw_rate"]) / s["vx"]
        steer = jnp.clip(steer + 1.5 * (sliding - jnp.clip(sliding, -0.1, 0.1)), -0.5, 0.5)
        later = advance(p, s, steer, ax + jnp.clip(0.3 * (p["speed"] - s["vx"]), -1, 1), road)
        steer += p.get("play", 0) * jnp.tanh(s["ay"] / 0.3)
        return later, (read(p, later, steer, errors), later)

    return jax.lax.scan(sample, rolling(p["speed"]), course)[1]


def drives(count: int, seed: int, kind: str) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The sensors' signals and the truth, each as (cars, samples).

    A "winding" road has a constant friction, and so has "braking" in a straight line. In a "fall",
    the friction goes from 0.9 to 0.3 between 8 and 8.1 s, in a turn at 0.35 to 0.6 g. In "locking",
    a car without slip control locks all its wheels, and may spin them as it speeds up again. On
    ice, a few of those cars turn round. "Everyday" driving takes up to 2.5 m/s² on a dry road, in
    town or on a motorway. The road may be rough, and the steering may have play. A "drying" road
    goes from a friction of at most 0.5 to at least 0.8 at 15 s, and the driver goes on alike.
    """
    random, time = np.random.default_rng(seed), DT * np.arange(1200 if kind == "fall" else 3000)
    p, shape = {n: random.uniform(*x, count) for n, x in RANGES.items()}, (count, len(time))
    hertz, phase = (random.uniform(*x, (2, count, 3, 1)) for x in ((0.05, 0.3), (0, 2 * np.pi)))
    turns, pedals = np.tanh(np.sin(2 * np.pi * hertz * time + phase).sum(axis=2))
    p["mu"] = 0.9 + 0 * p["mu"] if kind == "fall" else p["mu"]
    mu = np.broadcast_to(p["mu"][:, None], shape)
    most = p["use"][:, None] * mu * G * np.tanh(time / 2)
    ay, ax = most * turns, most * np.maximum(p["pedals"], 0)[:, None] * pedals * (1 - turns**2)
    if kind == "braking":
        ay, ax = 0 * ay, most * np.select([time % 6 < 1.2, time % 6 > 2], [-1.0, 0.3])
        p["speed"] = 25 + p["speed"] / 3
    elif kind == "locking":
        p["locks"], p["speed"] = np.ones(count), 25 + p["speed"] / 3
        p["mu"] = np.exp(random.uniform(np.log(0.1), 0, count))
        mu, seconds = np.broadcast_to(p["mu"][:, None], shape), 0.5 + 0.4 / p["mu"][:, None]
        ay, ax = 0 * ay, -(2 + 1.5 * G * mu) * (np.abs(time % 15 - 8) < seconds / 2)
    elif kind == "everyday":
        p["mu"], p["speed"] = random.uniform(0.8, 1.1, count), np.geomspace(7, 35, count)
        p["play"] = np.maximum(random.uniform(-0.002, 0.002, count), 0)
        most, held = random.uniform(0.5, 2.5, (count, 1)), random.uniform(1, 6, (count, 1))
        turns = np.tanh(
            held * np.sin(2 * np.pi * hertz[0] * time / held[:, None] + phase[0]).sum(1)
        )
        ay, ax = most * turns * np.tanh(time / 2), 0.6 * most * pedals * (p["pedals"] > 0)[:, None]
        mu = np.broadcast_to(p["mu"][:, None], shape)
    elif kind == "fall":
        ay, ax = random.uniform(0.35, 0.6, (count, 1)) * G * np.sin(np.pi * time / 5.3), 0 * ax
        mu = np.broadcast_to(np.interp(time, [8, 8.1], [0.9, 0.3]), shape)
    elif kind == "drying":
        wet, dry = random.uniform(0.2, 0.5, (count, 1)), random.uniform(0.8, 1.1, (count, 1))
        ay, ax = (x * wet / p["mu"][:, None] * (0.6 / p["use"][:, None] + 0.45) for x in (ay, ax))
        p["mu"], mu = wet[:, 0], wet + (dry - wet) * np.clip((time - 15) / 0.1, 0, 1)
    slopes = [0.02 * uniform_filter1d(wander(random, 10.0, shape), 100) for _ in range(2)]
    errors = sensor_errors(random, shape)
    if kind == "everyday":
        errors = shaken(errors, random, shape)
    signals, truth = jax.device_get(_drive(p, (ay, ax, (mu, *slopes), errors)))
    truth["mu"] = mu if kind in ("braking", "locking") else peak_of_car(mu)
    truth["use"] = np.hypot(truth["ax"], truth["ay"]) / (G * truth["mu"])
    return signals, truth


def observed(signals: dict[str, np.ndarray], sensors: str, dt: float = DT) -> vehicle.Observation:
    observer = vehicle.Observer(MODEL, dt)
    with warnings.catch_warnings(action="ignore", category=mfjax.Remark):
        logs = zip(*(signals[name] for name in SENSORS[sensors]), strict=True)
        tracks = [observer.run(**dict(zip(SENSORS[sensors], log, strict=True))) for log in logs]
    return jax.tree.map(lambda *x: np.stack(x), *tracks)


def scores(kind: str, truth: dict[str, np.ndarray], track: vehicle.Observation) -> dict[str, float]:
    error, use = np.abs(track.mu / truth["mu"] - 1), truth["use"]
    missed = (truth["mu"] < track.low) | (truth["mu"] > track.high)
    if kind == "fall":
        # The estimate has followed once it stays within 0.1 of the new friction for a second.
        near = np.abs(track.mu - truth["mu"])[:, 800:] < 0.1
        stays = np.lib.stride_tricks.sliding_window_view(near, 100, axis=1).all(axis=-1)
        delays = np.where(stays.any(axis=1), DT * stays.argmax(axis=1), 3.0)
        found = {"median delay [s]": np.median(delays), "delay, 90 % [s]": np.quantile(delays, 0.9)}
        return found | {"misses after it [%]": 100 * missed[:, 850:].mean()}
    if kind == "drying":
        return {"misses after it [%]": 100 * missed[:, 1550:].mean()}
    sideslip = np.degrees(
        np.sqrt(np.mean((track.sideslip - np.arctan(truth["vy"] / truth["vx"])) ** 2))
    )
    if kind == "everyday":
        found = {"misses from 0 % [%]": 100 * missed.mean(), "sideslip [°]": sideslip}
        return found | {"cars that claim a peak [%]": 100 * track.excited.any(axis=1).mean()}
    found = {"error from 80 % [%]": 100 * np.median(error[use >= 0.8])}
    found["excited from 80 % [%]"] = 100 * track.excited[use >= 0.8].mean()
    for low, high in ((0, 30), (30, 60), (60, 80), (80, 200)):
        own = (low <= 100 * use) & (100 * use < high)
        found[f"misses from {low} % [%]"] = 100 * missed[own].mean()
    is_off = np.abs(track.vx - truth["vx"]) > 2
    found["speed 2 m/s off [%]"] = 100 * is_off.mean()
    found["and explained [%]"] = 100 * (is_off & track.explained).mean()
    return found | {"sideslip [°]": sideslip}


def main(count: int = 40, seed: int = SEED) -> None:
    rows, figure = [], Figure(figsize=(14, 18), layout="constrained")
    kinds = "winding", "everyday", "braking", "locking", "fall", "drying"
    for kind, panels in zip(kinds, figure.subplots(len(kinds), 2), strict=True):
        signals, truth = drives(count, seed, kind)
        shown, time = truth["use"].mean(axis=1).argmax(), DT * np.arange(truth["use"].shape[1])
        for sensors, axes in zip(SENSORS, panels, strict=True):
            track = observed(signals, sensors)
            rows.append({"driving": kind, "sensors": sensors, **scores(kind, truth, track)})
            if kind in ("winding", "everyday"):
                slow, true = jax.tree.map(lambda x: x[:, ::10], (signals, truth))
                own = scores(kind, true, observed(slow, sensors, 10 * DT))
                rows.append({"driving": kind, "sensors": f"{sensors} at 10 Hz", **own})
            axes.fill_between(
                time, track.low[shown], track.high[shown], alpha=0.25, label="90 % interval"
            )
            axes.plot(time, np.where(track.excited, track.mu, np.nan)[shown], label="estimate")
            axes.plot(time, truth["mu"][shown], "k--", lw=1, label="truth")
            axes.plot(time, (truth["mu"] * truth["use"])[shown], "0.5", lw=0.6, label="used")
            axes.set(
                title=f"{kind}, {sensors}", xlabel="Time [s]", ylabel="Friction", ylim=(0, 1.8)
            )
    figure.axes[0].legend(ncols=4)
    table = pd.DataFrame(rows)

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "observed_roads.png", dpi=100)
    table.to_csv(OUT / "observed_roads.csv", index=False)
    print(table.round(2).to_string(index=False, na_rep=""))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]))
