"""A tire while it is being fitted. Each stage takes one state and gives the next."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from mfjax.fitting.planning.estimates import Estimate
from mfjax.fitting.planning.setup import Scope
from mfjax.fitting.search.covariance import Covariance
from mfjax.fitting.search.stage import Solution


@dataclass(frozen=True)
class Solved:
    """One stage that has been solved."""

    name: str
    scope: Scope
    solution: Solution
    provisional: bool = False
    """Whether its coefficients only guide later stages, and are no part of the tire."""


@dataclass(frozen=True)
class Doubt:
    """Terms that the tire lacks, though the rows do not rule them out."""

    spans: Mapping[str, float]
    """The coefficients that give those terms their meaning."""
    covariance: Covariance


@dataclass(frozen=True, eq=False)
class State:
    values: Mapping[str, float]
    """The coefficients so far."""
    estimates: Mapping[str, Estimate]
    """By force: its rough figures, from the data or else from the initial tire."""
    trail: float = 0.0
    """The first guess of the pneumatic trail [m], once Mz has been fitted."""
    provisional: Mapping[str, float] = field(default_factory=dict)
    """The coefficients that provisional stages gave."""
    frozen: Mapping[str, str] = field(default_factory=dict)
    """The coefficients that were not fitted, with the reason."""
    history: tuple[Solved, ...] = ()
    fitted: frozenset[str] = frozenset()
    """The parts that are done, such as "fy" and "fy_combined"."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """The parts that could not be fitted, with the reason."""
    assumed: tuple[str, ...] = ()
    """The forces that were given the combined-slip terms of an ordinary tire."""
    doubts: tuple[Doubt, ...] = ()

    def with_estimate(self, channel: str, estimate: Estimate) -> "State":
        return replace(self, estimates={**self.estimates, channel: estimate})

    def with_values(self, values: Mapping[str, float]) -> "State":
        return replace(self, values={**self.values, **values})

    def with_frozen(self, reasons: Mapping[str, str]) -> "State":
        return replace(self, frozen={**self.frozen, **reasons})

    def with_solved(self, stage: Solved) -> "State":
        values = stage.solution.values
        frozen = {name: reason for name, reason in self.frozen.items() if name not in values}
        state = replace(self, frozen=frozen, history=(*self.history, stage))
        return state.with_values(values).with_frozen(stage.solution.frozen)

    def with_skipped(self, part: str, reason: str) -> "State":
        return replace(self, skipped={**self.skipped, part: reason})

    @functools.cached_property
    def solved(self) -> frozenset[str]:
        """The coefficients that some stage has searched for."""
        return frozenset(name for stage in self.history for name in stage.solution.values)

    def first(self) -> dict[str, Solved]:
        """For each name of a stage, the first stage of that name."""
        names = dict.fromkeys(stage.name for stage in self.history)
        return {name: next(x for x in self.history if x.name == name) for name in names}

    def last_solutions(self) -> dict[str, Solution]:
        """The latest solution of each stage. That of "fx_combined" replaces that of "fx"."""
        solutions = {stage.name: stage.solution for stage in self.history}
        return {n: x for n, x in solutions.items() if n != "fx" or "fx_combined" not in solutions}

    def covariances(self, channel: str = "") -> tuple[list[Covariance], list[Covariance]]:
        """The `covariance` and the `left_open` of each stage, of one channel or of all.

        A coefficient is in those of the last stage that fitted it.
        """
        fitted: list[Covariance] = []
        left_open: list[Covariance] = []
        for stage in (x for x in self.history if x.name.startswith(channel) and not x.provisional):
            own = stage.solution
            later = {*own.values, *own.left_open.names}
            fitted = [*(block.without(own.values) for block in fitted), own.covariance]
            left_open = [*(block.without(later) for block in left_open), own.left_open]
        return fitted, left_open

    def at_bound(self) -> tuple[str, ...]:
        latest = {name: name in x.on_bound for x in self._final_solutions() for name in x.values}
        return tuple(name for name, is_at_bound in latest.items() if is_at_bound)

    def outlier_thresholds(self) -> dict[str, float]:
        """By stage: the error beyond which a row had little or no influence."""
        return {
            name: max(x.solution.outlier_threshold for x in self.history if x.name == name)
            for name in self.first()
        }

    def _final_solutions(self) -> list[Solution]:
        return [stage.solution for stage in self.history if not stage.provisional]
