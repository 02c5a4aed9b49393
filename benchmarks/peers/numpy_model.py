"""MF 6.1 in vectorised NumPy, with scaling factors of 1, written apart from mfjax's equations."""

from typing import Any

import numpy as np


def _angle(B: Any, C: Any, E: Any, x: Any) -> Any:
    Bx = B * x
    return C * np.arctan(Bx - E * (Bx - np.arctan(Bx)))


def pure_fy(p: Any, fz: Any, df: Any, dp: Any, alpha: Any, gamma: Any) -> tuple[Any, ...]:
    """The force, then its friction coefficient, stiffness and two shifts."""
    g2 = gamma * gamma
    stiffest = p.FNOMIN * (p.PKY2 + p.PKY5 * g2) * (1 + p.PPY2 * dp)
    K = p.PKY1 * p.FNOMIN * (1 + p.PPY1 * dp) * (1 - p.PKY3 * np.abs(gamma))
    K = K * np.sin(p.PKY4 * np.arctan(fz / stiffest))
    mu = (p.PDY1 + p.PDY2 * df) * (1 + (p.PPY3 + p.PPY4 * dp) * dp) * (1 - p.PDY3 * g2)
    leaning = fz * gamma
    lift = leaning * (p.PVY3 + p.PVY4 * df)
    SV = fz * (p.PVY1 + p.PVY2 * df) + lift
    SH = p.PHY1 + p.PHY2 * df + (leaning * (p.PKY6 + p.PKY7 * df) * (1 + p.PPY5 * dp) - lift) / K
    x, D = alpha + SH, mu * fz
    E = (p.PEY1 + p.PEY2 * df) * (1 + p.PEY5 * g2 - (p.PEY3 + p.PEY4 * gamma) * np.sign(x))
    return D * np.sin(_angle(K / (p.PCY1 * D), p.PCY1, E, x)) + SV, mu, K, SH, SV
