"""`check`: whether a tire behaves like one, and the likely cause where it does not.

It runs in NumPy, since a few thousand points take less time than compiling would.
"""

from collections.abc import Iterator

import numpy as np
from jax.typing import ArrayLike

from mfjax.analysis import curve_checks, range_checks
from mfjax.analysis.findings import Finding
from mfjax.analysis.survey import Survey
from mfjax.models.tire import Tire, require_single


def check(tire: Tire, **inputs: ArrayLike) -> list[Finding]:
    """Plausibility findings, errors first. A sound tire has none.

    Errors are judged at nominal pressure, upright, from 0.5 to 1.5 times the nominal load. What
    is odd only in the corners of the tire's stated ranges is a warning.

    Args:
        inputs: Any of fz, kappa, alpha, gamma and pressure that you will use. They are compared
            with the tested ranges.
    """
    require_single(tire, "check")
    with np.errstate(all="ignore"):
        found = [*range_checks.of_inputs(tire, inputs), *_findings(tire)]
    return sorted(found, key=lambda finding: finding.severity != "error")


def _findings(tire: Tire) -> Iterator[Finding]:
    if broken := [name for name, value in tire.coefficients().items() if not np.isfinite(value)]:
        yield Finding(
            "error", f"{', '.join(broken[:8])} are not finite. Training may have diverged"
        )
        return
    yield from range_checks.of_definition(tire)
    surveys = [Survey(tire, channel) for channel in ("fx", "fy") if channel in tire.channels]
    if not surveys:
        yield Finding("error", "the tire gives no force: its main coefficients are zero")
    for survey in surveys:
        yield from curve_checks.of_force(survey)
    yield from curve_checks.of_moments(tire)
    if len(surveys) == 2:
        yield from curve_checks.of_combined_slip(*surveys)
    yield from range_checks.of_curvatures(tire)
    yield from range_checks.of_corners(tire)
