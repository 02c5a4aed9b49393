"""One family of curves, laid out as suppliers and digitisers do."""

import numpy as np
from scipy import constants

LBF, KGF = constants.lbf, constants.g
SLIPS = np.array([0.0, 1, 2, 4, 6.5, 9, 12])
"""Degrees or percent."""


def grip(slip, curve=0):
    """The friction of each curve differs, so that a mix-up shows."""
    return np.round((1 - 0.05 * curve) * np.sin(1.4 * np.arctan(0.25 * slip)), 4)


def text(rows):
    return "".join(";".join(map(str, row)) + "\n" for row in rows)


def wide(head, loads=(2000, 4000), unit=1.0, slips=SLIPS):
    """A table with one column of slip. A `unit` of None gives friction in place of the force."""
    columns = [grip(slips, n) * (load / unit if unit else 1) for n, load in enumerate(loads)]
    return f"{head}\n" + text(np.column_stack([slips, *columns]).tolist())


def paired(head, loads=(2000, 4000), order=1):
    """A table with a slip for each curve. Each curve is one row longer than the one before."""
    rows = [
        [
            cell
            for n, load in enumerate(loads)
            for cell in (
                [slip, grip(slip, n) * load][::order] if row < _length(n, loads) else ["", ""]
            )
        ]
        for row, slip in enumerate(SLIPS)
    ]
    return f"{head}\n" + text(rows)


def _length(curve, loads):
    return len(SLIPS) - len(loads) + curve + 1


def expected(loads=(2000, 4000), force="fy", *, pairs=False, slips=SLIPS, **held):
    """The rows in SI and ISO axes. `held` has a value for each curve."""
    own = [slips[: _length(n, loads) if pairs else None] for n in range(len(loads))]
    counts, slip = list(map(len, own)), np.concatenate(own)
    size = np.concatenate([grip(x, n) * loads[n] for n, x in enumerate(own)])
    rows = {name: np.repeat(x, counts) for name, x in {"fz": loads, **held}.items()}
    rows |= {name: np.radians(rows[name]) for name in rows.keys() & {"alpha", "gamma"}}
    if force == "fx":
        return rows | {"kappa": slip / 100, "fx": size}
    return rows | {"alpha": np.radians(slip), "fy": -size}


def assert_rows(data, rows):
    assert set(data.channels) == rows.keys() & {"fx", "fy", "mz"}
    for name, values in ({"kappa": 0, "alpha": 0, "gamma": 0} | rows).items():
        np.testing.assert_allclose(getattr(data, name), values, 1e-9, 1e-9, err_msg=name)
