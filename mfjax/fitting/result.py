"""What a fit returns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import jax
import numpy as np

from mfjax.analysis.figures import factors
from mfjax.analysis.findings import Finding, Grade, grade, warning
from mfjax.errors import InputError, message_of
from mfjax.fitting import screening
from mfjax.fitting.carcass.lag import Lag
from mfjax.fitting.nuisances import Nuisances
from mfjax.fitting.planning.estimates import Estimate
from mfjax.fitting.planning.options import Options
from mfjax.fitting.planning.state import Doubt
from mfjax.fitting.quality.scores import Score
from mfjax.fitting.quality.trust import Trust
from mfjax.fitting.search.covariance import Covariance
from mfjax.fitting.search.stage import Solution
from mfjax.measurements.container import Measurements
from mfjax.models.printing import figure, main_figures
from mfjax.models.quantities import OUTPUTS, TESTED
from mfjax.models.ranges import nominal_load
from mfjax.models.tire import Tire


class HashableDict(dict[str, Any]):
    """A dict that can be a static part of a pytree."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


@dataclass(frozen=True, eq=False)
class Record:
    """What later studies of a fit need to know of it."""

    options: Options
    covariances: list[Covariance]
    outlier_thresholds: dict[str, float]
    """By stage: the error beyond which a row had little or no influence."""
    solutions: dict[str, Solution]
    """The latest solution of each stage."""
    lags: tuple[Lag, ...] = ()
    trust: Mapping[str, Trust] = field(default_factory=dict)
    """By fitted channel."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """The parts that were not fitted, such as "mz" and "fy_combined", with the reason."""
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """What the data cover of each input."""
    left_open: Sequence[Covariance] = ()
    """What bands add to `covariances`, for undetermined terms and the misfit of the stiffness."""
    measured: tuple[str, ...] = ()
    """The channels of the data."""
    estimates: Mapping[str, Estimate] = field(default_factory=dict)
    """The rough figures of each fitted force."""
    trail: float = 0.0
    """The first guess of the pneumatic trail [m]."""
    doubts: tuple[Doubt, ...] = ()
    nuisances: Nuisances = field(default_factory=Nuisances)
    carcass: Callable[[], Mapping[str, str]] = dict
    """It makes the words of `FitResult.carcass`, which few of a fleet's results are asked for."""

    def beside_the_covariances(self) -> list[Covariance]:
        """All that a band adds to `covariances`. It holds for the tire `with_spans`."""
        return [*self.left_open, *(doubt.covariance for doubt in self.doubts)]

    def with_spans(self, tire: Tire) -> Tire:
        """The same forces, from a tire in which the terms of the `doubts` have their meaning."""
        return tire.replace(**{n: x for doubt in self.doubts for n, x in doubt.spans.items()})

    def roots_of_doubts(self) -> Iterator[tuple[tuple[str, ...], np.ndarray]]:
        """For each doubt: its terms, and a matrix that turns standard normal draws into theirs."""
        for block in (doubt.covariance for doubt in self.doubts):
            variances, axes = np.linalg.eigh(block.white)
            yield block.names, axes * np.sqrt(np.maximum(variances, 0))

    def usable(self, data: Measurements) -> screening.Usable:
        """The rows of the data as the fit saw them."""
        usable = screening.usable(data, self.options, self.lags)
        return usable._replace(rows=self.nuisances.removed_from(usable.rows))


