"""Fy alone on every 10th cornering row, from 64 starts."""

import tempfile
from pathlib import Path

import numpy as np

import mfjax
from benchmarks import report, rig
from benchmarks.peers import scipy_fit

STARTS = 64


def run() -> list[report.Row]:
    with tempfile.TemporaryDirectory() as scratch:
        source = rig.find(Path(scratch))
        columns = mfjax.read(source.cornering)[::10].columns()
    wanted = ("fz", "alpha", "gamma", "pressure", "fy", "sweep")
    data = mfjax.Measurements(**{name: columns[name] for name in wanted})
    seconds, compiling, result = report.compiled(lambda: mfjax.fit(data, starts=STARTS))
    theirs, found = report.timed(lambda: scipy_fit.fit(data, STARTS, 100))
    ours, rmse = result.start_costs["fy"], found["fy"]
    notes = (
        f"RMSE {result.rmse['fy']:.2f} N against {rmse.min():.2f} N; "
        f"{np.mean(ours <= 1.01 * ours.min()):.0%} of starts end within 1 % of the best, "
        f"against {np.mean(rmse <= 1.01 * rmse.min()):.0%}"
    )
    work = f"Fy, {STARTS} starts, {len(data)} rows of {source.label}"
    return [report.Row(work, seconds, "SciPy", theirs, compiling, notes)]
