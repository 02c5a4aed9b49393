"""One test, saved in each format, unit system and convention. Written from the formats' own
descriptions, with none of the package's tables."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import constants
from scipy.io import savemat

import mfjax
from mfjax.measurements.synthetic import simulate

QUANTITIES = ("fz", "kappa", "alpha", "gamma", "pressure", "vx", "fx", "fy", "mz", "mx")
# Pacejka, Tire and Vehicle Dynamics, appendix 1: the factor from SAE, where it is not 1.
FROM_SAE = {
    "sae": {},
    "adapted-sae": {"alpha": -1, "fz": -1},
    "iso": {"alpha": -1, "fy": -1, "fz": -1, "my": -1, "mz": -1},
    "adapted-iso": {"gamma": -1, "fy": -1, "fz": -1, "my": -1, "mz": -1},
}
SIZES = {
    **dict.fromkeys(["N", "N-m", "Nm", "rad", "none", "-", "Pa", "m/s", "sec"], 1.0),
    **dict.fromkeys(["kN", "kNm", "kPa"], 1e3),
    "deg": constants.degree,
    "%": 0.01,
    "bar": constants.bar,
    "psi": constants.psi,
    "kph": constants.kmh,
    "mph": constants.mph,
    "lb": constants.lbf,
    "ft-lb": constants.lbf * constants.foot,
}
TTC_NAMES = dict(zip(QUANTITIES, "FZ SL SA IA P V FX FY MZ MX".split(), strict=True))
SYSTEMS = {
    name: dict(zip(QUANTITIES, units.split(), strict=True))
    for name, units in {
        "si": "N - rad rad Pa m/s N N Nm Nm",
        "metric": "N none deg deg kPa kph N N N-m N-m",
        "us": "lb none deg deg psi mph lb lb ft-lb ft-lb",
        "kilo": "kN % deg deg bar kph kN kN kNm kNm",
    }.items()
}


@cache
def _test():
    data = simulate(mfjax.example_tire(), loads=(0.5, 1, 1.5), pressures=(0.9, 1.1), points=15)
    columns = {**data.columns(), "vx": np.full(len(data), 11.0)}
    return {name: columns[name] for name in QUANTITIES}


def iso_test():
    """Slip-angle and slip-ratio sweeps at three loads, three cambers and two pressures."""
    return dict(_test())


def in_axes(columns, axes):
    signs = FROM_SAE["iso"], FROM_SAE[axes]
    return {n: x * signs[0].get(n, 1) * signs[1].get(n, 1) for n, x in columns.items()}


def in_units(columns, system):
    return {name: x / SIZES[SYSTEMS[system][name]] for name, x in columns.items()}


def frame(columns, system="metric", axes="iso"):
    stored = in_units(in_axes(columns, axes), system)
    return pd.DataFrame({f"{TTC_NAMES[n]} [{SYSTEMS[system][n]}]": x for n, x in stored.items()})


def ttc_dat(path, columns, system="metric"):
    stored = in_units(in_axes(columns, "sae"), system)
    lines = [
        "TIRF Data File: Project 1; Run 2; Tire_Name=Invented 18,0 x 6; Rim_Width=7",
        "\t".join([*map(TTC_NAMES.get, stored), "AmbTmp", "SR", "Note"]),
        "\t".join([*map(SYSTEMS[system].get, stored), "deg c", "SAE", "text"]),
        *(
            "\t".join([*map(repr, row), "21.5", "-1", "as run"])
            for row in np.column_stack(list(stored.values())).tolist()
        ),
    ]
    path.write_bytes("\r\n".join([*lines, ""]).encode())
    return path


def ttc_mat(path, columns, system="metric"):
    stored = in_units(in_axes(columns, "sae"), system)
    channel = {
        "name": np.array([TTC_NAMES[name] for name in stored], object),
        "units": np.array([SYSTEMS[system][name] for name in stored], object),
    }
    savemat(path, {**{TTC_NAMES[n]: x[:, None] for n, x in stored.items()}, "channel": channel})
    return path


TYDEX = {
    "fz": ("FZW", "Vertical force", "kN", 1),
    "kappa": ("LONGSLIP", "Longitudinal slip", "%", 0.01),
    "alpha": ("SLIPANGL", "Schräglaufwinkel", "deg", 0.01),
    "gamma": ("INCLANGL", "Inclination angle", "deg", 1),
    "pressure": ("INFLPRES", "Inflation pressure", "bar", 1),
    "vx": ("TRAJVELW", "Trajectory velocity", "kph", 1),
    "fx": ("FX", "Longitudinal force", "N", 1),
    "fy": ("FYW", "Lateral force", "N", 1),
    "mz": ("MZW", "Aligning moment", "Nm", 1),
    "mx": ("MXW", "Overturning moment", "Nm", 1),
}


def tydex_text(columns):
    """What does not vary is a constant, as in real files."""
    constant, channels, stored = [], [], []
    for name, x in columns.items():
        keyword, words, unit, factor = TYDEX[name]
        start, x = f"{keyword:10}{words:30}{unit:10}", x / SIZES[unit]
        if np.ptp(x) == 0:
            constant.append(f"{start}{float(x[0])!r}")
        else:
            channels.append(f"{start}{factor:<10}{0:<10}{0:<10}")
            stored.append(x / factor)
    rows = [" ".join(map(repr, row)) for row in np.column_stack(stored).tolist()]
    header = ["**HEADER", f"{'RELEASE':10}{'Release of TYDEX-format':40}1.3", ""]
    sections = ["**COMMENTS", "Invented", "**CONSTANTS", *constant, "**MEASURCHANNELS", "! a, b, c"]
    return "\n".join([*header, *sections, *channels, f"**MEASURDATA {len(rows)}", *rows, "**END\n"])


def tydex_folder(path, columns, rows=15):
    path.mkdir()
    for first in range(0, len(columns["fz"]), rows):
        sweep = {name: x[first : first + rows] for name, x in columns.items()}
        (path / f"{first:05}.TDX").write_text(tydex_text(sweep), encoding="latin-1")
    return path


def assert_same(data, columns, rtol=1e-12):
    for name, x in columns.items():
        np.testing.assert_allclose(getattr(data, name), x, rtol, 1e-15, err_msg=name)
