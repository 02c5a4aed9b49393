"""`read` on a million rows, against pandas alone, and against a tenth of them."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mfjax
from benchmarks import report
from benchmarks.scaling import working_memory
from mfjax.measurements.synthetic import simulate

ROWS = 1_000_000
STYLES = {"CSV": {}, "CSV with semicolons and decimal commas": {"sep": ";", "decimal": ","}}


def rig_table(rows: int) -> pd.DataFrame:
    """A timed run in SAE axes and customary units, so that every step of the reader has work."""
    d = simulate(mfjax.example_tire(), points=-(-rows // 180))[:rows]
    noise = np.random.default_rng(0).normal(size=(2, rows))
    columns = {
        "ET [s]": np.arange(rows) * 10 / (rows / 180),
        "FZ [N]": -d.fz + 30 * noise[0],
        "SL": d.kappa,
        "SA [deg]": -np.degrees(d.alpha) + 0.03 * noise[1],
        "IA [deg]": np.degrees(d.gamma),
        "P [kPa]": d.columns()["pressure"] / 1e3,
    }
    signs = {"fx": 1, "fy": -1, "mz": -1, "mx": 1}
    return pd.DataFrame(columns | {name: sign * getattr(d, name) for name, sign in signs.items()})


def run() -> Iterator[report.Row]:
    table = rig_table(ROWS).round(4)
    with tempfile.TemporaryDirectory() as scratch:
        large, small = Path(scratch, "large.csv"), Path(scratch, "small.csv")
        ours = partial(mfjax.read, large)
        for name, style in STYLES.items():
            table.to_csv(large, index=False, **style)
            seconds, theirs = report.in_turns([ours, partial(pd.read_csv, large, **style)], 5)
            notes = f"{seconds / theirs:.2f} times the time"
            yield report.Row(
                f"`read`, {ROWS:,} rows, {name}", seconds, "pandas", theirs, None, notes
            )
        rig_table(ROWS // 10).round(4).to_csv(small, index=False, **style)
        fewer = partial(mfjax.read, small)
        many, few = report.in_turns([ours, fewer], 5)
        memory = f"{working_memory(ours)}, against {working_memory(fewer)}"
        notes = f"{many / few:.1f} times the time; {memory}"
        yield report.Row("The same", many, f"{ROWS // 10:,} rows", few, None, notes)
