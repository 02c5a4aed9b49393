"""The main coefficients of each model's curves, and the spans of their sliders."""

import re

from mfjax.fitting import classic_terms, estimates, mf_terms
from mfjax.models import classic
from mfjax.models.registry import MF_MODELS
from mfjax.models.tire import Tire

_MAIN = {
    "mf": {
        "fy": "PCY1 PDY1 PDY2 PEY1 PEY2 PKY1 PKY2 PHY1 PVY1",
        "fx": "PCX1 PDX1 PDX2 PEX1 PEX2 PKX1 PKX2 PHX1 PVX1",
        "mz": "QBZ1 QCZ1 QDZ1 QDZ2 QEZ1 QHZ1 QBZ9 QDZ6",
    },
    "pac": {
        "fy": "a0 a1 a2 a3 a4 a6 a7",
        "fx": "b0 b1 b2 b3 b4 b7 b8",
        "mz": "c0 c1 c2 c3 c4 c8 c9",
    },
}
_SIMPLE, _TRAIL = "B{0} B{0}1 C{0} D{0}1 D{0}2 E{0} Sh{0} Sv{0}1", ["Bt", "Ct", "Dt", "Dt1", "Et"]


def of(tire: Tire, channel: str) -> dict[str, tuple[float, float]]:
    usual = _usual_sizes(tire, channel)
    spans = {}
    for name in _names(tire, channel):
        value = float(getattr(tire, name))
        is_curvature = re.match(r"[PQ]?E[XYZxyzt]\d*$|(a7|b8|c9)$", name)
        reach = 2.0 if is_curvature else max(0.6 * abs(value), usual.get(name, 0.0)) or 1.0
        spans[name] = (value - reach, value + reach)
    return spans


def _names(tire: Tire, channel: str) -> list[str]:
    axis = classic.CURVES[channel]
    if tire.model in MF_MODELS or tire.model.startswith("pac"):
        return _MAIN[tire.model.rstrip("0123456789")][channel].split()
    if channel == "mz" and (tire.Dt or tire.Dt1):
        return _TRAIL
    if tire.model == "per-load":
        return [name for name in tire.coefficients() if re.match(rf"[BD]{axis}\d", name)]
    constant = [f"D{axis}"] * bool(getattr(tire, f"D{axis}"))
    return _SIMPLE.format(axis).split() + constant


def _usual_sizes(tire: Tire, channel: str) -> dict[str, float]:
    """For terms that may be zero: a small share of what a fit would allow."""
    force = estimates.of_tire(tire, "fx" if channel == "fx" else "fy")
    if tire.model in MF_MODELS:
        families = mf_terms.lateral(force) + mf_terms.longitudinal(force)
        families += mf_terms.aligning(0.1, force)
    else:
        peak = force.friction * (0.01 if channel == "mz" else 1.0)
        scale = classic_terms.Scale(float(tire.FNOMIN), peak, force.friction / force.stiffness, 0.1)
        families = classic_terms.families(tire.model, channel, scale)
        families += classic_terms.trail(0.03, scale)
    terms = (term for family in families for term in family)
    return {term.name: 4 * term.range.starts[1] for term in terms if term.range.guess == 0}
