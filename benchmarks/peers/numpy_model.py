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


def pure_fx(p: Any, fz: Any, df: Any, dp: Any, kappa: Any, gamma: Any) -> tuple[Any, Any]:
    """The force and its stiffness."""
    x = kappa + (p.PHX1 + p.PHX2 * df)
    D = (p.PDX1 + p.PDX2 * df) * (1 + (p.PPX3 + p.PPX4 * dp) * dp) * (1 - p.PDX3 * gamma**2) * fz
    E = (p.PEX1 + (p.PEX2 + p.PEX3 * df) * df) * (1 - p.PEX4 * np.sign(x))
    K = fz * (p.PKX1 + p.PKX2 * df) * np.exp(p.PKX3 * df) * (1 + (p.PPX1 + p.PPX2 * dp) * dp)
    return D * np.sin(_angle(K / (p.PCX1 * D), p.PCX1, E, x)) + fz * (p.PVX1 + p.PVX2 * df), K


def _weight(B: Any, C: Any, E: Any, slip: Any, shift: Any) -> Any:
    return np.cos(_angle(B, C, E, slip + shift)) / np.cos(_angle(B, C, E, shift))


def _hypot1(x: Any) -> Any:
    """1/cos(atan(x))."""
    return np.sqrt(1 + x * x)


def weighted_fy(
    p: Any, fz: Any, df: Any, k: Any, a: Any, g: Any, pure: Any, mu: Any
) -> tuple[Any, Any]:
    """The force in combined slip, and its weight."""
    B = (p.RBY1 + p.RBY4 * g * g) / _hypot1(p.RBY2 * (a - p.RBY3))
    Gy = _weight(B, p.RCY1, p.REY1 + p.REY2 * df, k, p.RHY1 + p.RHY2 * df)
    induced = mu * fz * (p.RVY1 + p.RVY2 * df + p.RVY3 * g) / _hypot1(p.RVY4 * a)
    return Gy * pure + induced * np.sin(p.RVY5 * np.arctan(p.RVY6 * k)), Gy


def combined(p: Any, fz: Any, k: Any, a: Any, g: Any, pressure: Any) -> tuple[Any, Any, Any]:
    """Fx, Fy and Mz in combined slip, rolling forward."""
    df, dp, g2, size = fz / p.FNOMIN - 1, pressure / p.NOMPRES - 1, g * g, np.abs(g)
    fx, Kx = pure_fx(p, fz, df, dp, k, g)
    fy, mu, Ky, SH, SV = pure_fy(p, fz, df, dp, a, g)
    B = (p.RBX1 + p.RBX3 * g2) / _hypot1(p.RBX2 * k)
    fx = fx * _weight(B, p.RCX1, p.REX1 + p.REX2 * df, a, p.RHX1)
    fy, Gy = weighted_fy(p, fz, df, k, a, g, fy, mu)

    ke2, cos_a = (k * Kx / Ky) ** 2, np.cos(a)
    at = a + p.QHZ1 + p.QHZ2 * df + (p.QHZ3 + p.QHZ4 * df) * g
    B = (p.QBZ1 + (p.QBZ2 + p.QBZ3 * df) * df) * (1 + p.QBZ4 * g + p.QBZ5 * size)
    D = (p.QDZ1 + p.QDZ2 * df) * (1 - p.PPZ1 * dp) * (1 + p.QDZ3 * g + p.QDZ4 * g2) / p.FNOMIN
    E = 1 + (p.QEZ4 + p.QEZ5 * g) * (2 / np.pi) * np.arctan(B * p.QCZ1 * at)
    E = E * (p.QEZ1 + (p.QEZ2 + p.QEZ3 * df) * df)
    trail = D * np.cos(_angle(B, p.QCZ1, E, np.arctan(np.sqrt(np.tan(at) ** 2 + ke2))))
    ar = np.arctan(np.sqrt(np.tan(a + SH + SV / Ky) ** 2 + ke2))
    D = (p.QDZ8 + p.QDZ9 * df) * (1 + p.PPZ2 * dp) + (p.QDZ10 + p.QDZ11 * df) * size
    residual = (p.QDZ6 + p.QDZ7 * df + D * g) / _hypot1((p.QBZ9 + p.QBZ10 * Ky / (mu * fz)) * ar)
    upright = pure_fy(p, fz, df, dp, a, 0.0)[0]
    arm = p.SSZ1 + p.SSZ2 / p.FNOMIN * fy + (p.SSZ3 + p.SSZ4 * df) * g
    return fx, fy, p.UNLOADED_RADIUS * (fz * cos_a * (residual - trail * Gy * upright) + arm * fx)
