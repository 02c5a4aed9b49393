"""Joins the runs of several files into one set of columns."""

from collections.abc import Sequence

import numpy as np

from mfjax.errors import InputError, keyword
from mfjax.measurements import units
from mfjax.measurements.container import COLUMNS
from mfjax.measurements.design.levels import levels
from mfjax.measurements.reader.run import ASSUMED, Columns, Run
from mfjax.models.quantities import CORE_CONDITIONS, ZERO_IF_ABSENT


def columns_of(runs: Sequence[Run]) -> Columns:
    """The columns of all the runs, one after another, with the sweeps numbered throughout."""
    first = 0
    for run in runs:
        if "sweep" in run.columns:
            labels = _numbered(run.columns["sweep"])
            run.columns["sweep"], first = labels + first, first + labels.max() + 1
    if len(runs) == 1:
        return runs[0].columns
    assumed = [run for run in runs if run.origins["fz"].source == ASSUMED]
    if 0 < len(assumed) < len(runs):
        raise _unstated(assumed[0], "fz")
    return _concatenated(runs)


def _concatenated(runs: Sequence[Run]) -> Columns:
    joined_columns = {}
    for name in COLUMNS:
        if present := [run.columns[name] for run in runs if name in run.columns]:
            lacking = [run for run in runs if name not in run.columns]
            filler = _filler(name, present, lacking) if lacking else np.nan
            joined_columns[name] = np.concatenate(
                [run.columns.get(name, np.broadcast_to(filler, len(run))) for run in runs]
            )
    return joined_columns


def stacked(curves: Sequence[Run]) -> Run:
    """The curves of one chart as one run, so that they share their units and axes."""
    run = curves[0]
    for curve in curves[1:]:
        run.rows += curve.rows
        run.dropped += curve.dropped
        run.origins = curve.origins | run.origins
        run.labelled |= curve.labelled
        run.frictions |= curve.frictions
    run.origins = {name: run.origins[name] for name in COLUMNS if name in run.origins}
    if len(curves) > 1:
        run.columns, run.unknown = _concatenated(curves), {}
        run.notes = list(dict.fromkeys(note for curve in curves for note in curve.notes))
        run.ignored = list(dict.fromkeys(header for curve in curves for header in curve.ignored))
    return run


def _numbered(labels: np.ndarray) -> np.ndarray:
    if np.all(labels[1:] >= labels[:-1]):
        return np.cumsum(np.append(False, labels[1:] > labels[:-1]), dtype=float)
    return np.unique(labels, return_inverse=True)[1].astype(float)


def _filler(name: str, present: list[np.ndarray], lacking: list[Run]) -> float:
    """The values that stand in for a column that only some files have."""
    if name not in CORE_CONDITIONS or name in ZERO_IF_ABSENT:
        return 0.0 if name in ZERO_IF_ABSENT else 1.0 if name == "weight" else np.nan
    values = np.concatenate(present)
    if name == "pressure" and len(levels(name, values).values) > 1:
        raise _unstated(lacking[0], name)
    usual = float(np.median(values))
    for run in lacking:
        run.notes.append(
            f"no {name}, so took {units.shown(name, usual)}, the median of the other files; "
            "see " + keyword("conditions", {name: "VALUE"})
        )
    return usual


def _unstated(run: Run, name: str) -> InputError:
    return InputError(
        f"{run.path}: it has no {name}, unlike the other files, so its curves have no place among "
        "theirs; state it with " + keyword("conditions", {name: "VALUE"})
    )
