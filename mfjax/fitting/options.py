"""The settings of a fit, checked once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real

from mfjax.errors import InputError
from mfjax.fitting import classic_terms
from mfjax.fitting.mf_equations import fitted_coefficients
from mfjax.models import registry
from mfjax.models.interface import Structure

MOST_STARTS = 2**16
_RADII = (0.01, 3.0)


@dataclass(frozen=True)
class Options:
    model: str
    starts: int
    seed: int
    radius: float | None
    bounds: Mapping[str, tuple[float, float]]
    combining: str | None = None
    trail: bool = False
    """Fit Mz of the simple models through a trail."""
    nominal: Mapping[str, float] = field(default_factory=dict)
    """FNOMIN and the like, where they should not come from the data."""
    squared: bool = False
    """Plain least squares, for data without wild points."""

    def structure(self) -> Structure:
        return registry.structure_of(
            self.model, None, self.combining, (0, 0, 0) * (self.model == "per-load")
        )

    def __post_init__(self) -> None:
        self.structure()
        if self.combining and self.model in registry.MF_MODELS:
            raise InputError(
                f"{self.model} fits its own terms for combined slip, and takes no rule"
            )
        if self.trail and self.model not in ("simple", "per-load"):
            raise InputError("the choice of a trail for Mz is for the models simple and per-load")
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
        if self.model in registry.MF_MODELS:
            fitted = fitted_coefficients(self.model != "mf52")
        else:
            fitted = classic_terms.fitted_coefficients(self.model)
        # The bounds of a per-load tire hold at every load, under the names of "simple".
        named = registry.structure_of("simple" if self.model == "per-load" else self.model)
        spelt = {
            registry.spellings(named).get(str(n).upper(), n): b for n, b in self.bounds.items()
        }
        object.__setattr__(self, "bounds", spelt)
        registry.require_known(named, self.bounds)
        for name, pair in self.bounds.items():
            if name not in fitted:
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
