"""Options of the commands that study and draw tires."""

import os
from pathlib import Path
from typing import Annotated

import typer

import mfjax
from mfjax.analysis.figures import main_force
from mfjax.analysis.peaks import require_within
from mfjax.cli import options
from mfjax.errors import InputError
from mfjax.models.quantities import FORCE_OF, SLIPS

Within = Annotated[
    list[str] | None,
    typer.Option(
        metavar="SLIP=VALUE",
        help="Take the grip within this slip, as in alpha=8deg or kappa=15%. By default it is "
        "the tested slip.",
    ),
]
Data = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="Measurements to draw as points.")
]
PlotAxes = Annotated[
    str,
    typer.Option(help="The signs of the plots: iso, sae, adapted-sae, adapted-iso, or data."),
]


def slips(within: list[str] | None) -> dict[str, float]:
    """By force: the size of the slip that `--within` states."""
    sizes = {}
    for name, values in options.levels("--within", within, SLIPS).items():
        if len(values) > 1:
            raise InputError(f"--within takes one value of {name}")
        sizes[FORCE_OF[name]] = abs(values[0])
        require_within(FORCE_OF[name], abs(values[0]))
    return sizes


def force_and_slip(
    tire: mfjax.Tire, channel: str | None, within: list[str] | None
) -> tuple[str, float | None]:
    """The one force that is studied, and the slip that `--within` states for it."""
    sizes = slips(within)
    force = channel or next(iter(sizes), main_force(tire))
    if sizes.keys() - {force}:
        raise InputError("--within takes alpha with --channel fy, and kappa with --channel fx")
    return force, sizes.get(force)


def named_tires(paths: list[Path]) -> dict[str, mfjax.Tire]:
    """The tires by the names of their files, with only as many folders as tell them apart."""
    places = {Path(os.path.abspath(path)): path for path in paths}

    def name(place: Path) -> str:
        ends = (place.parts[-count:] for count in range(1, len(place.parts) + 1))
        unique = (x for x in ends if sum(other.parts[-len(x) :] == x for other in places) == 1)
        return str(Path(*next(unique)))

    return {name(place): mfjax.load(path) for place, path in places.items()}