def _static(**default: Any) -> Any:
    return field(metadata={"static": True}, repr=False, **default)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class FitResult:
    """A fitted tire, its errors in N and N·m, and what the data left open.

    Attributes:
        tire: The fitted tire, or None if `ok` is false.
        rmse: Each channel's RMSE on the rows swept for it. Keys such as "fy_combined" cover other
            rows.
        stderr: The standard error of each fitted coefficient, given the stages before its own.
        start_costs: By stage: the robust RMS error on a sample of each start that was tried, the
            data's estimate first.
        frozen: Coefficients that were not fitted, with the reason.
        at_bound: The coefficients that ended on one of their bounds.
        peak_not_reached: By force: the loads [N] at which it still rises at the last measured slip.
        scores: For each key of `rmse`: the rows that it covers, and the error at each load. Its
            `net` is the RMSE without what the rig has added, such as an offset or vibration.
        findings: All that the fit found, with the errors of `mfjax.check`. The verdicts follow.
        ok: False if `fit_many` could not fit this data set.
        message: What was fitted, or why nothing was.
        id: By column: the cell that names this tire, if `fit_many` split a table with `by`.
    """

    tire: Tire
    rmse: dict[str, float] = field(default_factory=dict)
    stderr: dict[str, float] = field(default_factory=dict, repr=False)
    start_costs: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    frozen: Mapping[str, str] = _static(default_factory=HashableDict)
    at_bound: tuple[str, ...] = _static(default=())
    peak_not_reached: Mapping[str, tuple[float, ...]] = _static(default_factory=HashableDict)
    scores: Mapping[str, Score] = _static(default_factory=HashableDict)
    findings: tuple[Finding, ...] = _static(default=())
    ok: bool = field(default=True, metadata={"static": True})
    message: str = field(default="", metadata={"static": True})
    id: Mapping[str, Any] = _static(default_factory=HashableDict)
    _reading: tuple[str, ...] = _static(default=())
    _record: Record | None = field(default=None, repr=False, metadata={"static": True})

    @cached_property
    def trust(self) -> Mapping[str, str]:
        """By fitted channel, in words: its verdict, where that holds, and what limits it."""
        return {name: self._judged[name].line(own) for name, own in self.grades.items()}

    @cached_property
    def carcass(self) -> Mapping[str, str]:
        """By topic, in words: corrections, what the rig has added, radii, relaxation, temperature
        and heating, and what is estimated.
        """
        return self._record.carcass() if self._record else {}

    @property
    def _judged(self) -> Mapping[str, Trust]:
        return self._record.trust if self._record else {}

    @property
    def grade(self) -> Grade:
        """The verdict on the whole tire: "good", "rough" or "unsound". It is the worst of all."""
        return grade(self.findings) if self.ok else "unsound"

    @property
    def grades(self) -> dict[str, Grade]:
        """The verdict on each fitted channel, within the ranges that `trust` states."""
        return {channel: grade(self.findings, channel) for channel in self._judged}

    @property
    def remarks(self) -> tuple[str, ...]:
        """The warnings that the fit gave, which are the messages of all findings but the notes."""
        return tuple(
            "the tire fails its check: " + x.message
            if x.severity == "error" and x.topic != "misfit"
            else x.message
            for x in self.findings
            if x.severity != "note"
        )

    @property
    def correlation(self) -> dict[str, dict[str, float]]:
        """The correlations within each stage, from -1 to 1, as in `correlation["PDY1"]["PCY1"]`."""
        return {
            name: dict(zip(block.names, row, strict=True))
            for block in record_of(self).covariances
            for name, row in zip(block.names, block.correlation().tolist(), strict=True)
        }

    def _headlines(self) -> dict[str, str]:
        """The lines of `carcass` without which the errors would be misread."""
        return {n: x for n, x in self.carcass.items() if n.startswith(("corrections", "net "))}

    def __repr__(self) -> str:
        lines = [f"FitResult: {self.message}" if self.ok else f"FitResult, failed: {self.message}"]
        lines += [repr(self.tire)] * self.ok
        for channel, words in self.trust.items():
            error = f"{figure(self.rmse.get(channel))} {OUTPUTS[channel].unit}"
            if (score := self.scores.get(channel)) and score.net:
                error += f" ({figure(score.net)} net)"
            lines.append(f"{channel.capitalize()}: RMSE {error}; {words}")
        lines += [
            f"{topic[0].upper()}{topic[1:]}: {line}" for topic, line in self._headlines().items()
        ]
        if self.ok and main_figures(self.tire):
            lines += _formulas(self.tire)
        if self.remarks:
            lines.append(f"It has {len(self.remarks)} remark(s); see .remarks")
        return "\n  ".join(lines)


def _formulas(tire: Tire) -> Iterator[str]:
    load = nominal_load(tire)
    for channel in (name for name in ("fx", "fy", "mz") if name in tire.channels):
        if f := factors(tire, channel, {"fz": load}):
            sizes = ", ".join(f"{name} {figure(round(getattr(f, name), 4) + 0)}" for name in "BCDE")
            yield f"{channel.capitalize()} at {figure(load)} N has {sizes}"


def as_tested(result: FitResult) -> Tire:
    """The tire with the tested ranges of this fit alone, and not those of an initial tire."""
    record = record_of(result)
    if record.options.initial is None:
        return result.tire
    own = {name: ends for name, ends in record.ranges.items() if name != "temperature"}
    return result.tire.replace(
        **{key: x for name, ends in own.items() for key, x in zip(TESTED[name], ends, strict=True)}
    )


def failure(error: InputError, remarks: tuple[str, ...] = ()) -> FitResult:
    findings = tuple(warning("data", None, text) for text in remarks)
    return FitResult(tire=None, ok=False, message=message_of(error), findings=findings)  # type: ignore[arg-type]


def record_of(result: FitResult) -> Record:
    if not isinstance(result, FitResult):
        raise InputError(f"expected the result of mfjax.fit, not {type(result).__name__}")
    if result._record is None:
        raise InputError("this fit failed: " + result.message)
    return result._record
