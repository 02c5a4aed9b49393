"""`check`: whether a tire behaves like one, and the likely cause where it does not.

It runs in NumPy, since a few thousand points take less time than compiling would.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
from jax.typing import ArrayLike

from mfjax.analysis.checks import curves
from mfjax.analysis.checks.curves import Curves
from mfjax.analysis.checks.survey import Survey
from mfjax.analysis.findings import Finding, error, warning
from mfjax.errors import InputError, call, remark
from mfjax.measurements.units import shown
from mfjax.models import ranges
from mfjax.models.classic.family import COMMON
from mfjax.models.mf import coefficients
from mfjax.models.quantities import ALL_RANGES, CONDITIONS, HELD_CONDITIONS, SLOPE, TESTED
from mfjax.models.tire import Tire, require_single
from mfjax.tirefiles.other_keys import acting_elsewhere

_SLIDING, _COMBINED = 0.3, 0.03
"""The slips from which a wheel counts as locking, and as in combined slip."""
_LEAST_LOAD = 20.0
_ASSUMED_LOAD = COMMON["FNOMIN"].default
_OTHER_LOADS = (2000.0, 1000.0, 500.0, 200.0, 100.0, 50.0, 20.0, 10.0, 10e3, 30e3)
_POSITIVE = {"fx": ("PDX1",), "fy": ("PDY1", "PKY2", "PKY4")}


def check(tire: Tire, **inputs: ArrayLike) -> list[Finding]:
    """List what is implausible about a tire, with the errors first. A sound tire has nothing.

    Errors are judged at nominal pressure, upright, from 0.5 to 1.5 times the nominal load. What is
    odd only at other conditions is a warning. For a batch, each finding names its `member`.

    A classic tire that states no load is judged at 4000 N. If it is sound only at another load,
    one error says so. A note lists the keys of its file that act only in other programs.

    Args:
        tire: One tire, or a batch of them.
        inputs: The values of fz [N], kappa [-], alpha [rad], gamma [rad], pressure [Pa] or
            temperature [K] that you will use, in any shape. They are compared with the tested
            ranges.

    Returns:
        The findings, each with a `.severity`, a `.topic`, a `.channel` and a `.message`.
    """
    if not isinstance(tire, Tire) or not tire.shape:
        require_single(tire, "check")
    tires, findings = tire._mapped(np.array), []
    with np.errstate(all="ignore"):
        for member in np.ndindex(tire.shape):
            one = tires[member]
            own = *_of_inputs(one, inputs), *_at_its_load(one, _thorough), *_of_other_keys(one)
            findings += [replace(finding, member=member) for finding in own]
    return sorted(findings, key=lambda finding: finding.severity != "error")


def errors(tire: Tire) -> list[Finding]:
    """The errors that `check` finds in one tire, in a small part of its time."""
    with np.errstate(all="ignore"):
        return _errors(_at_its_load(tire, _essential))


def remark_where_unsound(tire: Tire, name: str, **inputs: ArrayLike | None) -> None:
    """Remark on the faults that these inputs of `forces` run into. `name` is the tire's name."""
    given = {key: np.asarray(x, float) for key, x in inputs.items() if x is not None}
    used = dict(zip(given, (x.ravel() for x in np.broadcast_arrays(*given.values())), strict=True))
    kappa, alpha = (np.abs(used.get(slip, 0.0)) for slip in ("kappa", "alpha"))
    held = {key: used[key] for key in HELD_CONDITIONS if key in used}
    faults = errors(tire)
    with np.errstate(all="ignore"):
        collapses = list(Survey(tire).faults_at(held)) if held else []
        forces = _curves(tire)
        if "fx" in forces and np.any(kappa > _SLIDING):
            faults += curves.of_locking(forces["fx"])
        if len(forces) == 2 and np.any((kappa > _COMBINED) & (alpha > _COMBINED)):
            faults += curves.of_combined_slip(*forces.values())
    for text in (*(fault.message for fault in faults), *collapses):
        remark(f"{name} is unsound here: " + text)
    remark_on_untested(tire, used.get("temperature"))


def remark_on_untested(tire: Tire, temperature: ArrayLike | None) -> None:
    """Remark on temperatures that the tire's terms do not cover."""
    if temperature is not None:
        for finding in _of_inputs(tire, {"temperature": temperature}):
            remark(finding.message + "; beyond that, its effect only levels off")


def _errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def _curves(tire: Tire) -> dict[str, Curves]:
    return {force: Curves(tire, force) for force in SLOPE if force in tire.channels}


def _essential(tire: Tire) -> Iterator[Finding]:
    """The findings of every check that can find an error."""
    if not np.isfinite(np.asarray(tire._values)).all():
        broken = [name for name, value in tire.coefficients().items() if not np.isfinite(value)]
        text = f"{', '.join(broken[:8])} are not finite. Training may have diverged"
        yield error("tire", None, text)
        return
    yield from (error("tire", None, conflict) for conflict in ranges.conflicts(tire))
    load = ranges.nominal_load(tire)
    if tire.model == "simple" and load < _LEAST_LOAD and not ranges.tested(tire, "fz"):
        yield error(
            "tire",
            None,
            f"the peak force is only about {load:.3g} N. D is probably in kN, or is a friction "
            "coefficient, which goes in Dx1 or Dy1. For a model tire, state FZMAX",
        )
    if not (forces := _curves(tire)):
        yield error("tire", None, "the tire gives no force: its main coefficients are zero")
    for force in forces.values():
        yield from curves.of_force(force)
    if "mz" in tire.channels:
        yield from curves.of_trail(tire)


