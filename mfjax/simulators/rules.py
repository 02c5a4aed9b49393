"""What each program needs of a .tir file, and what one file lacks, as that program would see it.

The sources are Chrono's ChPac02Tire.cpp, MFeval 4.0 and 4.3.1, the Adams Tire help page "Defining
and Reading Tire Property Files", and the table of minimum coefficients in MF-Tyre's manual.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from mfjax.analysis import typical
from mfjax.analysis.findings import Finding
from mfjax.errors import InputError, first_few
from mfjax.measurements import tire_size
from mfjax.measurements.units import shown
from mfjax.models import ranges
from mfjax.models.combining import OWN
from mfjax.models.estimated import OTHER_KEYS
from mfjax.models.mf.coefficients import ODD, TABLE, VERSIONS
from mfjax.models.quantities import RANGES, SLIP_OF
from mfjax.models.tire import Tire
from mfjax.simulators import chrono_form
from mfjax.tirefiles import other_keys, tir_syntax
from mfjax.tirefiles.tir_reader import FORMATS_OF_MF52
from mfjax.tirefiles.tir_units import Units

_LEAST_SLIPS = {"fx": 1.0, "fy": 0.5}
"""A simulation needs these slips: a locked wheel, and a car that spins."""
_LEAST_CAMBER_SHARE = 0.05
_error, _warning = partial(Finding, "error"), partial(Finding, "warning")


@dataclass(frozen=True)
class Program:
    title: str
    models: tuple[str, ...]
    """The models that it takes. Any other is converted to the first."""
    needs: tuple[str, ...]
    """The keys that must be stated, and above zero."""
    clamps: bool = True
    """Whether it holds its inputs within the range keys."""
    has_camber: bool = True
    notes: tuple[str, ...] = ()
    """What its user must know, whatever the file."""


_WHEEL = ("FNOMIN", "UNLOADED_RADIUS", "WIDTH", "VERTICAL_STIFFNESS")
_ANY_MF = ("mf61", *(name for name in VERSIONS if name != "mf61"))
PROGRAMS = {
    "chrono": Program(
        "Chrono",
        ("mf52",),
        (*_WHEEL, "VERTICAL_DAMPING"),
        clamps=False,
        has_camber=False,
        notes=(
            "TYRESIDE and LMX are reversed in this file, as Chrono reverses them again, so use the "
            "file in no other program",
        ),
    ),
    "adams": Program("Adams", ("mf52",), (*_WHEEL, "ASPECT_RATIO", "VERTICAL_DAMPING")),
    "mf-tyre": Program("MF-Tyre", _ANY_MF, (*_WHEEL, "RIM_RADIUS")),
    "mfeval": Program(
        "MFeval",
        _ANY_MF,
        _WHEEL,
        notes=(
            "call MFeval with useMode 111 or 211, as others take the tangent of the slip angle",
        ),
    ),
}


def named(target: str) -> str:
    """The program's key in `PROGRAMS`, however its name is spelt."""
    for name in PROGRAMS:
        if name.replace("-", "") == str(target).lower().replace("-", "").replace("_", ""):
            return name
    raise InputError(f"unknown program {target!r}; choose from {', '.join(PROGRAMS)}")


@dataclass(frozen=True)
class _File:
    text: str
    document: tir_syntax.Document
    tire: Tire

    def value(self, key: str, *, strict: bool = False) -> float | str | None:
        """The last value of a key. A `strict` reader sees it only as spelt, in its own section."""
        section = TABLE[key].section if key in TABLE else OTHER_KEYS.get(key, "MODEL")
        values = [
            entry.value
            for entry in self.document.entries
            if (
                (entry.key, entry.section) == (key, section) if strict else entry.key.upper() == key
            )
        ]
        return values[-1] if values else None

    def lacks(self, key: str, *, strict: bool = False) -> bool:
        value = self.value(key, strict=strict)
        return not (isinstance(value, float) and value > 0)


