"""`Trainable`: some coefficients of a tire, in a form that one learning rate suits."""

import fnmatch
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.models.arguments import as_names
from mfjax.models.quantities import ALL_RANGES
from mfjax.models.registry import definition, positions, spelt
from mfjax.models.tuning import leeway
from mfjax.models.tuning.leeway import Leeway

_RANGE_KEYS = frozenset(key for pair in ALL_RANGES for key in pair)


@dataclass(frozen=True)
class _Origin:
    """All that is static. Equal tires give equal origins, and so share compilations."""

    tire: Any = field(compare=False)
    identity: tuple[Any, bytes]
    leeways: tuple[tuple[str, Leeway], ...]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, repr=False)
class Trainable:
    """The result of `Tire.trainable`. It is a pytree with one leaf for each chosen coefficient.

    The rest of the tire is static. To restore a checkpoint of the leaves, build the `Trainable`
    from the same tire and names.

    Attributes:
        changes: Each coefficient's scaled change [-] by name, which starts at 0. A step of 0.01
            moves a force by up to about 1 %.
    """

    changes: dict[str, jax.Array]
    _origin: _Origin = field(metadata={"static": True})

    @property
    def tire(self) -> Any:
        """The whole `Tire`, with the coefficients' present values. They keep their `bounds`."""
        values = {}
        for name, own in self._origin.leeways:
            is_traced = isinstance(self.changes[name], jax.core.Tracer)
            xp: Any = jnp if is_traced else np
            change = self.changes[name] if is_traced else _wide(self.changes[name])
            room = xp.where(change < 0, own.value - own.low, own.high - own.value)
            values[name] = own.value + room * xp.tanh(own.scale * change / room)
        return self._origin.tire.replace(**values)

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        """The least and the greatest value of each coefficient, in the model's own units."""
        return {name: (own.low, own.high) for name, own in self._origin.leeways}

    def __repr__(self) -> str:
        names = ", ".join(name for name, _ in self._origin.leeways)
        return f"Trainable({names} of a {self._origin.tire.model!r} tire)"


def trainable(tire: Any, names: str | Iterable[str]) -> Trainable:
    if tire.shape or isinstance(tire._values, jax.core.Tracer):
        raise InputError("trainable takes one tire, outside jit, vmap and grad")
    tire = tire.replace()
    found: dict[str, Leeway] = {}
    for pattern in as_names("trainable", names):
        found |= _matching(tire, pattern) if set(pattern) & set("*?[") else _named(tire, pattern)
    leeways = tuple((name, found[name]) for name in positions(tire._structure) if name in found)
    origin = _Origin(tire, (tire._structure, tire._values.tobytes()), leeways)
    return Trainable({name: jnp.zeros((), float) for name in found}, origin)


def _named(tire: Any, given: str) -> dict[str, Leeway]:
    if (name := spelt(tire._structure, given)) in _RANGE_KEYS:
        raise InputError(f"{name} is the end of a range, which cannot be trained")
    return {name: leeway.of(tire, name) or leeway.by_its_size(float(getattr(tire, name)))}


def _matching(tire: Any, pattern: str) -> dict[str, Leeway]:
    """A pattern takes only the coefficients of the curves that now act on some force."""
    found = {}
    for name, declared in definition(tire._structure).coefficients.items():
        of_a_curve = not declared.section or declared.section.endswith("COEFFICIENTS")
        fits = fnmatch.fnmatchcase(name.upper(), pattern.upper()) and not declared.is_nominal
        if of_a_curve and fits and (own := leeway.of(tire, name)):
            found[name] = own
    if not found:
        raise InputError(f"{pattern!r} matches no coefficient that acts on this tire's forces")
    return found


def _wide(x: Any) -> np.ndarray:
    if not np.isfinite(x).all():
        raise InputError(
            "the trained coefficients are not finite; the loss or its gradient was not"
        )
    return np.asarray(x, float)
