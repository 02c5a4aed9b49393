"""Checks what `refit` is given, as far as that is known before any array is read."""

import functools
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import jax
import numpy as np

from mfjax.errors import InputError
from mfjax.fitting.choices import matching, spelt
from mfjax.fitting.lsq import losses
from mfjax.fitting.refit.bounds import names_of
from mfjax.models.interface import Structure
from mfjax.models.mf import thermal
from mfjax.models.quantities import CHANNELS, SLIP_OF, SLOPE
from mfjax.models.registry import positions
from mfjax.models.tire import Tire

MOST_STARTS, MOST_VALUES = 4096, 2**34


def require_settings(tire: Any, loss: Any, starts: Any) -> None:
    if not isinstance(tire, Tire):
        raise InputError(f"refit starts from a Tire, not {type(tire).__name__}; see mfjax.load")
    if not isinstance(loss, str) or loss not in losses.NAMES:
        raise InputError(f"unknown loss {loss!r}; choose from {', '.join(losses.NAMES)}")
    if not isinstance(starts, Integral) or not 1 <= int(starts) <= MOST_STARTS:
        raise InputError(f"refit takes 1 to {MOST_STARTS:,} starts, not {starts!r}")


def patterns_of(free: Any) -> tuple[str, ...]:
    patterns = (
        (free,) if isinstance(free, str) else tuple(free) if isinstance(free, Iterable) else ()
    )
    if not patterns or not all(isinstance(pattern, str) for pattern in patterns):
        raise InputError("name the coefficients to fit, as in ['PDY1', 'PK*']")
    return patterns


@functools.lru_cache(maxsize=256)
def free_names(
    structure: Structure,
    patterns: tuple[str, ...],
    channels: tuple[str, ...],
    inputs: tuple[str, ...],
) -> tuple[str, ...]:
    """The coefficients that the patterns name, in the tire's order.

    A pattern matches those of the measured channels. A moment depends on the forces too, so their
    coefficients can be named in full.
    """
    if not channels:
        raise InputError(f"refit needs measured values of any of {', '.join(CHANNELS)}")
    for channel in channels:
        if not names_of(structure, channel):
            raise InputError(f"this {structure.model} tire has no coefficients for {channel}")
        if channel in SLOPE and not {SLIP_OF[channel], "gamma"} & set(inputs):
            raise InputError(f"{channel} cannot be fitted without {SLIP_OF[channel]}")
    own = {name for channel in channels for name in names_of(structure, channel)}
    upstream = () if SLOPE.keys() >= set(channels) else SLOPE
    reached = own.union(*(names_of(structure, force) for force in upstream))
    chosen: set[str] = set()
    for pattern in patterns:
        offered = own if set(pattern) & set("*?[") else reached
        if "temperature" not in inputs:
            if pattern.upper().startswith("TEMP"):
                raise InputError(f"{pattern} needs temperatures, and a tire that has a TEMP_REF")
            offered = offered - set(thermal.TERMS)
        among = f"among the coefficients of {' and '.join(channels)} in {structure.model}"
        chosen |= matching(structure, offered, [pattern], among)
    return tuple(name for name in positions(structure) if name in chosen)


def bounds_of(
    structure: Structure, free: tuple[str, ...], bounds: Any
) -> dict[str, tuple[Any, ...]]:
    """Each coefficient's own two bounds, as arrays. None stands for no bound."""
    if not isinstance(bounds, Mapping | None):
        raise InputError("bounds are (low, high) by name, as in {'PCY1': (1, 3)}")
    checked = {}
    for given, pair in (bounds or {}).items():
        if (name := spelt(structure, given)) not in free:
            raise InputError(f"{name} has bounds but is not among the free coefficients")
        if not hasattr(pair, "__len__") or getattr(pair, "ndim", 1) == 0 or len(pair) != 2:
            raise InputError(f"the bounds of {name} must be (low, high), not {pair!r}")
        low, high = checked[name] = tuple(
            numbers(f"a bound of {name}", none if x is None else x)
            for x, none in zip(pair, (-np.inf, np.inf), strict=True)
        )
        if isinstance(low, float) and isinstance(high, float) and not low <= high:
            raise InputError(f"the bounds of {name} must be in order, as (low, high): not {pair}")
    return checked


def numbers(name: str, given: Any) -> Any:
    """An array or a float. Masked entries become NaN, and so missing rows."""
    if isinstance(given, float | int):
        return float(given)
    if isinstance(given, jax.Array) and given.dtype.kind != "c":
        return given
    try:
        if np.ma.isMaskedArray(given):
            return np.ma.filled(given.astype(float), np.nan)
        array = np.asarray(given)
        return array if array.dtype.kind in "biuf" else array.astype(float, casting="same_kind")
    except jax.errors.TracerArrayConversionError:
        return jax.numpy.asarray(given)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers; pad shorter rows with NaN") from None


def shapes(
    tire: Tire, columns: Mapping[str, Any], bounds: Mapping[str, tuple[Any, ...]]
) -> tuple[tuple[int, ...], int]:
    """The shape of the batch, and the number of rows."""
    given = {name: getattr(x, "shape", ()) for name, x in columns.items()}
    members = {"the tire": tire.shape}
    members |= {
        f"a bound of {n}": np.shape(x) for n, pair in bounds.items() for x in pair if np.ndim(x)
    }
    try:
        *of_data, rows = np.broadcast_shapes((1,), *given.values())
        batch = np.broadcast_shapes(tuple(of_data), *members.values())
    except ValueError:
        told = ", ".join(
            f"{name} has {shape}" for name, shape in (given | members).items() if shape
        )
        raise InputError(
            f"the shapes do not broadcast: {told}. Rows lie along the data's last axis, and the "
            "axes before it line up with those of the tire and the bounds"
        ) from None
    if tire.shape[-1:] == (1,) and len(tire.shape) > len(of_data) > 0 and of_data[-1] > 1:
        raise InputError(
            f"each tire of shape {tire.shape} would be fitted to all {of_data[-1]:,} data sets. To "
            "pair them, give the tires no axis for the rows; to cross them, give the data an axis "
            "of length 1"
        )
    if not rows or not all(batch):
        raise InputError(f"there is nothing to fit in data of shape {(*batch, rows)}")
    if np.prod(batch, dtype=float) * rows > MOST_VALUES:
        raise InputError(f"refit takes up to {MOST_VALUES:,} rows in all, not {(*batch, rows)}")
    return batch, rows


def require_channels(tire: Tire, channels: Iterable[str]) -> None:
    """A force that the tire lacks has no start. This is seen only in a tire on the host."""
    if isinstance(tire._values, np.ndarray) and not tire.shape:
        for channel in channels:
            force = channel if channel in SLOPE else "fy"
            if channel != "my" and force not in tire.channels:
                raise InputError(f"the tire has no {force} to start from; find one with mfjax.fit")
