"""The inputs and outputs of a tire, each declared once.

Measurements, range keys, studies, exports and the labels of plots all derive from these tables.
"""

import math
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import jax

from mfjax.models.backend.maths import Value


@dataclass(frozen=True)
class Input:
    """The declaration of one input of `Tire.forces`."""

    title: str
    unit: str
    """The SI unit. Units are spelt as in `mfjax.units`."""
    meaning: str
    kind: Literal["slip", "condition", "scale"]
    """A test sweeps a slip and holds a condition. A scale describes the road and is not tested."""
    default: float | str
    """A number, or the coefficient that holds the tire's own value."""
    range_keys: tuple[str, str] | None = None
    """The coefficients that hold the least and the greatest value at which it may be used."""
    signed: bool = False
    """Whether a negative value is meaningful."""
    shown_in: str = ""
    """The unit in which plots show it, if that is not the SI unit."""
    slope_per: str = ""
    """The unit per which a slope against it is shown."""
    optional: bool = False
    """Whether only a tire with terms for it takes it, and a fit uses it only on request.

    Measured rows may lack it. It has a tested range, and no range keys, as no simulator knows it.
    """
    possible: tuple[float, float, str] | None = None
    """The least and the greatest value that a wheel can have, and the advice for any other."""


@dataclass(frozen=True)
class Output:
    """The declaration of one force or moment."""

    unit: str
    meaning: str
    slip: str
    """The slip that a test sweeps to measure it."""


_ANGLES = -1.6, 1.6, "in radians, up to a right angle; convert degrees with np.radians"
_PRESSURES = 5e3, math.inf, "in pascals; multiply kPa by 1e3, bar by 1e5, and psi by 6895"
_FACTORS = 0.0, math.inf, "a factor from 0 up, and 1 for the tire as it was tested"
_TEMPERATURES = 200.0, math.inf, "in kelvin; add 273.15 to °C"


def _declare(*arguments: Any, **keywords: Any) -> dict[str, Input]:
    return {"input": Input(*arguments, **keywords)}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Inputs:
    """Operating points, as arrays that broadcast. None stands for the declared default."""

    # fmt: off
    fz: Value = field(metadata=_declare(
        "Load", "N", "Load; at or below zero every output is zero",
        "condition", "FNOMIN", ("FZMIN", "FZMAX"), slope_per="kN",
    ))
    kappa: Value = field(default=0.0, metadata=_declare(
        "Slip ratio", "1", "Slip ratio, positive when driving",
        "slip", 0.0, ("KPUMIN", "KPUMAX"), signed=True, shown_in="%", slope_per="%",
    ))
    alpha: Value = field(default=0.0, metadata=_declare(
        "Slip angle", "rad", "Slip angle; positive gives negative fy",
        "slip", 0.0, ("ALPMIN", "ALPMAX"), signed=True, shown_in="deg", slope_per="deg",
        possible=_ANGLES,
    ))
    gamma: Value = field(default=0.0, metadata=_declare(
        "Inclination", "rad", "Inclination, positive when the top leans to the right",
        "condition", 0.0, ("CAMMIN", "CAMMAX"), signed=True, shown_in="deg", slope_per="deg",
        possible=_ANGLES,
    ))
    pressure: Value = field(default=None, metadata=_declare(
        "Pressure", "Pa", "Inflation pressure",
        "condition", "INFLPRES", ("PRESMIN", "PRESMAX"), shown_in="kPa", slope_per="bar",
        possible=_PRESSURES,
    ))
    vx: Value = field(default=None, metadata=_declare(
        "Speed", "m/s", "Forward speed",
        "condition", "LONGVL", signed=True,
    ))
    mu_scale: Value = field(default=None, metadata=_declare(
        "Friction scale", "1", "Scales the peak forces and keeps the slip stiffnesses",
        "scale", 1.0, possible=_FACTORS,
    ))
    stiffness_scale: Value = field(default=None, metadata=_declare(
        "Stiffness scale", "1", "Scales the slip stiffnesses and keeps the peaks",
        "scale", 1.0, possible=_FACTORS,
    ))
    temperature: Value = field(default=None, metadata=_declare(
        "Temperature", "K", "Temperature of the tread's surface",
        "condition", "TEMP_REF", shown_in="°C", slope_per="K", optional=True,
        possible=_TEMPERATURES,
    ))
    # fmt: on


INPUTS: dict[str, Input] = {f.name: f.metadata["input"] for f in fields(Inputs)}
OUTPUTS = {
    "fx": Output("N", "Longitudinal force, forward", "kappa"),
    "fy": Output("N", "Lateral force, to the left", "alpha"),
    "mz": Output("N·m", "Aligning moment, about the upward axis", "alpha"),
    "mx": Output("N·m", "Overturning moment, about the forward axis", "alpha"),
    "my": Output("N·m", "Rolling resistance moment, about the leftward axis", "kappa"),
}

CONDITIONS = tuple(name for name, x in INPUTS.items() if x.kind != "scale")
"""The inputs that a test records."""
CORE_CONDITIONS = tuple(name for name in CONDITIONS if not INPUTS[name].optional)
"""Those that every fit uses, so that each row needs a number wherever they have a column."""
SCALES = tuple(name for name in INPUTS if name not in CONDITIONS)
SLIPS = tuple(name for name, x in INPUTS.items() if x.kind == "slip")
RANGES = {name: x.range_keys for name, x in INPUTS.items() if x.range_keys}
TESTED = {
    name: (f"TESTED_{name.upper()}_LOW", f"TESTED_{name.upper()}_HIGH")
    for name, x in INPUTS.items()
    if x.range_keys or x.optional
}
"""The keys of the tested ranges. They hold no standard key, which a lax reader might match."""
ALL_RANGES = (*RANGES.values(), *TESTED.values())
HELD_CONDITIONS = tuple(name for name in TESTED if name not in SLIPS)
"""The conditions that a test may hold at levels, and that trends and families of curves vary."""
ZERO_IF_ABSENT = tuple(name for name, x in INPUTS.items() if x.default == 0)

CHANNELS = tuple(OUTPUTS)
SLIP_OF = {name: x.slip for name, x in OUTPUTS.items()}
SLOPE = {"fx": 1, "fy": -1}
"""The two forces, each with the sign of its slope against its slip in ISO axes."""
FORCE_OF = {SLIP_OF[force]: force for force in SLOPE}
OTHER_FORCE = {"fx": "fy", "fy": "fx"}
EDGES = {"fx": 1.0, "fy": math.radians(60)}
"""The size of the slip up to which a peak is searched."""
SLIDING_SLIP = {"fx": 1.0, "fy": math.pi / 2}
"""The size of the slip in full sliding."""
