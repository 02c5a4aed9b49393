"""`bootstrap` on the cornering run."""

import tempfile
from functools import partial
from pathlib import Path

import mfjax
from benchmarks import report, rig

SAMPLES = 200


def run() -> list[report.Row]:
    with tempfile.TemporaryDirectory() as scratch:
        source = rig.find(Path(scratch))
        data = mfjax.read(source.cornering)
    one_fit, _, result = report.compiled(partial(mfjax.fit, data, radius=source.radius), 2)
    seconds, compiling, _ = report.compiled(
        partial(mfjax.bootstrap, result, data, samples=SAMPLES), 1
    )
    work = f"`bootstrap`, {SAMPLES} samples of the cornering run of {source.label}"
    return [report.Row(work, seconds, "one `fit` for each sample", one_fit * SAMPLES, compiling)]
