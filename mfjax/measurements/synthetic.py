"""A simulated rig test of a known tire, for examples, tests and benchmarks."""

from collections.abc import Sequence

import numpy as np

from mfjax.measurements.container import Measurements
from mfjax.models import evaluation
from mfjax.models.example import car_tire
from mfjax.models.interface import AS_FITTED
from mfjax.models.quantities import Inputs
from mfjax.models.tire import Tire


def simulate(
    tire: Tire,
    *,
    loads: Sequence[float] = (0.4, 0.7, 1.0, 1.3, 1.6),
    cambers: Sequence[float] = (0.0, 0.035, 0.07),
    pressures: Sequence[float] = (0.85, 1.0, 1.15),
    alpha: float = 0.25,
    kappa: float = 0.25,
    held_angles: Sequence[float] = (0.0, 0.05, -0.1),
    points: int = 100,
    noise: float = 0.01,
    seed: int = 0,
) -> Measurements:
    """Slip-angle sweeps to ±`alpha`, then slip-ratio sweeps to ±`kappa` at each held angle.

    Loads and pressures are multiples of the nominal ones. Each channel gets white noise of
    `noise` times its largest value. With `alpha` or `kappa` zero, those sweeps are left out.
    """
    ramp = np.linspace(-1, 1, points)
    slips = [(0 * ramp, alpha * ramp)] if alpha else []
    slips += [(kappa * ramp, held + 0 * ramp) for held in held_angles if kappa]
    sweeps = [
        np.broadcast_arrays(load * tire.FNOMIN, k, a, camber, pressure * tire.NOMPRES)
        for k, a in slips
        for pressure in pressures
        for camber in cambers
        for load in loads
    ]
    fz, k, a, gamma, pressure = np.concatenate(sweeps, axis=1)
    exact = evaluation.on_host(tire, Inputs(fz, k, a, gamma, pressure), AS_FITTED)
    random = np.random.default_rng(seed)
    channels = {name: getattr(exact, name) for name in tire.channels}
    noisy = {
        name: x + random.normal(0, noise * np.abs(x).max(), len(x)) for name, x in channels.items()
    }
    return Measurements(
        fz=fz,
        kappa=k,
        alpha=a,
        gamma=gamma,
        pressure=pressure if tire.NOMPRES else None,
        sweep=np.arange(len(fz)) // points,
        info={"sources": ["synthetic data, simulated by mfjax"]},
        **noisy,
    )


def example_measurements() -> Measurements:
    """Make a synthetic test of `example_tire()`, in SI units and ISO axes.

    Returns:
        18,000 rows, which sweep both slips at five loads, three cambers and three pressures.
    """
    return simulate(car_tire())
