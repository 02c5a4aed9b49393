"""Typical values for what a simulator needs and no data gave. Each is marked as an estimate.

The ratios are close to the medians of 22 public tire files. In MF 5.2, PTX1, PTY1 and PTY2 get the
values that give the same relaxation lengths as the carcass stiffnesses of MF 6.x would.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from mfjax.measurements import tire_size
from mfjax.models import estimated, evaluation
from mfjax.models.backend.maths import NUMPY
from mfjax.models.combining import LARGEST_RADIUS, WEIGHTING, usual_weight
from mfjax.models.formula import Shape
from mfjax.models.interface import AS_FITTED, Coefficients, Structure
from mfjax.models.mf.coefficients import ESSENTIAL, TABLE, VERSIONS, relaxation_key
from mfjax.models.quantities import OTHER_FORCE, SLIP_OF, SLOPE, TESTED, Inputs
from mfjax.models.registry import definition
from mfjax.models.tire import Tire
from mfjax.units import as_text, rounded

ESTIMATES = "estimated, not measured"
DEFLECTION = 0.061
"""The deflection at the nominal load, over the radius."""
_USUAL_LOAD = 2 / 3
"""The usual load over the rated one."""
ROLLING = {"BREFF": 8.4, "DREFF": 0.25, "FREFF": 0.07}
_WIDTH, _RIM_RADIUS, _RIM_WIDTH = 0.65, 0.59, 0.78
"""The width and the rim's radius over the radius, and the rim's width over the width."""
_CARCASS = {"fx": 1.62, "fy": 0.60}
"""The carcass's stiffness along each force, over the vertical stiffness."""
_SLIP_STIFFNESS = 20.0
"""The slip stiffness over the load, for a force that the tire lacks."""
_DAMPING = 0.017
"""VERTICAL_DAMPING over the root of stiffness times load. A car's tire gets about 500 N·s/m."""
_PRESSURE = 220e3
"""Other programs divide by NOMPRES. This value [Pa] changes no force."""
LEAST_Q_FZ2 = 1e-4
"""MFeval divides by Q_FZ2. This value leaves the spring linear."""
_OF_THE_SIZE = ("DIMENSION", "VERTICAL", "STRUCTURAL")
_DRIVING_SLIP = {"fx": 1.0, "fy": 0.5}
_UNITS = {
    "m": "UNLOADED_RADIUS WIDTH RIM_RADIUS RIM_WIDTH",
    "N/m": "VERTICAL_STIFFNESS LONGITUDINAL_STIFFNESS LATERAL_STIFFNESS",
    "N·s/m": "VERTICAL_DAMPING",
    "Pa": "NOMPRES INFLPRES PRESMIN PRESMAX",
    "N": "FNOMIN FZMIN FZMAX TESTED_FZ_LOW TESTED_FZ_HIGH",
}
AMOUNTS = {key: unit for unit, keys in _UNITS.items() for key in keys.split()}
"""The keys that hold a size, each with its unit."""


def radius_for(load: float) -> float:
    return 0.315 * (load / 4000) ** 0.3


def usual_load(size: str) -> float:
    """The load [N] that a tire of this size usually carries, or 0 if the size has no load index."""
    return rounded(_USUAL_LOAD * tire_size.rated_load(size), 3)


def vertical_stiffness(load: float, radius: float) -> float:
    return load / (DEFLECTION * radius)


def spring_is_real(stiffness: float, Q_FZ2: float, radius: float, load: float) -> bool:
    """Whether the spring's linear term, a root, exists. Other programs do not guard it."""
    return (stiffness * radius / load) ** 2 > 4 * Q_FZ2


