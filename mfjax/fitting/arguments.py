"""Checks the keywords of `fit`, and completes them from the initial tire."""

import difflib
import fnmatch
import math
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from mfjax.analysis import typical
from mfjax.errors import InputError, call, keyword
from mfjax.fitting.lsq import losses
from mfjax.fitting.planning.options import ABOUT, Choices, Keywords, Options
from mfjax.fitting.recipes import RECIPES, recipe_for
from mfjax.fitting.recipes.recipe import Recipe
from mfjax.measurements import tire_size
from mfjax.models import marks, ranges, registry
from mfjax.models.arguments import as_names, require_bounds, require_seed
from mfjax.models.interface import Structure
from mfjax.models.mf import factors, thermal
from mfjax.models.mf.coefficients import VERSIONS
from mfjax.models.registry import spelt
from mfjax.models.tire import Tire, require_side, require_single

WEIGHTS = ("own", "none", "load")
_NOMINALS = {"radius": "UNLOADED_RADIUS", "nominal_load": "FNOMIN", "nominal_pressure": "NOMPRES"}
"""The keywords for the values on which a tire's other coefficients rest."""


def checked_options(**keywords: Any) -> Options:
    """The options for these keywords of `fit`. Raises `InputError` if they cannot be used."""
    if unknown := sorted(keywords.keys() - ABOUT.keys()):
        near = difflib.get_close_matches(unknown[0].lower(), ABOUT, 1) or ABOUT
        raise InputError(f"fit has no keyword {unknown[0]!r}; try {', '.join(near)}")
    if (side := keywords.get("side")) is not None:
        require_side(side)
        keywords["side"] = side.lower()
    options = _following_initial(Options(**keywords))
    _require_numbers(options)
    recipe = recipe_for(options.model)
    _require_methods(options, recipe)
    free = None if options.free is None else as_names("free", options.free)
    stages = None if options.stages is None else as_names("stages", options.stages)
    fixed: Any = options.fixed
    if fixed is not None:
        fixed = dict(fixed) if isinstance(fixed, Mapping) else as_names("fixed", fixed, fewest=0)
    if unknown := [name for name in stages or () if name not in recipe.parts]:
        raise InputError(
            f"{options.model} has no stage {unknown[0]!r}; choose from {', '.join(recipe.parts)}"
        )
    # What was only estimated in the initial tire gives way to what these data and options say.
    bare = options.initial and typical.stripped(options.initial)
    choices = choose(recipe, bare, free, fixed, options.bounds)
    if options.side == "symmetric":
        stated = {*choices.bounds, *(n for n in choices.held if choices.values.get(n))}
        if odd := stated.intersection(registry.definition(options.structure()).odd):
            raise InputError(f"a symmetric tire has no {min(odd)}, so it cannot be bounded or kept")
    stated = {*choices.bounds, *(n for n in thermal.FITTED if choices.values.get(n) and not bare)}
    stated |= {name.upper() for name in free or ()}
    if not options.temperature and (idle := stated & set(thermal.FITTED)):
        raise InputError(f"{min(idle)} is part of a fit only with " + keyword("temperature", True))
    return replace(options, free=free, fixed=fixed, stages=stages, choices=choices)


def changed(options: Options, **changes: Any) -> Options:
    """These options with some keywords changed, and checked again."""
    return checked_options(**options.stated() | changes)


def _following_initial(options: Options) -> Options:
    tire = options.initial
    if tire is None:
        return replace(options, model="mf61") if options.model is None else options
    require_single(tire, "initial")
    if not options.corrections and tire.model in VERSIONS:
        tire = tire.replace(**factors.WITHOUT_CORRECTIONS)
    if (options.side or marks.side(tire)) == "symmetric":
        tire, options = tire._on_side("symmetric"), replace(options, side="symmetric")
    options, tire = replace(options, initial=tire), typical.stripped(tire)
    if options.model not in (None, tire.model):
        raise InputError(
            f"the initial tire is {tire.model}, not {options.model}; see " + call("mfjax.convert")
        )
    for name, key in _NOMINALS.items():
        own, asked = float(getattr(tire, key, 0.0)), getattr(options, name)
        if own and isinstance(asked, Real) and not math.isclose(own, asked):
            raise InputError(
                f"the initial tire's coefficients rest on its {key} of {own:g}, so {name} "
                f"cannot be {asked:g}"
            )
    return replace(
        options,
        model=tire.model,
        trail=options.trail or recipe_for(tire.model).uses_trail(tire),
        radius=options.radius or float(tire.UNLOADED_RADIUS) or None,
        temperature=options.temperature or bool(ranges.nominal_temperature(tire)),
    )


