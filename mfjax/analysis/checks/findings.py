"""What a plausibility check reports."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    """One result of `mfjax.check`.

    Attributes:
        severity: It is "error" for what no tire does. It is "warning" for what is unusual, or
            occurs only in the corners of the ranges.
        message: The fault, with its figures and their units, and its likely cause.
        member: In a batch: the index of the tire, as in `tires[finding.member]`.
    """

    severity: Severity
    message: str
    member: tuple[int, ...] = ()

    def __str__(self) -> str:
        place = f" in tire {', '.join(map(str, self.member))}" * bool(self.member)
        return f"{self.severity}{place}: {self.message}"