def completed(tire: Tire, size: str | None = None) -> Tire:
    """The tire with an estimate for each value that simulators need and it lacks.

    Its forces stay the same. Only MF 5.2 and 6.x are completed, as simulators take no other model.
    The spring follows the load index of the `size` if it has one, and else the nominal load.
    """
    if tire.model not in VERSIONS:
        return tire
    values, kept = _Values(tire), estimated.kept_keys(tire.info)
    _add_dimensions(values)
    load, radius = values["FNOMIN"], values["UNLOADED_RADIUS"]
    usual = (size and usual_load(size)) or load
    stiffness = values.fill("VERTICAL_STIFFNESS", vertical_stiffness(usual, radius))
    values.fill("Q_RE0", 1.0)
    if not spring_is_real(stiffness, values["Q_FZ2"], radius, load):
        values.filled["Q_FZ2"] = LEAST_Q_FZ2
    if not any(values[key] for key in ROLLING):
        for key, value in ROLLING.items():
            values.fill(key, value)
    if tire.model == "mf52":
        _add_relaxation_of_mf52(values, tire)
    else:
        for force, share in _CARCASS.items():
            values.fill(relaxation_key(tire.model, force), share * stiffness)
        values.fill("Q_FZ2", LEAST_Q_FZ2)
        _add_pressure(values)
    whole = tire.replace(**values.filled)
    marks = dict(values.filled)
    if not kept.get("VERTICAL_DAMPING"):
        marks["VERTICAL_DAMPING"] = rounded(_DAMPING * math.sqrt(stiffness * load), 3)
        estimated.keep(whole.info, "VERTICAL_DAMPING", marks["VERTICAL_DAMPING"])
    for key, choice in _model_keys(whole, kept).items():
        estimated.keep(whole.info, key, choice)
    return whole._marked(marks)


def stripped(tire: Tire) -> Tire:
    """The tire without estimates, apart from its loads, its curves and a radius that terms need."""
    marks = estimated.of(tire)
    if not marks:
        return tire
    lengths = (key for key in ("PTX1", "PTY1") if getattr(tire, key, 0) and key not in marks)
    stays = {"UNLOADED_RADIUS"} if {*tire.channels, *lengths} - {"fx", "fy"} else set()
    if marks.keys() & {"FNOMIN", *ESSENTIAL["fx"], *ESSENTIAL["fy"]}:
        # Its curves and their conditions are estimates too, which nothing would replace.
        stays |= {k for k, x in TABLE.items() if x.section not in _OF_THE_SIZE and k[:2] != "PT"}
    gone = marks.keys() - stays - {"FNOMIN", *TESTED["fz"]}
    bare = tire.replace(**{key: TABLE[key].default for key in gone if hasattr(tire, key)})
    for key in gone:
        estimated.keep(bare.info, key, None)
    return bare._marked(dict.fromkeys(gone, 0.0))


def estimates_of(tire: Tire) -> dict[str, str]:
    """The line that lists a tire's estimates with their units, under its topic, if it has any."""
    estimates = estimated.of(tire)
    keys = sorted(estimates, key=lambda key: [*TABLE, key].index(key))
    line = ", ".join(
        f"{key} {as_text(estimates[key], 4)} {AMOUNTS.get(key, '')}".strip() for key in keys
    )
    return {ESTIMATES: line} if line else {}


class _Values:
    """A tire's coefficients, and the estimates that have taken the place of its zeros."""

    def __init__(self, tire: Tire) -> None:
        self.tire, self.filled = tire, dict[str, float]()

    def __getitem__(self, key: str) -> float:
        return self.filled.get(key) or float(getattr(self.tire, key))

    def fill(self, key: str, estimate: float) -> float:
        if not self[key]:
            self.filled[key] = rounded(estimate, 3)
        return self[key]


def _add_dimensions(v: _Values) -> None:
    wall = v["WIDTH"] * v["ASPECT_RATIO"]
    radius = v.fill(
        "UNLOADED_RADIUS",
        (wall and v["RIM_RADIUS"] and wall + v["RIM_RADIUS"])
        or v["RIM_RADIUS"] / _RIM_RADIUS
        or v["WIDTH"] / _WIDTH
        or radius_for(v["FNOMIN"]),
    )
    rim = v.fill("RIM_RADIUS", radius - wall if 0 < wall < radius else _RIM_RADIUS * radius)
    wall = max(radius - rim, 0.05 * radius)
    width = v.fill(
        "WIDTH",
        (v["ASPECT_RATIO"] and wall / v["ASPECT_RATIO"])
        or v["RIM_WIDTH"] / _RIM_WIDTH
        or _WIDTH * radius,
    )
    v.fill("ASPECT_RATIO", wall / width)
    v.fill("RIM_WIDTH", _RIM_WIDTH * width)


