"""The settings of `mfjax fit`, from its flags and a TOML file."""

import json
from pathlib import Path
from typing import Any

import mfjax
from mfjax import files
from mfjax.errors import InputError
from mfjax.fitting.arguments import checked_options
from mfjax.fitting.planning.options import Options
from mfjax.measurements.units import amount

_TEXT, _NUMBER, _NAMES = (str,), (int, float), (list, str)
_KEYS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("model", "initial", "combining", "weights", "loss", "size", "side"), _TEXT),
    **dict.fromkeys(("starts", "seed"), (int,)),
    **dict.fromkeys(("trail", "plausible", "temperature"), (bool,)),
    **dict.fromkeys(("nominal_load", "nominal_pressure"), _NUMBER + _TEXT),
    **dict.fromkeys(("radius", "sliding_ratio"), _NUMBER),
    **dict.fromkeys(("width", "aspect_ratio", "rim_radius", "rim_width"), _NUMBER),
    "free": _NAMES,
    "stages": _NAMES,
    "fixed": (*_NAMES, dict),
    "bounds": (dict,),
}
_KINDS = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
_KINDS |= {list: "a list", dict: "a table"}


def options(
    path: Path | None, flags: dict[str, Any], bounds: dict[str, tuple[float, float]]
) -> tuple[Options, dict[str, Any]]:
    """The options, and the file's own settings. Flags win over the file."""
    settings = {} if path is None else _read(path)
    stated = settings | {name: value for name, value in flags.items() if value is not None}
    if path and "initial" in settings:
        with files.blaming(path):
            stated["initial"] = mfjax.load(settings["initial"])
    return checked_options(**stated | {"bounds": stated.get("bounds", {}) | bounds}), settings


def as_toml(settings: dict[str, Any]) -> str:
    """The settings for others to read, and so without the file's comments and folders."""

    def written(value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{written(k)} = {written(x)}" for k, x in value.items()) + "}"
        return json.dumps(value.name if isinstance(value, Path) else value, ensure_ascii=False)

    return "".join(f"{key} = {written(value)}\n" for key, value in settings.items())


def _read(path: Path) -> dict[str, Any]:
    stated, _ = files.read_toml(path, _KEYS)
    with files.blaming(path):
        for key, value in stated.items():
            if type(value) not in _KEYS[key]:
                kinds = " or ".join(_KINDS[kind] for kind in _KEYS[key])
                kinds = kinds.replace("a whole number or a number", "a number")
                raise InputError(f"{key} takes {kinds}, not {value!r}")
            if misplaced := isinstance(value, dict) and value.keys() & _KEYS.keys():
                raise InputError(f"{min(misplaced)} must stand above the table [{key}]")
        for key, quantity in (("nominal_load", "fz"), ("nominal_pressure", "pressure")):
            if key in stated:
                with files.blaming(key):
                    stated[key] = amount(quantity, stated[key])
    if "initial" in stated:
        stated["initial"] = path.parent / stated["initial"]
    return stated
