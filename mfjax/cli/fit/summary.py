"""A fit's errors, key figures and verdicts, as text."""

import textwrap
from collections.abc import Iterator
from typing import Any

from rich import box
from rich.table import Table

from mfjax.analysis.checks.survey import Survey
from mfjax.cli import tables
from mfjax.cli.wording import as_flags
from mfjax.fitting.quality import reservations
from mfjax.fitting.result import FitResult, record_of
from mfjax.models.tire import Tire
from mfjax.views import labels, verdicts
from mfjax.views.key_figures import KeyFigures


def show(result: FitResult, *, details: bool = False) -> None:
    """The details come first, so that what matters most is left on the screen."""
    _show_errors(result)
    options = record_of(result).options
    if options.free and options.initial is not None:
        _show_changes(result, options.initial)
    _show_frozen(result)
    tables.show_notes(f"{topic}: {line}" for topic, line in result.carcass.items())
    _show_key_figures(KeyFigures.of(result))


def verdict(result: FitResult) -> Iterator[str]:
    """What makes the tire unsound, and then the verdict on each channel."""
    record = record_of(result)
    entries = reservations.of(result, record.errors)
    yield from (f"Unsound: {as_flags(entry.text)}" for entry in entries if entry.is_grave)
    survey = Survey(result.tire)
    collapses = {force: [x[0] for x in survey.collapses(force)] for force in survey.forces}
    for x in verdicts.of(result, reservations.grades(result, entries)):
        yield f"{x.channel.capitalize()}: " + " ".join(filter(None, [x.grade, as_flags(x.words)]))
        if x.grade:
            trust, ends = record.trust[x.channel], " and ".join(collapses.get(x.channel, ()))
            details = (x.error, trust.peak, *trust.caveats, ends and f"it collapses {ends}")
            yield from textwrap.wrap(
                "; ".join(filter(None, details)),
                100,
                initial_indent="    ",
                subsequent_indent="    ",
            )


def _show_errors(result: FitResult) -> None:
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


def _show_frozen(result: FitResult) -> None:
    groups = [(" ".join(names), why) for why, names in verdicts.frozen_by_reason(result).items()]
    lines = [f"{what}: {as_flags(why)}" for what, why in (*groups, *verdicts.lesser_parts(result))]
    if lines:
        print("Not fitted:")
    for line in lines:
        print(textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    "))


def _show_key_figures(key: KeyFigures) -> None:
    if not (rows := key.rows()):
        return
    columns = {"": list(rows)} | {
        channel.capitalize(): [str(row[index]) for row in rows.values()]
        for index, channel in enumerate(key.entries)
    }
    print()
    tables.show(f"Key figures at the nominal {labels.ISO.caption(key.at)}", columns)
    tables.show_notes(key.footnotes())
    print()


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
