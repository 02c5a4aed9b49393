"""The table of many fits, which `summary` gives as a DataFrame and a campaign as summary.csv."""

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mfjax.analysis import figures
from mfjax.errors import InputError
from mfjax.fitting.result import FitResult
from mfjax.models.tire import Tire

_UNITS = {"fx": "N", "fy": "N", "mz": "Nm", "mx": "Nm", "my": "Nm", "fy_combined": "N"}
_FIGURES = {
    "fy": dict(grip="", within="rad", stiffness="N/rad", B="1/rad", C="", D="N", E=""),
    "fx": dict(grip="", within="", stiffness="N", B="", C="", D="N", E=""),
}
"""By force: the key figures of the summary, with their units."""

Columns = dict[str, list[Any]]


@dataclass(kw_only=True)
class Outcome:
    """How the fit of one tire has gone so far. It is one row of the table."""

    id: Mapping[str, Any] = field(default_factory=dict)
    """By column: the cell that names the tire in a table of many."""
    status: str = "waiting"
    """It becomes "fitted", "kept" (from an earlier run), "edited", "unsound" or "failed"."""
    rmse: dict[str, float] = field(default_factory=dict)
    message: str = ""
    remarks: list[str] = field(default_factory=list)
    grades: dict[str, str] = field(default_factory=dict)
    """By fitted channel: "good", "rough" or "unsound"."""
    trust: dict[str, str] = field(default_factory=dict)
    """By fitted channel: the verdict in words, as in "good to ±12°"."""
    figures: dict[str, float] = field(default_factory=dict)
    """The key figures, by their heading in the summary."""

    def verdict(self, channel: str) -> str:
        return f"{channel.capitalize()}: {self.trust[channel]}"

    def take(self, result: FitResult, worded: Callable[[str], str] = str) -> None:
        """Record a fit. `worded` turns its messages into the text to keep."""
        self.message = worded(result.message)
        self.remarks = [*self.remarks, *map(worded, result.remarks)]
        if not result.ok:
            self.status = "failed"
            return
        self.status = "unsound" if result.grade == "unsound" else "fitted"
        self.rmse = {key: x for key, x in result.rmse.items() if math.isfinite(x)}
        self.grades, self.trust = dict(result.grades), dict(result.trust)
        self.figures = key_figures(result.tire, self.rmse)


def summary(results: Iterable[FitResult]) -> Any:
    """Make a table of many fits, with one row for each tire.

    Args:
        results: The results of `fit_many`, or any others of `fit`.

    Returns:
        A pandas DataFrame in the order of the results. Its index is the tires' ids if they have
        any, and otherwise counts from 0. It has the columns of the file summary.csv: the `status`
        ("fitted", "unsound" or "failed"), the RMS errors, the `message`, the `remarks`, the
        `verdicts` and the key figures. `ok`, `grade` and the fitted coefficients follow. A number
        is NaN for a tire that failed, or whose fit left that channel or coefficient out. An id's
        column whose name is taken gets another, as in "status (id)".
    """
    import pandas as pd

    listed = list(results) if isinstance(results, Iterable) else [results]
    if others := [x for x in listed if not isinstance(x, FitResult)]:
        raise InputError(f"summary takes the results of fit_many, not {type(others[0]).__name__}")
    outcomes = [Outcome(id=x.id, remarks=list(x._reading)) for x in listed]
    for outcome, result in zip(outcomes, listed, strict=True):
        outcome.take(result)
    table = columns(outcomes) | {"ok": [x.ok for x in listed], "grade": [x.grade for x in listed]}
    fitted = [x.tire.coefficients([*x.stderr, *x.at_bound]) if x.ok else {} for x in listed]
    table |= _by_heading(fitted, math.nan)
    ids = id_columns(outcomes, table)
    frame = pd.DataFrame(ids | table)
    return frame.set_index(list(ids)) if ids else frame


def columns(outcomes: Sequence[Outcome], blank: Any = math.nan) -> Columns:
    """The columns that every summary has. `blank` stands for a number that a tire lacks."""
    errors = {
        f"rmse_{key} [{unit}]": [x.rmse.get(key, blank) for x in outcomes]
        for key, unit in _UNITS.items()
    }
    return {
        "status": [x.status for x in outcomes],
        **errors,
        "message": [x.message for x in outcomes],
        "remarks": ["; ".join(x.remarks) for x in outcomes],
        "verdicts": [" | ".join(map(x.verdict, x.trust)) for x in outcomes],
        **_by_heading([x.figures for x in outcomes], blank),
    }


def id_columns(outcomes: Sequence[Outcome], taken: Container[str]) -> Columns:
    """The columns of the ids. One whose name is `taken` gets another, as in "tire (id)"."""
    ids = _by_heading([x.id for x in outcomes], None)
    return {f"{name} (id)" if name in taken else name: x for name, x in ids.items()}


def key_figures(tire: Tire, channels: Container[str]) -> dict[str, float]:
    at = figures.nominal_conditions(tire)
    table = {"fz [N]": at["fz"]}
    for channel, units in _FIGURES.items():
        if channel in channels and (own := figures.factors(tire, channel, at)):
            within = figures.tested_reach(tire, channel)
            grip = figures.grip(tire, channel, at, within, figures.tested_sides(tire, channel))
            found: dict[str, Any] = {**vars(own), "grip": grip.value, "within": within}
            found["stiffness"] = own.B * own.C * own.D
            for name, unit in units.items():
                table[f"{name}_{channel}" + f" [{unit}]" * bool(unit)] = float(found[name])
    return table


def _by_heading(rows: Sequence[Mapping[str, Any]], blank: Any) -> Columns:
    headings = dict.fromkeys(heading for row in rows for heading in row)
    return {heading: [row.get(heading, blank) for row in rows] for heading in headings}
