"""What users wait for, in turns against release 0.2.0. It needs the repository's history.

Every timing is of a new process. Each version keeps its programs as it does by default, in a cache
folder that is empty for a cold run.
"""

import io
import json
import os
import pickle
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import mfjax
from benchmarks import fleet, long_table, refit, report, rig
from experiments import log_intervals

COMMIT, TIRES, LOGS = "fa2feb1", 2000, 200
ROOT = Path(__file__).resolve().parents[1]
_JOBS = str(Path(__file__).with_name("release_jobs.py"))


class Work(NamedTuple):
    title: str
    arguments: list[str]
    """Those of Python."""
    turns: int = 3
    is_cold: bool = False
    warms_itself: bool = False


def works(source: rig.Rig) -> dict[str, Work]:
    fit = ["-m", "mfjax", "fit", str(source.cornering), str(source.drive_brake)]
    fit += ["--radius", str(source.radius), "-o", "out.tir"]
    commands = {
        "simulate": "tire.tir brake --abs -o out.csv",
        "sensitivity": "tire.tir --of peak_mu",
        "identify": "drive.csv --car car.toml -o out.json",
        "friction": "wheel.csv --tire tire.tir -o out.csv",
    }
    return {
        "fleet": Work(f"`fit_many`, {TIRES:,} tires", [_JOBS, "fleet"], 1, warms_itself=True),
        "logs": Work(
            f"`identify_many`, {LOGS} logs, against a loop", [_JOBS, "logs"], 1, False, True
        ),
        "warm": Work(f"Warm `mfjax fit`, {source.label}", fit),
        **{
            name: Work(f"Warm `mfjax {name} {rest}`", f"-m mfjax {name} {rest}".split())
            for name, rest in commands.items()
        },
        "first_fit": Work("The first `fit` in a second process", [_JOBS, "first_fit"], 2),
        "cold": Work(f"Cold `mfjax fit`, {source.label}", fit, 2, is_cold=True),
        "first_refit": Work(
            "The first `refit` of the batch, cold", [_JOBS, "first_refit"], 2, is_cold=True
        ),
        "few_refits": Work("The same for 100 tires", [_JOBS, "few_refits"], 2, is_cold=True),
        "abs": Work("Compiling the gradient of an ABS stop", [_JOBS, "abs_gradient"], 1, True),
        "refit": Work("The `refit` batch in a `jit`", [_JOBS, "refit_in_jit"], 1, True),
        "table": Work("Gradient of `replace(PDY1=theta[id])`", [_JOBS, "long_table"], 1, True),
        "two": Work("The same for two coefficients", [_JOBS, "long_table_of_two"], 1, True),
    }


def write_inputs(folder: Path) -> None:
    tire = mfjax.example_tire()
    mfjax.save(tire, folder / "tire.tir")
    log, car, _ = max(log_intervals.logs(8), key=lambda case: case[2]["use"])
    pd.DataFrame(log).to_csv(folder / "drive.csv", index=False)
    lines = (f"{name} = {float(getattr(car, name))}\n" for name in ("mass", "inertia", "lf", "lr"))
    (folder / "car.toml").write_text("".join(lines))
    time = np.arange(6000) / 100
    wheel = {"fz": 4000 + 1000 * np.sin(time), "alpha": 0.08 * np.sin(2 * time)}
    fy = tire.forces(**wheel, mu_scale=0.7).fy + np.random.default_rng(0).normal(0, 60, len(time))
    pd.DataFrame({"time": time, **wheel, "fy": fy}).to_csv(folder / "wheel.csv", index=False)
    for name, content in {
        "fleet": [fleet.cornering_test(seed).columns() for seed in range(TIRES)],
        "refit": (refit.FREE, *refit.noisy_tests(refit.TIRES)),
        "logs": [
            (
                log,
                {name: float(getattr(car, name)) for name in ("mass", "inertia", "lf", "lr")},
                true,
            )
            for log, car, true in log_intervals.logs(LOGS)
        ],
        "table": long_table.rows(),
    }.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(content))


def once(work: Work, version: Path, folder: Path) -> list[float]:
    """The seconds of one process, and for a job also the figure of its result."""
    cache = folder / f"{'cold' if work.is_cold else 'warm'}-{version.name}"
    if work.is_cold:
        shutil.rmtree(cache, ignore_errors=True)
    unwanted = ("JAX_", "MFJAX_CACHE", "PYTHONDONTWRITEBYTECODE")
    environment = {name: x for name, x in os.environ.items() if not name.startswith(unwanted)}
    environment |= {"PYTHONPATH": str(version), "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    environment |= {"XDG_CACHE_HOME": str(cache), "XDG_STATE_HOME": str(folder)}
    command = [sys.executable, "-P", *work.arguments]
    for path in folder.glob("out*"):
        path.unlink()
    seconds, printed = report.timed(
        lambda: subprocess.check_output(
            command, cwd=folder, env=environment, stderr=subprocess.PIPE
        )
    )
    return json.loads(printed) if _JOBS in work.arguments else [seconds]


def run() -> Iterator[report.Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        archive = subprocess.check_output(["git", "archive", COMMIT, "mfjax"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as tree:
            tree.extractall(folder / COMMIT, filter="data")
        write_inputs(folder)
        for work in works(rig.find(folder)).values():
            print(f"  {work.title}", file=sys.stderr)
            extra = not (work.is_cold or work.warms_itself)
            turns = [
                [once(work, version, folder) for version in (ROOT, folder / COMMIT)]
                for _ in range(extra + work.turns)
            ]
            (ours, *own), (theirs, *other) = map(min, zip(*turns[extra:], strict=True))
            notes = f"its figure is {own[0]:.5g}, against {other[0]:.5g}" if own else ""
            yield report.Row(work.title, ours, "release 0.2.0", theirs, notes=notes)
