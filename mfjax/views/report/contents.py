"""The figures of a fit's report, as plain data in SI that JSON can hold."""

import datetime
import importlib.metadata
import math
from dataclasses import asdict
from typing import Any

import numpy as np

from mfjax.analysis import figures as key
from mfjax.analysis.bands import LEVEL, highest_level
from mfjax.analysis.peaks import EDGES, peak
from mfjax.fitting.quality.confidence import band
from mfjax.fitting.quality.validation import validate
from mfjax.fitting.result import FitResult, as_tested, record_of
from mfjax.measurements.container import Measurements
from mfjax.models import estimated, evaluation
from mfjax.models.quantities import Inputs
from mfjax.models.tire import Tire

VERSION = 1
_LOADS = 9


def of(
    result: FitResult, data: Measurements, samples: Tire | None, command: str = "", config: str = ""
) -> dict[str, Any]:
    """Every figure of the report, as `mfjax fit --json` prints them."""
    checked, tire = validate(result, data), result.tire
    sweeps = zip(*checked.sweeps.values(), strict=True)
    figures = {
        "version": VERSION,
        "name": str(tire.info.get("name", "")),
        "model": tire.model,
        "verdict": checked.verdict,
        "grade": result.grade,
        "grades": checked.grades,
        "reservations": checked.reservations,
        "key_figures": key.at_nominal(as_tested(result), result.trust),
        "findings": [asdict(finding) for finding in checked.findings],
        "fit_findings": [asdict(finding) for finding in result.findings],
        "rmse": result.rmse,
        "scores": _scores(result),
        "held_out": {c: list(map(asdict, entries)) for c, entries in checked.held_out.items()},
        "sweeps": [dict(zip(checked.sweeps, row, strict=True)) for row in sweeps],
        "agreement": checked.agreement,
        "outliers": checked.outliers,
        "coefficients": tire.coefficients(),
        "stderr": result.stderr,
        "correlation": result.correlation,
        "frozen": result.frozen,
        "at_bound": result.at_bound,
        "peak_not_reached": result.peak_not_reached,
        "trust": result.trust,
        "carcass": result.carcass,
        "estimated": estimated.of(tire),
        "bands": _bands(result, data, samples),
        "provenance": _provenance(result, data) | {"command": command, "config": config},
    }
    return _plain(figures)


def _scores(result: FitResult) -> dict[str, Any]:
    table: dict[str, Any] = {n: asdict(x) | {"missed_loads": []} for n, x in result.scores.items()}
    for force, own in ((n, x.sweeps) for n, x in record_of(result).trust.items() if x.sweeps):
        missed = [[x.load, 1 / (1 + x.mean) - 1] for x in own.at_loads("grip") if x.is_missed]
        sweeps = {**own.conditions, **own.errors}
        if force in table:
            table[force].update(missed_loads=missed, by_sweep=sweeps)
    return table


def _bands(result: FitResult, data: Measurements, samples: Tire | None) -> dict[str, Any]:
    """Peak friction at positive slip, and slip stiffness, upright and against load."""
    lightest, heaviest = np.nanquantile(data.fz[data.fz > 0], [0.01, 0.99])
    fz = np.linspace(lightest, heaviest, _LOADS)
    forces = [channel for channel in ("fx", "fy") if channel in result.rmse]
    # A peak's height does not change with its place, so a few slips around that will do.
    count = 1 if samples is None else 41
    slips = np.zeros((2, len(forces), _LOADS, count + 2))
    for index, channel in enumerate(forces):
        top = peak(result.tire, fz[:, None], "fx" if channel == "fx" else "fy")
        around = top.slip * 1.03 ** (np.arange(count) - count // 2)
        origin = np.broadcast_to([-1e-4, 1e-4], (_LOADS, 2))
        slips[int(channel == "fy"), index] = np.hstack([origin, np.minimum(around, EDGES[channel])])

    def figures(tire: Tire) -> np.ndarray:
        f = evaluation.on_host(tire, Inputs(fz[:, None], *slips), "capped")
        own = np.reshape([getattr(f, c)[i] for i, c in enumerate(forces)], slips.shape[1:])
        return np.array([np.abs(own[..., 2:]).max(-1) / fz, (own[..., 1] - own[..., 0]) / 2e-4])

    level = LEVEL if samples is None else min(LEVEL, highest_level(math.prod(samples.shape)))
    ends = vars(band(result if samples is None else samples, figures, level))
    method = "standard errors" if samples is None else f"a bootstrap of {samples.shape[0]} tires"
    return {"level": level, "method": method, "fz": fz} | {
        channel: {
            figure: {end: x[row, index] for end, x in ends.items()}
            for row, figure in enumerate(("mu", "stiffness"))
        }
        for index, channel in enumerate(forces)
    }


def _provenance(result: FitResult, data: Measurements) -> dict[str, Any]:
    options = record_of(result).options
    stated = {"starts": options.starts, "seed": options.seed} | options.stated()
    if options.initial is not None:
        stated["initial"] = str(options.initial.info.get("source", "a tire"))
    if callable(options.loss):
        stated["loss"] = getattr(options.loss, "__name__", "a function")
        stated["optimizer"] = "Adam" if options.optimizer is None else "the user's"
    return {
        "date": datetime.date.today().isoformat(),
        "software": {name: importlib.metadata.version(name) for name in ("mfjax", "jax")},
        "sources": data.info.get("sources", []),
        "rows": len(data),
        "tire": {k: str(result.tire.info[k]) for k in ("name", "rim") if k in result.tire.info},
        "options": {name: value for name, value in stated.items() if value not in ({}, [])},
    }


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: _plain(x) for name, x in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(x) for x in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
