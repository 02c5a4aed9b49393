"""The coefficients of MF 5.2, 6.1 and 6.2: one table for all three, in .tir order."""

from mfjax.errors import InputError
from mfjax.models.backend.maths import Value
from mfjax.models.interface import Coefficient, Coefficients
from mfjax.models.mf import factors, thermal
from mfjax.models.quantities import ALL_RANGES, INPUTS, RANGES, TESTED
from mfjax.models.ranges import NO_LIMIT, within_limits

VERSIONS = ("mf52", "mf61", "mf62")
_ALL, _V5, _V6, _V62 = VERSIONS, ("mf52",), ("mf61", "mf62"), ("mf62",)
_IF_GIVEN = ()


def _numbered(stem: str, last: int, first: int = 1) -> str:
    return " ".join(f"{stem}{n}" for n in range(first, last + 1)) + " "


_SCALING = "SCALING_COEFFICIENTS"
_GROUPS: list[tuple[str, tuple[str, ...], str]] = [
    ("MODEL", _ALL, "LONGVL VXLOW"),
    ("DIMENSION", _IF_GIVEN, "UNLOADED_RADIUS WIDTH ASPECT_RATIO RIM_RADIUS RIM_WIDTH"),
    ("OPERATING_CONDITIONS", _IF_GIVEN, "INFLPRES NOMPRES"),
    ("VERTICAL", _ALL, "FNOMIN"),
    ("VERTICAL", _IF_GIVEN, "VERTICAL_STIFFNESS"),
    ("VERTICAL", _ALL, "BREFF DREFF FREFF"),
    ("VERTICAL", _V6, "Q_RE0 Q_V1 Q_V2 Q_FZ2 Q_FCX Q_FCY PFZ1"),
    ("VERTICAL", _V62, "Q_FCY2 Q_CAM1 Q_CAM2 Q_CAM3 Q_FYS1 Q_FYS2 Q_FYS3"),
    ("STRUCTURAL", _IF_GIVEN, "LONGITUDINAL_STIFFNESS LATERAL_STIFFNESS"),
    ("STRUCTURAL", _V6, "PCFX1 PCFX2 PCFX3 PCFY1 PCFY2 PCFY3"),
    ("INFLATION_PRESSURE_RANGE", _IF_GIVEN, "PRESMIN PRESMAX"),
    ("VERTICAL_FORCE_RANGE", _IF_GIVEN, "FZMIN FZMAX"),
    ("LONG_SLIP_RANGE", _IF_GIVEN, "KPUMIN KPUMAX"),
    ("SLIP_ANGLE_RANGE", _IF_GIVEN, "ALPMIN ALPMAX"),
    ("INCLINATION_ANGLE_RANGE", _IF_GIVEN, "CAMMIN CAMMAX"),
    (_SCALING, _ALL, "LFZO LCX LMUX LEX LKX LHX LVX LCY LMUY LEY LKY LHY LVY LTR LRES"),
    (_SCALING, _ALL, "LXAL LYKA LVYKA LS LMX LVMX LMY"),
    (_SCALING, _V5, "LGAX LGAY LGAZ LSGKP LSGAL"),
    (_SCALING, _V6, "LKYC LKZC LMP"),
    ("LONGITUDINAL_COEFFICIENTS", _ALL, "PCX1 PDX1 PDX2 PDX3 PEX1 PEX2 PEX3 PEX4 PKX1 PKX2 PKX3"),
    ("LONGITUDINAL_COEFFICIENTS", _ALL, "PHX1 PHX2 PVX1 PVX2 RBX1 RBX2 RCX1 REX1 REX2 RHX1"),
    ("LONGITUDINAL_COEFFICIENTS", _V6, "RBX3 PPX1 PPX2 PPX3 PPX4"),
    ("LONGITUDINAL_COEFFICIENTS", _V5, "PTX1 PTX2 PTX3"),
    ("OVERTURNING_COEFFICIENTS", _ALL, "QSX1 QSX2 QSX3"),
    ("OVERTURNING_COEFFICIENTS", _V6, _numbered("QSX", 14, first=4) + "PPMX1"),
    ("LATERAL_COEFFICIENTS", _ALL, "PCY1 PDY1 PDY2 PDY3 PEY1 PEY2 PEY3 PEY4 PKY1 PKY2 PKY3"),
    ("LATERAL_COEFFICIENTS", _ALL, "PHY1 PHY2 PVY1 PVY2 PVY3 PVY4"),
    ("LATERAL_COEFFICIENTS", _V6, "PEY5 PKY4 PKY5 PKY6 PKY7 " + _numbered("PPY", 5) + "RBY4"),
    ("LATERAL_COEFFICIENTS", _V5, "PHY3 PTY1 PTY2"),
    ("LATERAL_COEFFICIENTS", _ALL, "RBY1 RBY2 RBY3 RCY1 REY1 REY2 RHY1 RHY2"),
    ("LATERAL_COEFFICIENTS", _ALL, _numbered("RVY", 6)),
    ("ROLLING_COEFFICIENTS", _ALL, "QSY1 QSY2 QSY3 QSY4"),
    ("ROLLING_COEFFICIENTS", _V6, "QSY5 QSY6 QSY7 QSY8"),
    ("ALIGNING_COEFFICIENTS", _ALL, _numbered("QBZ", 5) + "QBZ9 QBZ10 QCZ1"),
    ("ALIGNING_COEFFICIENTS", _ALL, _numbered("QDZ", 4) + _numbered("QDZ", 9, first=6)),
    ("ALIGNING_COEFFICIENTS", _ALL, _numbered("QEZ", 5) + _numbered("QHZ", 4)),
    ("ALIGNING_COEFFICIENTS", _V6, "QDZ10 QDZ11 PPZ1 PPZ2"),
    ("ALIGNING_COEFFICIENTS", _ALL, _numbered("SSZ", 4)),
    ("MFJAX_TESTED_RANGES", _IF_GIVEN, " ".join(key for pair in TESTED.values() for key in pair)),
    (thermal.SECTION, _IF_GIVEN, " ".join(thermal.NOMINALS + thermal.TERMS)),
    (thermal.HEATING_SECTION, _IF_GIVEN, " ".join(thermal.HEATING)),
    (factors.SECTION, _IF_GIVEN, " ".join(factors.WITHOUT_CORRECTIONS)),
]

