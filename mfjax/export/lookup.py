"""A tire as a lookup table, with the errors of using it."""

import io
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from mfjax import files
from mfjax.analysis.peaks import EDGES
from mfjax.errors import InputError
from mfjax.export import text
from mfjax.export.recording import require_exportable
from mfjax.models import ranges
from mfjax.models.arguments import as_input
from mfjax.models.evaluation import on_host
from mfjax.models.interface import Mode
from mfjax.models.quantities import INPUTS, SLIP_OF, Inputs
from mfjax.models.ranges import nominal_inputs
from mfjax.models.tire import Tire

MOST_POINTS = 5_000_000
_AT_ONCE = 2**15
_FARTHEST = {SLIP_OF[channel]: edge for channel, edge in EDGES.items()}
_SAMPLES, _LEADERS, _TRIES, _ROUNDS = 20_000, 20, 40, 8


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class LookupTable:
    """The result of `to_table`, which is a tire's outputs on a grid in SI units and ISO axes.

    Its errors are the worst that a random search finds, in N or N·m.

    Attributes:
        grid: The breakpoints of each axis by name, in the order of the arguments of `Tire.forces`.
        conditions: The value of each input that is held.
        values: For each channel, an array with one axis for each axis of `grid`.
        interpolation_error: For each channel, the error of linear interpolation along every axis.
        reach: For each axis, the (low, high) over which `edge_error` was judged. That is a slip
            ratio of 1, a slip angle of 60°, or else half of the axis's length beyond each end.
        edge_error: For each axis and then each channel, the error of holding the edge value beyond
            the grid, as far as `reach`.
        about: A line that describes the tire and the mode of its equations.
    """

    grid: dict[str, np.ndarray]
    conditions: dict[str, float]
    values: dict[str, np.ndarray]
    interpolation_error: dict[str, float]
    reach: dict[str, tuple[float, float]]
    edge_error: dict[str, dict[str, float]]
    about: str = field(metadata={"static": True})

    def save(self, path: files.PathLike) -> None:
        """Write the table to a file, in SI units.

        Args:
            path: A .csv file gets a row for each point of the grid. A .mat file gets every field.
        """
        path = Path(path)
        require_table_file(path)
        write = _as_csv if path.suffix.lower() == ".csv" else _as_matlab
        files.write_atomically(path, write(self))


def to_table(
    tire: Tire, grid: Mapping[str, ArrayLike] | None = None, *, mode: Mode = "capped"
) -> LookupTable:
    """Tabulate every channel of a tire on a grid, and measure the errors of using the table.

    Args:
        tire: One tire.
        grid: Rising 1-D values in SI units, by name, for any inputs of `Tire.forces`. One value
            holds an input, and those left out are nominal. The grid may have 5 million points. The
            default has 17 loads up to twice the nominal one, and 61 values of each slip.
        mode: The mode of the equations, as in `Tire.forces`.

    Returns:
        A `LookupTable`.

    Examples:
        >>> grid = {"fz": [2000, 4000], "alpha": np.linspace(-0.2, 0.2, 41)}
        >>> mfjax.export.to_table(mfjax.example_tire(), grid).values["fy"].shape
        (2, 41)
    """
    from scipy.interpolate import RegularGridInterpolator

    require_exportable(tire, mode)
    given = _checked(usual_grid(tire) if grid is None else grid)
    if "temperature" in given and not ranges.nominal_temperature(tire):
        raise InputError("this tire does not depend on temperature")
    axes = {name: x for name, x in given.items() if len(x) > 1}
    held = {name: float(given.get(name, [x])[0]) for name, x in nominal_inputs(tire).items()}
    held = {name: x for name, x in held.items() if name not in axes}
    channels = tire.channels

    def exact(points: np.ndarray) -> np.ndarray:
        f = on_host(tire, Inputs(**held, **dict(zip(axes, points.T, strict=True))), mode)
        return np.stack([np.broadcast_to(getattr(f, name), len(points)) for name in channels], -1)

    mesh = np.stack(np.meshgrid(*axes.values(), indexing="ij"), -1)
    rows = mesh.reshape(-1, len(axes))
    values = np.concatenate([exact(rows[i : i + _AT_ONCE]) for i in range(0, len(rows), _AT_ONCE)])
    values = values.reshape(*mesh.shape[:-1], -1)
    interpolate = RegularGridInterpolator(tuple(axes.values()), values)
    low, high = rows[0], rows[-1]

    def worst(**knots: np.ndarray) -> dict[str, float]:
        def error(points: np.ndarray) -> np.ndarray:
            return np.abs(interpolate(np.clip(points, low, high)) - exact(points))

        return dict(zip(channels, _largest(error, list((axes | knots).values())), strict=True))

    reach = {name: _reach(name, x) for name, x in axes.items()}
    edges = {}
    for name, (least, most) in reach.items():
        sides = ([least, axes[name][0]], [axes[name][-1], most])
        errors = [worst(**{name: np.array(side)}) for side in sides if side[0] < side[1]]
        edges[name] = {c: max((side[c] for side in errors), default=0.0) for c in channels}
    by_channel = dict(zip(channels, np.moveaxis(values, -1, 0), strict=True))
    about = "; ".join(text.about(tire, mode))
    return LookupTable(axes, held, by_channel, worst(), reach, edges, about)


