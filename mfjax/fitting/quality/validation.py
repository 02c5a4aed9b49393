"""`validate`: how far a fit can be trusted, beyond its RMSE."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mfjax.analysis.checks.check import check
from mfjax.analysis.findings import Finding, Grade, urgency, warning
from mfjax.fitting.quality import confidence, scores
from mfjax.fitting.result import FitResult, record_of
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.levels import levels
from mfjax.measurements.design.row_sets import RowSets, row_sets
from mfjax.measurements.sampling import evenly, stratified
from mfjax.models.quantities import CONDITIONS

_REFIT_ROWS, _MOST_LOADS, _FEWEST_ROWS = 6000, 12, 5
_AGREEING = 1.05


@dataclass(frozen=True)
class HeldOut:
    """The errors [N or N·m] of one channel at one load [N]."""

    load: float
    rmse: float
    """The RMSE at this load of the tire that was fitted without it."""
    fitted_rmse: float
    """The RMSE of the whole fit on the same rows."""


@dataclass(frozen=True, eq=False)
class Validation:
    """What `validate` returns. Conditions are in SI, and errors in N or N·m.

    Attributes:
        verdict: The verdict on the whole tire. It is "sound" only if there is no reservation.
        reservations: The reasons for the verdict, each once and the most serious first.
        sweeps: Columns of shape (sweeps,): the label, rows, mean conditions and each channel's
            RMSE.
        held_out: By channel: the error at each load when that load is left out of the fit.
        agreement: By stage: the starts that ended within 5 % of the best one's error, and all
            starts.
        outliers: By channel: the rows of the data that the robust loss gave little or no weight.
        findings: What `mfjax.check` finds in the tire.
        grades: By fitted channel: "good", "rough" or "unsound", within the tested ranges.
    """

    verdict: Literal["sound", "doubtful", "unsound"]
    reservations: tuple[str, ...]
    sweeps: dict[str, np.ndarray]
    held_out: dict[str, tuple[HeldOut, ...]]
    agreement: dict[str, tuple[int, int]]
    outliers: dict[str, np.ndarray]
    findings: tuple[Finding, ...]
    grades: dict[str, Grade] = field(default_factory=dict)


def validate(result: FitResult, data: Measurements) -> Validation:
    """Errors by sweep and at loads left out, the starts' agreement, outliers and a verdict.

    Args:
        result: What `fit` returned.
        data: The measurements that `result` was fitted to.

    Returns:
        A `Validation`, whose errors are in N or N·m.
    """
    record = record_of(result)
    rows, kept, *_ = record.usable(data)
    numbers = np.flatnonzero(kept)
    sets, predicted = row_sets(rows.columns()), scores.prediction(result.tire, rows)
    errors = {c: predicted[c] - getattr(rows, c) for c in rows.channels if c in result.rmse}
    outliers = {
        channel: numbers[np.abs(error) > _limits(channel, sets, record.outlier_thresholds)]
        for channel, error in errors.items()
    }
    agreement = {
        stage: (int(np.sum(costs <= _AGREEING * np.nanmin(costs))), len(costs))
        for stage, costs in result.start_costs.items()
    }
    held_out, checked = _held_out(result, rows, sets, errors), tuple(check(result.tire))
    findings = [*result.findings, *_doubts(result, agreement, outliers)]
    # The fit's own findings have the check's errors, and know the peak and the data better.
    findings += [x for x in checked if x.severity != "error" and x.topic not in ("peak", "data")]
    reservations = tuple(x.message for x in sorted(findings, key=urgency) if x.severity != "note")
    grade = result.grade
    return Validation(
        "unsound" if grade == "unsound" else "doubtful" if reservations else "sound",
        reservations,
        _by_sweep(rows, errors),
        held_out,
        agreement,
        outliers,
        checked,
        result.grades,
    )


def _rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def _limits(channel: str, sets: RowSets, thresholds: dict[str, float]) -> np.ndarray:
    """Each row's threshold in the last stage that used it."""
    limits = np.full(len(sets.driven), np.inf)
    own = {"fx": sets.driven, "my": np.ones_like(sets.driven)}.get(channel, sets.lateral)
    limits[own] = thresholds.get(channel, np.inf)
    if f"{channel}_combined" in thresholds:
        limits[sets.driven] = thresholds[f"{channel}_combined"]
    return limits


def _by_sweep(data: Measurements, errors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    sweep = np.zeros(len(data)) if data.sweep is None else np.nan_to_num(data.sweep)
    labels, index, counts = np.unique(sweep, return_inverse=True, return_counts=True)
    table = {"sweep": labels, "rows": counts}
    columns = data.columns()
    table |= {n: np.bincount(index, columns[n]) / counts for n in CONDITIONS if n in columns}
    for channel, error in errors.items():
        measured = np.bincount(index, np.isfinite(error))
        squares = np.bincount(index, np.where(np.isfinite(error), error, 0) ** 2)
        table[channel] = np.sqrt(squares / np.where(measured, measured, np.nan))
    return table


def _held_out(
    result: FitResult, data: Measurements, sets: RowSets, errors: dict[str, np.ndarray]
) -> dict[str, tuple[HeldOut, ...]]:
    loads = levels("fz", data.fz)
    by_channel: dict[str, list[HeldOut]] = {channel: [] for channel in errors}
    count = len(loads.values)
    left_out = evenly(count, _MOST_LOADS * (count > 1))
    others = (data[stratified(np.flatnonzero(loads.index != i), _REFIT_ROWS)] for i in left_out)
    checked = (rest._checked() for rest in others)
    for index, tire in zip(
        left_out, confidence.refits(result, checked, lambda _: None), strict=True
    ):
        if tire is None:
            continue
        here = loads.index == index
        unseen = data[here]
        predicted = scores.prediction(tire, unseen, "capped")
        for channel, error in errors.items():
            rows = (next(scores.scored_rows(channel, sets))[2] & np.isfinite(error))[here]
            if rows.sum() >= _FEWEST_ROWS:
                miss = _rms((predicted[channel] - getattr(unseen, channel))[rows])
                load = float(loads.values[index])
                by_channel[channel].append(HeldOut(load, miss, _rms(error[here][rows])))
    return {channel: tuple(entries) for channel, entries in by_channel.items() if entries}


def _doubts(
    result: FitResult, agreement: dict[str, tuple[int, int]], outliers: dict[str, np.ndarray]
) -> Iterator[Finding]:
    for stage, (agreeing, starts) in agreement.items():
        if agreeing == 1 < starts:
            text = f"only one of {starts} starts found the best {stage}; more may find a better one"
            yield warning("method", stage[:2], text)
    for channel, rows in outliers.items():
        if len(rows) > 0.05 * result.scores[channel].count:
            text = f"{len(rows):,} rows of {channel.capitalize()} were treated as outliers"
            yield warning("data", channel, text)
