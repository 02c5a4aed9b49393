"""Fits the law by which sliding heats the tread."""

import math
from types import SimpleNamespace

import numpy as np

from mfjax.analysis.tread import Record, sliding_power
from mfjax.fitting.carcass import small_fit
from mfjax.fitting.carcass.small_fit import Term
from mfjax.fitting.planning.options import Choices
from mfjax.measurements.container import Measurements
from mfjax.measurements.design import sweeps
from mfjax.models.backend.maths import NUMPY
from mfjax.models.mf import thermal
from mfjax.models.tire import Tire

_STEP, _MOST_ROWS = 0.1, 15_000
_USUAL_GAIN = 4.0
"""HEAT_GAIN times the nominal load [K/m]."""
_RATES = {"HEAT_SURFACE": (0.5, 10.0), "HEAT_BULK": (0.05, 1.0), "HEAT_COOLING": (0.05, 1.0)}
"""The usual and the greatest value [1/s]. Faster ones would need a shorter step in a vehicle."""
_BY_LOGARITHM = ("HEAT_GAIN", *_RATES)
_LEAST_EXPLAINED = 0.5


def fit(
    tire: Tire, data: Measurements, choices: Choices | None = None
) -> tuple[dict[str, float], str]:
    """The constants of heating, if the rows show them, and a line on how well they do."""
    step = sweeps.time_step(data.columns())
    if not step or not np.isfinite(data.columns()["time"]).all():
        return {}, "not fitted, as the rows are not in the order of a time"
    if data.vx is None:
        return {}, "not fitted, as the sliding power needs the speed"
    data = _thinned(data, step)
    record, measured = Record.of(data), data.columns()["temperature"]
    power = sliding_power(tire, data, measured, as_measured=True)

    def constants(x: dict[str, float]) -> dict[str, float]:
        return {n: math.exp(y) if n in _BY_LOGARITHM else y for n, y in x.items()} | fixed

    def errors(x: dict[str, float]) -> np.ndarray:
        p = SimpleNamespace(FNOMIN=tire.FNOMIN, **constants(x))
        return record.surface(p, thermal.heat_input(p, data.fz, power, NUMPY), measured) - measured

    terms = {
        name: Term(math.log(x), 2.0, -9.0, math.log(most)) for name, (x, most) in _RATES.items()
    }
    terms["HEAT_GAIN"] = Term(math.log(_USUAL_GAIN / tire.FNOMIN), 2.0, high=5.0)
    terms["HEAT_LOAD"] = Term(0.0, 0.5, -0.9, 1.0)
    terms["HEAT_REST"] = Term(
        float(np.quantile(measured, 0.05)), 15.0, thermal.COLDEST, thermal.HOTTEST
    )
    choices = choices or Choices()
    fixed = {n: choices.values[n] for n in terms if n in choices.held and n in choices.values}
    for name in terms.keys() & choices.bounds.keys():
        low, high = choices.bounds[name]
        if low == high:
            fixed[name] = low
        elif name in _BY_LOGARITHM:
            low, high = (math.log(max(x, least)) for x, least in ((low, 1e-12), (high, 2e-12)))
        terms[name] = Term(min(max(terms[name].usual, low), high), terms[name].spread, low, high)
    free = {name: term for name, term in terms.items() if name not in fixed}
    best = small_fit.solve(errors, free, finest=0.02) if free else {}
    sweep = record.sweep
    within = measured - (np.bincount(sweep, measured) / np.bincount(sweep))[sweep]
    error = math.sqrt(np.mean(errors(best) ** 2))
    if not error**2 < (1 - _LEAST_EXPLAINED) * np.mean(within**2):
        return {}, "not fitted, as the temperature does not follow the sliding power"
    return constants(best), (
        f"simulated from each sweep's first value, the tread follows within {error:.2g} K RMS"
    )


def _thinned(data: Measurements, step: float) -> Measurements:
    """Rows about `_STEP` apart, of those sweeps whose temperature changes, or of an even choice."""
    record, every = Record.of(data), max(round(_STEP / step), 1)
    sweep, first = record.sweep, np.flatnonzero(record.starts)
    chosen = (np.arange(len(data)) - first[sweep]) % every == 0
    measured = data.columns()["temperature"]
    changes = np.maximum.reduceat(measured, first) > np.minimum.reduceat(measured, first)
    if changes.any():
        chosen &= changes[sweep]
    skip = -(-np.count_nonzero(chosen) // _MOST_ROWS)
    chosen &= (np.cumsum(changes)[sweep] - 1) % skip == 0 if changes.any() else True
    rows = np.flatnonzero(chosen)[: 2 * _MOST_ROWS]
    return Measurements._of(data.columns() | {"sweep": sweep.astype(float)})[rows]