def _require_numbers(options: Options) -> None:
    for declared in fields(Keywords):
        value, limits = getattr(options, declared.name), ABOUT[declared.name].limits
        if limits is None or value is declared.default:
            continue
        kind = Integral if declared.type is int else Real
        if not isinstance(value, kind) or not limits.low <= float(value) <= limits.high:
            what = f"in {limits.unit}," if limits.unit else "a whole number"
            raise InputError(
                f"{declared.name} must be {what} from {limits.low:,.10g} to {limits.high:,.10g}, "
                f"not {value!r}"
            )
    require_seed(options.seed)
    if options.size is not None:
        tire_size.rated_load(options.size)


def _require_methods(options: Options, recipe: Recipe) -> None:
    model, loss = options.structure().model, options.loss
    if options.combining and registry.model_type(model).has_combined_terms:
        raise InputError(f"{model} fits its own terms for combined slip, and takes no rule")
    if options.trail and not recipe.offers_trail:
        models = " and ".join(name for name, other in RECIPES.items() if other.offers_trail)
        raise InputError(f"the choice of a trail for Mz is for the models {models}")
    if options.nominal_pressure and "pressure" not in recipe.conditions:
        raise InputError(f"{model} has no pressure terms, and so no nominal pressure")
    if not isinstance(options.temperature, bool | np.bool_):
        raise InputError(
            "temperature is true or false; the values go in the data: see "
            + call("mfjax.Measurements")
        )
    for name in ("corrections", "all_starts"):
        if not isinstance(value := getattr(options, name), bool | np.bool_):
            raise InputError(f"{name} is true or false, not {value!r}")
    if options.temperature and "temperature" not in recipe.conditions:
        raise InputError(f"{model} has no temperature terms; take " + keyword("model", "mf61"))
    if not isinstance(options.weights, str) or options.weights not in WEIGHTS:
        raise InputError(
            f"weights is one of {', '.join(WEIGHTS)}; your own go in a column named weight: see "
            + call("mfjax.Measurements")
        )
    if not callable(loss) and loss not in losses.NAMES:
        raise InputError(f"unknown loss {loss!r}; choose from {', '.join(losses.NAMES)}")
    if options.optimizer is not None and not (
        callable(loss) and hasattr(options.optimizer, "update")
    ):
        raise InputError(
            "optimizer takes one of optax's, such as optax.adam(1e-2), beside a loss "
            "function, such as optax.log_cosh"
        )


FIXED, KEPT = "fixed as asked", "kept from the initial tire"


def choose(recipe: Recipe, initial: Tire | None, free: Any, fixed: Any, bounds: Any) -> Choices:
    """What these keywords of `fit` say of each coefficient, with their patterns spelt out."""
    model, general = recipe.model, registry.structure_of(recipe.bounds_model or recipe.model)
    own = general if initial is None else initial._structure
    fittable = recipe.fittable(initial)
    if not isinstance(bounds, Mapping | None):
        raise InputError("bounds are (low, high) by name, as in {'PCY1': (1, 3)}")
    bounds = {spelt(general, name): pair for name, pair in (bounds or {}).items()}
    for name, pair in bounds.items():
        if name not in recipe.fittable(None):
            raise InputError(f"{name} is not fitted in {model}, so it takes no bounds")
        require_bounds(name, pair)
    values = {} if initial is None else {n: float(x) for n, x in initial.coefficients().items()}
    if not all(map(math.isfinite, values.values())):
        raise InputError("the initial tire has coefficients that are not finite")
    held = dict.fromkeys(matching(own, fittable, fixed or ()), FIXED)
    for pattern, value in fixed.items() if isinstance(fixed, Mapping) else ():
        if not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"{pattern} must be fixed at a finite number, not {value!r}")
        values |= dict.fromkeys(matching(own, fittable, [pattern]), float(value))
    if both := held.keys() & bounds.keys():
        raise InputError(f"{min(both)} is fixed, so it takes no bounds")
    freed = matching(own, fittable, free or ())
    if free and initial is None:
        raise InputError(
            "free names the only coefficients to fit, so the others need an initial tire. To add "
            "one to the usual ones, give it bounds"
        )
    if free and not recipe.bounds_model and (idle := bounds.keys() - freed):
        raise InputError(f"{min(idle)} has bounds but is not among the free coefficients")
    if free:
        held = dict.fromkeys(sorted(fittable - freed), KEPT) | held
    if recipe.bounds_model and initial is None:
        # Without a tire, fixed values have the names that bounds have, and act as bounds.
        bounds |= {name: (x, x) for name, x in values.items()}
    return Choices(values, bounds, held, frozenset(freed | bounds.keys()))


def matching(
    structure: Structure, fittable: set[str], patterns: Iterable[str], where: str = ""
) -> set[str]:
    """The names among `fittable` that match. `where` describes those in an error."""
    names, where = set(), where or f"that is fitted in {structure.model}"
    for pattern in map(str, patterns):
        matches = {name for name in fittable if fnmatch.fnmatchcase(name.upper(), pattern.upper())}
        if not matches:
            name = pattern if set(pattern) & set("*?[") else spelt(structure, pattern)
            raise InputError(f"{name} names nothing {where}")
        names |= matches
    return names
