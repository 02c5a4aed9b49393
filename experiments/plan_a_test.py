"""At which loads and slip angles should 48 points be measured, to pin down dμ/dFz?

Moves the points by gradient descent on the variance that the Fisher information predicts, and then
confirms the gain over an even grid by refitting noisy tests. A plan is made for a tire that is only
roughly known, so the confirming tests use tires that differ from it.
Writes plan_a_test.png and .csv to experiments/out/. The argument is the number of tests.
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax import sensitivity

OUT = Path(__file__).parent / "out"
GUESS, NOISE, NOMINAL = mfjax.example_tire(), 60.0, 4000.0
FREE = ["PCY1", "PDY1", "PDY2", "PEY1", "PEY2", "PKY1", "PKY2"]
LOADS, REACH = (1600.0, 6400.0), np.radians(12)
STEPS, GUESSES = 400, 8


def conditions(places: jax.Array) -> dict[str, jax.Array]:
    """`places` is (2, points), with each load and slip angle as a share of what the rig allows."""
    return {
        "fz": LOADS[0] + places[0] * (LOADS[1] - LOADS[0]),
        "alpha": REACH * (2 * places[1] - 1),
    }


def slope(tire: mfjax.Tire) -> jax.Array:
    return 1e3 * sensitivity.trend(tire, NOMINAL).d_mu


def varied(shares: jax.Array) -> mfjax.Tire:
    """The guessed tire, with each free coefficient multiplied by its share on the last axis."""
    return GUESS.replace(**{n: getattr(GUESS, n) * shares[..., i] for i, n in enumerate(FREE)})


def variance(places: jax.Array, shares: jax.Array) -> jax.Array:
    """The variance of the slope that a test of one tire at these places would give."""
    jacobian = jax.jacfwd(lambda x: varied(x).forces(**conditions(places)).fy)(shares) / NOISE
    by_share = jax.jacfwd(lambda x: slope(varied(x)))(shares)
    information = jnp.dot(jacobian.T, jacobian, precision="highest")
    return jnp.dot(by_share, jnp.linalg.solve(information, by_share), precision="highest")


@jax.jit
def planned(first: jax.Array, guesses: jax.Array) -> jax.Array:
    """The places with the least mean variance over several guesses of the tire."""
    optimizer = optax.adam(optax.cosine_decay_schedule(0.02, STEPS))

    def cost(places: jax.Array) -> jax.Array:
        return jnp.log(jax.vmap(variance, (None, 0))(places, guesses).mean())

    def step(carry: tuple[jax.Array, optax.OptState], _: None) -> tuple[tuple, None]:
        places, state = carry
        change, state = optimizer.update(jax.grad(cost)(places), state)
        return (jnp.clip(places + change, 0, 1), state), None

    return jax.lax.scan(step, (first, optimizer.init(first)), length=STEPS)[0][0]


def main(tests: int = 20_000) -> None:
    random = np.random.default_rng(0)
    grid = np.reshape(np.meshgrid(np.linspace(0, 1, 4), np.linspace(0, 1, 12)), (2, -1))
    guesses, truths = (random.uniform(0.85, 1.15, (n, len(FREE))) for n in (GUESSES, tests))
    plans = {"even grid": grid, "planned": np.asarray(planned(grid, guesses))}
    figure, rows = Figure(figsize=(11, 4), layout="constrained"), []
    points, scatter = figure.subplots(1, 2)
    for (name, places), marker in zip(plans.items(), "+o", strict=True):
        test = conditions(places)
        fy = np.asarray(varied(truths[:, None]).forces(**test).fy)
        found = mfjax.refit(GUESS, FREE, fy=fy + random.normal(0, NOISE, fy.shape), **test)
        errors = np.asarray(slope(found.tire) - slope(varied(truths)))
        predicted = np.sqrt(jax.jit(jax.vmap(variance, (None, 0)))(places, truths[:200]).mean())
        rows.append((name, predicted, np.sqrt(np.mean(errors**2)), 100 * np.mean(found.ok)))
        points.plot(np.degrees(test["alpha"]), test["fz"], marker, alpha=0.5, label=name)
        scatter.hist(errors, np.linspace(-0.015, 0.015, 91), density=True, alpha=0.6, label=name)
    table = pd.DataFrame(rows, columns=["plan", "predicted [1/kN]", "refitted [1/kN]", "ok [%]"])
    points.set(xlabel="Slip angle [deg]", ylabel="Load [N]", title="48 points; darker is repeated")
    scatter.set(
        xlabel="Error in dμ/dFz [1/kN]", ylabel="Density", title=f"{tests:,} synthetic tests"
    )
    scatter.legend()

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "plan_a_test.png", dpi=120)
    table.to_csv(OUT / "plan_a_test.csv", index=False)
    print(table.round(5).to_string(index=False))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
