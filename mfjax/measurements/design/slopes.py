"""Finds whether, and in which direction, a force changes with a slip or the inclination."""

from dataclasses import dataclass, replace

import numpy as np

from mfjax.measurements.quantiles import median, quantile
from mfjax.measurements.sampling import Columns, thinned
from mfjax.models.quantities import OTHER_FORCE, SLIP_OF

DRIVEN = 0.03
"""Rolling resistance and the drag of cornering move Fx by less than this share of the load."""

_LEAST_RESPONSE, _LARGE_RESPONSE = 0.01, 0.1
"""Shares of the load. A force that moves by less than the first was not excited."""
_LEAST_SWEEP = 0.01
_SMALL_SLIPS = (0.03, 0.1)
"""Up to the first, a usual shift may outweigh the slip. Up to the second, an extreme one may."""
_LEAST_STIFFNESS = 2.0
_CLEAR_AGREEMENT = 0.7
"""The mean vote if 85 % of the rows agree. Weaker evidence reverses no force."""
_LEAST_CAMBER_SLOPE = 0.3
"""A slope of Fy over the load, per radian. Truck tires reach 0.25 with either sign."""
_LEAST_THRUST = 0.005
_LEAST_SIGNIFICANCE = 5.0


@dataclass(frozen=True)
class Response:
    """How a force or moment changes with its slip."""

    size: float = 0.0
    sign: int = 0
    """The sign of `size`, or 0 if chance could have given it."""
    clear: bool = False
    """Whether nearly all rows agree. Otherwise the evidence for the sign is weak."""


def _judged(size: float, votes: np.ndarray, least: float, large: float) -> Response:
    """The response of this size. `votes` are the signs that single rows give for it."""
    agreement = float(np.mean(votes) * np.sign(size))
    significance = agreement * np.sqrt(len(votes))
    if abs(size) <= least or significance < (0 if abs(size) > large else 1.7):
        return Response(size)
    clear = agreement >= _CLEAR_AGREEMENT and (significance >= 2 or abs(size) > large)
    return Response(size, int(np.sign(size)), bool(clear))


