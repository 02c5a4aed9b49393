"""`mfjax compare`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from mfjax import files, replacing
from mfjax.analysis import figures
from mfjax.analysis.checks.check import remark_where_unsound
from mfjax.analysis.peaks import EDGES
from mfjax.analysis.studies.trends import require_load
from mfjax.cli import options, tables
from mfjax.errors import InputError, first_few, legible, remark
from mfjax.models import marks, ranges
from mfjax.models.quantities import HELD_CONDITIONS, SLIP_OF
from mfjax.views import comparison, key_figures, labels, subjects
from mfjax.views.comparison import AT_AN_END, Block


def command(
    tires: Annotated[list[Path], typer.Argument(help="Tire files, of any mix of models.")],
    at: options.At = None,
    within: options.Within = None,
    output: Annotated[Path | None, options.output(help="A .csv file for the table.")] = None,
    plot: Annotated[
        Path | None, typer.Option(help="A .png, .svg or .pdf file for the figure.")
    ] = None,
    encoding: options.Encoding = None,
    force: options.Force = False,
) -> None:
    """Put tires side by side: grip, stiffness, slip at the peak, best camber and pressure."""
    replacing.begin("compare", tires, force)
    tables.require_saveable(output)
    named = options.named_tires(tires, encoding)
    if plot:
        from mfjax.views import style, trends

        files.require_plot(plot)
        subjects.named(named)
    given = options.levels("--at", at, HELD_CONDITIONS)
    loads = given.pop("fz", None) or comparison.usual_loads(list(named.values()))
    require_load(loads)
    if any(len(values) > 1 for values in given.values()):
        raise InputError("only fz can have several values; give one of each other condition")
    stated = {name: float(subjects.positive(name, x)[0]) for name, x in given.items()}
    slips = comparison.common_slips(list(named.values()))
    slips |= {force: x for force, x in options.slips(within).items() if force in slips}
    held = {title: comparison.held_for(tire, stated) for title, tire in named.items()}
    for title, tire in named.items():
        remark_where_unsound(tire, title, fz=np.array(loads), **held[title])
        at_load = held[title] | {"fz": loads[0]}
        if (
            "fy" in tire.channels
            and figures.camber_stiffness(tire, at_load).value < -0.05 * loads[0]
        ):
            remark(f"{title}: its camber thrust opposes the lean, so its camber may be reversed")
        if ranges.has_assumed_load(tire):
            remark(f"{title}: its load was assumed, so no load counts as tested")
    if foreign := [title for title, tire in named.items() if not marks.has_own_test(tire)]:
        remark(
            f"no test is on record for {first_few(foreign, 3)}, so only what lies outside a file's "
            "own ranges can be marked as an extrapolation"
        )
    blocks = [
        comparison.block(named, channel, load, stated, slip)
        for channel, slip in slips.items()
        for load in loads
    ]
    for title, tire in named.items():
        print(f"{title}: {tire.model} at {labels.ISO.caption(held[title])}")
    print()
    for block in blocks:
        _show(block, slips[block.channel])
    tables.show_notes(_footnotes(blocks))
    if output:
        tables.write(output, _as_rows(blocks, slips))
        print(f"Wrote {output}")
    if plot:
        style.save(trends.comparison(named, held, loads, slips), plot)
        print(f"Wrote {plot}")


def _show(block: Block, within: float) -> None:
    titles = block.rows["Grip"]
    is_limited = within < EDGES[block.channel]
    grip = key_figures.grip_within(block.channel, within) if is_limited else "Grip at any slip"
    names = [
        (grip if name == "Grip" else name) + (f" [{unit}]" if unit else "")
        for name, row in block.rows.items()
        for unit in [next(iter(row.values())).unit.replace("/kN", "1/kN")]
    ]

    def cell(name: str, title: str) -> str:
        entry = block.rows[name][title]
        if not entry.number:
            return "-"
        return entry.number + entry.mark + AT_AN_END * ((name, title) in block.at_an_end)

    columns = {"": names} | {title: [cell(name, title) for name in block.rows] for title in titles}
    tables.show(f"{block.channel.capitalize()} at {labels.ISO.shown('fz', block.fz)}", columns)


def _footnotes(blocks: list[Block]) -> Iterator[str]:
    yield (
        "Grip is the largest force over the load within the stated slip, as a mean of the tested "
        "sides. A dash stands where a tire or its test does not give a figure."
    )
    if any(x.mark for block in blocks for row in block.rows.values() for x in row.values()):
        yield key_figures.EXTRAPOLATED
    if any(block.at_an_end for block in blocks):
        yield f"{AT_AN_END} marks an end of the tested range: the best value may lie beyond it."


def _as_rows(blocks: list[Block], slips: dict[str, float]) -> list[dict[str, Any]]:
    return [
        {
            "tire": files.inert(legible(title)),
            "channel": block.channel,
            "fz [N]": block.fz,
            "figure": name,
            "value": entry.value,
            "unit": entry.unit.replace("/kN", "1/kN"),
            "extrapolated": not entry.tested,
            "at an end": (name, title) in block.at_an_end,
            "grip within": labels.slip(SLIP_OF[block.channel], slips[block.channel]).replace(
                "°", " deg"
            ),
        }
        for block in blocks
        for name, row in block.rows.items()
        for title, entry in row.items()
        if entry.number
    ]
