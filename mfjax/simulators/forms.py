"""Writes a tire in the form that one program takes, and gathers what the user should know of it."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mfjax import files, tirefiles
from mfjax.analysis import figures, typical
from mfjax.analysis.checks import ranges_of_use
from mfjax.errors import InputError, remark
from mfjax.fitting.conversion import converted
from mfjax.fitting.result import FitResult
from mfjax.measurements.units import shown
from mfjax.models import estimated, evaluation, ranges
from mfjax.models.combining import OWN
from mfjax.models.mf.coefficients import TABLE
from mfjax.models.mf.forces import assumed_weights
from mfjax.models.quantities import INPUTS, RANGES, TESTED, Inputs
from mfjax.models.tire import Tire, has_corrections
from mfjax.simulators import chrono, chrono_form, edits, rules
from mfjax.simulators.rules import PROGRAMS, Program, loses_a_side
from mfjax.tirefiles import records, tir_writer
from mfjax.tirefiles.other_keys import REVERSED, is_for_chrono

_SLIPS = {"kappa": (-1.0, 1.0), "alpha": (-0.6, 0.6)}
"""A simulator locks its wheels and spins its car, so a conversion for one goes this far."""
_CAMBER = 0.07
_SPRING_TERMS = ("Q_RE0", "Q_V1", "Q_V2", "Q_FZ2", "Q_FCX", "Q_FCY", "PFZ1")


class Written(NamedTuple):
    title: str
    conversion: FitResult | None
    notes: list[str]
    """The estimates, and how the program will still depart from the tire."""
    errors: list[chrono.Error]
    """The errors that the file will have in the program, where that departs from the equations."""


def write(
    tire: Tire, path: Path, target: str, pressure: float | None, like: Tire | None = None
) -> Written:
    target = rules.named(target)
    program = rules.PROGRAMS[target]
    tire = tirefiles.to_be_saved(tire, like)
    if path.suffix.lower() != ".tir":
        raise InputError(f"{path}: {program.title} takes a .tir file")
    files.require_writable(path)
    if target == "chrono":
        chrono_form.require_writable(path)
    elif is_for_chrono(tire) and figures.is_held(tire, "gamma"):
        raise InputError(
            f"this tire was exported for Chrono without camber, which {program.title} uses; "
            "export the original tire"
        )
    with files.blaming(path):
        records.coefficients_of(tire)
    tirefiles.remark_on_temperature(tire, f"{program.title} has no temperature terms, so this is")
    if has_corrections(tire):
        remark(f"{program.title} has no corrections, so this is the standard tire")
    if ranges.ends_at_its_test(tire):
        tire = ranges_of_use.renewed(tire)
    if pressure is not None:
        tire = _inflated(tire, pressure)
    ready, conversion = _form(tirefiles.without_bands(tire).standard(), target)
    tirefiles.save(ready, path)
    title = f"{ready.model} for {program.title}"
    if conversion:
        title += f", converted from {tire.model}"
    if ranges.nominal_pressure(tire):
        title += f" at {shown('pressure', ready.INFLPRES or ready.NOMPRES)}"
    notes = [f"{topic}: {line}" for topic, line in typical.estimates_of(ready).items()]
    text = tir_writer.write(ready).decode()
    notes += [finding.message for finding in rules.findings(text, ready, target)]
    errors = []
    if target == "chrono":
        model = chrono.Pac02Tire(text, chrono_form.wheel_of(tire))
        errors = chrono.errors(model, tire)
        notes += [chrono.note_on_clamps(model, tire), chrono_form.write_wrapper(ready, path)]
    return Written(title, conversion, [*notes, *program.notes], errors)


def _form(tire: Tire, target: str) -> tuple[Tire, FitResult | None]:
    """The tire in the program's form, and the fit that gave it if that takes another model."""
    program, conversion = PROGRAMS[target], None
    if tire.model not in program.models or tire.combining != OWN:
        conversion = _converted(tire, program)
        tire = conversion.tire
    tire = _with_every_range(typical.completed(_with_weights(tire)))
    estimated.keep(tire.info, REVERSED, "CHRONO" if target == "chrono" else None, "MODEL")
    return _FINISHES[target](tire), conversion


def _inflated(tire: Tire, pressure: float) -> Tire:
    if not isinstance(pressure, int | float) or not 5e3 <= pressure <= 5e6:
        raise InputError(f"the pressure is in pascals, from 5e3 to 5e6: not {pressure!r}")
    tested, in_use = ranges.tested(tire, "pressure"), ranges.stated(tire, RANGES["pressure"])
    if not ranges.nominal_pressure(tire):
        remark("this tire has no pressure terms, so the pressure changes no force")
    elif in_use and not in_use[0] <= pressure <= in_use[1]:
        span = shown("pressure", *in_use).replace(", ", " to ")
        raise InputError(f"PRESMIN and PRESMAX say that this tire may be used only from {span}")
    elif tested and not tested[0] <= pressure <= tested[1]:
        span = shown("pressure", *tested).replace(", ", " to ")
        remark(
            f"{shown('pressure', pressure)} is an extrapolation: the tire was tested from {span}"
        )
    return tire.replace(INFLPRES=pressure)


