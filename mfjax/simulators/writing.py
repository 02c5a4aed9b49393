"""Writes the .tir file for one program, and gathers what the user should know of it."""

from pathlib import Path
from typing import NamedTuple

from mfjax import files, tirefiles
from mfjax.analysis import typical
from mfjax.errors import InputError
from mfjax.fitting.result import FitResult
from mfjax.measurements.units import shown
from mfjax.models import ranges
from mfjax.models.tire import Tire
from mfjax.simulators import forms, programs, rules
from mfjax.tirefiles import records, tir_writer


class Written(NamedTuple):
    title: str
    conversion: FitResult | None
    notes: list[str]
    """The estimates, and how the program will still depart from the tire."""


def write(
    tire: Tire, path: Path, target: str, pressure: float | None, like: Tire | None = None
) -> Written:
    target = programs.named(target)
    program = programs.PROGRAMS[target]
    tire = tirefiles.to_be_saved(tire, like)
    if path.suffix.lower() != ".tir":
        raise InputError(f"{path}: {program.title} takes a .tir file")
    files.require_writable(path)
    with files.blaming(path):
        records.coefficients_of(tire)
    tirefiles.remark_on_temperature(tire, f"{program.title} has no temperature terms, so this is")
    ready, conversion = forms.of(tire.at_temperature(), target, pressure)
    tirefiles.save(ready, path)
    title = f"{ready.model} for {program.title}"
    if conversion:
        title += f", converted from {tire.model}"
    if ranges.nominal_pressure(tire):
        title += f" at {shown('pressure', ready.INFLPRES or ready.NOMPRES)}"
    notes = [f"{topic}: {line}" for topic, line in typical.estimates_of(ready).items()]
    text = tir_writer.write(ready).decode()
    return Written(
        title, conversion, notes + [f.message for f in rules.findings(text, ready, target)]
    )