def usual_grid(tire: Tire) -> dict[str, np.ndarray]:
    """The default grid. Its slips are closest together where the curves bend most."""
    spread = np.sinh(np.linspace(-3, 3, 61)) / np.sinh(3)
    spread[30] = 0.0
    grid = {"fz": ranges.nominal_load(tire) * np.linspace(0, 2, 17)}
    reach = {"fx": 1.0, "fy": 0.5}
    return grid | {SLIP_OF[c]: most * spread for c, most in reach.items() if c in tire.channels}


def require_table_file(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".mat"):
        raise InputError(f"{path}: a lookup table's name ends in .csv or .mat")
    files.require_writable(path)


def _checked(grid: Mapping[str, ArrayLike]) -> dict[str, np.ndarray]:
    if not isinstance(grid, Mapping) or grid.keys() - INPUTS.keys():
        raise InputError(f"a grid gives values by name, for any of {', '.join(INPUTS)}")
    axes = {name: np.atleast_1d(grid[name]) for name in INPUTS if name in grid}
    for name, x in axes.items():
        if x.ndim > 1 or x.dtype.kind not in "iuf" or not x.size or not np.isfinite(x).all():
            raise InputError(f"the grid of {name} must be a list of finite numbers")
        if np.any(x[1:] <= x[:-1]):
            raise InputError(f"the grid of {name} must rise")
        as_input(name, x)
    if not 1 < (count := math.prod(map(len, axes.values()))) <= MOST_POINTS:
        raise InputError(f"a table has from 2 to {MOST_POINTS:,} points, not {count:,}")
    return {name: x.astype(float) for name, x in axes.items()}


def _reach(name: str, knots: np.ndarray) -> tuple[float, float]:
    """Slips go as far as the search for a peak does, and others half of their span further."""
    low, high = float(knots[0]), float(knots[-1])
    if name in _FARTHEST:
        return min(low, -_FARTHEST[name]), max(high, _FARTHEST[name])
    more, least = 0.5 * (high - low), -math.inf if INPUTS[name].signed else min(low, 0.0)
    return max(low - more, least), high + more


def _largest(error: Callable[[np.ndarray], np.ndarray], knots: list[np.ndarray]) -> list[float]:
    """Each channel's largest error. All cells are sampled, and then the worst more closely."""
    random, last = np.random.default_rng(0), np.array([len(x) - 1 for x in knots])

    def at(places: np.ndarray) -> np.ndarray:
        columns = [np.interp(u, np.arange(len(x)), x) for u, x in zip(places.T, knots, strict=True)]
        return error(np.stack(columns, -1))

    places = random.uniform(0, last, (_SAMPLES, len(last)))
    errors = at(places)
    for width in 0.6 ** np.arange(_ROUNDS):
        best = np.unique(np.argsort(errors, axis=0)[-_LEADERS:])
        near = np.repeat(places[best], _TRIES, axis=0)
        near = np.clip(near + random.normal(0, width, near.shape), 0, last)
        places, errors = np.vstack([places[best], near]), np.vstack([errors[best], at(near)])
    return errors.max(axis=0).tolist()


def _as_csv(table: LookupTable) -> bytes:
    mesh = dict(zip(table.grid, np.meshgrid(*table.grid.values(), indexing="ij"), strict=True))
    known: dict[str, Any] = table.conditions | mesh
    inputs = {name: known[name] for name in INPUTS if name in known}
    columns = {
        name: np.ravel(x) if np.ndim(x) else x for name, x in (inputs | table.values).items()
    }
    # A tire that has no pressure must not claim to be flat.
    if table.conditions.get("pressure") == 0:
        del columns["pressure"]
    return files.as_csv(columns).encode()


def _as_matlab(table: LookupTable) -> bytes:
    from scipy.io import savemat

    variables = {name: x for name, x in vars(table).items() if name not in ("grid", "values")}
    variables |= table.grid | table.values
    content = io.BytesIO()
    savemat(content, variables | {"dimensions": np.array(list(table.grid), object)})
    return content.getvalue()
