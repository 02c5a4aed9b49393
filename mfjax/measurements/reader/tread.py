"""One temperature of the tread from its sensors, any of which may be dead or drop out."""

from dataclasses import replace

import numpy as np

from mfjax.errors import InputError, keyword
from mfjax.measurements import units
from mfjax.measurements.reader import unit_checks
from mfjax.measurements.reader.run import Origin
from mfjax.measurements.sampling import thinned
from mfjax.models.mf.thermal import COLDEST, HOTTEST
from mfjax.units import ZEROS

SENSORS = ("tsti", "tstc", "tsto")
"""A rig's inner, centre and outer sensors."""
MEAN = "mean of "
_FARTHEST, _MOST_FAULTS = 30.0, 0.1
"""A sensor is dead if it is blank, or this far [K] from the others, in this share of the rows."""
_ISOLATED, _CONTINUOUS = 10.0, 20


def mean(sensors: list[tuple[np.ndarray, Origin]], notes: list[str]) -> tuple[np.ndarray, Origin]:
    """The mean of the sound sensors [K], with NaN where one of them has no reading."""
    origins = [origin for _, origin in sensors]
    readings = np.array([_readings(values, origin, notes) for values, origin in sensors])
    blank = np.isnan(readings)
    if blank.all():
        size = units.from_si("temperature", origins[0].unit, np.nanmedian(sensors[0][0]))
        raise InputError(
            f"{origins[0].header} is about {size:.3g}, which no tread is in "
            f"{origins[0].unit or 'K'}; state its true unit, C, F or K, as in "
            + keyword("units", {"temperature": "K" if origins[0].unit and size > 255 else "C"})
        )
    if len(sensors) == len(SENSORS):
        readings[np.abs(readings - np.median(readings, axis=0)) > _FARTHEST] = np.nan
    faults = np.isnan(readings).mean(axis=1)
    sound = faults <= faults.min() + _MOST_FAULTS
    for origin in (origin for origin, is_sound in zip(origins, sound, strict=True) if not is_sound):
        notes.append(f"{origin.header} is blank or far from the other sensors, and is left out")
    headers = [origin.header for origin, is_sound in zip(origins, sound, strict=True) if is_sound]
    header = MEAN * (len(headers) > 1) + ", ".join(headers)
    return readings[sound].mean(axis=0), replace(origins[0], header=header)


def is_reading(values: np.ndarray) -> np.ndarray:
    """Where a value [K] can be a tread's temperature, and is no logger's mark or dropout."""
    return (values >= COLDEST) & (values <= HOTTEST) & ~_is_dropout(values)


def _is_dropout(values: np.ndarray) -> np.ndarray:
    """Where a sensor reads exactly 0 °C or 0 °F, far from all that it otherwise measures."""
    dropouts = np.zeros(len(values), bool)
    for zero in ZEROS.values():
        at_zero, near = (np.abs(values - zero) < x for x in (1e-6, _ISOLATED))
        if at_zero.any() and np.array_equal(at_zero, near):
            # A table of a few set temperatures may well have 0 °C among them.
            dropouts |= at_zero & (len(np.unique(thinned(values))) >= _CONTINUOUS)
    return dropouts


def _readings(values: np.ndarray, origin: Origin, notes: list[str]) -> np.ndarray:
    """The values with NaN for a logger's marks, or throughout if their unit cannot be true."""
    possible = is_reading(values)
    if origin.source == "none" and unit_checks.likely_unit("temperature", values):
        possible[:] = False
    numbers, count = np.count_nonzero(np.isfinite(values)), np.count_nonzero(possible)
    if 10 * count <= numbers:
        return np.full(len(values), np.nan)
    if count < numbers:
        notes.append(
            f"{numbers - count:,} reading(s) of {origin.header} are no tread's temperature"
        )
    return np.where(possible, values, np.nan)
