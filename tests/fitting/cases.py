"""Synthetic tests of known tires, and how far a fit is from the truth."""

import numpy as np

import mfjax
from mfjax.measurements.synthetic import simulate
from mfjax.models import evaluation
from mfjax.models.quantities import Inputs

TRUTH = mfjax.example_tire()


def changed(data, **columns):
    """A copy with other columns; None removes one."""
    return mfjax.Measurements(**data.columns() | columns)


def cornering(tire=TRUTH, **design):
    """Slip-angle sweeps with Fy alone."""
    data = simulate(tire, kappa=0, **{"points": 50} | design)
    return changed(data, fx=None, mz=None, mx=None, my=None)


def predicted(tire, data, channel):
    inputs = Inputs(data.fz, data.kappa, data.alpha, data.gamma, data.pressure, data.vx)
    return getattr(evaluation.on_host(tire, inputs, "plain"), channel)


def rms(x):
    return float(np.sqrt(np.mean(np.square(x))))


def distance(tire, truth, data, channel):
    """RMS difference over the truth's peak, which is also the scale of the simulated noise."""
    exact = predicted(truth, data, channel)
    return rms(predicted(tire, data, channel) - exact) / np.abs(exact).max()
