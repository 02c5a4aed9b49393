"""`convert`: a tire of one model as a tire of another, by fitting one to the other's curves."""

import itertools
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mfjax.errors import InputError, remark
from mfjax.fitting.arguments import changed, checked_options
from mfjax.fitting.choices import require_bounds
from mfjax.fitting.fit import run
from mfjax.fitting.planning.task import Task
from mfjax.fitting.quality.scores import scores
from mfjax.fitting.recipes import recipe_for
from mfjax.fitting.recipes.recipe import Recipe
from mfjax.fitting.result import FitResult, HashableDict
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.row_sets import row_sets
from mfjax.models import evaluation, registry
from mfjax.models import ranges as stated
from mfjax.models.quantities import RANGES, Inputs
from mfjax.models.tire import Tire, require_single

_POINTS = 61
_HELD_SHARES = (-0.3, -0.1, 0.1, 0.3)
_CARRIED_SECTIONS = ("MODEL", "DIMENSION", "VERTICAL", "STRUCTURAL", "OPERATING_CONDITIONS")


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
) -> FitResult:
    """Fit a tire of another model to this one. The result's `rmse` [N, N·m] is the error.

    Args:
        ranges: (low, high) in SI for any of fz, kappa, alpha, gamma and pressure. By default:
            0.3 to 1.8 of the nominal load, slips to 0.3 and inclination to 0.07, as far as the
            tire was tested. A model without pressure terms gets the middle of that range.
        combining: By default, the rule that comes closest.
        radius: The unloaded radius [m], if the tire has none. The moments of MF need it.

    The other arguments are those of `fit`.
    """
    require_single(tire, "convert")
    options = checked_options(
        model=model,
        starts=starts,
        seed=seed,
        radius=radius or float(tire.UNLOADED_RADIUS) or None,
        combining=combining,
        trail=trail,
        nominal_load=float(tire.FNOMIN),
        loss="squared",
    )
    recipe = recipe_for(options.model)
    spans = _spans(tire, recipe, ranges or {})
    if "pressure" in spans and "pressure" not in recipe.conditions:
        tire = tire.replace(INFLPRES=float(np.mean(spans.pop("pressure"))))
    data = _curves(tire, recipe, spans)
    if data.pressure is not None:
        options = changed(options, nominal_pressure=float(tire.NOMPRES))
    result = run(Task(data, options, nominal_speed=float(tire.LONGVL) or 16.7), progress=None)
    takes_a_rule = not registry.model_type(recipe.model).has_combined_terms
    if combining is None and takes_a_rule and "fy_combined" in result.rmse:
        result = _with_best_rule(result, data)
    converted = result.tire.replace(**_carried(tire, result.tire))
    converted.info.update(
        {key: tire.info[key] for key in ("name", "rim", "side") if key in tire.info}
    )
    converted.info["source"] = (
        f"converted by mfjax from {tire.model}: {tire.info.get('source', 'a tire')}"
    )
    return replace(result, tire=converted)


def _with_best_rule(result: FitResult, data: Measurements) -> FitResult:
    options = []
    for rule in ("equivalent-slip", "weighting", "ellipse"):
        tire = result.tire.with_combining(rule)
        table = scores(tire, data, row_sets(data.columns()))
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
    spacing = np.sinh(2 * np.linspace(-1, 1, _POINTS)) / np.sinh(2)
    kappa, alpha = (
        np.clip(spacing * max(map(abs, spans[n])), *spans[n]) for n in ("kappa", "alpha")
    )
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
    return Measurements(**columns, sweep=np.arange(len(sweeps)).repeat(_POINTS))._checked()


def _combines(tire: Tire) -> bool:
    if tire.combining == "own":
        return bool(tire.RBX1 * tire.RCX1 or tire.RBY1 * tire.RCY1)
    return tire.combining != "none"


def _carried(old: Tire, new: Tire) -> dict[str, float]:
    """The coefficients that forces do not show: dimensions, vertical behaviour and relaxation."""
    table, had = registry.definition(new._structure).coefficients, old.coefficients()
    carried = {
        name: had[name]
        for name, coefficient in table.items()
        if coefficient.section in _CARRIED_SECTIONS and had.get(name) and name != "NOMPRES"
    }
    load = Inputs(np.float64(new.FNOMIN))
    was, now = (evaluation.properties_on_host(tire, load, "capped") for tire in (old, new))
    radius = float(carried.get("UNLOADED_RADIUS") or new.UNLOADED_RADIUS)
    for force, length, stiffness in (
        ("fx", was.relaxation_x, now.slip_stiffness),
        ("fy", was.relaxation_y, now.cornering_stiffness),
    ):
        if length > 0:
            carried |= recipe_for(new.model).relaxation_terms(force, length, stiffness, radius)
    return carried
