"""Whether, and which way, a force answers a slip or the inclination."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

LEAST_RESPONSE = 0.03
"""A force that moves by less than this share of the load was not excited."""

_SAMPLE = 20_000
_LEAST_SWEEP = 0.01
_LEAST_CAMBER_SLOPE = 0.3
"""Of Fy over load, per radian. Truck tires reach 0.25 with either sign."""
_LEAST_THRUST = 0.005
_LEAST_SIGNIFICANCE = 5.0

Columns = Mapping[str, np.ndarray]


def thinned(column: np.ndarray) -> np.ndarray:
    """Enough rows for a median or a quantile, and the same ones of every column."""
    return column[some_rows(len(column))]


@lru_cache(8)
def some_rows(count: int) -> np.ndarray:
    # Not every n-th row, which might meet each sweep at the same slip.
    random = np.random.default_rng(0)
    return np.sort(random.integers(count, size=_SAMPLE)) if count > _SAMPLE else np.arange(count)


def sample(columns: Columns) -> dict[str, np.ndarray]:
    """Enough loaded rows to judge sizes and signs by. Slips that are absent are zero."""
    rows = some_rows(len(columns["fz"]))
    picked = {name: column[rows] for name, column in columns.items()}
    load = np.abs(picked["fz"])
    loaded = load >= 0.05 * np.quantile(load, 0.9)
    zeros = dict.fromkeys(("kappa", "alpha", "gamma"), np.zeros(loaded.sum()))
    return zeros | {name: column[loaded] for name, column in picked.items()}


def response(slip: np.ndarray, force: np.ndarray, fz: np.ndarray) -> float:
    """Force over load at the highest slips less that at the lowest. Wild rows do not move it."""
    slip, force, fz = map(thinned, (slip, force, fz))
    rows = np.isfinite(slip) & np.isfinite(force) & np.isfinite(fz) & (np.abs(fz) > 1e-30)
    if not rows.any():
        return 0.0
    slip, grip = slip[rows], force[rows] / np.abs(fz[rows])
    tail = min(max(len(slip) // 50, 5), len(slip) // 4)
    low, high = np.partition(slip, [tail, -1 - tail])[[tail, -1 - tail]]
    if low == high:
        return 0.0
    return float(np.median(grip[slip >= high]) - np.median(grip[slip <= low]))


def lateral_sign(rows: Columns) -> int:
    """The sign of Fy's slope against slip angle; 0 if the data do not show it."""
    alpha, fz = rows["alpha"], rows["fz"]
    if "fy" in rows and np.isfinite(rows["fy"]).any():
        force, near = rows["fy"], np.isfinite(rows["fy"])
    elif "mz" in rows:
        # Mz opposes Fy in all four conventions, by a trail of a few centimetres.
        force, near = rows["mz"] / -0.03, np.isfinite(rows["mz"]) & (np.abs(alpha) < 0.08)
    else:
        return 0
    slope = response(alpha[near], force[near], fz[near]) if np.ptp(alpha) >= _LEAST_SWEEP else 0.0
    if abs(slope) <= LEAST_RESPONSE:
        # At one slip angle, or beyond the peak, the side of the force still tells.
        near &= (np.abs(alpha) > np.maximum(_LEAST_SWEEP, 0.3 * np.abs(rows["gamma"]))) & (fz != 0)
        grip = np.sign(alpha[near]) * force[near] / np.maximum(np.abs(fz[near]), 1e-30)
        slope = float(np.median(grip)) if 2 * len(grip) > len(alpha) else 0.0
    return int(np.sign(slope)) if abs(slope) > LEAST_RESPONSE else 0


def camber_sign(rows: Columns) -> int:
    """The sign of Fy's slope against inclination at zero slip; 0 unless the data prove it."""
    if "fy" not in rows:
        return 0
    size = np.abs(rows["alpha"])
    near = np.isfinite(rows["fy"]) & (np.abs(rows["kappa"]) < 0.02) & (np.abs(rows["fz"]) > 1e-30)
    near &= size <= max(0.06, np.quantile(size, 0.3))
    if near.sum() < 12 or np.ptp(rows["gamma"][near]) < _LEAST_SWEEP:
        return 0
    a, gamma, load = rows["alpha"][near], rows["gamma"][near], np.abs(rows["fz"][near])
    grip = np.clip(rows["fy"][near] / load, -4, 4)
    df, a = load / load.mean() - 1, a / 0.06
    pressure = rows.get("pressure", np.zeros(len(near)))[near]
    dp = pressure / (np.abs(pressure).mean() or 1)
    # Whatever else moves Fy is taken out of both, so that an uneven test plan proves nothing.
    others = np.column_stack(
        [a**0, df, df**2, dp, a, a * df, a * df**2, a * dp, a * np.abs(gamma), a**3, a**3 * df]
    )
    both = np.column_stack([gamma, grip])
    fit, _, rank, _ = np.linalg.lstsq(others, both, rcond=1e-8)
    lean, thrust = (both - others @ fit).T
    if lean.std() < 0.2 * gamma.std() or len(lean) < rank + 4:
        return 0
    slope = lean @ thrust / (lean @ lean)
    error = np.linalg.norm(thrust - slope * lean) / np.sqrt((len(lean) - rank - 1) * (lean @ lean))
    least = max(_LEAST_CAMBER_SLOPE, _LEAST_THRUST / np.ptp(gamma), _LEAST_SIGNIFICANCE * error)
    return int(np.sign(slope)) if abs(slope) > least else 0
