"""Measurements as a CSV table that `read` takes back unchanged."""

from pathlib import Path

from mfjax import files
from mfjax.errors import remark
from mfjax.measurements import units
from mfjax.measurements.container import Measurements

_UNITLESS = {name: f"{name} [-]" for name in ("kappa", "mu_x", "mu_y")}
_UNITLESS |= {"sweep": "sweep", "weight": "weight"}


def heading(name: str) -> str:
    return _UNITLESS.get(name) or f"{name} [{units.SI[name]}]"


def write_csv(data: Measurements, path: Path) -> None:
    """Write the rows in SI units and ISO axes, with every digit."""
    import pandas as pd

    table = pd.DataFrame(data.columns())
    if "sweep" in table:
        table["sweep"] = table["sweep"].astype(int)
    if data.assumed_load:
        # Friction without a load is read as such again, and a load would pass for a measured one.
        for force in table.keys().intersection(["fx", "fy"]):
            table[f"mu_{force[1]}"] = table.pop(force) / data.fz
        del table["fz"]
    table = table.rename(columns=heading)
    files.write_atomically(path, files.as_csv(table).encode())
    if data._reading.spring_rows:
        remark(
            "the table lacks the rows of spring-rate and vertical tests; fit the original files "
            "to use them"
        )
