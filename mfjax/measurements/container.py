"""`Measurements`: rows of test data in SI units and ISO axes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jax.typing import ArrayLike

from mfjax.errors import InputError
from mfjax.measurements import units
from mfjax.measurements.design import sweeps
from mfjax.measurements.design.levels import Levels, is_near
from mfjax.measurements.sampling import Columns
from mfjax.measurements.units import amount, require_quantities
from mfjax.models.quantities import CHANNELS, CONDITIONS, CORE_CONDITIONS, ZERO_IF_ABSENT

RADII = ("loaded_radius", "effective_radius")
COLUMNS = (*CONDITIONS, *CHANNELS, *RADII, "time", "sweep", "weight")


@dataclass(frozen=True)
class Origin:
    """Where a quantity came from."""

    header: str
    unit: str
    source: str
    """What stated the unit: "file", "none", or one of the four words in `reader.run`."""
    sign: str = ""
    """'+' or '-' if the user vouched for the column's sign or reversed it."""


@dataclass(frozen=True)
class Reading:
    """What the reader learnt besides the columns. It is empty for data made from arrays."""

    axes: tuple[str, ...] = ("iso",)
    """The axes that the tables were in, each named once. Those of the first table come first."""
    origins: dict[str, Origin] = field(default_factory=dict)
    """By quantity: where the first table had it."""
    labels: dict[str, str] = field(default_factory=dict)
    """The "name" and the "rim" that the files give their tire."""
    size: dict[str, float] = field(default_factory=dict)
    """The dimensions, by their .tir keys, if the files name one size."""
    runs: dict[float, str] = field(default_factory=dict)
    """The name of each table, by the label of its first sweep."""
    spring_rows: dict[str, np.ndarray] = field(default_factory=dict)
    """Rows that were left out of the data, but that show the radii."""


class Measurements:
    """Rows of test data in SI units, radians and ISO axes.

    Each argument is a column, or one number for all rows, and becomes a float64 attribute of shape
    (rows,). Arrays broadcast with each other and are flattened, so a grid is welcome. Slips and
    inclination default to zero, and other columns that were not given are None. NaN in a force or
    moment means that this row did not measure it. A masked value counts as NaN. `data[rows]`
    selects rows by mask, indices or slice.

    Args:
        fz: The load [N].
        kappa: The slip ratio [-].
        alpha: The slip angle [rad].
        gamma: The inclination [rad].
        pressure: The inflation pressure [Pa].
        vx: The forward speed [m/s].
        temperature: The temperature of the tread's surface [K]. NaN means that it is not known.
        fx: The longitudinal force [N].
        fy: The lateral force [N].
        mz: The aligning moment [N·m].
        mx: The overturning moment [N·m].
        my: The moment of rolling resistance [N·m].
        loaded_radius: The height of the wheel's centre above the road [m].
        effective_radius: The forward speed over the wheel's spin [m].
        time: The time of each row [s].
        sweep: A label that rows share if their errors are correlated.
        weight: A factor on each row's share of the cost.
        info: The provenance of the data. It changes no result.
        units_checked: Whether the loads, slip ratios and speeds are known to be in SI, so that a
            fit takes them whatever their sizes. `read` sets it.
        assumed_load: Whether `fz` is only assumed, as for friction that was given without a load.
            A fit then counts no load as tested. `read` sets it.
    """

    fz: np.ndarray
    kappa: np.ndarray
    alpha: np.ndarray
    gamma: np.ndarray
    pressure: np.ndarray | None
    vx: np.ndarray | None
    temperature: np.ndarray | None
    fx: np.ndarray | None
    fy: np.ndarray | None
    mz: np.ndarray | None
    mx: np.ndarray | None
    my: np.ndarray | None
    loaded_radius: np.ndarray | None
    effective_radius: np.ndarray | None
    time: np.ndarray | None
    sweep: np.ndarray | None
    weight: np.ndarray | None
    info: dict[str, Any]
    """Where the data came from, and what the reader understood."""
    units_checked: bool
    assumed_load: bool
    _reading: Reading

    def __init__(
        self,
        *,
        fz: ArrayLike,
        kappa: ArrayLike | None = None,
        alpha: ArrayLike | None = None,
        gamma: ArrayLike | None = None,
        pressure: ArrayLike | None = None,
        vx: ArrayLike | None = None,
        temperature: ArrayLike | None = None,
        fx: ArrayLike | None = None,
        fy: ArrayLike | None = None,
        mz: ArrayLike | None = None,
        mx: ArrayLike | None = None,
        my: ArrayLike | None = None,
        loaded_radius: ArrayLike | None = None,
        effective_radius: ArrayLike | None = None,
        time: ArrayLike | None = None,
        sweep: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        info: Mapping[str, Any] | None = None,
        units_checked: bool = False,
        assumed_load: bool = False,
    ) -> None:
        passed = locals()
        given = {name: _numbers(name, passed[name]) for name in COLUMNS if passed[name] is not None}
        if "fz" not in given:
            raise InputError("measurements need a load, fz")
        shape = _common_shape(given)
        self._fill({name: np.broadcast_to(x, shape).flatten() for name, x in given.items()})
        self.info = dict(info or {})
        self.units_checked, self.assumed_load = bool(units_checked), bool(assumed_load)

    def _fill(self, columns: Mapping[str, np.ndarray]) -> "Measurements":
        for name in COLUMNS:
            absent = np.zeros(len(columns["fz"])) if name in ZERO_IF_ABSENT else None
            setattr(self, name, columns.get(name, absent))
        self.info, self._reading = {}, Reading()
        self.units_checked = self.assumed_load = False
        return self

    @classmethod
    def _of(cls, columns: Mapping[str, np.ndarray]) -> "Measurements":
        """Build them from float64 columns of one length, without a copy."""
        return cls.__new__(cls)._fill(columns)

    def _with(self, columns: Mapping[str, np.ndarray]) -> "Measurements":
        """Other rows of the same test, from float64 columns of one length."""
        data = Measurements._of(columns)
        data.info, data._reading = dict(self.info), self._reading
        data.units_checked, data.assumed_load = self.units_checked, self.assumed_load
        return data

    def _checked(self, **changes: np.ndarray) -> "Measurements":
        """These rows with some columns changed, and marked as known to be in SI."""
        data = self._with(self.columns() | changes)
        data.units_checked = True
        return data

    @property
    def channels(self) -> tuple[str, ...]:
        """The forces and moments that were measured."""
        return tuple(name for name in CHANNELS if getattr(self, name) is not None)

    def columns(self) -> dict[str, np.ndarray]:
        """Gather the columns that are present.

        Returns:
            The columns by name, as `Measurements(**...)` takes them.
        """
        return {name: getattr(self, name) for name in COLUMNS if getattr(self, name) is not None}

    def levels(self, name: str) -> np.ndarray:
        """Find the values at which the test held a condition.

        Args:
            name: The condition, such as "fz".

        Returns:
            The values in SI and in rising order. There are none if it was swept or scattered.
        """
        require_quantities([name], CONDITIONS)
        held = _levels(self.columns()).get(name)
        return np.empty(0) if held is None else held.values

    def select(self, **wanted: Any) -> "Measurements":
        """Choose rows by their conditions, as in `select(pressure="83kPa", time=(10, 200))`.

        Args:
            **wanted: By column, a value picks the level nearest to it, and a list picks several
                levels. A tuple `(low, high)` is a range, whose ends may be None. Values are in SI
                or are text with a unit, and are in ISO axes. A level must be within 10 % or 0.3°
                of the value.

        Returns:
            The rows that meet every condition.
        """
        return self[_selected(self.columns(), wanted)]

    def __len__(self) -> int:
        return len(self.fz)

    def __getitem__(self, rows: slice | np.ndarray) -> "Measurements":
        if isinstance(rows, np.ma.MaskedArray):
            rows = rows.filled(False) if rows.dtype == bool else rows.compressed()
        return self._with({name: x[rows].flatten() for name, x in self.columns().items()})

    def __repr__(self) -> str:
        return f"Measurements({len(self)} rows of {', '.join(self.columns())})"


