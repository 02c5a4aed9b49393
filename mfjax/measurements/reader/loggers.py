"""The ways in which loggers write the time and the heading, which no header states."""

import re
from dataclasses import replace

import numpy as np

from mfjax.measurements import units
from mfjax.measurements.reader import cells, names
from mfjax.measurements.reader.run import Column

_LATITUDE = "lat latitude gpslatitude breitengrad 纬度 緯度 gps纬度 gps緯度".split()
_HEADING = ("heading", "航向角")
_TIME = "time utctime zeit 时间 時間 時刻".split()
_DAY = 86400


def with_plain_time(columns: list[Column]) -> list[Column]:
    """The columns, with a time of ROS or of a satellite receiver in a unit that is stated."""
    by_header, by_satellite = {x.header.casefold(): x for x in columns}, _has_latitude(columns)

    def plain(column: Column) -> Column:
        header = column.header.casefold()
        if (
            header == "%time"
            and np.any((time := _numbers(column)) > 0)
            and not np.any(time % 1 > 0)
        ):
            return replace(column, unit="ns")
        fraction = re.sub(r"(?<=stamp[./_])sec$", "nanosec", header)
        if fraction != header and fraction in by_header:
            time = _numbers(column) + 1e-9 * _numbers(by_header[fraction])
            return Column(column.header, time, "s", "stamp")
        is_time = names.squeezed(header) in _TIME and not _is_scaled(column.unit)
        if by_satellite and is_time and _is_hhmmss(time := _numbers(column)):
            return replace(column, cells=_since_midnight(time), unit="s")
        return column

    return list(map(plain, columns))


def compass(columns: list[Column]) -> Column | None:
    """A heading beside a latitude. It runs clockwise, and follows the path and not the body."""
    headings = (x for x in columns if names.squeezed(names.split_unit(x.header)[0]) in _HEADING)
    return next(headings, None) if _has_latitude(columns) else None


def _numbers(column: Column) -> np.ndarray:
    return cells.numbers("time", column.cells, ".", None).values


def _has_latitude(columns: list[Column]) -> bool:
    return any(names.squeezed(names.split_unit(x.header)[0]) in _LATITUDE for x in columns)


def _is_scaled(unit: str) -> bool:
    return units.is_unit_of("time", unit) and units.factor("time", unit) != 1


def _is_hhmmss(time: np.ndarray) -> bool:
    """Whether every value can be a time of day. A minute of plain seconds cannot."""
    beyond = (time % 100 > 60) | (time % 1e4 > 6000) | (time > 24e4) | (time < 0)
    return bool(np.isfinite(time).any()) and not beyond.any()


def _since_midnight(time: np.ndarray) -> np.ndarray:
    seconds = 3600.0 * (time // 1e4) + 60 * (time // 100 % 100) + time % 100
    known = np.isfinite(seconds)
    seconds[known] = np.unwrap(seconds[known], period=_DAY)
    return seconds
