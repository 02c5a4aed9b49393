"""The one kind of finding, which checks and fits make, and the verdict that follows from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args

Severity = Literal["error", "warning", "note"]
Grade = Literal["good", "rough", "unsound"]
Topic = Literal[
    "misfit",
    "undetermined",
    "sign",
    "collapse",
    "data",
    "peak",
    "cover",
    "beyond",
    "tire",
    "method",
]
"""What a finding is about, in the order in which a user should hear of them."""

UNSOUND_ERROR, ROUGH_ERROR = 0.25, 0.1
"""A fit is unsound, or rough, from a typical error of this share of its peak."""


@dataclass(frozen=True)
class Finding:
    """Something to know of a tire, from `mfjax.check` or from its fit.

    Attributes:
        severity: It is "error" for what no tire does, and for a fit that is of no use. It is
            "warning" for what is unusual or uncertain. A fit also has "note", for what is usual
            but limits its verdict.
        message: The fault, with its figures and their units, and its likely cause.
        member: In a batch: the index of the tire, as in `tires[finding.member]`.
        topic: It is "misfit" if the curve does not follow its data, and "undetermined" if the data
            leave it open. "sign" and "data" concern how the data were measured or read. The tire
            may "collapse" within its test, or fail "beyond" it, and its "peak" may be untested.
            "cover" is what else the verdict leaves out.
            "tire" is any other trait of the tire, and "method" is how the fit went about it.
        channel: The force or moment that it concerns, such as "fy", or None for the whole tire.
    """

    severity: Severity
    message: str
    member: tuple[int, ...] = ()
    topic: Topic = "tire"
    channel: str | None = None

    def __str__(self) -> str:
        place = f" in tire {', '.join(map(str, self.member))}" if self.member else ""
        return f"{self.severity}{place}: {self.message}"


def warning(topic: Topic, channel: str | None, message: str) -> Finding:
    return Finding("warning", message, topic=topic, channel=channel)


def error(topic: Topic, channel: str | None, message: str) -> Finding:
    return Finding("error", message, topic=topic, channel=channel)


def urgency(finding: Any) -> tuple[int, int]:
    """A key that sorts whatever has a severity and a topic, the most serious first."""
    return get_args(Severity).index(finding.severity), get_args(Topic).index(finding.topic)


def grade(findings: Iterable[Finding], channel: str | None = None) -> Grade:
    """The verdict on one channel, or by default on the whole tire."""
    own = [x for x in findings if channel is None or x.channel in (channel, None)]
    if any(x.severity == "error" for x in own):
        return "unsound"
    return "rough" if any(x.topic in ("misfit", "undetermined") for x in own) else "good"
