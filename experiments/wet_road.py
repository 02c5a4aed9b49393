"""Does a controller keep to its path when the road turns wet, with only a production car's sensors?

The car of `observed_roads` drives a long bend on brush tires, and the friction falls from 0.9 to
0.45. A predictive controller knows the car's position and heading. It gets the speeds from the
observer, and once also the friction, from which it takes its target speed.
Writes wet_road.png and wet_road.csv to experiments/out/. The optional argument is the number of
draws of the sensors' errors.
"""

import sys
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import observed_roads as roads
import pandas as pd
from matplotlib.figure import Figure
from observed_roads import CAR, DT, MODEL, G

from mfjax import control, vehicle

OUT = Path(__file__).parent / "out"
RADIUS, SPEED, SECONDS, WET_FROM, EVERY = 100.0, 21.5, 14, 6.0, 4
PLANT = {name: np.mean(ends) for name, ends in roads.RANGES.items()} | {"law": 0.0}
OBSERVER = vehicle.Observer(MODEL, DT)


def offset(x: Any, y: Any) -> Any:
    """The distance outside the bend [m]."""
    return jnp.hypot(x, RADIUS - y) - RADIUS


def cost(state: vehicle.State, _: vehicle.Controls, time: Any, speed: Any) -> tuple[Any, ...]:
    return offset(state.x, state.y) / 0.5, (state.vx - speed) / 1.0, state.vy / 0.5


@jax.jit
def drive(uses_friction: Any, errors: dict[str, Any]) -> dict[str, Any]:
    planner = control.GaussNewton(MODEL, cost, dt=EVERY * DT, horizon=1.5)

    def sample(carry: Any, now: Any) -> tuple[Any, dict[str, Any]]:
        (car, belief, _, controls), (time, own) = carry, now
        mu = jnp.interp(time, jnp.array([WET_FROM, WET_FROM + 0.2]), jnp.array([0.9, 0.45]))
        push = (controls.drive - controls.brake) / (CAR.mass * CAR.wheel_radius)
        car = roads.advance(PLANT, car, controls.steer, push, (mu, 0.0, 0.0))
        signals = roads.read(PLANT, car, controls.steer, own)
        belief, seen = OBSERVER.update(belief, **{n: signals[n] for n in roads.SENSORS["speed"]})
        row = {"time": time, "offset": offset(car["x"], car["y"]), "vx": car["vx"], "truth": mu}
        return (car, belief, seen, controls), row | {n: getattr(seen, n) for n in ("low", "high")}

    def period(carry: Any, now: Any) -> tuple[Any, dict[str, Any]]:
        memory, (car, belief, seen, _) = carry
        is_known = uses_friction & seen.excited
        state = MODEL.init(seen.vx).replace(vy=seen.vy, yaw_rate=seen.yaw_rate)
        state = state.replace(**{name: car[name] for name in ("x", "y", "yaw")})
        speed = jnp.minimum(SPEED, jnp.sqrt(0.7 * jnp.where(is_known, seen.mu, 1.0) * G * RADIUS))
        # A plan that underrates the grip never asks for more, and so would never learn of it.
        scale = jnp.where(is_known, seen.mu_scale * seen.high / seen.mu, 1.0)
        memory, controls = planner.step(memory, state, speed, mu_scale=scale)
        later, rows = jax.lax.scan(sample, (car, belief, seen, controls), now)
        return (memory, later), rows

    belief, seen = OBSERVER.update(OBSERVER.init(), steer=0.0, yaw_rate=0.0, vx=SPEED)
    first = planner.init(), (roads.rolling(SPEED), belief, seen, vehicle.Controls())
    course = DT * jnp.arange(round(SECONDS / DT)), errors
    rows = jax.lax.scan(period, first, jax.tree.map(lambda x: x.reshape(-1, EVERY), course))[1]
    return jax.tree.map(jnp.ravel, rows)


def main(seeds: int = 5) -> None:
    rows, figure = [], Figure(figsize=(13, 3.8), layout="constrained")
    path, speed, friction = figure.subplots(1, 3)
    for seed in range(seeds):
        errors = roads.sensor_errors(np.random.default_rng(seed), (1, round(SECONDS / DT)))
        for colour, name in enumerate(("without the friction", "with the friction")):
            run = pd.DataFrame(jax.device_get(drive(bool(colour), errors)))
            wet = run[run.time > WET_FROM]
            rows.append({"controller": name, "largest offset [m]": wet.offset.abs().max()})
            path.plot(run.time, run.offset, f"C{colour}", lw=0.8, label=None if seed else name)
            speed.plot(run.time, run.vx, f"C{colour}", lw=0.8)
        friction.fill_between(run.time, run.low, run.high, color="C1", alpha=0.5 / seeds, lw=0)
    friction.plot(run.time, run.truth, "k--", label="truth")
    path.set(xlabel="Time [s]", ylabel="Distance outside the path [m]", ylim=(-3, 15))
    speed.set(xlabel="Time [s]", ylabel="Speed [m/s]", ylim=(10, 25))
    friction.set(xlabel="Time [s]", ylabel="90 % interval of the friction", ylim=(0, 1.8))
    path.legend()
    table = pd.DataFrame(rows).groupby("controller")["largest offset [m]"].agg(["min", "max"])

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "wet_road.png", dpi=120)
    table.to_csv(OUT / "wet_road.csv")
    print(table.round(2).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
