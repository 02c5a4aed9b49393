"""Resolves the coefficients that the user has freed, fixed or bounded."""

import fnmatch
import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from mfjax.errors import InputError
from mfjax.fitting.planning.options import Choices
from mfjax.fitting.recipes.recipe import Recipe
from mfjax.models import registry
from mfjax.models.interface import Structure
from mfjax.models.tire import Tire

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


def require_bounds(name: str, pair: tuple[float, float]) -> None:
    try:
        low, high = pair
        sound = -math.inf < low <= high < math.inf
    except (TypeError, ValueError):
        sound = False
    if not sound:
        raise InputError(
            f"the bounds of {name} must be finite and in order, as (low, high): not {pair}"
        )


def spelt(structure: Structure, name: str) -> str:
    name = registry.spellings(structure).get(str(name).upper(), name)
    registry.require_known(structure, [name])
    return name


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
