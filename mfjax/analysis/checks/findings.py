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

    def __str__(self) -> str:
        return f"{self.severity}: {self.message}"
