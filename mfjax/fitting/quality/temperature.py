"""What temperature does to a fitted tire, and what it would do for a fit that left it out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mfjax.errors import keyword
from mfjax.fitting.planning import temperatures
from mfjax.fitting.planning.setup import Setup
from mfjax.measurements.container import Measurements
from mfjax.measurements.sampling import stratified
from mfjax.measurements.units import shown
from mfjax.models import evaluation, ranges
from mfjax.models.mf import thermal
from mfjax.models.quantities import CORE_CONDITIONS, SLIP_OF, Inputs
from mfjax.models.tire import Tire

_SAMPLE, _FEWEST_ROWS = 2000, 60
_MUCH = 0.2
"""A fit is told of temperature if that would take this share off an RMSE."""


def remarks(tire: Tire, setup: Setup, has_terms: bool) -> Iterator[str]:
    """`has_terms` is whether the model can have temperature terms."""
    data, options = setup.data, setup.options
    if options.temperature and not ranges.nominal_temperature(tire):
        yield "the data show no effect of temperature, so the tire has no such terms"
    if options.temperature or data.temperature is None:
        return
    for force, chosen in (("fy", setup.sets.lateral), ("fx", setup.sets.driven)):
        if force in tire.channels and force in data.channels:
            rows = chosen & np.isfinite(data.temperature) & np.isfinite(getattr(data, force))
            gain = _gain(tire, data[stratified(np.flatnonzero(rows), _SAMPLE)], force)
            if gain > _MUCH:
                yield (
                    f"the tread's temperature would explain about {5 * round(20 * gain)} % of the "
                    f"RMSE of {force.capitalize()}; see "
                    + keyword("temperature", True)
                    + ("" if has_terms else " with " + keyword("model", "mf61"))
                )


def _gain(tire: Tire, rows: Measurements, force: str) -> float:
    """The share of the RMSE that the terms would remove, from one linear step."""
    if len(rows) < _FEWEST_ROWS or temperatures.why_uninformative(rows):
        return 0.0
    at = Inputs(**{name: x for name, x in rows.columns().items() if name in CORE_CONDITIONS})
    fitted, stiffer = (
        getattr(evaluation.on_host(tire, replace(at, stiffness_scale=x), "capped"), force)
        for x in (1.0, 1.01)
    )
    errors, by_stiffness = getattr(rows, force) - fitted, 100 * (stiffer - fitted)
    dT, load = (x / np.mean(x) - 1 for x in (rows.columns()["temperature"], rows.fz))
    slip = np.abs(getattr(rows, SLIP_OF[force]))
    # The other coefficients would move too, and these columns stand for them.
    shapes = (fitted, by_stiffness, fitted * slip, rows.fz, np.abs(fitted), np.abs(by_stiffness))
    others = [x * y for x in shapes for y in (1, load, load**2)]
    terms = [x * y for x in (fitted, by_stiffness) for y in (dT, dT**2)] + [
        by_stiffness * dT * load
    ]

    def rest(columns: list[np.ndarray]) -> float:
        design = np.stack([x / (np.linalg.norm(x) or 1) for x in columns], axis=1)
        return float(np.linalg.norm(errors - design @ np.linalg.lstsq(design, errors)[0]))

    without = rest(others)
    return 1 - rest(others + terms) / without if without else 0.0


def effects(tire: Tire) -> Iterator[tuple[str, str]]:
    """By force: how its friction and stiffness change over its tested temperatures."""
    for force, (low, high) in (("fy", thermal.SPANS["Y"]), ("fx", thermal.SPANS["X"])):
        if any(tire.coefficients(thermal.terms_of(force)).values()):
            ends = np.array([getattr(tire, low), getattr(tire, high)])
            cold_and_hot, usual = (
                evaluation.shape_on_host(tire, Inputs(tire.FNOMIN, temperature=x), force)
                for x in (ends, None)
            )
            friction, stiffness = (
                "{:+.0%} and {:+.0%}".format(*(getattr(cold_and_hot, x) / getattr(usual, x) - 1))
                for x in ("D", "stiffness")
            )
            cold, hot, reference = (shown("temperature", x) for x in (*ends, tire.TEMP_REF))
            yield (
                f"temperature in {force.capitalize()}",
                f"at {cold} and {hot}, friction differs from that at {reference} by {friction}, "
                f"and stiffness by {stiffness}; beyond those the effect levels off",
            )
