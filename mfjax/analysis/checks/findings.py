"""What a plausibility check reports."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    severity: Severity
    """An error is not a tire's behaviour. A warning is unusual, or outside the working range."""
    message: str
    """The numbers, and the likely cause."""

    def __str__(self) -> str:
        return f"{self.severity}: {self.message}"