def findings(text: str, tire: Tire, target: str) -> list[Finding]:
    """The findings for a file with this text, which holds this tire. Errors come first."""
    file, program = _File(text, tir_syntax.parse(text), tire), PROGRAMS[target]
    found = [*_of_any(file, program)]
    if tire.model in VERSIONS:
        found += _of_the_wheel(tire)
        found += _RULES[target](file)
    return sorted(found, key=lambda finding: finding.severity != "error")


def loses_a_side(name: str, low: float, high: float) -> bool:
    """Whether a program that clamps a slip or the camber to this range loses one sign of it."""
    if name == "gamma":
        # Small cambers matter as they are, so any real reach to the other side keeps that side.
        return low < high and min(-low, high) <= _LEAST_CAMBER_SHARE * max(-low, high)
    return low < high and ranges.is_one_sided(low, high)


def _of_any(file: _File, program: Program) -> Iterator[Finding]:
    tire, title = file.tire, program.title
    if tire.model not in VERSIONS:
        yield _error(f"the file is {tire.model}, and {title} is given {program.models[0]}")
    elif tire.combining != OWN:
        yield _error(f"{title} does not know the rule {tire.combining!r} for combined slip")
    if lacking := [key for key in program.needs if file.lacks(key, strict=not program.clamps)]:
        yield _error(f"{title} needs {', '.join(lacking)} above zero")
    if other_keys.is_for_chrono(tire) and title != "Chrono":
        yield _error(f"TYRESIDE and LMX are reversed for Chrono, so they are wrong in {title}")
    if program.clamps:
        yield from _of_ranges(tire, title)


def _of_the_wheel(tire: Tire) -> Iterator[Finding]:
    radius, stiffness = float(tire.UNLOADED_RADIUS), float(tire.VERTICAL_STIFFNESS)
    if tire.Q_RE0 <= 0:
        yield _error("Q_RE0 multiplies the free radius, and must be above zero")
    if not tire_size.has_room(float(tire.RIM_RADIUS), radius):
        yield _error("RIM_RADIUS leaves no room for the tire within UNLOADED_RADIUS")
    if radius * stiffness and not typical.spring_is_real(
        stiffness, tire.Q_FZ2, radius, tire.FNOMIN
    ):
        yield _error(
            "Q_FZ2 is too large for this VERTICAL_STIFFNESS, so the spring has no solution"
        )


def _of_ranges(tire: Tire, title: str) -> Iterator[Finding]:
    def clamp(name: str) -> str:
        span = shown(name, *(getattr(tire, key) for key in RANGES[name])).replace(", ", " to ")
        return f"{title} holds {name} within {' and '.join(RANGES[name])}, {span}, so "

    pressures = ranges.nominal_pressure(tire) and ranges.stated(tire, RANGES["pressure"])
    if pressures and not pressures[0] <= (tire.INFLPRES or tire.NOMPRES) <= pressures[1]:
        yield _warning(clamp("pressure") + "it does not use INFLPRES")
    for force in (name for name in _LEAST_SLIPS if name in tire.channels):
        low, high = ranges.stated(tire, RANGES[name := SLIP_OF[force]]) or (-9, 9)
        if low == high or loses_a_side(name, low, high):
            yield _error(clamp(name) + f"there is no {force.capitalize()} in one direction")
        elif (-low if force == "fx" else min(-low, high)) < 0.99 * _LEAST_SLIPS[force]:
            yield _warning(clamp(name) + "a sliding tire keeps the force of that slip")
    low, high = ranges.stated(tire, RANGES["gamma"]) or (-1, 1)
    if loses_a_side("gamma", low, high):
        yield _error(clamp("gamma") + "the camber thrust of one sign is lost")
    if (loads := ranges.stated(tire, RANGES["fz"])) and loads[1] < 1.4 * ranges.nominal_load(tire):
        yield _warning(clamp("fz") + "the grip stops growing soon above the nominal load")


