"""What batches of tires, cars and vehicles share: length, indexing and broadcasting."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Number
from typing import Any, Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError

Shape = tuple[int, ...]


class Batched:
    """A pytree whose leaves all begin with the axes of its `shape`."""

    __slots__ = ()

    @property
    def shape(self) -> Shape:
        """The shape of the batch, which is () for a single one."""
        raise NotImplementedError

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError(f"a single {type(self).__name__} is no batch, so it has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Self]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Self:
        """The members at an index into the batch's axes, by NumPy's rules."""
        index, rank = index if isinstance(index, tuple) else (index,), len(self.shape)
        traced = any(isinstance(x, jax.core.Tracer) for x in index)
        if not traced:
            # JAX would clamp an index that is out of range.
            np.broadcast_to(0, self.shape)[index]
        return self._mapped(
            lambda x: (jnp.asarray(x) if traced else x)[*index, *[slice(None)] * (x.ndim - rank)]
        )

    def _mapped(self, function: Callable[[Any], Any]) -> Self:
        """A copy with a function applied to each leaf."""
        return jax.tree.map(lambda x: function(x if hasattr(x, "ndim") else np.asarray(x)), self)


class Named(Protocol):
    """A tire or a vehicle, whose numbers a study varies by their names."""

    def _named(self, names: Iterable[str] | None) -> dict[str, Any]: ...

    def _varied(self, changes: Mapping[str, Any]) -> Self: ...


def shape_of(x: Any) -> Shape:
    """The shape of an array or a batch. JAX's placeholders have none."""
    return getattr(x, "shape", ())


def lined_up(shapes: Mapping[str, Shape]) -> Shape:
    """The shape to which these broadcast. Otherwise the error says how to line them up."""
    try:
        return jnp.broadcast_shapes(*shapes.values())
    except ValueError:
        pass
    shaped = {name: shape for name, shape in shapes.items() if shape}
    listing = ", ".join(f"{name} {shape}" for name, shape in shaped.items())
    first, *others = shaped
    room = ", None" * max(len(shaped[name]) for name in others)
    raise InputError(
        f"these shapes do not broadcast: {listing}. Shapes line up from their last axes, so give "
        f"them equal lengths to pair their members, or add axes for every combination, as in "
        f"{first}[{':' if len(shaped[first]) == 1 else '...'}{room}]"
    )


def broadcast(x: Any, shape: Shape) -> Any:
    """A number, an array, a batch or any other single pytree, with the batch's shape."""
    own = shape_of(x) if isinstance(x, _PARTS) else ()
    if own == shape:
        return x
    rank = len(own)

    def spread(leaf: Any) -> Any:
        xp = jnp if isinstance(leaf, jax.Array) else np
        return xp.broadcast_to(leaf, shape + np.shape(leaf)[rank:])

    return x._mapped(spread) if isinstance(x, Batched) else jax.tree.map(spread, x)


def mapped(function: Callable[..., Any], shape: Shape) -> Callable[..., Any]:
    """The function, mapped over every axis of a batch in all of its arguments."""
    for _ in shape:
        function = jax.vmap(function)
    return function


class Alike(frozenset[int]):
    """The places of the parts of a pytree that are the same in every member of its batch.

    It is static, yet never makes two structures differ.
    """

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Alike)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return 0


def spread_over_batch(parts: Sequence[Any], alike: Alike) -> tuple[Sequence[Any], Alike]:
    """A pytree's parts, each with the shape of the whole batch, so that `jax.vmap` takes them."""
    shapes = [shape_of(x) for x in parts if x is not None]
    if len(set(shapes)) < 2 or not all(isinstance(x, _PARTS) for x in parts):
        return parts, alike
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        return parts, alike
    single = Alike(i for i, x in enumerate(parts) if x is not None and not shape_of(x))
    return [broadcast(x, shape) for x in parts], single


def without_unmapped_axes(parts: Sequence[Any], alike: Alike) -> Sequence[Any]:
    """The parts after `jax.vmap`, whose `in_axes` may name only those that vary."""
    if not alike:
        return parts
    varying = (x for i, x in enumerate(parts) if i not in alike and x is not None)
    rank = min((len(shape_of(x)) for x in varying), default=0)
    return [
        x[(0,) * len(x.shape)] if i in alike and len(shape_of(x)) > rank else x
        for i, x in enumerate(parts)
    ]


_PARTS = (Number, np.ndarray, jax.Array, Batched, type(None))
