"""Can a small network learn what the Magic Formula leaves out?

The synthetic truth loses grip as it slides faster and as it leaves its best temperature, which the
formula cannot follow. Three models are trained with optax, and scored on whole sweeps that they
have not seen: some among the training loads, and some above them. The network that is added to the
formula is not given the load, so the formula supplies the load sensitivity. Each model is then the
tire of a predictive controller, which drives a car on the true tire through a slalom at its limit.
Writes neural_residual.png and neural_residual.csv to experiments/out/.
"""

from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax import control, vehicle

OUT = Path(__file__).parent / "out"
TIRE, NOISE, STEPS = mfjax.example_tire(), 30.0, 4000
TRAINED = ["PCY1", "PDY1", "PDY2", "PEY1", "PKY1", "PKY2"]
MODELS = {"Magic Formula": (1, 0), "network alone": (0, 1), "both": (1, 1)}
DRIVES = [(35.0, 20.0), (75.0, 25.0), (105.0, 30.0)]
"""The tread's temperatures [°C] and the speeds [m/s]."""


class TrueTire(NamedTuple):
    celsius: Any

    def forces(self, fz: Any, kappa: Any, alpha: Any, vx: Any) -> Any:
        grip = (1 - ((self.celsius - 75) / 110) ** 2) / (1 + 0.025 * jnp.abs(vx * jnp.tan(alpha)))
        return TIRE.forces(fz, kappa, alpha, mu_scale=grip)


class LearntTire(NamedTuple):
    """Only its side force was learnt."""

    params: Any
    parts: Any
    celsius: Any

    def forces(self, fz: Any, kappa: Any, alpha: Any, vx: Any) -> Any:
        x = {"fz": fz, "vx": vx, "celsius": self.celsius, "alpha": alpha}
        return SimpleNamespace(fx=0.0, fy=predict(self.params, self.parts, x))


def sweeps(random: np.random.Generator, count: int, loads: tuple[float, float]) -> dict[str, Any]:
    spans = (loads, (5, 35), (30, 110))
    fz, vx, celsius = (np.repeat(random.uniform(*span, count), 50) for span in spans)
    alpha = np.tile(np.linspace(-0.25, 0.25, 50), count)
    fy = TrueTire(celsius).forces(fz, 0.0, alpha, vx).fy + random.normal(0, NOISE, len(fz))
    return {"fz": fz, "vx": vx, "celsius": celsius, "alpha": alpha, "fy": fy}


def predict(params: Any, parts: Any, x: dict[str, Any]) -> jax.Array:
    """`parts` switches the formula and the network. A residual leaves the load to the formula."""
    coefficients, layers = params
    load = (1 - parts[0]) * (x["fz"] / 2000 - 2)
    hidden = jnp.stack([8 * x["alpha"], load, x["vx"] / 15 - 1, x["celsius"] / 40 - 2], -1)
    for weights, bias in layers[:-1]:
        hidden = jnp.tanh(jnp.dot(hidden, weights, precision="highest") + bias)
    weights, bias = layers[-1]
    residual = x["fz"] * (jnp.dot(hidden, weights, precision="highest") + bias)[..., 0]
    formula = TIRE.replace(**coefficients).forces(x["fz"], alpha=x["alpha"]).fy
    return parts[0] * formula + parts[1] * residual


@jax.jit
def train(params: Any, parts: Any, data: dict[str, Any], batches: jax.Array) -> Any:
    optimizer = optax.adam(optax.cosine_decay_schedule(0.01, STEPS))

    def loss(params: Any, batch: dict[str, Any]) -> jax.Array:
        return jnp.mean((predict(params, parts, batch) - batch["fy"]) ** 2) / NOISE**2

    def step(carry: Any, rows: jax.Array) -> tuple[Any, None]:
        slopes = jax.grad(loss)(carry[0], {name: x[rows] for name, x in data.items()})
        change, state = optimizer.update(slopes, carry[1])
        return (optax.apply_updates(carry[0], change), state), None

    return jax.lax.scan(step, (params, optimizer.init(params)), batches)[0][0]


def slalom(x: Any, speed: Any, ay: Any) -> Any:
    """The path's y. At this speed it takes the lateral acceleration `ay`, once it has built up."""
    rate = 1.3
    return ay / rate**2 * jnp.sin(rate * x / speed) * jnp.tanh(x / speed / 3) ** 2


def cost(state: Any, controls: Any, time: Any, speed: Any, ay: Any) -> Any:
    return (state.y - slalom(state.x, speed, ay)) / 0.1, (state.vx - speed) / 1


@jax.jit
def path_error(learnt: LearntTire, speed: Any, ay: Any) -> jax.Array:
    """The RMS distance from the path [m], in closed loop."""
    truth, model = (
        vehicle.SingleTrack(tire, vehicle.example_car(), friction_ellipse=False)
        for tire in (TrueTire(learnt.celsius), learnt)
    )
    controller = control.GaussNewton(
        model, cost, dt=0.05, steps=15, max_drive=1500.0, max_brake=3000.0
    )

    def steer(memory: Any, signals: Any, _: Any) -> Any:
        return controller.step(memory, signals, speed, ay)

    closed = {"controller": steer, "memory": controller.init(), "duration": 9.0, "dt": 0.05}
    run = vehicle.simulate(truth, truth.init(speed), vehicle.Controls(), **closed)
    return jnp.sqrt(jnp.mean((run.y - slalom(run.x, speed, ay)) ** 2))


def main() -> None:
    random = np.random.default_rng(0)
    data = sweeps(random, 40, (2000, 5000))
    held_out = {"among": sweeps(random, 40, (2000, 5000)), "above": sweeps(random, 40, (6e3, 8e3))}
    sizes = ((4, 24, 0.5), (24, 24, 0.2), (24, 1, 0.0))
    layers = [(random.normal(0, spread, (m, n)), np.zeros(n)) for m, n, spread in sizes]
    start = {name: 0.9 * x for name, x in TIRE.coefficients(TRAINED).items()}, layers
    batches = random.integers(len(data["fz"]), size=(STEPS, 256))

    figure, rows = Figure(figsize=(10, 4), layout="constrained"), {}
    panels = dict(zip(held_out, figure.subplots(1, 2, sharey=True), strict=True))
    for name, parts in MODELS.items():
        params, rows[name] = train(start, parts, data, batches), {}
        for place, x in held_out.items():
            error = np.reshape(predict(params, parts, x) - x["fy"], (-1, 50))
            rows[name][f"RMSE {place} the loads [N]"] = float(np.sqrt(np.mean(error**2)))
            panels[place].plot(
                np.degrees(x["alpha"][:50]), np.sqrt(np.mean(error**2, 0)), label=name
            )
        for ay in (7.0, 10.0):
            errors = [path_error(LearntTire(params, parts, heat), v, ay) for heat, v in DRIVES]
            rows[name][f"off the path at {ay:g} m/s² [cm]"] = 100 * float(np.mean(errors))
    for place, axes in panels.items():
        axes.axhline(NOISE, color="grey", ls=":", label="noise")
        axes.set(title=f"Held out, {place} the training loads", xlabel="Slip angle [deg]")
    panels["among"].set(ylabel="RMSE of Fy [N]", ylim=0)
    panels["among"].legend()
    table = pd.DataFrame(rows).T

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "neural_residual.png", dpi=120)
    table.to_csv(OUT / "neural_residual.csv")
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
