"""`check`: whether a tire behaves like one, and the likely cause where it does not.

It runs in NumPy, since a few thousand points take less time than compiling would.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from jax.typing import ArrayLike

from mfjax.analysis.checks import assumed_load, collapse, curves, limits, sliding
from mfjax.analysis.checks.survey import Survey
from mfjax.analysis.findings import Finding
from mfjax.errors import remark
from mfjax.models.tire import Tire, require_single

_SLIDING, _COMBINED = 0.3, 0.03
"""The slips from which a wheel counts as locking, and as in combined slip."""


def check(tire: Tire, **inputs: ArrayLike) -> list[Finding]:
    """List what is implausible about a tire, with the errors first. A sound tire has nothing.

    Errors are judged at nominal pressure, upright, from 0.5 to 1.5 times the nominal load. What is
    odd only in the corners of the tire's tested ranges is a warning. For a batch, each finding
    names its `member`.

    A classic tire that states no load is judged at 4000 N. If it is sound only at another load,
    one error says so.

    Args:
        tire: One tire, or a batch of them.
        inputs: The values of fz [N], kappa [-], alpha [rad], gamma [rad], pressure [Pa] or
            temperature [K] that you will use, in any shape. They are compared with the tested
            ranges.

    Returns:
        The findings, each with a `.severity` and a `.message`.
    """
    if not isinstance(tire, Tire) or not tire.shape:
        require_single(tire, "check")
    tires, findings = tire._mapped(np.array), []
    with np.errstate(all="ignore"):
        for member in np.ndindex(tire.shape):
            one = tires[member]
            own = *limits.of_inputs(one, inputs), *assumed_load.reviewed(one, _findings)
            findings += [replace(finding, member=member) for finding in own]
    return sorted(findings, key=lambda finding: finding.severity != "error")


def errors(tire: Tire) -> list[Finding]:
    return [finding for finding in check(tire) if finding.severity == "error"]


def remark_where_unsound(tire: Tire, name: str, **inputs: ArrayLike | None) -> None:
    """Remark on the faults that these inputs of `forces` run into. `name` is the tire's name."""
    given = {key: np.asarray(x, float) for key, x in inputs.items() if x is not None}
    used = dict(zip(given, (x.ravel() for x in np.broadcast_arrays(*given.values())), strict=True))
    kappa, alpha = (np.abs(used.get(slip, 0.0)) for slip in ("kappa", "alpha"))
    with np.errstate(all="ignore"):
        faults = [*errors(tire), *collapse.at_inputs(tire, used)]
        surveys = _surveys(tire)
        if "fx" in surveys and np.any(kappa > _SLIDING):
            faults += sliding.of_locking(surveys["fx"])
        if len(surveys) == 2 and np.any((kappa > _COMBINED) & (alpha > _COMBINED)):
            faults += sliding.of_combined_slip(*surveys.values())
    for fault in faults:
        remark(f"{name} is unsound here: " + fault.message)
    remark_on_untested(tire, used.get("temperature"))


def remark_on_untested(tire: Tire, temperature: ArrayLike | None) -> None:
    """Remark on temperatures that the tire's terms do not cover."""
    if temperature is not None:
        for finding in limits.of_inputs(tire, {"temperature": temperature}):
            remark(finding.message + "; beyond that, its effect only levels off")


def _surveys(tire: Tire) -> dict[str, Survey]:
    return {channel: Survey(tire, channel) for channel in ("fx", "fy") if channel in tire.channels}


def _findings(tire: Tire) -> Iterator[Finding]:
    if broken := [name for name, value in tire.coefficients().items() if not np.isfinite(value)]:
        yield Finding(
            "error", f"{', '.join(broken[:8])} are not finite. Training may have diverged"
        )
        return
    yield from limits.of_definition(tire)
    surveys = _surveys(tire)
    if not surveys:
        yield Finding("error", "the tire gives no force: its main coefficients are zero")
    for survey in surveys.values():
        yield from curves.of_force(survey)
    yield from curves.of_moments(tire)
    if "fx" in surveys:
        yield from sliding.of_locking(surveys["fx"])
    if len(surveys) == 2:
        yield from sliding.of_combined_slip(*surveys.values())
        yield from sliding.of_lacking_terms(tire)
    yield from limits.of_curvatures(tire)
    yield from limits.of_corners(tire)
    yield from (fall.finding() for fall in collapse.collapses(tire))
