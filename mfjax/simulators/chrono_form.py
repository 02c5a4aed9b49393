"""What a file for Chrono needs beyond PAC2002, and the JSON file through which Chrono loads it.

`chrono` lists how that program departs from MF 5.2. Each step here undoes one departure.
"""

import json
from pathlib import Path

from mfjax import files, replacing
from mfjax.models import estimated, marks, ranges
from mfjax.models.backend.maths import NUMPY
from mfjax.models.mf.point import increments
from mfjax.models.tire import Tire
from mfjax.simulators.edits import scaled, without_lateral_factors
from mfjax.units import rounded

ROAD = 0.8
"""The friction of the terrain that stands for the tire's own road. It is Chrono's default."""
PRESSURE_TERMS = "PPX1 PPX2 PPX3 PPX4 PPY1 PPY2 PPY3 PPY4 PPY5 PPZ1 PPZ2 PPMX1 PFZ1".split()
_PER_NOMINAL_LOAD = "QDZ1 QDZ2 SSZ2 QSX3 QSX6 QSX9 QSX11 QSY2 PTX1 PTX2 PTY1 BREFF"
_DENSITY = 460.0
"""A tire's mass over its width times its radius squared [kg/m³]. A 205/55R16 gets 9.4 kg."""
_GYRATION = 0.8
"""A tire's inertia about its axle, over its mass times its radius squared."""


def wheel_of(tire: Tire) -> str:
    """The wheel on which the tire acts as it is. On the other it acts as its mirror image."""
    return "right" if marks.side(tire) == "right" else "left"


def folded(tire: Tire) -> Tire:
    """The MF 5.2 tire at its own pressure, without the factors that Chrono takes otherwise."""
    if tire.LMUY != tire.LKY:
        tire = without_lateral_factors(tire)
    if tire.PDY1 * tire.LMUY < 0:
        tire = tire.replace(**scaled(tire, "PDY1 PDY2 RVY1 RVY2 RVY3 QBZ10", -1))
    if (by := float(tire.LFZO)) != 1:
        terms = scaled(tire, f"FNOMIN {_PER_NOMINAL_LOAD}", by) | scaled(tire, "DREFF", 1 / by)
        tire = tire.replace(LFZO=1.0, **terms)
    # Chrono divides the speed by √(g·R) and not by LONGVL, which makes QSY4 thousands of times too
    # large. Its My also keeps its sign in reverse, so no value of these terms is right.
    return _at_its_pressure(tire).replace(QSY3=0.0, QSY4=0.0)


def _at_its_pressure(p: Tire) -> Tire:
    if not ranges.nominal_pressure(p):
        return p
    pressure = p.INFLPRES or p.NOMPRES
    _, dp = increments(p, p.FNOMIN, pressure, NUMPY)
    factors = {
        "PDX1 PDX2": 1 + (p.PPX3 + p.PPX4 * dp) * dp,
        "PKX1 PKX2": 1 + (p.PPX1 + p.PPX2 * dp) * dp,
        "PDY1 PDY2": 1 + (p.PPY3 + p.PPY4 * dp) * dp,
        "PKY1": 1 + p.PPY1 * dp,
        "PKY2 PKY5": 1 + p.PPY2 * dp,
        "QDZ1 QDZ2": 1 - p.PPZ1 * dp,
        "QDZ8 QDZ9": 1 + p.PPZ2 * dp,
        "QSX2": 1 + p.PPMX1 * dp,
    }
    terms = dict.fromkeys(PRESSURE_TERMS, 0.0)
    for names, factor in factors.items():
        terms |= scaled(p, names, float(factor))
    return p.replace(INFLPRES=pressure, NOMPRES=pressure, **terms)


def wrapper_of(path: Path) -> Path:
    """The JSON file beside a .tir file. Its name is not one that the tire's own JSON would have."""
    return path.with_suffix(".chrono.json")


def require_writable(path: Path) -> None:
    with replacing.changed(kind="wrapper"):
        files.require_writable(wrapper_of(path))


def write_wrapper(tire: Tire, path: Path) -> str:
    """Write the JSON file for the tire in `path`, and return what the user should know of it."""
    stated = {k: x for k, x in estimated.kept_keys(tire.info).items() if isinstance(x, int | float)}
    radius, width = float(tire.UNLOADED_RADIUS), float(tire.WIDTH)
    mass = stated.get("MASS") or stated.get("TIRE_MASS")
    guessed = ["mass"] * (not mass) + ["inertia"] * (not (stated.get("IXX") and stated.get("IYY")))
    mass = float(mass or rounded(_DENSITY * width * radius**2, 3))
    spin = float(stated.get("IYY") or rounded(_GYRATION * mass * radius**2, 3))
    tilt = float(stated.get("IXX") or rounded(spin / 2 + mass * width**2 / 12, 3))
    content = {
        "Comment": "Exported by mfjax.",
        "Name": path.stem,
        "Type": "Tire",
        "Template": "Pac02Tire",
        "Mass": mass,
        "Inertia": [tilt, spin, tilt],
        "Coefficient of Friction": ROAD,
        "TIR Specification File": path.name,
    }
    wrapper = wrapper_of(path)
    with replacing.changed(kind="wrapper"):
        text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        files.write_atomically(wrapper, text.encode(errors="replace"))
    note = (
        f"load {wrapper.name} in Chrono, with {path.name} in its folder of vehicle data. A terrain "
        f"with a friction of {ROAD} gives the tire's own grip"
    )
    if guessed:
        note += f". The JSON file has an estimate of the tire's {' and '.join(guessed)}"
    return note
