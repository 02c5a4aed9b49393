"""Options that several commands share."""

from typing import Annotated

import typer

from mfjax.errors import InputError

Units = Annotated[
    list[str] | None,
    typer.Option("--unit", metavar="NAME=UNIT", help="A column's unit, as in alpha=deg."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME=HEADER", help="A column's name, as in fy=SideForce."),
]
Axes = Annotated[
    str | None,
    typer.Option(help="The data's signs: iso, sae, adapted-sae or adapted-iso."),
]


def pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    found = {}
    for text in texts or []:
        name, equals, value = text.partition("=")
        if not equals or not name.strip() or not value.strip():
            raise InputError(f"{flag} takes NAME=VALUE, not {text!r}")
        found[name.strip().lower()] = value.strip()
    return found
