"""The settings of a fit, checked once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real

from mfjax.errors import InputError
from mfjax.fitting.mf_equations import fitted_coefficients
from mfjax.models.registry import model_named, require_known

MOST_STARTS = 2**16
_RADII = (0.01, 3.0)


@dataclass(frozen=True)
class Options:
    model: str
    starts: int
    seed: int
    radius: float | None
    bounds: Mapping[str, tuple[float, float]]

    def __post_init__(self) -> None:
        model_named(self.model)
        if not isinstance(self.starts, Integral) or not 1 <= self.starts <= MOST_STARTS:
            raise InputError(f"starts must be from 1 to {MOST_STARTS}, not {self.starts!r}")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"the seed must be a whole number from 0 up, not {self.seed!r}")
        radius = self.radius
        if radius is not None and not (
            isinstance(radius, Real) and _RADII[0] <= radius <= _RADII[1]
        ):
            raise InputError(
                f"the radius is in metres, from {_RADII[0]} to {_RADII[1]}: not {radius}"
            )
        require_known(self.model, self.bounds)
        for name, pair in self.bounds.items():
            if name not in fitted_coefficients(self.model != "mf52"):
                raise InputError(f"{name} is not fitted in {self.model}, so it takes no bounds")
            require_bounds(name, pair)


def require_bounds(name: str, pair: tuple[float, float]) -> None:
    try:
        low, high = pair
        sound = -math.inf < low <= high < math.inf
    except (TypeError, ValueError):
        sound = False
    if not sound:
        raise InputError(f"the bounds of {name} must be finite, as (low, high): not {pair}")
