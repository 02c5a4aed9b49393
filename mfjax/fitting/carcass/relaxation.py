"""The coefficients that give a tire the relaxation lengths that were measured or are wanted."""

import numpy as np

from mfjax.analysis import typical
from mfjax.fitting.carcass.small_fit import Term, solve
from mfjax.models import evaluation
from mfjax.models.mf.coefficients import VERSIONS, relaxation_key
from mfjax.models.quantities import Inputs
from mfjax.models.tire import Tire

_LEAST_FACTOR = 0.25
"""The carcass keeps this share of its stiffness up to twice the heaviest load."""


def lengths(tire: Tire, force: str, at: Inputs) -> np.ndarray:
    with np.errstate(all="ignore"):
        return getattr(evaluation.properties_on_host(tire, at, "capped"), f"relaxation_{force[1]}")


def with_lengths(tire: Tire, force: str, at: Inputs, wanted: np.ndarray) -> Tire:
    """The tire that comes closest to the `wanted` lengths [m] at these points."""
    if tire.model == "mf52" and not tire.UNLOADED_RADIUS:
        # Its lengths are multiples of the radius.
        tire = tire.replace(UNLOADED_RADIUS=typical.completed(tire).UNLOADED_RADIUS)
        tire.info.setdefault("estimated", {})["UNLOADED_RADIUS"] = float(tire.UNLOADED_RADIUS)
    return tire.replace(**_terms(tire, force, at, wanted))


def _terms(tire: Tire, force: str, at: Inputs, wanted: np.ndarray) -> dict[str, float]:
    """A term of load or pressure is fitted only if that varies."""
    axis, loads = force[1].upper(), len(np.unique(at.fz))
    main, others = relaxation_key(tire.model, force), dict[str, Term]()
    fixed: dict[str, float] = {}
    if tire.model == "mf52":
        fixed = {"PTX2": 0.0, "PTX3": 0.0} if force == "fx" else {"PTY2": 2.0}
        if loads > 1:
            others = {"PTX3": Term(0, 1, -2, 2)} if force == "fx" else {"PTY2": Term(2, 2, 0.3, 20)}
        if loads > 2 and force == "fx":
            others["PTX2"] = Term(0.0, 0.3)
    elif tire.model in VERSIONS:
        fixed = {f"PCF{axis}{n}": 0.0 for n in (1, 2, 3)}
        others = {f"PCF{axis}{n}": Term(0.0, 0.5 / n) for n in (1, 2) if loads > n}
        if at.pressure is not None and tire.NOMPRES and len(np.unique(at.pressure)) > 1:
            others[f"PCF{axis}3"] = Term(0.0, 0.5, -1.0, 1.0)
    df = np.linspace(0.1 * np.min(at.fz), 2 * np.max(at.fz), 5) / tire.FNOMIN - 1
    least = _LEAST_FACTOR * np.minimum(df + 1, 1)

    def named(x: dict[str, float]) -> dict[str, float]:
        """The main term is fitted by its logarithm, and PTX2 as a share of it."""
        size = float(np.exp(x[main]))
        return fixed | x | {main: size} | ({"PTX2": x["PTX2"] * size} if "PTX2" in x else {})

    def errors(x: dict[str, float]) -> np.ndarray:
        misses = np.log(np.abs(lengths(tire.replace(**named(x)), force, at)) / wanted)
        linear, square = x.get(f"PCF{axis}1", x.get("PTX2", 0)), x.get(f"PCF{axis}2", 0)
        lack = np.maximum(least - (1 + (linear + square * df) * df), 0).max()
        return np.hypot(misses, 3 * lack) * np.where(misses < 0, -1, 1)

    miss = np.mean(errors({main: 0.0}))
    start = -miss if tire.model == "mf52" else miss
    return named(solve(errors, {main: Term(start, 10.0)} | others, 0.04))
