"""Models and their coefficients, looked up by name."""

import difflib
import functools
from collections.abc import Iterable

from mfjax.errors import InputError
from mfjax.models import classic, combining, mf, pacejka, per_load, simple
from mfjax.models.interface import Model, Structure

MF_MODELS = ("mf52", "mf61", "mf62")
MODELS = (*MF_MODELS, "pac89", "pac94", "simple", "per-load")
USUAL_AXES = (
    dict.fromkeys(MODELS, "adapted-sae") | dict.fromkeys(MF_MODELS, "iso") | {"pac94": "sae"}
)


def require_model(name: str) -> None:
    if name not in MODELS:
        raise InputError(f"unknown model {name!r}; choose from {', '.join(MODELS)}")


def structure_of(
    model: str, axes: str | None = None, rule: str | None = None, loads: tuple[int, ...] = ()
) -> Structure:
    """None takes the model's usual axes, or its default combining."""
    require_model(model)
    own = model in MF_MODELS
    rules = [*combining.RULES, *[combining.OWN] * own]
    if rule is not None and rule not in rules:
        raise InputError(f"{model} has no combining {rule!r}; choose from {', '.join(rules)}")
    if axes is not None and axes not in list(classic.SIGNS):
        raise InputError(f"unknown axes {axes!r}; choose from {', '.join(classic.SIGNS)}")
    if own and axes not in (None, "iso"):
        raise InputError(f"{model} coefficients are defined in ISO axes, not {axes!r}")
    default = combining.OWN if own else "equivalent-slip"
    return Structure(model, axes or USUAL_AXES[model], rule or default, loads)


def family(structure: Structure) -> classic.Family:
    if structure.model == "per-load":
        return per_load.family(structure.loads)
    return {"simple": simple.FAMILY, **pacejka.FAMILIES}[structure.model]


@functools.cache
def definition(structure: Structure) -> Model:
    if structure.model in MF_MODELS:
        return mf.model(structure)
    return classic.model(family(structure), structure)


@functools.cache
def positions(structure: Structure) -> dict[str, int]:
    """Where each coefficient stands in a tire's vector."""
    return {name: index for index, name in enumerate(definition(structure).coefficients)}


@functools.cache
def spellings(structure: Structure) -> dict[str, str]:
    """The coefficients' names, by their upper case."""
    return {name.upper(): name for name in positions(structure)}


def unknown_coefficient(structure: Structure, name: str) -> str:
    known = spellings(structure)
    if str(name).upper() + "Y" in known or str(name).upper() + "Y1" in known:
        return f"{structure.model} has no coefficient {name!r}; did you mean {name}x or {name}y?"
    if structure.model == "pac89" and name == "a112":
        return "pac89 keeps a112 under its other name, a11"
    nearest = difflib.get_close_matches(str(name).upper()[:40], known, n=1, cutoff=0.3)
    hint = f"; did you mean {known[nearest[0]]}?" if nearest else ""
    return f"{structure.model} has no coefficient {name!r}{hint}"


def require_known(structure: Structure, names: Iterable[str]) -> None:
    for name in names:
        if name not in positions(structure):
            raise InputError(unknown_coefficient(structure, name))
