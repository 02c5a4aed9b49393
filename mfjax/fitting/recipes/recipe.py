"""What the fitter asks of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from mfjax.fitting.planning.estimates import Estimate
from mfjax.fitting.planning.options import Options
from mfjax.fitting.planning.setup import Setup
from mfjax.fitting.planning.state import State
from mfjax.fitting.planning.terms import TermGroup
from mfjax.fitting.search.equation import Equation
from mfjax.models.interface import Coefficients, Structure
from mfjax.models.tire import Tire

Part = Callable[[Setup, State], State]
"""Fits one part of a tire, such as its pure Fy, or raises `CannotFit` and changes nothing."""


class Recipe(ABC):
    """How one model is fitted. It holds no state, so one instance serves all fits."""

    model: str
    channels: tuple[str, ...]
    conditions: tuple[str, ...] = ("fz", "gamma")
    """The held conditions that the model has terms for."""
    offers_trail = False
    """Whether Mz can be fitted as a trail times Fy, in place of a curve of its own."""
    can_warm_start = True
    """Whether a fit to similar data has the same coefficients, so that one can start the other."""
    bounds_model: str | None = None
    """The model whose coefficients name the bounds, if that is another one."""

    @property
    @abstractmethod
    def parts(self) -> Mapping[str, Part]:
        """The parts in the order of fitting, beginning with "fy" and "fx"."""

    @abstractmethod
    def fittable(self, initial: Tire | None) -> set[str]:
        """The coefficients that a user may free, fix or bound."""

    @abstractmethod
    def first_values(self, options: Options) -> dict[str, float]:
        """The coefficients before the first stage: the defaults, and those that the user gave."""

    @abstractmethod
    def equations(self, setup: Setup) -> dict[Equation, int]:
        """The equations that the parts will probably use, in order, each with its number of rows.

        They are compiled ahead, while the first stage runs.
        """

    @abstractmethod
    def never_fitted(self, setup: Setup, state: State) -> dict[str, str]:
        """At the end: the coefficients that no stage took up, with the reason."""

    @abstractmethod
    def terms_near(
        self, structure: Structure, p: Coefficients, channel: str, force: Estimate
    ) -> Sequence[TermGroup]:
        """All the terms of one channel, at the scale of an existing tire. Numbers may be traced.

        `force` describes the tire's Fx for that channel, and its Fy for all the others.
        """

    def after_skipping(self, setup: Setup, state: State, part: str, reason: str) -> State:
        """The state in which the fit goes on when a part cannot be fitted."""
        return state.with_skipped(part, reason)

    def ruled_out(self, setup: Setup) -> tuple[Collection[str], str]:
        """The measured channels that the options leave no way to fit, and a remark that says so."""
        return (), ""

    def closing_remarks(self, setup: Setup, state: State) -> Iterable[str]:
        return ()

    def uses_trail(self, tire: Tire) -> bool:
        return False
