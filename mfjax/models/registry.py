"""Models and their coefficients, looked up by name."""

import difflib
import functools
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from mfjax.errors import InputError, call
from mfjax.models import combining
from mfjax.models.axes import AXES, require_axes
from mfjax.models.backend import store
from mfjax.models.classic import pacejka, per_load, simple
from mfjax.models.classic.family import COMMON
from mfjax.models.estimated import OTHER_KEYS
from mfjax.models.interface import Model, ModelType, Structure
from mfjax.models.mf import factors
from mfjax.models.mf.model import TYPES as MF_TYPES

MODELS = {x.name: x for x in (*MF_TYPES, *pacejka.TYPES, simple.TYPE, per_load.TYPE)}


def register(*types: ModelType) -> None:
    """Make models known. Evaluation, files, checks, vehicles and exports then accept them."""
    store.close()
    for new in types:
        if MODELS.setdefault(new.name, new) is not new:
            raise ValueError(f"a model named {new.name!r} is already registered")


def model_type(name: str) -> ModelType:
    if name not in list(MODELS):
        raise InputError(f"unknown model {name!r}; choose from {', '.join(MODELS)}")
    return MODELS[name]


def structure_of(
    model: str, axes: str | None = None, rule: str | None = None, loads: tuple[int, ...] = ()
) -> Structure:
    """A checked structure. None takes the model's usual axes, or its default combining rule."""
    kind = model_type(model)
    rules = [*combining.RULES, *[combining.OWN] * kind.has_combined_terms]
    if rule is not None and rule not in rules:
        raise InputError(f"{model} has no combining {rule!r}; choose from {', '.join(rules)}")
    require_axes(axes)
    if kind.axes_by_slope is None and axes not in (None, kind.axes):
        title = AXES[kind.axes].title
        raise InputError(f"{model} coefficients are defined in {title} axes, not {axes!r}")
    default = combining.OWN if kind.has_combined_terms else "equivalent-slip"
    return Structure(model, axes or kind.axes, rule or default, loads)


@functools.cache
def definition(structure: Structure) -> Model:
    model = model_type(structure.model).define(structure)
    if lacking := [name for name in COMMON if name not in model.coefficients]:
        raise ValueError(
            f"the model {structure.model!r} lacks {', '.join(lacking)}; add family.COMMON to its "
            "coefficients"
        )
    return model


@functools.cache
def positions(structure: Structure) -> dict[str, int]:
    """Where each coefficient stands in a tire's vector."""
    return {name: index for index, name in enumerate(definition(structure).coefficients)}


def as_needed(structure: Structure, values: Any, changed: Collection[int] = ()) -> Structure:
    """The structure to compute with. Values that are seen to have no corrections skip them.

    The values at the `changed` positions are not known.
    """
    places, without = of_corrections(structure)
    is_idle = isinstance(values, np.ndarray) and not np.count_nonzero(values.take(places, -1))
    return without if is_idle and not any(x in places for x in changed) else structure


@functools.cache
def of_corrections(structure: Structure) -> tuple[np.ndarray, Structure]:
    """The positions of the corrections, and the structure that skips them."""
    places = np.array(
        [place for name, place in positions(structure).items() if name in factors.ALL_TERMS], int
    )
    return places, structure._replace(may_be_corrected=not len(places))


@functools.cache
def spellings(structure: Structure) -> dict[str, str]:
    """The coefficients' names, by their upper case."""
    return {name.upper(): name for name in positions(structure)}


def spelt(structure: Structure, name: str) -> str:
    """The coefficient's own name, from that name in any case."""
    name = spellings(structure).get(str(name).upper(), name)
    require_known(structure, [name])
    return name


@functools.lru_cache(maxsize=256)
def unknown_coefficient(structure: Structure, name: str) -> str:
    known = spellings(structure)
    if str(name).upper() + "Y" in known or str(name).upper() + "Y1" in known:
        return f"{structure.model} has no coefficient {name!r}; did you mean {name}x or {name}y?"
    if structure.model == "pac89" and name == "a112":
        return "pac89 keeps a112 under its other name, a11"
    if str(name).upper() in OTHER_KEYS:
        return f"{name} is no coefficient of {structure.model}; set it with " + call("mfjax.edit")
    swapped = [key for key in known if sorted(key) == sorted(str(name).upper()[:40])]
    nearest = swapped or difflib.get_close_matches(str(name).upper()[:40], known, n=1, cutoff=0.3)
    hint = f"; did you mean {known[nearest[0]]}?" if nearest else ""
    return f"{structure.model} has no coefficient {name!r}{hint}"


def require_known(structure: Structure, names: Iterable[str]) -> None:
    for name in names:
        if name not in positions(structure):
            raise InputError(unknown_coefficient(structure, name))