def _of_chrono(file: _File) -> Iterator[Finding]:
    tire, mode = file.tire, file.value("USE_MODE", strict=True)
    if tire.model != "mf52" or file.value("PROPERTY_FILE_FORMAT") not in (*FORMATS_OF_MF52, None):
        yield _error("Chrono takes only MF 5.2, with PROPERTY_FILE_FORMAT = 'PAC2002' or 'MF_05'")
    if mode not in (1, 2, 3, 4):
        yield _error("Chrono computes no force but the load, unless USE_MODE is 1, 2, 3 or 4")
    elif mode == 4 and not {"fx", "fy"} <= set(tire.channels):
        yield _error("with USE_MODE = 4, Chrono divides by the stiffness of a force that is absent")
    elif mode == 4 and tire.RBX1 and file.value("FE_METHOD", strict=True) not in ("NO", "no"):
        yield _warning("without FE_METHOD = 'NO', Chrono ignores the terms for combined slip")
    if tire.LMUY != tire.LKY:
        yield _warning("Chrono scales the cornering stiffness by LMUY, and not by LKY")
    yield _warning("Chrono ignores camber, and drops the rolling resistance of QSY1 and QSY2")
    if not other_keys.is_for_chrono(tire):
        if any(tire.coefficients(ODD).values()):
            yield _warning("Chrono gives this tire's mirror image on the side that TYRESIDE names")
        if "mx" in tire.channels:
            yield _warning("Chrono gives Mx with the opposite sign")
    is_nominal = tire.INFLPRES in (0, tire.NOMPRES) or not ranges.nominal_pressure(tire)
    if not is_nominal and any(tire.coefficients(chrono_form.PRESSURE_TERMS).values()):
        yield _warning("Chrono drops the pressure terms, and gives the tire at NOMPRES")
    if tire.QSY3 or tire.QSY4:
        yield _warning("Chrono takes QSY3 and QSY4 at a reference speed of √(g·R), not at LONGVL")
    if not Units(file.document.entries).are_si:
        yield _warning("Chrono's reader is tested only with SI units")


def _of_adams(file: _File) -> Iterator[Finding]:
    layout = str(file.value("PROPERTY_FILE_FORMAT")).upper()
    if layout == "USER":
        if not (file.value("USER_SUB_ID") or file.value("FUNCTION_NAME")) or file.lacks(
            "N_TIRE_STATES"
        ):
            yield _error("a 'USER' file names its routine, with USER_SUB_ID and N_TIRE_STATES")
        yield _warning("Adams runs a 'USER' file only with the MF-Tyre library installed")
    elif layout not in FORMATS_OF_MF52 or file.tire.model != "mf52":
        yield _error("Adams needs PROPERTY_FILE_FORMAT = 'PAC2002' for MF 5.2, or else 'USER'")


def _of_mfeval(file: _File) -> Iterator[Finding]:
    yield from _of_mf_tyre(file, "MFeval")
    model = file.tire.model
    if re.search(r"(?<!\r)\n", file.text):
        yield _error("MFeval 4.0 drops the last character of each line that does not end in CRLF")
    if model != "mf62" and file.value("Q_FZ2") == 0:
        yield _error("with Q_FZ2 = 0, MFeval computes no deflection")
    own = [name for name, coefficient in TABLE.items() if model in coefficient.versions]
    own += [
        key
        for name, keys in RANGES.items()
        for key in keys
        if name != "pressure" or model != "mf52"
    ]
    if absent := [key for key in own if file.value(key) is None]:
        yield _warning(f"MFeval takes a sample tire's value for {first_few(absent, 12)}")
    if model == "mf52" and (lengths := [key for key in ("PTX1", "PTY1") if file.value(key) == 0]):
        yield _warning(f"with {' and '.join(lengths)} at zero, MFeval gives no relaxation length")


def _of_mf_tyre(file: _File, title: str = "MF-Tyre") -> Iterator[Finding]:
    if file.value("FITTYP") is None:
        yield _error(f"{title} needs FITTYP")
    keys = () if file.tire.model == "mf52" else ("INFLPRES", "NOMPRES")
    if lacking := [key for key in keys if file.lacks(key)]:
        yield _error(f"for MF 6.x, {title} needs {' and '.join(lacking)} above zero")


_RULES = {"chrono": _of_chrono, "adams": _of_adams, "mf-tyre": _of_mf_tyre, "mfeval": _of_mfeval}
