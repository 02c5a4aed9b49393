"""Timed runs of an invented tire. The lag is integrated here, apart from the package's own way."""

import numpy as np

import mfjax
from mfjax.models.evaluation import on_host, properties_on_host
from mfjax.models.quantities import Inputs

TRUTH = mfjax.example_tire()
_SUBSTEPS = 20


def triangle(reach, rate):
    """One cycle from zero, in degrees and degrees a second, and its duration."""
    period = 4 * reach / rate
    return (
        lambda t: np.radians(reach) * np.arcsin(np.sin(2 * np.pi * t / period)) * 2 / np.pi,
        period,
    )


def sine(reach, hertz, cycles=3):
    return lambda t: np.radians(reach) * np.sin(2 * np.pi * hertz * t), cycles / hertz


def steps(*degrees, dwell=0.5):
    held = np.radians(degrees)
    return lambda t: held[np.minimum(t // dwell, len(held) - 1).astype(int)], dwell * len(held)


def true_length(force, fz):
    return getattr(properties_on_host(TRUTH, Inputs(fz), "capped"), f"relaxation_{force[1]}")


def lagging(length):
    def follow(slip, step, fz):
        share, lagged, state = 1 - np.exp(-step / length(fz)), np.empty(len(slip)), 0.0
        for i, x in enumerate(slip):
            lagged[i] = state
            state += share * (x - state)
        return lagged

    return follow


def run(moves, follow, force="fy", loads=(2000, 4000, 6000), speed=11.0, hertz=100, noise=0.005):
    """Each move at each load, with a pause between. `follow` gives the slip that the force sees."""
    name, parts, clock = "alpha" if force == "fy" else "kappa", [], 0.0
    for fz in loads:
        for move, duration in moves:
            t = np.arange(round(duration * hertz) * _SUBSTEPS) / (hertz * _SUBSTEPS)
            seen = follow(move(t), speed / (hertz * _SUBSTEPS), fz)[::_SUBSTEPS]
            t = t[::_SUBSTEPS]
            value = getattr(on_host(TRUTH, Inputs(fz + 0 * t, **{name: seen}), "capped"), force)
            parts.append([clock + t, fz + 0 * t, move(t), value, len(parts) + 0 * t])
            clock += duration + 5
    time, fz, slip, value, sweep = np.concatenate(parts, axis=1)
    value += np.random.default_rng(0).normal(0, noise * np.abs(value).max(), len(value))
    return mfjax.Measurements(fz=fz, vx=speed, time=time, sweep=sweep, **{name: slip, force: value})
