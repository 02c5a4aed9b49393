"""The tread's temperature along a record of slips, by the tire's own law of heating."""

from dataclasses import dataclass

import numpy as np

from mfjax.errors import InputError, keyword
from mfjax.measurements.container import Measurements
from mfjax.measurements.design import sweeps
from mfjax.models import evaluation
from mfjax.models.backend.maths import NUMPY
from mfjax.models.interface import Coefficients
from mfjax.models.mf import thermal
from mfjax.models.quantities import CORE_CONDITIONS, Inputs
from mfjax.models.tire import Tire, in_kelvin, require_single

_FIRST_LEAD = 0.5
"""Where a sweep begins with slip, the surface leads the bulk by this share of its steady lead."""
_MOST_ROUNDS, _SETTLED = 50, 1e-3


def tread_temperature(tire: Tire, data: Measurements) -> np.ndarray:
    """Simulate the tread's temperature along a record, from the tire's own sliding power.

    Pass the result to `Tire.forces` to do without a sensor. The function runs in NumPy. For
    derivatives, use `vehicle.TwoTrack` with `heating=True`.

    Args:
        tire: One tire with constants of heating, such as one from `fit(data, temperature=True)`.
        data: Measurements with a `time`. Each sweep starts anew, from its first measured
            temperature or else from the tire's HEAT_REST.

    Returns:
        The temperature of the tread's surface [K], as an array of the shape (rows,).
    """
    require_single(tire, "tread_temperature")
    require_heating(tire)
    if not isinstance(data, Measurements) or not sweeps.time_step(data.columns()):
        raise InputError(
            "tread_temperature takes Measurements whose rows are in the order of a time"
        )
    if lacking := [
        n for n in (*CORE_CONDITIONS, "time") if not np.isfinite(data.columns().get(n, 0)).all()
    ]:
        raise InputError(f"{lacking[0]} needs a number in every row")
    record = Record.of(data)
    measured = np.nan * data.fz if data.temperature is None else in_kelvin(data.temperature)
    sweep, known = record.sweep, np.flatnonzero(np.isfinite(measured))
    firsts = np.full(sweep[-1] + 1, tire.HEAT_REST)
    measuring, place = np.unique(sweep[known], return_index=True)
    firsts[measuring] = measured[known[place]]
    temperature = first = firsts[sweep]
    # The forces and the temperature depend on each other, but only weakly.
    for _ in range(_MOST_ROUNDS):
        heat = thermal.heat_input(tire, data.fz, sliding_power(tire, data, temperature), NUMPY)
        earlier, temperature = temperature, record.surface(tire, heat, first)
        if np.abs(temperature - earlier).max() < _SETTLED:
            break
    return temperature


def require_heating(tire: Tire) -> None:
    if not np.all(getattr(tire, "HEAT_GAIN", 0)):
        raise InputError(
            "this tire has no law of heating; fit one to timed sweeps with "
            + keyword("temperature", True)
        )


def sliding_power(
    tire: Tire, data: Measurements, temperature: np.ndarray, *, as_measured: bool = False
) -> np.ndarray:
    """The power [W] that sliding turns into heat in each row.

    The forces are the tire's, or with `as_measured` those of the data where they have them.
    """
    conditions = {n: x for n, x in data.columns().items() if n in CORE_CONDITIONS}
    forces = evaluation.on_host(tire, Inputs(**conditions, temperature=temperature), "capped")
    fx, fy = forces.fx, forces.fy
    if as_measured:
        given = (data.columns().get(name, np.nan) for name in ("fx", "fy"))
        fx, fy = (np.where(np.isfinite(x), x, own) for x, own in zip(given, (fx, fy), strict=True))
    speed = np.abs(tire.LONGVL if data.vx is None else data.vx)
    return speed * (np.abs(fx * data.kappa) + np.abs(fy * np.tan(data.alpha)))


@dataclass(frozen=True)
class Record:
    """The timing of some rows."""

    starts: np.ndarray
    """Whether a row begins a sweep, or follows a pause in which the tread's history is unknown."""
    steps: np.ndarray
    """The seconds since the row before, which are zero at a start."""

    @classmethod
    def of(cls, data: Measurements) -> "Record":
        steps = np.diff(data.columns()["time"], prepend=np.nan)
        starts = ~(steps >= 0) | sweeps.follows_pause(data.columns())
        if data.sweep is not None:
            starts[1:] |= np.diff(np.nan_to_num(data.sweep)) != 0
        return cls(starts, np.where(starts, 0.0, steps))

    @property
    def sweep(self) -> np.ndarray:
        """For each row, the number of the start that it follows."""
        return np.cumsum(self.starts) - 1

    def surface(self, p: Coefficients, heat: np.ndarray, first: np.ndarray) -> np.ndarray:
        """The exact solution of `thermal.rates` [K]. Only the starts' rows of `first` count."""
        h, g, c = (max(float(x), 1e-7) for x in (p.HEAT_SURFACE, p.HEAT_BULK, p.HEAT_COOLING))
        # Both modes are real, though NumPy may give them as complex numbers.
        decays, modes = (x.real for x in np.linalg.eig(np.array([[-h, h], [g, -g - c]])))
        above, mean_heat = first - p.HEAT_REST, (heat + np.roll(heat, 1)) / 2
        surface = np.full(len(heat), float(p.HEAT_REST))
        for decay, share, (of_surface, of_bulk) in zip(
            decays, modes[0], np.linalg.inv(modes), strict=True
        ):
            initial = of_surface * above + of_bulk * (above - _FIRST_LEAD * heat / h)
            change = np.expm1(decay * self.steps)
            added = np.where(self.starts, initial, of_surface * mean_heat * change / decay)
            surface += share * sweeps.accumulated(np.where(self.starts, 0.0, 1 + change), added)
        return surface
