"""Measurements as a CSV table that `read` takes back unchanged."""

from pathlib import Path

from mfjax import files
from mfjax.errors import remark
from mfjax.measurements import units
from mfjax.measurements.container import Measurements

_UNITLESS = {"kappa": "kappa [-]", "sweep": "sweep", "weight": "weight"}


def heading(name: str) -> str:
    return _UNITLESS.get(name, f"{name} [{units.SI[name]}]")


def write_csv(data: Measurements, path: Path) -> None:
    """Write the rows in SI units and ISO axes, with every digit."""
    import pandas as pd

    table = pd.DataFrame(data.columns())
    if "sweep" in table:
        table["sweep"] = table["sweep"].astype(int)
    table = table.rename(columns=heading)
    files.write_atomically(path, table.to_csv(index=False, lineterminator="\n").encode())
    if data.assumed_load:
        remark("the table holds the assumed load like a measured one; fit the original files")
    if data._reading.spring_rows:
        remark(
            "the table lacks the rows of spring-rate and vertical tests; fit the original files "
            "to use them"
        )
