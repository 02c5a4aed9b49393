"""What a fit returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from mfjax.fitting.scores import Score
from mfjax.models.tire import Tire


class Labels(dict[str, Any]):
    """A dict that can be a static part of a pytree."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def _static(**default: Any) -> Any:
    return field(metadata={"static": True}, repr=False, **default)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, kw_only=True)
class FitResult:
    tire: Tire
    """None if `ok` is false."""
    rmse: dict[str, float] = field(default_factory=dict)
    """By channel, on the rows swept for it. Keys such as "fy_combined" cover other rows."""
    stderr: dict[str, float] = field(default_factory=dict, repr=False)
    """Of each fitted coefficient, given the stages before its own."""
    start_costs: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    """By stage: each start's robust RMS error on the search's sample, the data's estimate first."""
    frozen: Mapping[str, str] = _static(default_factory=Labels)
    """Coefficients left neutral, with the reason."""
    scores: Mapping[str, Score] = _static(default_factory=Labels)
    """For each key of `rmse`: the rows that it covers, and the error at each load."""
    remarks: tuple[str, ...] = _static(default=())
    ok: bool = field(default=True, metadata={"static": True})
    message: str = field(default="", metadata={"static": True})
    """What was fitted, or why nothing was."""
