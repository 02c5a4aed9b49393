"""One fit that is to be done, with its settings."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from mfjax.fitting.carcass.lag import Lag
from mfjax.fitting.lsq.losses import Loss
from mfjax.measurements.container import Measurements
from mfjax.models import registry
from mfjax.models.interface import Structure
from mfjax.models.tire import Tire

Bounds = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Choices:
    """What `initial`, `free`, `fixed` and `bounds` say of each coefficient."""

    values: Mapping[str, float] = field(default_factory=dict)
    """The coefficients of the initial tire, and those fixed at a value."""
    bounds: Bounds = field(default_factory=dict)
    held: Mapping[str, str] = field(default_factory=dict)
    """The coefficients that must not be fitted, with the reason."""
    asked: frozenset[str] = frozenset()
    """The coefficients named as free or given bounds. They are fitted even if usually held."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    """The keywords of `fit`, which describes them."""

    model: Any = None
    starts: int = 64
    seed: int = 0
    radius: float | None = None
    bounds: Bounds | None = None
    combining: str | None = None
    trail: bool = False
    initial: Tire | None = None
    free: Iterable[str] | None = None
    fixed: Iterable[str] | Mapping[str, float] | None = None
    stages: Iterable[str] | None = None
    nominal_load: float | None = None
    nominal_pressure: float | None = None
    weights: str = "own"
    loss: str | Callable[[Any, Any], Any] = "tukey"
    optimizer: Any = None
    optimizer_steps: int = 500
    plausible: bool = True
    sliding_ratio: float | None = None
    size: str | None = None
    width: float | None = None
    aspect_ratio: float | None = None
    rim_radius: float | None = None
    rim_width: float | None = None
    side: str | None = None
    temperature: bool = False

    choices: Choices = field(default_factory=Choices, repr=False)

    def structure(self) -> Structure:
        """The model, axes and combining rule of the tire to be fitted."""
        if self.initial is None:
            return registry.structure_of(self.model, None, self.combining)
        model, axes, rule, loads = self.initial._structure
        return registry.structure_of(model, axes, self.combining or rule, loads)

    def stated(self) -> dict[str, Any]:
        """The keywords that differ from their defaults."""
        keywords = (f for f in fields(self) if f.name != "choices")
        return {f.name: x for f in keywords if (x := getattr(self, f.name)) != f.default}

    def asks_for(self, part: str) -> bool:
        return self.stages is None or part in self.stages

    def fits_the_carcass(self) -> bool:
        """Whether the spring and the lags are fitted. One who refits a part wants that alone."""
        return self.initial is None or not (self.free or self.stages)

    def keeps_a_tire(self) -> bool:
        """Whether some coefficients keep the values of an initial tire."""
        return self.initial is not None and bool(self.choices.held)

    def cost(self) -> Loss:
        if isinstance(self.loss, str):
            return Loss(self.loss)
        return Loss("tukey", self.loss, self.optimizer, self.optimizer_steps)


@dataclass(frozen=True)
class WarmStart:
    """The result of a fit to nearly the same data. It is polished, and no search is made."""

    values: Mapping[str, float]
    frozen: Mapping[str, str]
    weight_factors: Mapping[str, Mapping[str, float]]
    """By stage and topic: the factor on the weight of the priors or limits that it ended with."""


@dataclass(frozen=True)
class Task:
    data: Measurements
    options: Options
    nominal_speed: float | None = None
    """LONGVL [m/s]. By default it is the middle speed of the data."""
    warm_start: WarmStart | None = None
    prior_seed: tuple[int, ...] | None = None
    """A bootstrap draws the means of the priors with this seed, so that it shows their spread."""
    lags: tuple[Lag, ...] = ()
    """How the forces lag behind the slips in these data."""
    is_repeat: bool = False
    """Whether it repeats a fit for its forces alone, so that the carcass is not fitted."""
