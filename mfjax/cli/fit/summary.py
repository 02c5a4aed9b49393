"""A fit's errors, frozen coefficients and verdict, as text."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rich import box
from rich.table import Table

from mfjax.analysis.checks import collapse
from mfjax.cli import tables
from mfjax.cli.wording import as_flags
from mfjax.fitting.result import FitResult, record_of
from mfjax.models.tire import Tire


def show(result: FitResult) -> None:
    loads = sorted({load for score in result.scores.values() for load, _ in score.by_load})
    table = Table("Channel", "Rows", title="RMSE, overall and by load", box=box.SIMPLE_HEAD)
    for heading in ("Count", "All", *(f"{load:.0f} N" for load in loads)):
        table.add_column(heading, justify="right")
    for score in result.scores.values():
        by_load = dict(score.by_load)
        cells = (_figure(by_load[load]) if load in by_load else "" for load in loads)
        name = tables.heading(score.channel)
        table.add_row(name, score.rows, str(score.count), _figure(score.rmse), *cells)
        if score.channel[0] == "f" and not score.rows.startswith(" "):
            shares = (f"{by_load[load] / load:.1%}" if load in by_load else "" for load in loads)
            table.add_row("", "  over the load", "", "", *shares)
    tables.console().print(table)
    options, names = record_of(result).options, defaultdict(list)
    if options.free and options.initial is not None:
        _show_changes(result, options.initial)
    for name, reason in result.frozen.items():
        if not options.free or name in options.choices.asked:
            names[reason].append(name)
    if names:
        print("Not fitted:")
    for reason, group in names.items():
        line = f"{' '.join(group)}: {as_flags(reason)}"
        print(textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    "))
    tables.show_notes(f"{topic}: {line}" for topic, line in result.carcass.items())


def verdict(result: FitResult) -> Iterator[str]:
    """The errors of `check`, and a line for each channel on where it can be trusted."""
    yield from (f"Unsound: {as_flags(text)}" for text in record_of(result).failed_checks)
    collapses = collapse.limits(result.tire, result.trust)
    for channel, line in result.trust.items():
        ends = " and ".join(collapses[channel])
        yield f"{channel.capitalize()}: {line}{ends and f'; it collapses {ends}'}"


def _show_changes(result: FitResult, initial: Tire) -> None:
    columns: dict[str, list[Any]] = {
        "Coefficient": list(result.stderr),
        "Initial": list(initial.coefficients(result.stderr).values()),
        "Fitted": list(result.tire.coefficients(result.stderr).values()),
        "Standard error": list(result.stderr.values()),
    }
    if result.stderr:
        tables.show("The free coefficients; all others keep their values", columns)


def _figure(value: float) -> str:
    return f"{value:.1f}" if value >= 10 else f"{value:#.3g}"
