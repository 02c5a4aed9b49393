"""Do the intervals of `identify` hold the axles' true friction and stiffness?

Simulates a minute of winding road on two-track cars that differ in their tires, their build and
their road, and that use 20 to 100 % of their grip. The sensors have bias, drift and noise, and the
car's stated figures are a little wrong.
Writes log_intervals.png and log_intervals.csv to experiments/out/. The optional argument is the
number of logs.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.signal import lfilter

import mfjax
from mfjax import vehicle

OUT = Path(__file__).parent / "out"
SEED, DT, SECONDS, G = 2031, 0.01, 60, 9.80665
TIME = DT * np.arange(round(SECONDS / DT) + 1)
RANGES = {
    "use": (0.2, 1.2),
    "mu_scale": (0.35, 1.1),
    "speed": (12.0, 28.0),
    "PCY1": (1.2, 1.6),
    "PEY1": (-1.2, 0.5),
    "LKY": (0.7, 1.3),
    "rear_grip": (1.05, 1.2),
    "cg_height": (0.35, 0.6),
    "front_roll": (0.5, 0.7),
    "front_drive": (0.0, 1.0),
}


def model_of(p: dict[str, Any]) -> vehicle.TwoTrack:
    front = mfjax.example_tire().replace(**{name: p[name] for name in ("PCY1", "PEY1", "LKY")})
    rear = front.replace(LMUY=p["rear_grip"], LKY=1.15 * p["LKY"])
    build = {name: p[name] for name in ("cg_height", "front_roll", "front_drive")}
    return vehicle.TwoTrack(
        front, vehicle.example_car().replace(**build), rear_tire=rear, relaxation=True
    )


def effective(model: vehicle.TwoTrack, mu_scale: float) -> tuple[jax.Array, jax.Array]:
    """Each axle's peak side force over its load in a steady turn, and its stiffness [N/rad]."""
    car, alpha, figures = model.car, jnp.geomspace(1e-3, 1, 200), []
    shares = (car.lr, car.front_roll), (car.lf, 1 - car.front_roll)
    for tire, (lever, roll) in zip((model.tire, model.rear_tire), shares, strict=True):
        half = 0.5 * car.mass * G * lever / (car.lf + car.lr)

        def settle(
            _: int, grip: jax.Array, tire: Any = tire, half: Any = half, roll: Any = roll
        ) -> Any:
            moved = jnp.minimum(roll * car.mass * G * grip * car.cg_height / car.track, half)
            inner = tire.forces(half - moved, alpha=-alpha, mu_scale=mu_scale).fy
            outer = -tire.forces(half + moved, alpha=alpha, mu_scale=mu_scale).fy
            return (inner + outer) / (2 * half)

        grip = jax.lax.fori_loop(0, 12, settle, 0 * alpha)
        figures.append(jnp.stack([grip.max(), 2 * half * grip[0] / alpha[0]]))
    return tuple(jnp.stack(figures, axis=1))


@jax.jit
@jax.vmap
def drive(p: dict[str, Any], turns: jax.Array) -> tuple[dict[str, jax.Array], jax.Array, jax.Array]:
    """A driver who asks for `turns` times the used share of the grip, at a speed that varies."""
    model = model_of(p)
    mu, stiffness = effective(model, p["mu_scale"])
    wheelbase = model.car.lf + model.car.lr

    def driver(time: jax.Array, state: vehicle.State) -> vehicle.Controls:
        wanted = p["use"] * mu.min() * G * jnp.interp(time, TIME, turns)
        lacking = wanted - state.vx * state.yaw_rate
        steer = wheelbase * wanted / state.vx**2 + 0.003 * wanted + 0.06 * lacking / (mu.min() * G)
        # Steering into a slide keeps the car from spinning.
        sliding = (state.vy - model.car.lr * state.yaw_rate) / state.vx
        steer += 1.5 * (sliding - jnp.clip(sliding, -0.12 * mu[1], 0.12 * mu[1]))
        torque = 300 * (p["speed"] * (1 + 0.15 * jnp.sin(0.2 * time)) - state.vx)
        torque = jnp.clip(torque, -500 * mu[1], 700 * mu[1])
        return vehicle.Controls(
            steer=steer, drive=jnp.maximum(torque, 0), brake=jnp.maximum(-torque, 0)
        )

    start = model.init(p["speed"])
    run = vehicle.simulate(
        model, start, driver, duration=SECONDS, mu_scale=p["mu_scale"], substeps=2
    )
    return {name: getattr(run, name) for name in ("vx", "vy", "yaw_rate", "steer")}, mu, stiffness