def _add_pressure(v: _Values) -> None:
    """MF 6.x divides by NOMPRES. Without it a tire ignores its pressure terms, and goes on to."""
    inflation = v["INFLPRES"]
    v.fill("INFLPRES", v["NOMPRES"] or _PRESSURE)
    if not v["NOMPRES"]:
        v.filled["NOMPRES"] = inflation or _PRESSURE


def _add_relaxation_of_mf52(v: _Values, tire: Tire) -> None:
    at = evaluation.properties_on_host(tire, Inputs(tire.FNOMIN), "capped")
    along, across = (
        (abs(float(slope)) or _SLIP_STIFFNESS * v["FNOMIN"])
        / (_CARCASS[force] * v["VERTICAL_STIFFNESS"] * v["UNLOADED_RADIUS"])
        for force, slope in (("fx", at.slip_stiffness), ("fy", at.cornering_stiffness))
    )
    v.fill("PTX1", along)
    v.fill("PTY1", across / math.sin(2 * math.atan(1 / v.fill("PTY2", 2.0))))


def weight_terms(
    structure: Structure, p: Coefficients, channels: Iterable[str], loads: tuple[float, float]
) -> dict[str, float]:
    """These forces' terms for combined slip, such that the two pure curves make an ellipse.

    They are those of the rule "weighting", made steeper where sharp peaks would bulge it.
    """
    fz, slip = np.linspace(*loads, 3)[:, None, None], np.geomspace(0.5, 10, 16)
    middle = {name: _pure(structure, p, name, fz[1, 0, 0], 0.0) for name in SLOPE}
    BC = {name: abs(shape.B * shape.C) for name, shape in middle.items()}
    fx, fy = (
        _pure(structure, p, name, fz, x / BC[name]).force(NUMPY) / peak
        for name, x, peak in zip(SLOPE, (slip[:, None], slip), peaks(structure, p, fz), strict=True)
    )
    for steeper in np.geomspace(1, 4, 15):
        weight = usual_weight(steeper * slip[:, None], (steeper * slip) ** 2, NUMPY)
        if np.hypot(weight * fx, weight.T * fy).max() <= LARGEST_RADIUS:
            break
    terms: dict[str, float] = {}
    for channel in channels:
        axis, rate = channel[1].upper(), steeper * WEIGHTING
        other, own = rate * BC[OTHER_FORCE[channel]], rate * BC[channel]
        terms |= {f"RB{axis}1": other, f"RB{axis}2": own, f"RC{axis}1": 1.0}
    return terms


def peaks(structure: Structure, p: Coefficients, fz: np.ndarray) -> Iterator[np.ndarray]:
    """The greatest pure Fx and Fy [N] at these loads, upright and at the slips of driving."""
    for channel, last in _DRIVING_SLIP.items():
        sizes = np.geomspace(1e-3 * last, last, 100)
        curve = _pure(structure, p, channel, fz[..., None], np.hstack([0, sizes, -sizes]))
        yield np.abs(curve.force(NUMPY)).max(axis=-1)


def _pure(structure: Structure, p: Coefficients, channel: str, fz: Any, slip: Any) -> Shape:
    at = Inputs(fz, **{SLIP_OF[channel]: slip})
    return definition(structure).shape(p, at, AS_FITTED, channel, NUMPY)


def use_mode(tire: Tire) -> int:
    """USE_MODE, whose last digit says which forces to compute. The others stay as they are."""
    stated = estimated.kept_keys(tire.info).get("USE_MODE")
    mode = int(stated) if isinstance(stated, int | float) else 0
    has_fx, has_fy = (force in tire.channels for force in ("fx", "fy"))
    tens, forces = divmod(mode, 10)
    forces = (forces if forces > 2 else 4) if has_fx and has_fy else 2 if has_fy else 1
    return 10 * tens + forces


def _model_keys(tire: Tire, kept: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that tell a simulator which routine to run, and on which forces."""
    usual: dict[str, Any] = {"FE_METHOD": "NO"}
    if tire.model != "mf52":
        usual = {} if "FUNCTION_NAME" in kept else {"USER_SUB_ID": 815, "N_TIRE_STATES": 4}
    return {"USE_MODE": use_mode(tire)} | {k: x for k, x in usual.items() if kept.get(k) is None}
