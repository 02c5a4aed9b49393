"""The settings of `mfjax fit`, from its flags and a TOML file."""

import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, fields
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import typer

import mfjax
from mfjax import files
from mfjax.errors import InputError
from mfjax.fitting.arguments import checked_options
from mfjax.fitting.planning.options import ABOUT, Keywords, Options
from mfjax.measurements.units import amount
from mfjax.tirefiles import load_single

_IN_TOML: dict[Any, dict[type, str]] = {
    str: {str: "text"},
    int: {int: "a whole number"},
    float: {int: "a number", float: "a number"},
    bool: {bool: "true or false"},
    Iterable: {list: "a list", str: "text"},
    Mapping: {dict: "a table"},
    mfjax.Tire: {str: "text"},
}
"""By the type of a keyword: the types that its value may have in TOML, and their names."""
_KEYS = {x.name: x for x in fields(Keywords) if ABOUT[x.name].reach != "python"}


def _types(keyword: Field[Any]) -> list[Any]:
    """The types in its annotation, as in `[Iterable, NoneType]` for `Iterable[str] | None`."""
    is_union = get_origin(keyword.type) in (Union, UnionType)
    return [get_origin(x) or x for x in (get_args(keyword.type) if is_union else [keyword.type])]


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags of `fit`. They arrive as `**flags`, with None for an absent one.

    They are listed between its ordinary parameters and those that follow a `*`.
    """
    own = [x for x in inspect.signature(command).parameters.values() if x.kind != x.VAR_KEYWORD]
    flags = [_flag(x) for x in fields(Keywords) if ABOUT[x.name].reach == "flag"]
    listed = sorted([*flags, *own], key=lambda x: x.kind)
    command.__signature__ = inspect.Signature(listed)  # type: ignore[attr-defined]
    return command


def _flag(keyword: Field[Any]) -> inspect.Parameter:
    text = ABOUT[keyword.name].text.partition(". ")[0].removesuffix(".").replace('"', "") + "."
    kind = _types(keyword)[0]
    if kind is not bool and keyword.default is not None:
        text += f"  [default: {keyword.default}]"
    name = keyword.name.replace("_", "-")
    option = typer.Option(f"--{name}" + f"/--no-{name}" * (keyword.default is True), help=text)
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        keyword.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def options(
    path: Path | None,
    flags: dict[str, Any],
    bounds: dict[str, tuple[float, float]],
    encoding: str | None,
) -> tuple[Options, dict[str, Any]]:
    """The options, and the file's own settings. Flags win over the file."""
    settings = {} if path is None else _read(path, encoding)
    stated = settings | {name: value for name, value in flags.items() if value is not None}
    if path and "initial" in settings:
        with files.blaming(path):
            stated["initial"] = load_single(settings["initial"], encoding)
    return checked_options(**stated | {"bounds": stated.get("bounds", {}) | bounds}), settings


def as_toml(settings: dict[str, Any]) -> str:
    """The settings for others to read, and so without the file's comments and folders."""

    def written(value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{written(k)} = {written(x)}" for k, x in value.items()) + "}"
        return json.dumps(value.name if isinstance(value, Path) else value, ensure_ascii=False)

    return "".join(f"{key} = {written(value)}\n" for key, value in settings.items())


def _read(path: Path, encoding: str | None) -> dict[str, Any]:
    stated = files.read_toml(path, _KEYS, encoding)
    with files.blaming(path):
        for key, value in stated.items():
            kinds = {k: x for own in _types(_KEYS[key]) for k, x in _IN_TOML.get(own, {}).items()}
            quantity = ABOUT[key].quantity
            if quantity:
                kinds[str] = "text"
            if type(value) not in kinds:
                names = " or ".join(dict.fromkeys(kinds.values()))
                raise InputError(f"{key} takes {names}, not {value!r}")
            if misplaced := isinstance(value, dict) and value.keys() & _KEYS.keys():
                raise InputError(f"{min(misplaced)} must stand above the table [{key}]")
            if quantity:
                with files.blaming(key):
                    stated[key] = amount(quantity, value)
    if "initial" in stated:
        stated["initial"] = path.parent / stated["initial"]
    return stated
