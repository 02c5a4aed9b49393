"""The main job's data: the measured runs where they are at hand, or else generated ones."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import mfjax
from mfjax.measurements.synthetic import simulate


@dataclass(frozen=True)
class Rig:
    label: str
    cornering: Path
    drive_brake: Path
    radius: float


def find(scratch: Path) -> Rig:
    """Generated data have as many rows as the measured, and are written to `scratch`."""
    shared = Path(os.environ.get("MFJAX_SHARED") or Path(__file__).resolve().parents[2] / "shared")
    folder = shared / "rig" / "fsae-obscured"
    if folder.is_dir():
        return Rig("rig data", folder / "cornering.mat", folder / "drivebrake.mat", 0.2025)
    tire = mfjax.example_tire()
    rig = Rig("generated data", scratch / "a.csv", scratch / "b.csv", float(tire.UNLOADED_RADIUS))
    for path, data in (
        (rig.cornering, simulate(tire, kappa=0, points=1333)),
        (rig.drive_brake, simulate(tire, alpha=0, points=567)),
    ):
        columns = {name: x for name, x in data.columns().items() if name != "my"}
        table = np.column_stack(list(columns.values()))
        np.savetxt(path, table, "%.7g", ",", header=",".join(columns), comments="")
    return rig
