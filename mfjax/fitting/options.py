"""The settings of a fit, checked once."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from mfjax.errors import InputError
from mfjax.fitting import losses
from mfjax.fitting.choices import Bounds, Choices, choose
from mfjax.models import registry
from mfjax.models.interface import Structure
from mfjax.models.tire import Tire, require_single

MOST_STARTS, _MOST_STEPS = 2**16, 10**6
WEIGHTS = ("own", "none", "load")
_MF_STAGES = ("fy", "fx", "fx_combined", "fy_combined", "mz", "mz_combined", "mx", "my")
_AMOUNTS = {
    "radius": ("metres", 0.01, 3.0),
    "nominal_load": ("newtons", 0.1, 1e7),
    "nominal_pressure": ("pascals", 5e3, 5e6),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    """The keywords of `fit`."""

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

    _nominal_speed: float | None = None
    _earlier: Any = None
    """A `FitResult` for nearly the same data. Its coefficients are polished, with no search."""
    _draw: tuple[int, int] | None = None
    """A bootstrap's seed and the number of its sample, for which the priors are drawn too."""
    choices: Choices = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._follow_initial()
        self._require_numbers()
        self._require_methods()
        for name in ("free", "fixed", "stages"):
            self._set(name, _listed(name, getattr(self, name)))
        known = _MF_STAGES if self.model in registry.MF_MODELS else ("fy", "fx", "mz")
        if unknown := [name for name in self.stages or () if name not in known]:
            raise InputError(
                f"{self.model} has no stage {unknown[0]!r}; choose from {', '.join(known)}"
            )
        self._set("choices", choose(self.model, self.initial, self.free, self.fixed, self.bounds))

    def structure(self) -> Structure:
        if self.initial is None:
            loads = (0, 0, 0) * (self.model == "per-load")
            return registry.structure_of(self.model, None, self.combining, loads)
        model, axes, rule, loads = self.initial._structure
        return registry.structure_of(model, axes, self.combining or rule, loads)

    def stated(self) -> dict[str, Any]:
        """The keywords that differ from their defaults."""
        public = (f for f in fields(self) if f.init and not f.name.startswith("_"))
        return {f.name: x for f in public if (x := getattr(self, f.name)) != f.default}

    def keeps_a_tire(self) -> bool:
        """Whether some coefficients stay those of an initial tire."""
        return self.initial is not None and bool(self.choices.held)

    def cost(self) -> losses.Loss:
        if isinstance(self.loss, str):
            return losses.Loss(self.loss)
        return losses.Loss("tukey", self.loss, self.optimizer, self.optimizer_steps)

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def _follow_initial(self) -> None:
        tire = self.initial
        if tire is None:
            self._set("model", "mf61" if self.model is None else self.model)
            return
        require_single(tire, "initial")
        if self.model not in (None, tire.model):
            raise InputError(
                f"the initial tire is {tire.model}, not {self.model}; see mfjax.convert"
            )
        self._set("model", tire.model)
        self._set("trail", self.trail or bool(getattr(tire, "Dt", 0) or getattr(tire, "Dt1", 0)))
        keys = ("UNLOADED_RADIUS", "FNOMIN", "NOMPRES")
        for name, key in zip(_AMOUNTS, keys, strict=True):
            own, asked = float(getattr(tire, key, 0.0)), getattr(self, name)
            if own and isinstance(asked, Real) and not math.isclose(own, asked):
                raise InputError(
                    f"the initial tire's coefficients rest on its {key} of {own:g}, so {name} "
                    f"cannot be {asked:g}"
                )
        self._set("radius", self.radius or float(tire.UNLOADED_RADIUS) or None)

    def _require_numbers(self) -> None:
        for name, most in (("starts", MOST_STARTS), ("optimizer_steps", _MOST_STEPS)):
            value = getattr(self, name)
            if not isinstance(value, Integral) or not 1 <= int(value) <= most:
                raise InputError(f"{name} must be from 1 to {most}, not {value!r}")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"the seed must be a whole number from 0 up, not {self.seed!r}")
        for name, (unit, low, high) in _AMOUNTS.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and low <= value <= high):
                raise InputError(f"the {name} is in {unit}, from {low:g} to {high:g}: not {value}")

    def _require_methods(self) -> None:
        ratio = self.sliding_ratio
        if ratio is not None and not (isinstance(ratio, Real) and 0.3 <= float(ratio) <= 1):
            raise InputError(
                f"the sliding ratio is the force in full sliding over its peak, from 0.3 to 1, "
                f"not {ratio!r}"
            )
        self.structure()
        if self.combining and self.model in registry.MF_MODELS:
            raise InputError(
                f"{self.model} fits its own terms for combined slip, and takes no rule"
            )
        if self.trail and self.model not in ("simple", "per-load"):
            raise InputError("the choice of a trail for Mz is for the models simple and per-load")
        if self.nominal_pressure and self.model not in ("mf61", "mf62"):
            raise InputError(f"{self.model} has no pressure terms, and so no nominal pressure")
        if not isinstance(self.weights, str) or self.weights not in WEIGHTS:
            raise InputError(
                f"weights is one of {', '.join(WEIGHTS)}; your own go in Measurements(weight=) or "
                "in a column named weight"
            )
        if not callable(self.loss) and self.loss not in losses.NAMES:
            raise InputError(f"unknown loss {self.loss!r}; choose from {', '.join(losses.NAMES)}")
        if self.optimizer is not None and not (
            callable(self.loss) and hasattr(self.optimizer, "update")
        ):
            raise InputError(
                "optimizer takes one of optax's, such as optax.adam(1e-2), beside a loss "
                "function, such as optax.log_cosh"
            )


def _listed(option: str, names: Any) -> Any:
    """A copy that can be read more than once."""
    if names is None or (option == "fixed" and isinstance(names, Mapping)):
        return names and dict(names)
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise InputError(f"{option} takes a list of names, not {names!r}")
    if not listed and option != "fixed":
        raise InputError(f"{option} is empty, which leaves nothing to fit")
    return listed
