"""`convert`: a tire of one model as a tire of another, by fitting one to the other's curves."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mfjax.analysis import typical
from mfjax.analysis.checks import ranges_of_use
from mfjax.errors import InputError, remark
from mfjax.fitting import summary
from mfjax.fitting.arguments import changed, checked_options
from mfjax.fitting.carcass.lag import relaxation_lengths, with_relaxation_lengths
from mfjax.fitting.fit import run
from mfjax.fitting.planning.options import Task
from mfjax.fitting.quality.scores import prediction, scores
from mfjax.fitting.recipes import recipe_for
from mfjax.fitting.recipes.recipe import Recipe
from mfjax.fitting.result import FitResult, HashableDict, record_of
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.row_sets import row_sets
from mfjax.models import estimated, evaluation, marks, registry
from mfjax.models import ranges as stated
from mfjax.models.arguments import require_bounds
from mfjax.models.estimated import OTHER_KEYS
from mfjax.models.mf import thermal
from mfjax.models.mf.coefficients import VERSIONS, WITHOUT_TEMPERATURE
from mfjax.models.quantities import RANGES, SLOPE, TESTED, Inputs
from mfjax.models.tire import Tire, has_corrections, require_side, require_single
from mfjax.tirefiles import remark_on_temperature

_POINTS = 61
_HELD_SHARES = (-0.3, -0.1, 0.1, 0.3)


def convert(
    tire: Tire,
    model: str,
    *,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    combining: str | None = None,
    trail: bool = False,
    radius: float | None = None,
    starts: int = 64,
    seed: int = 0,
    side: str | None = None,
) -> FitResult:
    """Convert a tire to another model, by fitting that model to the tire's curves.

    The dimensions, the vertical spring and the relaxation lengths carry over.

    Args:
        tire: One tire of any model.
        model: The model of the result, as in `fit`.
        ranges: (low, high) in SI units for any of "fz", "kappa", "alpha", "gamma" and "pressure".
            The defaults are 0.3 to 1.8 of the nominal load, slips to ±0.3, inclination to ±0.07 rad
            and 0.8 to 1.2 of the nominal pressure, as far as the tire was tested. A model without
            pressure terms gets the middle of a given range of pressure, or else INFLPRES.
        combining: The rule for combined slip in a model without terms for it; see
            `Tire.with_combining`. By default it is the rule that comes closest.
        trail: Whether "simple" and "per-load" fit Mz as a trail times Fy, and not as its own curve.
        radius: The unloaded radius [m], which the moments of MF 5.2 and 6.x need. By default it is
            the tire's own.
        starts: The number of starting points in each stage, as in `fit`.
        seed: The seed that draws the starting points.
        side: The side of the car, as in `edit`. By default it is the tire's own.

    Returns:
        A `FitResult`, whose `tire` is the converted tire and whose `rmse` [N or N·m] is the error
        of the conversion.
    """
    require_single(tire, "convert")
    keywords = {"starts": starts, "seed": seed, "combining": combining, "trail": trail}
    if side is not None:
        require_side(side)
    return converted(tire._on_side(side), ranges or {}, radius, model=model, **keywords)


def converted(
    original: Tire, ranges: Mapping[str, tuple[float, float]], radius: float | None, **keywords: Any
) -> FitResult:
    """`convert`, with any keywords of `fit`."""
    side = "symmetric" if marks.side(original) == "symmetric" else None
    tire = typical.stripped(original._on_side(side))
    options = checked_options(
        radius=radius or float(tire.UNLOADED_RADIUS) or None,
        nominal_load=float(tire.FNOMIN),
        loss="squared",
        weights="none",
        side=side,
        # Corrections would hide from the errors what other programs cannot follow.
        corrections=has_corrections(tire),
        **keywords,
    )
    recipe = recipe_for(options.model)
    spans = _spans(tire, recipe, ranges)
    if "pressure" in spans and "pressure" not in recipe.conditions:
        tire = tire.replace(INFLPRES=float(np.mean(spans.pop("pressure"))))
    data = _curves(tire, recipe, spans)
    if data.pressure is not None:
        options = changed(options, nominal_pressure=float(tire.NOMPRES))
    result = run(Task(data, options, float(tire.LONGVL) or 16.7, is_measured=False), progress=None)
    takes_a_rule = not registry.model_type(recipe.model).has_combined_terms
    if options.combining is None and takes_a_rule and "fy_combined" in result.rmse:
        result = _with_best_rule(result, data)
    new = _with_the_rest_of(tire, typical.stripped(result.tire), spans)
    new = typical.completed(new)._on_side(side)
    if "temperature" not in recipe.conditions:
        remark_on_temperature(tire, f"{recipe.model} has no temperature terms, so this is")
    elif tire.model in VERSIONS:
        # They are factors on friction, stiffness and trail, which mean the same in both tires.
        new = new.replace(**tire.coefficients([*WITHOUT_TEMPERATURE, *thermal.HEATING]))
    carcass = partial(summary.with_estimates, result._headlines(), new)
    return replace(result, tire=new, _record=replace(record_of(result), carcass=carcass))


def _with_best_rule(result: FitResult, data: Measurements) -> FitResult:
    options = []
    for rule in ("equivalent-slip", "weighting", "ellipse"):
        tire = result.tire.with_combining(rule)
        table = scores(prediction(tire, data), data, row_sets(data.columns()))
        rmse = {key: score.rmse for key, score in table.items()}
        options.append(replace(result, tire=tire, rmse=rmse, scores=HashableDict(table)))
    return min(options, key=lambda r: r.rmse.get("fx", 0.0) + r.rmse["fy_combined"])


def _spans(
    tire: Tire, recipe: Recipe, given: Mapping[str, tuple[float, float]]
) -> dict[str, tuple[float, float]]:
    """The range of each input over which the tire is converted."""
    model = recipe.model
    load, pressure = stated.nominal_load(tire), stated.nominal_pressure(tire)
    spans = {"fz": stated.within(tire, "fz", 0.3 * load, 1.8 * load)}
    for name, reach in (("kappa", 0.3), ("alpha", 0.3), ("gamma", 0.07)):
        spans[name] = stated.within(tire, name, -reach, reach)
        if name != "gamma":  # a test on one side still gives a tire with two
            reach = max(map(abs, spans[name])) or reach
            spans[name] = (-reach, reach)
    if "gamma" not in recipe.conditions and "gamma" not in given and tire.model != model:
        spans["gamma"] = (0.0, 0.0)
        remark(f"{model} has no camber terms, so this is the upright tire")
    if pressure and "pressure" in recipe.conditions:
        spans["pressure"] = stated.within(tire, "pressure", 0.8 * pressure, 1.2 * pressure)
    elif pressure and "pressure" not in given:
        remark(f"{model} has no pressure terms, so this is the tire at its INFLPRES")
    for name, pair in given.items():
        if name not in RANGES:
            raise InputError(f"ranges are for {', '.join(RANGES)}, not {name!r}")
        require_bounds(name, pair)
    if "fz" in given and given["fz"][0] <= 0:
        raise InputError("the range of fz must be above zero")
    return spans | {name: pair for name, pair in given.items() if name != "pressure" or pressure}


def _curves(tire: Tire, recipe: Recipe, spans: dict[str, tuple[float, float]]) -> Measurements:
    """A test without noise, whose points are closest where the curves bend."""
    # With so many points, the one sweep of slip angle is not lost among those of slip ratio.
    kappa, alpha = _slips(*spans["kappa"], _POINTS), _slips(*spans["alpha"], 2 * _POINTS - 1)
    slips = [(0.0, alpha)] * ("fy" in tire.channels) + [(kappa, 0.0)] * ("fx" in tire.channels)
    if len(slips) == 2 and _combines(tire):
        slips += [(kappa, share * np.abs(alpha).max()) for share in _HELD_SHARES]
    counts = {"fz": 7, "gamma": 5, "pressure": 3}
    held = {
        n: np.unique(np.linspace(*spans[n], count)) for n, count in counts.items() if n in spans
    }
    sweeps = [
        np.broadcast_arrays(*slip, *values)
        for slip in slips
        for values in itertools.product(*held.values())
    ]
    columns = dict(zip(("kappa", "alpha", *held), np.concatenate(sweeps, axis=1), strict=True))
    forces = evaluation.on_host(tire, Inputs(**columns), "capped")
    columns |= {name: getattr(forces, name) for name in tire.channels if name in recipe.channels}
    labels = np.arange(len(sweeps)).repeat([len(sweep[0]) for sweep in sweeps])
    return Measurements(**columns, sweep=labels, units_checked=True)


def _slips(low: float, high: float, count: int) -> np.ndarray:
    reach = max(abs(low), abs(high))
    bend = 2 + 1.5 * np.log(max(reach / 0.3, 1))
    return np.clip(reach * np.sinh(bend * np.linspace(-1, 1, count)) / np.sinh(bend), low, high)


def _combines(tire: Tire) -> bool:
    if tire.combining == "own":
        return bool(tire.RBX1 * tire.RCX1 or tire.RBY1 * tire.RCY1)
    return tire.combining != "none"


def _with_the_rest_of(old: Tire, new: Tire, spans: Mapping[str, tuple[float, float]]) -> Tire:
    """The new tire with what forces do not show: dimensions, the spring, relaxation, provenance."""
    table, had = registry.definition(new._structure).coefficients, old.coefficients()
    carried = {
        name: had[name]
        for name, coefficient in table.items()
        if coefficient.section in summary.CARCASS_SECTIONS and had.get(name) and name != "NOMPRES"
    }
    for name, keys in TESTED.items():
        # Curves were drawn beyond a test of one side, and through borrowed slips.
        if (own := stated.tested(old, name)) and (drawn := stated.stated(new, keys)):
            carried |= dict(zip(keys, np.clip(drawn, *own), strict=True))
    if stated.has_assumed_load(old):
        carried |= old.coefficients(TESTED["fz"])
    new = new.replace(**carried)
    if not stated.ends_at_its_test(old):
        new = ranges_of_use.within_those_of(old, new)
    if stated.nominal_pressure(old) and not stated.nominal_pressure(new):
        new = new.replace(**_spring_at_its_pressure(old, table))
    new.info.update({k: old.info[k] for k in ("name", "rim", "borrowed") if k in old.info})
    new.info["source"] = f"converted by mfjax from {old.model}: {old.info.get('source', 'a tire')}"
    # A tire that states no side is a left one, as in a .tir file. Its curves were no test.
    shown = {"side": marks.side(old) or "left", "estimated": estimated.of(old)}
    new = new._marked(marks.from_info(shown))
    for key, value in estimated.kept_keys(old.info).items():
        if OTHER_KEYS.get(key, "MODEL") != "MODEL":
            estimated.keep(new.info, key, value)
    # A classic model has one term for each length, which is to be right at the nominal load.
    nominal = np.clip([stated.nominal_load(old)], *spans["fz"])
    loads = np.linspace(*spans["fz"], 5) if new.model in VERSIONS else nominal
    return _with_relaxation_of(old, new, Inputs(loads))


def _spring_at_its_pressure(old: Tire, table: Mapping[str, Any]) -> dict[str, float]:
    """The spring for a model without pressure terms."""
    factor = max(1 + old.PFZ1 * ((old.INFLPRES or old.NOMPRES) / old.NOMPRES - 1), 1e-3)
    # The stiffness is the slope at the nominal load, which a stiffer tire meets sooner.
    sooner = 4 * old.Q_FZ2 * (1 - 1 / factor) * (old.FNOMIN / (old.UNLOADED_RADIUS or 1)) ** 2
    stiffness = factor * np.sqrt(max(old.VERTICAL_STIFFNESS**2 - sooner, 0))
    scaled = {"VERTICAL_STIFFNESS": stiffness, "PFZ1": 0.0, "Q_FZ2": factor * old.Q_FZ2}
    return {key: x for key, x in scaled.items() if key in table}


def _with_relaxation_of(old: Tire, new: Tire, at: Inputs) -> Tire:
    for force in (name for name in SLOPE if name in new.channels):
        if np.all((lengths := relaxation_lengths(old, force, at)) > 0):
            new = with_relaxation_lengths(new, force, at, lengths)
    return new