def wander(random: np.random.Generator, seconds: float) -> np.ndarray:
    """Noise of unit variance that is correlated over this time."""
    kept = np.exp(-DT / seconds)
    steps = np.sqrt(1 - kept**2) * random.normal(size=len(TIME))
    return lfilter([1], [1, -kept], steps, zi=[kept * random.normal()])[0]


def logs(count: int, seed: int = SEED) -> Iterator[tuple[dict[str, np.ndarray], vehicle.Car, dict]]:
    """Each log as its sensors give it, the car as its owner states it, and the truth."""
    random = np.random.default_rng(seed)
    p = {name: random.uniform(*ends, count) for name, ends in RANGES.items()}
    hertz, phase = random.uniform((0.03, 0), (0.25, 2 * np.pi), (count, 4, 1, 2)).transpose(
        3, 0, 1, 2
    )
    turns = np.tanh(np.sin(2 * np.pi * hertz * TIME + phase).sum(axis=1)) * np.tanh(TIME / 2)
    runs, mu, stiffness = jax.device_get(drive(p, turns / np.abs(turns).max(axis=1, keepdims=True)))

    def error(bias: float, drift: float, noise: float) -> np.ndarray:
        slow = bias * random.normal() + drift * wander(random, 20.0)
        return slow + noise * (wander(random, 0.3) + random.normal(size=len(TIME))) / np.sqrt(2)

    for i in range(count):
        vx, vy, r, steer = (runs[name][i] for name in ("vx", "vy", "yaw_rate", "steer"))
        log = {
            "time": TIME,
            "vx": vx * random.normal(1, 0.01) + error(0, 0.03, 0.05),
            "vy": vy + vx * error(0.005, 0.002, 0) + error(0, 0, 0.04),
            "yaw_rate": r + error(0.003, 0.001, 0.005),
            "steer": steer * random.normal(1, 0.03) + error(0.004, 0, 0.0005),
        }
        car = vehicle.example_car()
        moved = random.normal(0, 0.02)
        car = vehicle.Car(
            mass=car.mass,
            inertia=car.inertia * random.lognormal(0, 0.1),
            lf=car.lf + moved,
            lr=car.lr - moved,
        )
        used = np.abs(np.gradient(vy, DT) + vx * r).max() / (G * mu[i].min())
        yield log, car, {"use": used, "mu": mu[i], "stiffness": stiffness[i]}


def scores(count: int, seed: int = SEED) -> pd.DataFrame:
    """A row for each axle of each log."""
    rows = []
    for log, car, truth in logs(count, seed):
        with warnings.catch_warnings(action="ignore", category=mfjax.Remark):
            found = vehicle.identify(log, car)
        for i, axle in enumerate((found.front_axle, found.rear_axle)):
            row = {"use": truth["use"], "tested": axle.tested, **vars(axle)}
            for name in ("mu", "stiffness"):
                row[f"true {name}"] = true = float(truth[name][i])
                row[f"{name} holds"] = row[f"{name}_low"] <= true <= row[f"{name}_high"]
            rows.append(row)
    return pd.DataFrame(rows)


def main(count: int = 120) -> None:
    table = scores(count)
    table["half width"] = ((table.mu_high - table.mu_low) / (2 * table.mu)).where(table.tested)
    bands = pd.cut(table.use, [0, 0.5, 0.7, 0.85, np.inf])
    means = {"mu holds": "mean", "stiffness holds": "mean", "tested": "mean", "use": "size"}
    groups = (
        table.groupby(by) for by in (bands, table.tested.map({True: "tested", False: "open"}))
    )
    summary = pd.concat(
        own.agg(means | {"half width": "median"})
        for own in (*groups, table.groupby(lambda _: "all"))
    ).rename(columns={"use": "axles"})

    figure = Figure(figsize=(9, 4.5), layout="constrained")
    # A car's two axles share one place, so the tested peaks and the misses are drawn last.
    drawn = table.sort_values(["mu holds", "tested"], ascending=[False, True])
    axes, true = figure.subplots(), drawn["true mu"]
    colours = np.where(drawn["mu holds"], np.where(drawn.tested, "C0", "0.8"), "C3")
    axes.vlines(drawn.use, drawn.mu_low / true, np.minimum(drawn.mu_high / true, 2), colours)
    axes.axhline(1, color="k", lw=0.8)
    axes.set(
        xlabel="Share of the car's grip that was used",
        ylabel="90 % interval over the true friction",
        title="Blue: peak tested. Grey: a lower bound only. Red: a miss",
        ylim=(0, 1.8),
    )
    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "log_intervals.png", dpi=120)
    table.to_csv(OUT / "log_intervals.csv", index=False)
    print(summary.round(3).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