def _converted(tire: Tire, program: Program) -> FitResult:
    model = tire.model if tire.model in program.models else program.models[0]
    lean = max(map(abs, ranges.within(tire, "gamma", -_CAMBER, _CAMBER)))
    spans = _SLIPS | {"gamma": (-lean, lean) if program.has_camber else (0.0, 0.0)}
    if model == "mf52" and ranges.nominal_pressure(tire):
        spans["pressure"] = (float(tire.INFLPRES or tire.NOMPRES),) * 2
    # Classic models have moments without a radius.
    radius = float(tire.UNLOADED_RADIUS) or round(typical.radius_for(float(tire.FNOMIN)), 3)
    result = converted(tire, spans, radius, model=model)
    if not tire.UNLOADED_RADIUS or estimated.has(tire, "UNLOADED_RADIUS"):
        return replace(result, tire=result.tire._marked({"UNLOADED_RADIUS": radius}))
    return result


def _with_weights(tire: Tire) -> Tire:
    """Write out the terms that our default mode assumes, as no other program would assume them."""
    assumed = assumed_weights(tire)
    return tire.replace(**assumed)._marked(assumed)


def _with_every_range(tire: Tire) -> Tire:
    """An absent range gets an estimate, and one that has only one sign gets the other too."""
    wide = ranges_of_use.renewed(tire)
    if pressure := float(tire.NOMPRES):
        wide = wide.replace(PRESMIN=0.5 * pressure, PRESMAX=1.5 * pressure)
    absent = [keys for keys in RANGES.values() if not np.ptp(ranges.stated(tire, keys) or 0)]
    values = {
        k: float(getattr(wide, k)) for keys in absent if ranges.stated(wide, keys) for k in keys
    }
    whole = tire
    for name in (name for name in RANGES if INPUTS[name].signed):
        if (own := ranges.stated(tire, RANGES[name])) and loses_a_side(name, *own):
            reach = max(map(abs, own))
            values |= dict(zip(RANGES[name], (-reach, reach), strict=True))
            tested = ranges.tested(tire, name) or own
            whole = whole.replace(**dict(zip(TESTED[name], tested, strict=True)))
    return whole.replace(**values)._marked(values)


def _as_pac2002(tire: Tire, use_mode: int) -> Tire:
    for key in ("USER_SUB_ID", "N_TIRE_STATES", "FUNCTION_NAME"):
        estimated.keep(tire.info, key, None)
    estimated.keep(tire.info, "PROPERTY_FILE_FORMAT", "PAC2002", "MODEL")
    estimated.keep(tire.info, "USE_MODE", use_mode)
    if tire.NOMPRES:
        # PAC2002 has its own names for the pressures, in a section of its own.
        tire.info["spellings"] = {"PPZ1": "QPZ1", "PPZ2": "QPZ2", "PPMX1": "QPX1"}
        for key, value in (("IP", tire.INFLPRES or tire.NOMPRES), ("IP_NOM", tire.NOMPRES)):
            estimated.keep(tire.info, key, float(value), "TIRE_CONDITIONS")
    return tire


def _with_linear_spring(tire: Tire) -> Tire:
    """A spring that has the same radius without load and at the nominal one."""
    if all(getattr(tire, name) == TABLE[name].default for name in _SPRING_TERMS):
        return tire
    load = float(tire.FNOMIN)
    at = Inputs(np.array([1e-6, 1]) * load)
    free, loaded = evaluation.properties_on_host(tire, at, "capped").loaded_radius
    linear = {name: TABLE[name].default for name in _SPRING_TERMS}
    if not estimated.has(tire, "VERTICAL_STIFFNESS"):
        linear["VERTICAL_STIFFNESS"] = round(load / (free - loaded))
    if not np.isclose(free, tire.UNLOADED_RADIUS, rtol=1e-4):
        tire = edits.with_radius(tire, round(free, 5))
    return tire.replace(**linear)


def _for_chrono(tire: Tire) -> Tire:
    tire = chrono_form.folded(_with_linear_spring(tire))
    estimated.keep(tire.info, "FE_METHOD", "NO")
    forces = typical.use_mode(tire) % 10
    return _as_pac2002(tire, 4 if forces > 2 else forces)


def _for_adams(tire: Tire) -> Tire:
    mode = typical.use_mode(tire)
    # The tens switch on relaxation, without which a car cannot stand still.
    if not 10 < mode < 30:
        mode = 10 + mode % 10
    return _as_pac2002(_with_linear_spring(tire), mode)


def _for_mf_tyre(tire: Tire) -> Tire:
    tire.info.pop("spellings", None)
    return tire


def _for_mfeval(tire: Tire) -> Tire:
    """It gives an absent key the value of a sample tire, so those of MF 6.1 are always written."""
    tire = _for_mf_tyre(tire)
    if not tire.Q_FZ2:
        least = {"Q_FZ2": typical.LEAST_Q_FZ2}
        tire = tire.replace(**least)._marked(least)
    for name, coefficient in TABLE.items():
        if "mf61" in coefficient.versions and tire.model not in coefficient.versions:
            estimated.keep(tire.info, name, float(getattr(tire, name)), coefficient.section)
    return tire


_FINISHES = {
    "chrono": _for_chrono,
    "adams": _for_adams,
    "mf-tyre": _for_mf_tyre,
    "mfeval": _for_mfeval,
}
