"""One fit that is to be done."""

from collections.abc import Mapping
from dataclasses import dataclass

from mfjax.fitting.carcass.rolling import Lag
from mfjax.fitting.planning.options import Options
from mfjax.measurements.container import Measurements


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
