"""An imitation of Chrono's Pac02 tire, and the error that a file will have in it.

It follows ChPac02Tire.cpp of Chrono 10.0.0, for a wheel that rolls forward at 3 m/s or more.
The tests compare it with recorded outputs of that release. Chrono evaluates MF 5.2, except that:

- It negates the slip angle, Fy and Mz, but not Mx. So it gives the mirror image of the file's tire,
  with Mx reversed. On the wheel opposite to TYRESIDE it also mirrors the coefficients.
- It takes the camber for zero, and drops the pressure terms, QSY1 and QSY2.
- It holds B times the slip within `CLAMP`, so a pure force stays constant from about its peak on.
- It multiplies the cornering stiffness by LMUY in place of LKY, and takes the size of the friction.
- Its moments take the load over LFZO times FNOMIN, where MF 5.2 has FNOMIN alone.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from mfjax.models import evaluation, ranges
from mfjax.models.backend.maths import NUMPY, Value
from mfjax.models.formula import Shape
from mfjax.models.mf import forces, moments
from mfjax.models.mf.coefficients import DEFAULTS, ODD, TABLE, has_force
from mfjax.models.mf.forces import Curve
from mfjax.models.mf.point import Point
from mfjax.models.quantities import Inputs
from mfjax.models.tire import Tire
from mfjax.tirefiles import tir_syntax

CLAMP = math.pi / 2 - 0.01
_GUARD = 0.1
"""Chrono adds this force [N] to C·D before it divides by it."""
_FURTHER_TERMS = ("QSX4", "QSX5", "QSX8", "QSX9")
"""Terms of MF 6.x that it reads too, and that act without camber."""
_USUAL = {"kappa": 0.3, "alpha": 0.3, "gamma": 0.07}
"""The reach of each input for a tire that states no tested range."""
_WIDEST = {"kappa": 1.0, "alpha": CLAMP, "gamma": math.pi / 2}
_OUTPUTS = ("fx", "fy", "mz", "mx")


class Pac02Tire:
    """The tire that Chrono builds from a file's text, on the "left" or the "right" wheel.

    The file is in SI units, and has FE_METHOD = 'NO' and the USE_MODE for all its forces.
    """

    def __init__(self, text: str, wheel: str) -> None:
        stated: dict[tuple[str, str], Any] = {
            (entry.section, entry.key): entry.value for entry in tir_syntax.parse(text).entries
        }
        values = DEFAULTS | {
            name: stated[own.section, name]
            for name, own in TABLE.items()
            if (own.section, name) in stated
            and ("mf52" in own.versions or name in (*_FURTHER_TERMS, "UNLOADED_RADIUS"))
        }
        is_left = stated.get(("MODEL", "TYRESIDE"), "LEFT") in ("LEFT", "UNKNOWN")
        if is_left != (wheel == "left"):
            values |= {name: -values[name] for name in ODD}
        values["QSX6"] = 1.0
        for name in ("LTR", "SSZ2", "QSX3", "QSX6", "QSX9"):
            values[name] /= values["LFZO"]
        values["PKY1"] *= values["LMUY"] / values["LKY"]
        self._p: Any = SimpleNamespace(**values)

    def forces(self, fz: Value, kappa: Value, alpha: Value, grip: Value = 1.0) -> dict[str, Value]:
        """Fx, Fy [N], Mz and Mx [N·m] in ISO axes, at the slips that Chrono has computed.

        `grip` is what `grip_of` gives for the road.
        """
        p, s = self._p, self._point(fz, kappa, alpha)
        along, across = self._curves(s, grip)
        fx = forces.combined_longitudinal(p, s, _clamped(along.shape), NUMPY).force
        pure = _clamped(across.shape)
        side = forces.combined_lateral(p, s, pure, across.mu, NUMPY)
        fx, fy = fx * has_force(p, "fx"), side.force * has_force(p, "fy")
        compliance = 1 / NUMPY.nonzero(across.stiffness)
        ke = s.k * along.stiffness * compliance
        shifted = s.a + across.shape.SH + across.shape.SV * compliance
        are = moments.equivalent_angle(shifted, ke, NUMPY)
        t = moments.Tangential(fx, fy, side.G * pure, ke, are, across.shape.B * across.shape.C)
        mz, _ = moments.aligning(p, s, fz, t, np.cos(s.a), moments.Motion(), NUMPY)
        mx = moments.overturning(p, s, fy, NUMPY)
        return {"fx": fx, "fy": -fy, "mz": -mz * has_force(p, "fy"), "mx": mx}

    def clamps(self, fz: Value) -> dict[str, Value]:
        """The sizes of `kappa` and `alpha` up to which no clamp acts."""
        curves = self._curves(self._point(fz, 0.0, 0.0), 1.0)
        return {
            name: CLAMP / np.maximum(abs(curve.shape.B), 1e-9) - abs(curve.shape.SH)
            for name, curve in zip(("kappa", "alpha"), curves, strict=True)
        }

    def _point(self, fz: Value, kappa: Value, alpha: Value) -> Point:
        k, a = np.clip(kappa, -1, 1), np.clip(-alpha, -CLAMP, CLAMP)
        df = fz / (self._p.LFZO * self._p.FNOMIN) - 1
        return Point(Fz=fz, k=k, a=a, g=0.0, heading=a, cap=True, df=df, dp=0.0, v6=False)

    def _curves(self, s: Point, grip: Value) -> Iterator[Curve]:
        for curve in forces.longitudinal(self._p, s, NUMPY), forces.lateral(self._p, s, NUMPY):
            mu = abs(grip * curve.mu)
            B = curve.stiffness / (curve.shape.C * mu * s.Fz + _GUARD)
            yield replace(curve, mu=mu, shape=replace(curve.shape, B=B, D=mu * s.Fz))


def _clamped(shape: Shape) -> Value:
    return replace(shape, B=1.0, u=np.clip(shape.B * shape.u, -CLAMP, CLAMP)).force(NUMPY)


def grip_of(road: Value, reference: float) -> Value:
    """The factor on friction, from the terrain's coefficient and that of the tire's JSON file."""
    return np.clip(road, 0.1, 1.0) / reference


class Error(NamedTuple):
    """By how much one output in Chrono differs from the tire's, in N or N·m."""

    where: str
    channel: str
    rmse: float
    worst: float


