"""Checks of a tire's stated ranges, and of its behaviour out to their corners."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mfjax.analysis.checks.survey import at_nominal_pressure, working_loads
from mfjax.analysis.findings import Finding
from mfjax.errors import InputError
from mfjax.measurements.units import shown
from mfjax.models import evaluation, ranges
from mfjax.models.mf import coefficients
from mfjax.models.quantities import ALL_RANGES, CONDITIONS, TESTED, Inputs
from mfjax.models.tire import Tire

_USUAL_CAMBER = np.radians(6)
_LEAST_LOAD = 20.0
_SIDES = np.array([-0.3, 0.3])


def of_inputs(tire: Tire, inputs: Mapping[str, Any]) -> Iterator[Finding]:
    for name, given in inputs.items():
        if name not in CONDITIONS:
            raise InputError(f"check takes the inputs {', '.join(TESTED)}, not {name!r}")
        values = np.ravel(np.asarray(given, float))
        if name not in TESTED or not (tested := ranges.tested(tire, name)):
            continue
        if count := np.count_nonzero((values < tested[0]) | (values > tested[1])):
            ends = (
                shown(name, *pair).replace(", ", " to ")
                for pair in ((np.nanmin(values), np.nanmax(values)), tested)
            )
            yield Finding(
                "warning",
                "{} of {} values of {} are an extrapolation: they run from {}, and the tire was "
                "tested from {}".format(count, len(values), name, *ends),
            )


def of_definition(tire: Tire) -> Iterator[Finding]:
    yield from (Finding("error", conflict) for conflict in ranges.conflicts(tire))
    for low, high in ALL_RANGES:
        if getattr(tire, low) > getattr(tire, high):
            yield Finding(
                "warning",
                f"{low} = {getattr(tire, low):g} is above {high} = {getattr(tire, high):g}. They "
                "may be swapped",
            )
    load, tested = ranges.nominal_load(tire), ranges.tested(tire, "fz")
    if tested and not 0.9 * tested[0] <= load <= 1.1 * tested[1]:
        yield Finding(
            "warning",
            f"the nominal load of {load:.0f} N is outside the tested {tested[0]:.0f} to "
            f"{tested[1]:.0f} N. The range may be left over from another tire",
        )
    if tire.model == "simple" and load < _LEAST_LOAD and not tested:
        yield Finding(
            "error",
            f"the peak force is only about {load:.3g} N. D is probably in kN, or is a friction "
            "coefficient, which goes in Dx1 or Dy1. For a model tire, state FZMAX",
        )
    if tire.model in coefficients.VERSIONS:
        if odd := [name for name in ("PDX1", "PDY1", "PKY2", "PKY4") if getattr(tire, name) < 0]:
            yield Finding(
                "warning",
                f"{' and '.join(f'{name} = {getattr(tire, name):.3g}' for name in odd)} should be "
                "positive. Another sign may make up for it, as after a fit without bounds",
            )
        for channel, names in coefficients.ESSENTIAL.items():
            if 0 < len(zero := [name for name in names if not getattr(tire, name)]) < len(names):
                yield Finding(
                    "warning",
                    f"{channel.capitalize()} is zero because {' and '.join(zero)} = 0. "
                    "It was probably never fitted",
                )


def _corners(tire: Tire) -> Inputs:
    """A grid by load, inclination, pressure and side, over the stated or else the usual ranges."""
    working = working_loads(tire)
    low, high = ranges.tested(tire, "fz") or (working[0], working[-1])
    cambers = ranges.tested(tire, "gamma") or (-_USUAL_CAMBER, _USUAL_CAMBER)
    pressure = ranges.nominal_pressure(tire)
    pressures = (
        (ranges.tested(tire, "pressure") or (pressure, pressure)) if pressure else (0.0, 0.0)
    )
    axes = (
        np.linspace(max(low, 0.02 * high), high, 12),
        np.linspace(cambers[0], cambers[1], 61),
        np.linspace(pressures[0], pressures[1], 3),
    )
    fz, gamma, inflation, slip = (x.ravel() for x in np.meshgrid(*axes, _SIDES))
    return Inputs(fz, slip, slip, gamma, inflation)


def _place(tire: Tire, grid: Inputs, row: int) -> str:
    names = ["fz", "gamma", *["pressure"] * bool(ranges.nominal_pressure(tire))]
    return ", ".join(shown(name, getattr(grid, name)[row]) for name in names)


def of_curvatures(tire: Tire) -> Iterator[Finding]:
    fz, slip = (x.ravel() for x in np.meshgrid(working_loads(tire), _SIDES))
    working = evaluation.curvatures_on_host(
        tire, at_nominal_pressure(tire, fz, kappa=slip, alpha=slip)
    )
    grid = _corners(tire)
    for name, anywhere in evaluation.curvatures_on_host(tire, grid).items():
        E, anywhere = working[name] + 0 * fz, anywhere + 0 * grid.fz
        cause = (
            "so the uncapped curve turns back through zero at large slip. The fit did not keep "
            "E ≤ 1; the default mode caps it, which changes the curve"
        )
        if E.max() > 1 + 1e-9:
            yield Finding(
                "error" if name in ("Fx", "Fy") else "warning",
                f"E of {name} is {E.max():.3g} at {fz[E.argmax()]:.0f} N, above 1, {cause}",
            )
        elif anywhere.max() > 1 + 1e-9:
            place = _place(tire, grid, anywhere.argmax())
            yield Finding(
                "warning", f"E of {name} is {anywhere.max():.3g} at {place}, above 1, {cause}"
            )


def of_corners(tire: Tire) -> Iterator[Finding]:
    grid = _corners(tire)
    everywhere = evaluation.properties_on_host(tire, grid, "capped")
    middle = at_nominal_pressure(tire, np.median(working_loads(tire)))
    usual = evaluation.properties_on_host(tire, middle, "capped")
    figures = {"fx": ("slip_stiffness", "mu_x"), "fy": ("cornering_stiffness", "mu_y")}
    for channel in filter(figures.__contains__, tire.channels):
        for field, words in zip(figures[channel], ("stiffness", "peak"), strict=True):
            rows = np.flatnonzero(
                getattr(everywhere, field) * getattr(usual, field) + 0 * grid.fz <= 0
            )
            if len(rows):
                nearest = np.lexsort((np.abs(grid.fz[rows] - middle.fz), np.abs(grid.gamma[rows])))[
                    0
                ]
                yield Finding(
                    "warning",
                    f"the {words} of {channel.capitalize()} changes sign by "
                    f"{_place(tire, grid, rows[nearest])}. A camber, load or pressure term is too "
                    "large, or the range is wider than the test was",
                )
