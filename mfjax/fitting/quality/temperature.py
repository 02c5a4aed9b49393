"""What temperature does to a fitted tire, and what it would do for a fit that left it out."""

from collections.abc import Iterator, Mapping

import numpy as np

from mfjax.errors import keyword
from mfjax.fitting.planning import temperatures
from mfjax.fitting.planning.setup import Setup
from mfjax.fitting.recipes.mf_temperature import NO_EFFECT
from mfjax.measurements.container import Measurements
from mfjax.measurements.sampling import stratified
from mfjax.measurements.units import shown
from mfjax.models import evaluation, ranges
from mfjax.models.mf import thermal
from mfjax.models.quantities import CORE_CONDITIONS, SLIP_OF, Inputs
from mfjax.models.tire import Tire

_FEWEST_ROWS = 60
_MUCH = 0.2
"""A fit is told of temperature if that would take this share off an RMSE."""


def remarks(tire: Tire, setup: Setup, frozen: Mapping[str, str], has_terms: bool) -> Iterator[str]:
    """`has_terms` is whether the model can have temperature terms."""
    data, options = setup.data, setup.options
    if options.temperature and not ranges.nominal_temperature(tire):
        reasons = (frozen[name] for name in (*thermal.MU_Y.terms, *thermal.TERMS) if name in frozen)
        yield "the tire has no temperature terms: " + next(reasons, NO_EFFECT)
    if options.temperature or data.temperature is None:
        return
    for force, chosen in (("fy", setup.sets.lateral), ("fx", setup.sets.driven)):
        if force in tire.channels and force in data.channels:
            rows = chosen & np.isfinite(data.temperature) & np.isfinite(getattr(data, force))
            gain = _gain(tire, data, rows, force)
            if gain:
                yield (
                    f"the tread's temperature would explain {5 * int(20 * gain)} % or more of the "
                    f"RMSE of {force.capitalize()}; see "
                    + keyword("temperature", True)
                    + ("" if has_terms else " with " + keyword("model", "mf61"))
                )


def _gain(tire: Tire, data: Measurements, chosen: np.ndarray, force: str) -> float:
    """The share of the RMSE in the chosen rows that the temperature terms would remove."""
    slip, sample = SLIP_OF[force], stratified(np.arange(chosen.sum()), temperatures.SAMPLE)
    if len(sample) < _FEWEST_ROWS:
        return 0.0
    every = Measurements._of({name: x[chosen] for name, x in data.columns().items()})
    if temperatures.why_uninformative(rows := every[sample]):
        return 0.0

    def curve(columns: dict[str, np.ndarray]) -> np.ndarray:
        at = Inputs(**{name: x for name, x in columns.items() if name in CORE_CONDITIONS})
        return getattr(evaluation.on_host(tire, at, "capped"), force)

    own = temperatures.Residuals.of(rows, force, curve, temperatures.travel(every, slip)[sample])
    gain = own.gain()
    return gain if gain > _MUCH and own.follow_temperature() else 0.0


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
