"""Models and their coefficients, looked up by name."""

import difflib
import functools
from collections.abc import Iterable

from mfjax.errors import InputError
from mfjax.models import mf
from mfjax.models.interface import Model

MODELS: dict[str, Model] = {**mf.MODELS}


def model_named(name: str) -> Model:
    if name not in MODELS:
        raise InputError(f"unknown model {name!r}; choose from {', '.join(MODELS)}")
    return MODELS[name]


@functools.cache
def positions(model: str) -> dict[str, int]:
    """Where each coefficient stands in a tire's vector."""
    return {name: index for index, name in enumerate(model_named(model).coefficients)}


def unknown_coefficient(model: str, name: str) -> str:
    nearest = difflib.get_close_matches(str(name).upper(), positions(model), n=1)
    hint = f"; did you mean {nearest[0]}?" if nearest else ""
    return f"{model} has no coefficient {name!r}{hint}"


def require_known(model: str, names: Iterable[str]) -> None:
    for name in names:
        if name not in positions(model):
            raise InputError(unknown_coefficient(model, name))
