"""What a plausibility check reports."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    """One result of `mfjax.check`."""

    severity: Severity
    """"error" is for what no tire does.

    "warning" is for what is unusual, or only in the corners of the ranges.
    """
    message: str
    """The fault, with its figures and their units, and its likely cause."""
    member: tuple[int, ...] = ()
    """In a batch: the index of the tire, as in `tires[finding.member]`."""

    def __str__(self) -> str:
        place = f" in tire {', '.join(map(str, self.member))}" * bool(self.member)
        return f"{self.severity}{place}: {self.message}"
