"""What a fit returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np

from mfjax.analysis import checks
from mfjax.errors import InputError
from mfjax.fitting.options import Options
from mfjax.fitting.scores import Score
from mfjax.fitting.stage import Solution
from mfjax.fitting.uncertainty import Covariance
from mfjax.models.tire import Tire

FAILED_CHECK = "the tire fails its check: "


class Labels(dict[str, Any]):
    """A dict that can be a static part of a pytree."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


@dataclass(frozen=True, eq=False)
class Record:
    """What later studies of a fit need to know of it."""

    options: Options
    covariances: list[Covariance]
    wild_from: dict[str, float]
    """By stage: the error beyond which a row had little or no say."""
    solutions: dict[str, Solution]
    """Of the stages that had the last word."""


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
    """Coefficients that were not fitted, with the reason."""
    at_bound: tuple[str, ...] = _static(default=())
    peak_not_reached: Mapping[str, tuple[float, ...]] = _static(default_factory=Labels)
    """By force: the loads at which it still rises at the last measured slip."""
    scores: Mapping[str, Score] = _static(default_factory=Labels)
    """For each key of `rmse`: the rows that it covers, and the error at each load."""
    trust: Mapping[str, str] = _static(default_factory=Labels)
    """By fitted channel, in words: where it rests on data, and what is an extrapolation."""
    remarks: tuple[str, ...] = _static(default=())
    ok: bool = field(default=True, metadata={"static": True})
    message: str = field(default="", metadata={"static": True})
    """What was fitted, or why nothing was."""
    _record: Record | None = field(default=None, repr=False, metadata={"static": True})

    @property
    def correlation(self) -> dict[str, dict[str, float]]:
        """Between the fitted coefficients of each stage, as in `correlation["PDY1"]["PCY1"]`."""
        return {
            name: dict(zip(block.names, row, strict=True))
            for block in record_of(self).covariances
            for name, row in zip(block.names, block.correlation().tolist(), strict=True)
        }


def record_of(result: FitResult) -> Record:
    if not isinstance(result, FitResult):
        raise InputError(f"expected the result of mfjax.fit, not {type(result).__name__}")
    if result._record is None:
        raise InputError(f"this fit failed: {result.message}")
    return result._record


def checked(result: FitResult) -> FitResult:
    """With the errors of `check` among its remarks."""
    errors = checks.errors(result.tire) if result.ok else []
    return replace(result, remarks=(*result.remarks, *(FAILED_CHECK + text for text in errors)))
