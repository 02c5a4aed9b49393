"""Cornering tests of different tires, each with a design of its own."""

import numpy as np

import mfjax
from mfjax.measurements.synthetic import simulate
from mfjax.models.example import random_tire


def cornering_test(seed: int) -> mfjax.Measurements:
    """Three to six loads, up to three cambers and pressures, and 0.5 to 2 % of noise."""
    random = np.random.default_rng(seed)
    data = simulate(
        random_tire(seed),
        loads=np.linspace(*random.uniform((0.3, 1.3), (0.6, 1.8)), random.integers(3, 7)),
        cambers=np.linspace(0, random.uniform(0.04, 0.08), random.integers(1, 4)),
        pressures=np.linspace(1, 1.2, random.choice([1, 1, 2, 3])),
        alpha=random.uniform(0.17, 0.3),
        kappa=0,
        points=random.integers(25, 70),
        noise=random.uniform(0.005, 0.02),
        seed=seed,
    ).columns()
    wanted = ("fz", "alpha", "gamma", "pressure", "fy", "sweep")
    return mfjax.Measurements(**{name: data[name] for name in wanted})
