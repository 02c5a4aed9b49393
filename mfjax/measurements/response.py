"""Whether, and which way, a force answers a slip."""

import numpy as np

LEAST_RESPONSE = 0.03
"""A force that moves by less than this share of the load was not excited."""


def response(slip: np.ndarray, force: np.ndarray, fz: np.ndarray) -> float:
    """Force over load at the highest slips less that at the lowest. Wild rows do not move it."""
    rows = np.isfinite(slip) & np.isfinite(force) & np.isfinite(fz) & (fz != 0)
    if not rows.any():
        return 0.0
    slip, grip = slip[rows], force[rows] / np.abs(fz[rows])
    tail = min(max(len(slip) // 50, 5), len(slip) // 4)
    low, high = np.partition(slip, [tail, -1 - tail])[[tail, -1 - tail]]
    if low == high:
        return 0.0
    return float(np.median(grip[slip >= high]) - np.median(grip[slip <= low]))
