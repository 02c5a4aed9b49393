"""Tells a classic tire that is faulty from one that is only judged at the wrong load."""

from collections.abc import Callable, Iterable

from mfjax.analysis.checks.curves import is_table_of_1987
from mfjax.analysis.findings import Finding
from mfjax.errors import call
from mfjax.models import ranges
from mfjax.models.classic.family import COMMON
from mfjax.models.mf.coefficients import VERSIONS
from mfjax.models.tire import Tire

_ASSUMED = COMMON["FNOMIN"].default
_OTHER_LOADS = (2000.0, 1000.0, 500.0, 200.0, 100.0, 50.0, 20.0, 10.0, 10e3, 30e3)


def reviewed(tire: Tire, judge: Callable[[Tire], Iterable[Finding]]) -> list[Finding]:
    """The findings of `judge`, or one in their place if the assumed load explains its errors."""
    findings = list(judge(tire))
    errors = [finding for finding in findings if finding.severity == "error"]
    is_assumed = tire.model not in VERSIONS and tire.FNOMIN == _ASSUMED
    if not errors or not is_assumed or ranges.tested(tire, "fz") or is_table_of_1987(tire):
        return findings
    others = {load: list(judge(tire.replace(FNOMIN=load))) for load in _OTHER_LOADS}
    sound = [load for load, own in others.items() if all(x.severity != "error" for x in own)]
    if not sound:
        return findings
    load = min(sound, key=lambda load: len(others[load]))
    # A finding's first sentence has the fault, and the second its likely cause.
    fault = errors[0].message.partition(". ")[0]
    message = (
        f"the tire was judged at a nominal load of {_ASSUMED:g} N, which is assumed where a "
        f"set states no FNOMIN, and there {fault}. "
        f"It has no error at {load:g} N, so it may be meant for such a load. "
        f"Add the true one to its coefficients, as in FNOMIN = {load:g}, or set it with "
        + call("mfjax.edit")
        + f". If it is meant for {_ASSUMED:g} N, state FZMIN and FZMAX to see each fault"
    )
    return [Finding("error", message)]
