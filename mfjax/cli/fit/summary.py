"""A fit's errors, key figures and verdicts, as text."""

import textwrap
from collections.abc import Iterator
from typing import Any

from rich import box
from rich.table import Table

from mfjax.analysis.checks.check import check
from mfjax.analysis.findings import urgency
from mfjax.cli import tables
from mfjax.cli.wording import as_flags
from mfjax.errors import joined
from mfjax.fitting.quality.by_sweep import LIMITS
from mfjax.fitting.result import FitResult, record_of
from mfjax.models.tire import Tire
from mfjax.views import labels, verdicts
from mfjax.views.key_figures import EXTRAPOLATED, KeyFigures

_BRIEF = (
    "Grip",
    "  within a slip of",
    "Change of grip with load",
    "Peak friction",
    "Stiffness",
    *"BCDE",
)
_MOST_STEPS = 3


def show(result: FitResult, *, details: bool) -> None:
    """The key figures, after the tables if `details` asks for those."""
    options = record_of(result).options
    if details:
        _show_errors(result)
        tables.show_notes(as_flags(x.message) for x in check(result.tire) if x.severity != "error")
    # One who frees coefficients, or asks for temperature, wants to hear what became of those.
    if options.free and options.initial is not None:
        _show_changes(result, options.initial)
    if details or options.free:
        _show_frozen(result)
    if details or options.temperature:
        lines = result.carcass.items()
        tables.show_notes(f"{topic}: {x}" for topic, x in lines if topic not in result._headlines())
    _show_key_figures(KeyFigures.of(result), details)


def verdict(result: FitResult) -> Iterator[str]:
    """The verdict on each channel, what makes the tire unsound, and what to do next."""
    for x in verdicts.of(result):
        parts = (
            f"{x.channel.capitalize()}: {x.grade} ".rstrip() + " " + x.words,
            x.error,
            *x.clauses,
        )
        yield _wrapped(joined("; ", filter(None, parts)))
    for topic, line in result._headlines().items():
        yield _wrapped(f"{topic[0].upper()}{topic[1:]}: {line}")
    errors = (x.message for x in result.findings if x.severity == "error" and x.topic != "misfit")
    yield from (_wrapped("Unsound: " + text) for text in errors)
    steps: dict[str, dict[str, None]] = {}
    clauses = [(x, name) for name, own in record_of(result).trust.items() for x in own.clauses]
    for clause, channel in sorted(clauses, key=lambda pair: urgency(pair[0])):
        if clause.advice:
            steps.setdefault(clause.advice, {})[channel.capitalize()] = None
    for advice, channels in list(steps.items())[:_MOST_STEPS]:
        yield _wrapped(f"Next, for {' and '.join(channels)}: " + advice)
    yield "More: --report OUT.html draws the fit over its data, and --details prints the tables."


def unsaid(result: FitResult) -> Iterator[str]:
    """The remarks that `verdict` does not give."""
    said = {x for own in record_of(result).trust.values() for x in own.findings()}
    return (x.message for x in result.findings if x.severity == "warning" and x not in said)


def _wrapped(text: str) -> str:
    return textwrap.fill(as_flags(text), 100, subsequent_indent="    ", break_on_hyphens=False)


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
    for channel, rows in verdicts.by_load(result).items():
        columns = {"Load [N]": [f"{load:.0f}" for load in rows]}
        for figure in LIMITS:
            for field in ("mean", "worst"):
                columns[f"{figure.capitalize()}, {field}"] = [
                    f"{getattr(x[figure], field):+.1%}" if figure in x else "-"
                    for x in rows.values()
                ]
        tables.show(f"How far the tire is above each sweep of {channel.capitalize()}", columns)


def _show_frozen(result: FitResult) -> None:
    groups = [(" ".join(names), why) for why, names in verdicts.frozen_by_reason(result).items()]
    lines = [f"{what}: {as_flags(why)}" for what, why in (*groups, *verdicts.lesser_parts(result))]
    if lines:
        print("Not fitted:")
    for line in lines:
        print(textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    "))


def _show_key_figures(key: KeyFigures, details: bool) -> None:
    if not (rows := {name: x for name, x in key.rows().items() if details or name in _BRIEF}):
        return
    columns = {"": list(rows)} | {
        channel.capitalize(): [str(row[index]) for row in rows.values()]
        for index, channel in enumerate(key.entries)
    }
    tables.show(f"Key figures at the nominal {labels.ISO.caption(key.at)}", columns)
    is_marked = any(entry.mark for row in rows.values() for entry in row)
    tables.show_notes(key.footnotes() if details else [EXTRAPOLATED] * is_marked)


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