_DEFAULTS = {
    "LONGVL": 16.7,
    "PKY4": 2.0,
    **factors.WITHOUT_CORRECTIONS,
    **dict.fromkeys(["VXLOW", "QSY7", "Q_RE0"], 1.0),
    **{high: NO_LIMIT for _, high in ALL_RANGES},
    **{low: -NO_LIMIT for low, _ in TESTED.values()},
    **{low: -NO_LIMIT if INPUTS[name].signed else 0.0 for name, (low, _) in RANGES.items()},
}
_NOMINALS = (*thermal.NOMINALS, *factors.SPANS["X"], *factors.SPANS["Y"])

TABLE = {
    name: Coefficient(
        section, _DEFAULTS.get(name, float(section == _SCALING)), versions, name in _NOMINALS
    )
    for section, versions, names in _GROUPS
    for name in names.split()
}

DEFAULTS = {name: coefficient.default for name, coefficient in TABLE.items()}

WITHOUT_TEMPERATURE = {
    name: DEFAULTS[name] for name in (*thermal.NOMINALS, *thermal.TERMS, *TESTED["temperature"])
}
"""The values that take the temperature terms out of a tire."""

ESSENTIAL = {"fx": ("PCX1", "PDX1", "PKX1"), "fy": ("PCY1", "PDY1", "PKY1", "PKY2")}
"""A force exists only if none of these is zero."""

ODD = tuple(
    """PHY1 PHY2 PVY1 PVY2 PEY3 RHX1 RBY3 RVY1 RVY2
    QHZ1 QHZ2 QBZ4 QDZ3 QDZ6 QDZ7 QEZ4 SSZ1 QSX1""".split()
)
"""The coefficients that change sign in the tire's mirror image."""

_MOMENT_TERMS = {
    "mz": "QDZ1 QDZ2 QDZ6 QDZ7 QDZ8 QDZ9 QDZ10 QDZ11 SSZ1 SSZ2 SSZ3 SSZ4",
    "mx": "QSX1 QSX2 QSX3 QSX4 QSX10 QSX12 QSX13 QSX14",
    "my": "QSY1 QSY2 QSY3 QSY4 QSY5 QSY6",
}


def relaxation_key(model: str, force: str) -> str:
    """The coefficient without which Fx or Fy has no relaxation length, in any model."""
    if model == "mf52":
        return f"PT{force[1].upper()}1"
    return "LONGITUDINAL_STIFFNESS" if force == "fx" else "LATERAL_STIFFNESS"


def has_force(p: Coefficients, channel: str) -> Value:
    """Whether the coefficients describe Fx or Fy."""
    first, *others = (getattr(p, name) != 0 for name in ESSENTIAL[channel])
    for present in others:
        first = first * present  # a product, as not every back end has `&`
    return first


def channels(p: Coefficients) -> dict[str, Value]:
    """For each channel, whether the coefficients describe it."""
    present = {channel: has_force(p, channel) for channel in ESSENTIAL}
    for channel, terms in _MOMENT_TERMS.items():
        size = sum(abs(getattr(p, name)) for name in terms.split())
        present[channel] = size * p.UNLOADED_RADIUS != 0
    present["mz"] = present["mz"] * present["fy"]
    return present


def complete(given: dict[str, float]) -> dict[str, float]:
    """The given coefficients with those that follow from them. The tire must give a force."""
    if "FNOMIN" not in given:
        raise InputError("FNOMIN, the nominal load, is missing")
    for name in ("FNOMIN", "LFZO"):
        if given.get(name, 1.0) <= 0:
            raise InputError(f"{name} must be positive, not {given[name]:g}")
    lacking = {
        channel: [name for name in names if not given.get(name)]
        for channel, names in ESSENTIAL.items()
    }
    if all(lacking.values()):
        names = lacking["fx"] + lacking["fy"]
        state = "zero or missing" if any(name in given for name in names) else "missing"
        raise InputError(
            f"the tire gives no force, as its force coefficients are {state}: "
            f"Fx needs {', '.join(lacking['fx'])} and Fy needs {', '.join(lacking['fy'])}"
        )
    factors.require_spans(given)
    return within_limits({"INFLPRES": given.get("NOMPRES", 0.0), **thermal.complete(given)})
