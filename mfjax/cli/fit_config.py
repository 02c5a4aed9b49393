"""The settings of `mfjax fit`, from its flags and a TOML file."""

import difflib
import tomllib
from pathlib import Path
from typing import Any

import mfjax
from mfjax import files
from mfjax.errors import InputError
from mfjax.fitting.options import Options
from mfjax.measurements.hints import amount

_SIZE_LIMIT = 2**20
_TEXT, _NUMBER, _NAMES = (str,), (int, float), (list, str)
_KEYS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("model", "initial", "combining", "weights", "loss"), _TEXT),
    **dict.fromkeys(("starts", "seed"), (int,)),
    **dict.fromkeys(("trail", "plausible"), (bool,)),
    **dict.fromkeys(("nominal_load", "nominal_pressure"), _NUMBER + _TEXT),
    "radius": _NUMBER,
    "free": _NAMES,
    "stages": _NAMES,
    "fixed": (*_NAMES, dict),
    "bounds": (dict,),
}
_KINDS = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
_KINDS |= {list: "a list", dict: "a table"}


def options(
    path: Path | None, flags: dict[str, Any], bounds: dict[str, tuple[float, float]]
) -> tuple[Options, str]:
    """Flags win over the file. Its text comes back too, for the report."""
    text = "" if path is None else files.decode(files.read_bytes(path, _SIZE_LIMIT), path)
    stated = {} if path is None else _read(text, path)
    stated |= {name: value for name, value in flags.items() if value is not None}
    return Options(**stated | {"bounds": stated.get("bounds", {}) | bounds}), text


def _read(text: str, path: Path) -> dict[str, Any]:
    with files.blaming(path):
        try:
            stated = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            hint = "; write paths with / or in 'single quotes'" * ("\\" in text)
            raise InputError(f"not TOML: {error}{hint}") from None
        for key, value in stated.items():
            if key not in _KEYS:
                near = difflib.get_close_matches(key[:40].lower(), _KEYS, 1) or _KEYS
                raise InputError(f"unknown key {key!r}; try {', '.join(near)}")
            if type(value) not in _KEYS[key]:
                kinds = " or ".join(_KINDS[kind] for kind in _KEYS[key])
                raise InputError(f"{key} takes {kinds}, not {value!r}")
            if astray := isinstance(value, dict) and value.keys() & _KEYS.keys():
                raise InputError(f"{min(astray)} must stand above the table [{key}]")
        for key, quantity in (("nominal_load", "fz"), ("nominal_pressure", "pressure")):
            if key in stated:
                stated[key] = amount(quantity, stated[key])
        if "initial" in stated:
            stated["initial"] = mfjax.load(path.parent / stated["initial"])
    return stated
