"""MF 6.1 Fy in only twelve coefficients, for NumPy or JAX, and a tuned SciPy fit of it."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares

NAMES = "PCY1 PDY1 PDY2 PDY3 PEY1 PEY2 PKY1 PKY2 PKY3 PHY1 PVY1 PVY3".split()


class Rows(NamedTuple):
    """The inputs, with the held coefficients folded in. Forces are in units of FNOMIN."""

    load: Any
    df: Any
    camber: Any
    slip: Any
    thrust: Any
    lift: Any
    asymmetry: Any


def rows_of(p: Any, fz: np.ndarray, alpha: np.ndarray, gamma: np.ndarray) -> Rows:
    """Fold in the coefficients `p`.

    This holds at the nominal pressure, for cambers from zero up, and for a tire whose PKY4 is 2,
    whose PKY5 and PEY5 are 0, and whose scaling factors are 1.
    """
    load = fz / p.FNOMIN
    df = load - 1
    return Rows(
        load=load,
        df=df,
        camber=gamma,
        slip=alpha + p.PHY2 * df,
        thrust=load * gamma * (p.PKY6 + (p.PKY7 - p.PVY4) * df),
        lift=load * df * (p.PVY2 + p.PVY4 * gamma),
        asymmetry=p.PEY3 + p.PEY4 * gamma,
    )


def force(xp: Any, coefficients: Any, r: Rows) -> Any:
    """Fy in units of FNOMIN. The coefficients are in the order of `NAMES`."""
    C, D1, D2, D3, E1, E2, K1, K2, K3, H1, V1, V3 = coefficients
    D = (D1 + D2 * r.df) * (1 - D3 * r.camber**2) * r.load
    K = K1 * (1 - K3 * r.camber) * 2 * K2 * r.load / (K2**2 + r.load**2)  # sin(2 atan(load/K2))
    x = r.slip + H1 + (r.thrust - V3 * r.load * r.camber) / K
    Bx, E = K / (C * D) * x, (E1 + E2 * r.df) * (1 - r.asymmetry * xp.sign(x))
    shape = xp.sin(C * xp.arctan(Bx - E * (Bx - xp.arctan(Bx))))
    return D * shape + r.load * (V1 + V3 * r.camber) + r.lift


def in_scipy(rows: Rows, start: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Fit each row of `measured` with MINPACK, scaled, to a relative change in cost of 1e-4.

    The differences for all columns of the Jacobian come from one vectorised evaluation.
    """
    steps = 1e-7 * np.maximum(np.abs(start), 1)
    offsets = np.vstack([np.zeros(len(start)), np.diag(steps)])

    def errors(coefficients: np.ndarray, fy: np.ndarray) -> np.ndarray:
        return force(np, coefficients, rows) - fy

    def jacobian(coefficients: np.ndarray, fy: np.ndarray) -> np.ndarray:
        forces = force(np, (coefficients + offsets).T[..., None], rows)
        return (forces[1:] - forces[0]).T / steps

    options = {"method": "lm", "x_scale": "jac", "ftol": 1e-4}
    ends = [least_squares(errors, start, jacobian, args=(fy,), **options) for fy in measured]
    return np.array([end.x for end in ends])
