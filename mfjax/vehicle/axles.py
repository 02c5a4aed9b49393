"""The tires of a car whose paper gives B, C, D and perhaps E for each whole axle."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from mfjax.errors import InputError, remark
from mfjax.models.arguments import as_argument
from mfjax.models.backend.maths import Value
from mfjax.models.tire import Tire
from mfjax.vehicle.car import FIELDS, GRAVITY, Car, require_sound

FRICTION = 0.02, 8.0
"""No axle has a peak friction outside these, even on ice or with downforce counted in."""
_ORDINARY = 0.3, 3.0
_PLAIN = {"By": 1.0, "Cy": 1.0, "Dy1": 1.0}


def car_of(**fields: Any) -> Car:
    if unknown := fields.keys() - set(FIELDS):
        raise InputError(f"a car has no {min(unknown)!r}; choose from {', '.join(FIELDS)}")
    require_sound(car := Car(**fields))
    return car.replace(**{name: 1.0 * getattr(car, name) for name in fields})


def tires_of(car: Car, front: Sequence[Any], rear: Sequence[Any], peak: str) -> tuple[Tire, Tire]:
    """One wheel of each axle. Its peak follows its load, so load transfer and downforce act."""
    if peak not in ("force", "mu"):
        raise InputError(
            f'peak is "force" for a D in newtons, or "mu" for a friction: not {peak!r}'
        )
    weight = car.mass * GRAVITY / (car.lf + car.lr)
    return _tire("front", front, weight * car.lr, peak), _tire("rear", rear, weight * car.lf, peak)


def _tire(axle: str, factors: Any, load: Value, peak: str) -> Tire:
    if (
        isinstance(factors, str | dict)
        or not hasattr(factors, "__len__")
        or len(factors) not in (3, 4)
    ):
        raise InputError(f"{axle} is (B, C, D) or (B, C, D, E), not {factors!r}")
    B, C, D, E = (as_argument(x) for x in (*factors, 0.0)[:4])
    if any(np.dtype(getattr(x, "dtype", type(x))).kind not in "iuf" for x in (B, C, D, E)):
        raise InputError(f"{axle} takes numbers, not {factors!r}")
    B, C, mu = abs(B), abs(C), abs(D) / load if peak == "force" else abs(D)
    if not any(isinstance(x, jax.core.Tracer) for x in (B, C, mu, E)):
        _require_plausible(axle, B, C, mu, E, peak)
        if not isinstance(load, jax.core.Tracer):
            _remark_on_peak(axle, mu, mu * load if peak == "force" else mu / load, peak)
    plain = Tire.from_coefficients("simple", _PLAIN, axes="adapted-sae")
    return plain.replace(By=B, Cy=C, Dy1=mu, Ey=E, FNOMIN=load / 2, FZMIN=0.0, FZMAX=2 * load)


def _require_plausible(axle: str, B: Value, C: Value, mu: Value, E: Value, peak: str) -> None:
    if not np.all(B * C > 0):
        raise InputError(f"the {axle} axle's B and C must be numbers other than zero")
    if np.any(wrong := ~((FRICTION[0] < np.asarray(mu)) & (mu < FRICTION[1]))):
        other = 'a friction, say peak="mu"' if peak == "force" else 'a force, say peak="force"'
        raise InputError(
            f"the {axle} axle's D gives a peak friction of {np.asarray(mu)[wrong].flat[0]:.3g}; if "
            f"it is {other}. A force is in newtons"
        )
    if np.any(B * C < 1):
        raise InputError(
            f"the {axle} axle's B·C is only {np.min(B * C):.3g}, so it hardly grips at any slip "
            "angle; B is per radian, and a B per degree needs ×57.3"
        )
    if np.any(E > 1):
        raise InputError(
            f"the {axle} axle's E is above 1, which would turn its force round; give at most 1"
        )


def _remark_on_peak(axle: str, mu: Value, otherwise: Value, peak: str) -> None:
    """A light car's D can pass for a force and for a friction alike."""
    stated, other = (np.all((_ORDINARY[0] < x) & (x < _ORDINARY[1])) for x in (mu, otherwise))
    if other and not stated:
        remark(
            f"the {axle} axle's D gives a peak friction of {np.mean(mu):.2g}; with "
            f'peak="{"mu" if peak == "force" else "force"}" it would be {np.mean(otherwise):.2g}'
        )