def response(
    slip: np.ndarray, force: np.ndarray, fz: np.ndarray, gamma: np.ndarray | None = None
) -> Response:
    """How much the force over the load rises with the slip. Outliers do not affect it.

    A force stays on the side of its slip however far it falls past the peak. So the outer rows are
    compared with those at or beyond zero slip, and where there are none, with no force at all.
    """
    slip, force, fz = map(thinned, (slip, force, fz))
    rows = np.isfinite(slip) & np.isfinite(force) & np.isfinite(fz) & (np.abs(fz) > 1e-30)
    if not rows.any():
        return Response()
    slip, grip = slip[rows], force[rows] / np.abs(fz[rows])
    tail = min(max(len(slip) // 50, 5), len(slip) // 8)
    low, high = np.partition(slip, [tail, -1 - tail])[[tail, -1 - tail]]
    if high + low < 0:
        slip, grip, low, high = -slip, -grip, -high, -low
    if high - low <= 0.1 * high:
        return Response()
    outer = slip >= max(0.3 * high, (low + high) / 2)
    inner = slip <= (0.3 * low if low < 0 else min(5e-4, 0.01 * high))
    far = median(grip[outer])
    if inner.sum() < 3 and low >= 0:
        camber = 0.0 if gamma is None else float(np.nanmedian(np.abs(thinned(gamma))))
        inner = slip <= low
        near = median(grip[inner])
        # At small slips a shift or camber can outweigh the slip, but there the slope is steep.
        slope = (far - near) / (median(slip[outer]) - low)
        small, modest = (high < limit + 0.3 * camber for limit in _SMALL_SLIPS)
        is_straight = modest and abs(slope) > 2 * _LEAST_STIFFNESS
        last = median(grip[slip >= high])
        # No curve loses half of its peak so soon.
        halves = abs(last - near) > 0.5 * max(abs(near), abs(last))
        if not (small and abs(slope) > _LEAST_STIFFNESS) and not (is_straight and halves):
            informative = high >= _LEAST_SWEEP + 0.3 * camber
            side = _judged(
                far * informative, np.sign(grip[outer]), _LEAST_RESPONSE, _LARGE_RESPONSE
            )
            return replace(side, clear=side.clear and not (is_straight and slope * far < 0))
    near = median(grip[inner])
    votes = np.sign(np.append(grip[outer] - (far + near) / 2, (far + near) / 2 - grip[inner]))
    return _judged(far - near, votes, _LEAST_RESPONSE, _LARGE_RESPONSE)


def likely_reversed(kappa: np.ndarray) -> tuple[str, ...]:
    """The columns that may have the wrong sign, given that Fx and the slip ratio disagree.

    A test on one side of zero slip is most likely a braking test.
    """
    low, high = np.nanquantile(kappa, [0.02, 0.98])
    return ("kappa",) if high > -10 * low else ("fx",) if -low > 10 * high else ("kappa", "fx")


def lateral(rows: Columns) -> Response:
    """The response of Fy to the slip angle."""
    alpha, gamma, fz = rows["alpha"], rows["gamma"], rows["fz"]
    if "fy" in rows and np.isfinite(rows["fy"]).any():
        force, near = rows["fy"], np.isfinite(rows["fy"])
    elif "mz" in rows:
        # Mz opposes Fy in all four conventions, by a trail of a few centimetres.
        force, near = rows["mz"] / -0.03, np.isfinite(rows["mz"]) & (np.abs(alpha) < 0.08)
    else:
        return Response()
    if near.any() and np.ptp(alpha) >= _LEAST_SWEEP / 4:
        to_sweep = response(alpha[near], force[near], fz[near], gamma[near])
        if to_sweep.sign:
            return to_sweep
    # At one slip angle, the side of the force still tells.
    near &= (np.abs(alpha) > np.maximum(_LEAST_SWEEP, 0.3 * np.abs(gamma))) & (fz != 0)
    if 2 * near.sum() <= len(alpha):
        return Response()
    grip = np.sign(alpha[near]) * force[near] / np.maximum(np.abs(fz[near]), 1e-30)
    return _judged(float(median(grip)), np.sign(grip), DRIVEN, _LARGE_RESPONSE)


def trail(rows: Columns) -> Response:
    """The pneumatic trail [m], on the rising part of Fy's curve in all four conventions.

    It is negative if Mz has the wrong sign. Past the peak a true trail can be negative too.
    """
    camber = np.abs(rows["gamma"])
    usable = np.isfinite(rows["fy"] + rows["mz"]) & (camber < min(camber.min() + 0.1, 0.25))
    usable &= (np.abs(rows["kappa"]) < 0.02) & (np.abs(rows["fz"]) > 1e-30)
    if not usable.any():
        return Response()
    alpha, fy, mz, fz = (rows[name][usable] for name in ("alpha", "fy", "mz", "fz"))
    grip, slip = np.abs(fy / fz), np.abs(alpha)
    most = quantile(grip, 0.95)
    rising = (slip < quantile(slip[grip >= most], 0.25)) & (slip > 0.002)
    rising &= (grip > 0.2 * most) & (grip < 0.9 * most)
    if not rising.any():
        return Response()
    lever, left = -mz[rising] / fy[rising], fy[rising] > 0
    # The residual torque adds to the lever on one side what it takes from it on the other.
    size = float(np.mean([median(lever[side]) for side in (left, ~left) if side.any()]))
    typical = quantile(np.abs(mz / fz), 0.9) / most
    return _judged(size, np.sign(lever), 0.3 * typical, 0.5 * typical)


def camber_sign(rows: Columns) -> int:
    """The sign of Fy's slope against inclination at zero slip; 0 unless the data prove it."""
    if "fy" not in rows:
        return 0
    size = np.abs(rows["alpha"])
    near = np.isfinite(rows["fy"]) & (np.abs(rows["kappa"]) < 0.02) & (np.abs(rows["fz"]) > 1e-30)
    near &= size <= max(0.06, quantile(size, 0.3))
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
    camber, thrust, rank = _unexplained(others, gamma, grip)
    if camber.std() < 0.2 * gamma.std() or len(camber) < rank + 4:
        return 0
    slope = camber @ thrust / (camber @ camber)
    error = np.linalg.norm(thrust - slope * camber) / np.sqrt(
        (len(camber) - rank - 1) * (camber @ camber)
    )
    least = max(_LEAST_CAMBER_SLOPE, _LEAST_THRUST / np.ptp(gamma), _LEAST_SIGNIFICANCE * error)
    return int(np.sign(slope)) if abs(slope) > least else 0


def camber_gain(rows: Columns) -> int:
    """The sign of Fy's change with inclination at small slips, in a chart of positive slips only.

    It takes fewer points than `camber_sign`, as a chart has no scatter to mislead it.
    """
    if "fy" not in rows or rows["alpha"].min() < -0.1 * rows["alpha"].max():
        return 0
    near = np.isfinite(rows["fy"]) & (rows["alpha"] <= median(rows["alpha"]))
    a, gamma, load = rows["alpha"][near], rows["gamma"][near], np.abs(rows["fz"][near])
    df = load / load.mean() - 1
    others = np.column_stack([a**n * df**m for n in range(4) for m in range(2)])
    camber, gain, _ = _unexplained(others, gamma, rows["fy"][near] / load)
    if not np.ptp(gamma) or camber.std() < 0.5 * gamma.std():
        return 0
    slope = camber @ gain / (camber @ camber)
    return int(np.sign(slope)) if abs(slope) * np.ptp(gamma) > 0.005 else 0


def explained(rows: Columns, force: str, column: np.ndarray) -> float:
    """The share of a force's scatter about its curves that a further column explains.

    It is 0 if the effect is negligible or may be chance, or if the conditions give the column.
    """
    known = np.isfinite(rows[force]) & (rows["fz"] > 0)
    if not known.any() or not np.ptp(column[known]):
        return 0.0
    rows, z = {name: x[known] for name, x in rows.items()}, _standard(column[known])
    grip, one = np.clip(rows[force] / rows["fz"], -4, 4), np.ones(len(z))
    slip, other = (rows[x] for x in (SLIP_OF[force], SLIP_OF[OTHER_FORCE[force]]))
    steps = [np.tanh(slip / width) for width in (0.04, 0.15, 0.015, 0.5)]
    curve = [one, *steps, steps[0] ** 2, steps[1] ** 2]
    conditions = (rows[name] for name in ("fz", "gamma", "pressure", "vx") if name in rows)
    held = [_standard(x) for x in (*conditions, other) if np.ptp(x)]
    factors = [one, *held, *(x * x for x in held), *(held[0] * x for x in held[1:])]
    others = np.column_stack([a * b for a in curve for b in factors])
    added = np.column_stack([a * b for a in curve[:3] for b in (z, z * z)])
    own, scatter, rank = _unexplained(others, z, grip)
    _, rest, full_rank = _unexplained(np.hstack([others, added]), z, grip)
    gain, spare = scatter @ scatter - rest @ rest, len(z) - full_rank
    is_proven = gain * spare > 2 * _LEAST_SIGNIFICANCE * (full_rank - rank) * (rest @ rest)
    if own.std() < 0.2 or gain < len(z) * _LEAST_THRUST**2 or not is_proven:
        return 0.0
    return float(gain / (scatter @ scatter))


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1.0)


def _unexplained(
    others: np.ndarray, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """What the columns of `others` leave of x and of y, and the rank of those columns."""
    both = np.column_stack([x, y])
    fit, _, rank, _ = np.linalg.lstsq(others, both, rcond=1e-8)
    rest = both - others @ fit
    return rest[:, 0], rest[:, 1], int(rank)