def _thorough(tire: Tire) -> Iterator[Finding]:
    """The `_essential` findings, and the warnings of all other checks."""
    yield from _essential(tire)
    if not np.isfinite(np.asarray(tire._values)).all() or any(ranges.conflicts(tire)):
        return
    yield from _of_definition(tire)
    forces = _curves(tire)
    for force in forces.values():
        yield from curves.of_peak(force)
    yield from curves.of_free_rolling(tire)
    if "fx" in forces:
        yield from curves.of_locking(forces["fx"])
    if len(forces) == 2:
        yield from curves.of_combined_slip(*forces.values())
        yield from curves.of_lacking_terms(tire)
    survey = Survey(tire)
    errors_of_E = [force.name for force in forces.values() if force.E.max() > curves.LARGEST_E]
    for name, E, where in survey.curvatures():
        if E > curves.LARGEST_E and name not in errors_of_E:
            text = f"E of {name} is {E:.3g} at {where}, {curves.ABOVE_LARGEST_E}"
            yield warning("tire", {"Fx": "fx", "Fy": "fy"}.get(name[:2], "mz"), text)
    yield from survey.findings()


def _at_its_load(tire: Tire, judge: Callable[[Tire], Iterable[Finding]]) -> list[Finding]:
    """The findings of `judge`, or one in their place if an assumed load explains its errors."""
    findings = list(judge(tire))
    if not _errors(findings) or tire.model in coefficients.VERSIONS:
        return findings
    if tire.FNOMIN != _ASSUMED_LOAD or ranges.tested(tire, "fz") or curves.is_table_of_1987(tire):
        return findings
    others = {load: list(_thorough(tire.replace(FNOMIN=load))) for load in _OTHER_LOADS}
    if not (sound := [load for load, own in others.items() if not _errors(own)]):
        return findings
    load = min(sound, key=lambda load: len(others[load]))
    message = (
        f"the tire was judged at a nominal load of {_ASSUMED_LOAD:g} N, which is assumed where a "
        f"set states no FNOMIN, and there it has {len(_errors(findings))} error(s). "
        f"It has no error at {load:g} N, so it may be meant for such a load. "
        f"Add the true one to its coefficients, as in FNOMIN = {load:g}, or set it with "
        + call("mfjax.edit")
        + f". If it is meant for {_ASSUMED_LOAD:g} N, state FZMIN and FZMAX to see each fault"
    )
    return [error("tire", None, message)]


def _of_inputs(tire: Tire, inputs: Mapping[str, ArrayLike]) -> Iterator[Finding]:
    for name, given in inputs.items():
        if name not in CONDITIONS:
            raise InputError(f"check takes the inputs {', '.join(TESTED)}, not {name!r}")
        values = np.ravel(np.asarray(given, float))
        if name not in TESTED or not (tested := ranges.tested(tire, name)):
            continue
        if count := np.count_nonzero((values < tested[0]) | (values > tested[1])):
            yield warning(
                "beyond",
                None,
                f"{count} of {len(values)} values of {name} are an extrapolation: they run from "
                f"{_span(name, np.nanmin(values), np.nanmax(values))}, and the tire was tested "
                f"from {_span(name, *tested)}",
            )


def _of_other_keys(tire: Tire) -> Iterator[Finding]:
    if keys := ", ".join(acting_elsewhere(tire)):
        text = f"these keys change the forces in other programs, and not in mfjax: {keys}"
        yield Finding("note", text)


def _span(name: str, low: float, high: float) -> str:
    return shown(name, low, high).replace(", ", " to ")


def _of_definition(tire: Tire) -> Iterator[Finding]:
    """Warnings on the stated ranges, and on the main coefficients of an MF tire."""
    if ranges.has_assumed_load(tire):
        yield warning("data", None, "its load was assumed, and none was tested")
    for keys in ALL_RANGES:
        low, high = (getattr(tire, key) for key in keys)
        if low > high:
            text = f"{keys[0]} = {low:g} is above {keys[1]} = {high:g}. They may be swapped"
            yield warning("tire", None, text)
    load, tested = ranges.nominal_load(tire), ranges.tested(tire, "fz")
    if tested and not 0.9 * tested[0] <= load <= 1.1 * tested[1]:
        span = _span("fz", *tested)
        text = f"the nominal load of {shown('fz', load)} is outside the tested {span}"
        yield warning("tire", None, f"{text}. The range may be left over from another tire")
    if tire.model not in coefficients.VERSIONS:
        return
    for force, names in coefficients.ESSENTIAL.items():
        if odd := [f"{n} = {x:.3g}" for n in _POSITIVE[force] if (x := getattr(tire, n)) < 0]:
            cause = "Another sign may make up for it, as after a fit without bounds"
            yield warning("tire", force, f"{' and '.join(odd)} should be positive. {cause}")
        if 0 < len(zero := [name for name in names if not getattr(tire, name)]) < len(names):
            text = f"{force.capitalize()} is zero because {' and '.join(zero)} = 0"
            yield warning("tire", force, f"{text}. It was probably never fitted")