def errors(model: Pac02Tire, tire: Tire) -> list[Error]:
    """The errors against the tire at its tested loads, in each region that a user should know."""
    load = ranges.nominal_load(tire)
    spans = {"fz": ranges.tested(tire, "fz") or (0.3 * load, 1.8 * load)}
    for name, reach in _USUAL.items():
        low, high = np.clip(
            ranges.tested(tire, name) or (-reach, reach), -_WIDEST[name], _WIDEST[name]
        )
        spans[name] = low, high
    loads = np.linspace(max(spans["fz"][0], 0.1 * load), spans["fz"][1], 7)[:, None, None]
    # The slips lie closest together near zero, where a car mostly drives.
    shares = np.linspace(0, 1, 21) ** 2
    kappa, alpha = (
        np.unique(np.outer(spans[name], shares)) * (force in tire.channels)
        for name, force in (("kappa", "fx"), ("alpha", "fy"))
    )
    kappa, clamps = kappa[:, None], model.clamps(loads)
    free = np.clip(kappa, -clamps["kappa"], clamps["kappa"])
    regions = {
        "Tested range, upright, before the clamps": Inputs(
            loads, free, np.clip(alpha, -clamps["alpha"], clamps["alpha"])
        ),
        "Tested range, upright": Inputs(loads, kappa, alpha),
    }
    if any(spans["gamma"]):
        gamma = np.linspace(*spans["gamma"], 5)[:, None, None, None]
        regions["Tested range, with camber"] = Inputs(loads, kappa, alpha, gamma)
    if "fx" in tire.channels:
        regions["Locked wheel"] = Inputs(loads, -1.0, 0.0)
    found = []
    for where, at in regions.items():
        true, seen = evaluation.on_host(tire, at, "capped"), model.forces(at.fz, at.kappa, at.alpha)
        for channel in (name for name in _OUTPUTS if name in tire.channels):
            sizes = np.abs(seen[channel] - getattr(true, channel))
            found.append(Error(where, channel, math.sqrt(np.mean(sizes**2)), float(sizes.max())))
    return found


def note_on_clamps(model: Pac02Tire, tire: Tire) -> str:
    load = ranges.nominal_load(tire)
    clamps = model.clamps(load)
    starts = {
        "fx": f"Fx constant beyond a slip ratio of {100 * clamps['kappa']:.0f} %",
        "fy": f"Fy constant beyond a slip angle of {math.degrees(clamps['alpha']):.1f}°",
    }
    note = "at the nominal load, Chrono holds the pure "
    note += " and ".join(text for force, text in starts.items() if force in tire.channels)
    if "fx" in tire.channels:
        true = float(evaluation.on_host(tire, Inputs(load, -1.0), "capped").fx)
        seen = model.forces(load, -1.0, 0.0)["fx"]
        note += f"; a locked wheel gives {seen:.0f} N in place of {true:.0f} N"
    return note