def _numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        return np.ma.asarray(values, dtype=np.float64).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None


def _common_shape(columns: dict[str, np.ndarray]) -> tuple[int, ...]:
    shapes = ", ".join(f"{name} {x.shape}" for name, x in columns.items() if x.ndim)
    try:
        shape = np.broadcast_shapes(*(x.shape for x in columns.values()))
    except ValueError:
        raise InputError(f"the columns differ in length: {shapes}") from None
    # (n, 1) beside (n,) would broadcast to n² rows, each with the wrong partner.
    if any(x.ndim and x.shape != shape for name, x in columns.items() if name in CHANNELS):
        raise InputError(f"each force or moment needs one value per row: {shapes}")
    return shape


def _selected(data: Columns, wanted: Mapping[str, Any]) -> np.ndarray:
    """A mask of the rows that meet every condition, as `Measurements.select` describes them."""
    require_quantities(wanted, (*CONDITIONS, "time", "sweep"))
    chosen = np.ones(len(data["fz"]), bool)
    by_level = any(not isinstance(wanted.get(name, ()), tuple) for name in CONDITIONS)
    held = _levels(data) if by_level else {}
    for name, value in wanted.items():
        column = data.get(name)
        if column is None:
            raise InputError(f"cannot select by {name}, which the data lack")
        if isinstance(value, tuple):
            chosen &= _within(name, column, value)
            continue
        values = [amount(name, x) for x in (value if np.ndim(value) else [value])]
        if name == "sweep":
            chosen &= np.isin(column, values)
        elif name in held:
            chosen &= np.isin(held[name].index, [_nearest(name, held[name], x) for x in values])
        else:
            raise InputError(f"{name} has no levels in these data; select a range, as in LOW:HIGH")
    if not chosen.any():
        raise InputError(f"no row meets the selection by {' and '.join(wanted)}")
    return chosen


def _levels(data: Columns) -> dict[str, Levels]:
    needed = (data[name] for name in CORE_CONDITIONS if name in data)
    if not len(data["fz"]) or not all(np.isfinite(column).all() for column in needed):
        raise InputError("levels need rows with a number in every condition")
    return sweeps.matrix(data).levels


def _within(name: str, column: np.ndarray, ends: tuple[Any, ...]) -> np.ndarray:
    if len(ends) != 2:
        raise InputError(f"a range of {name} is (low, high); give several levels as a list")
    low = -math.inf if ends[0] is None else amount(name, ends[0])
    high = math.inf if ends[1] is None else amount(name, ends[1])
    # An end that was converted from another unit may miss its own rows by rounding.
    return (column >= low - 1e-9 * abs(low)) & (column <= high + 1e-9 * abs(high))


def _nearest(name: str, held: Levels, value: float) -> int:
    index = int(np.abs(held.values - value).argmin())
    if not is_near(name, held.values[index], value):
        raise InputError(
            f"{name} has no level near {units.shown(name, value)}; "
            f"in ISO axes its levels are {units.shown(name, *held.values)}"
        )
    return index
