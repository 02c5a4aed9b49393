"""The curvature of a closed line, from its points."""

import numpy as np

from mfjax import files
from mfjax.errors import InputError
from mfjax.measurements.reader import driving, names
from mfjax.measurements.reader.options import ReadOptions

_POINTS, _FEWEST = 1000, 8
_WHEELBASE = 2.7


def example_track(wheelbase: float) -> tuple[np.ndarray, float]:
    """The curvature and its spacing for an invented circuit. It is 2 km long for a saloon."""
    angle = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    radius = 1 + 0.28 * np.cos(2 * angle) + 0.2 * np.sin(3 * angle) + 0.06 * np.cos(7 * angle)
    return _curvature(265 * wheelbase / _WHEELBASE * radius * np.exp(1j * angle), wheelbase)


def read_track(path: files.PathLike, wheelbase: float) -> tuple[np.ndarray, float]:
    """The same from a table with the columns x and y, which goes round once."""
    table = driving.Signals(
        path, ReadOptions(None, {}, {}, {}, None, None, True, names.DRIVING_LOG)
    )
    with files.blaming(path):
        x, y = table.get("x"), table.get("y")
        if x is None or y is None:
            raise InputError("a track has the columns x and y, which are the points of its line")
        points = (x + 1j * y)[np.isfinite(x + y)]
        return _curvature(points[points != np.roll(points, 1)], wheelbase)


def _curvature(points: np.ndarray, wheelbase: float) -> tuple[np.ndarray, float]:
    from scipy.interpolate import CubicSpline
    from scipy.ndimage import gaussian_filter1d

    if len(points) < _FEWEST:
        raise InputError(f"a track needs at least {_FEWEST} points")
    closed = np.append(points, points[0])
    gaps = np.abs(np.diff(closed))
    if gaps[-1] > max(2 * gaps[:-1].max(), wheelbase):
        raise InputError(f"the track must close, but it ends {gaps[-1]:.3g} m from its start")
    if gaps.sum() < 10 * wheelbase:
        raise InputError(f"the track is only {gaps.sum():.3g} m long; x and y are in metres")
    along = np.append(0, np.cumsum(gaps))
    count = int(np.clip(2 * along[-1] / wheelbase, _POINTS, 100 * _POINTS))
    places = np.linspace(0, along[-1], count, endpoint=False)
    line = CubicSpline(along, closed, bc_type="periodic")(places)
    # A car does not follow what is shorter than itself, such as the noise of a receiver.
    line = gaussian_filter1d(line, wheelbase / places[1], mode="wrap")
    steps = np.roll(line, -1) - line
    lengths, turns = np.abs(steps), np.angle(steps / np.roll(steps, 1))
    if abs(turns.sum()) > 3 * np.pi:
        raise InputError("the track goes round more than once; give the points of one lap")
    even = np.arange(count) * lengths.mean()
    return np.interp(even, np.cumsum(lengths) - lengths, turns / lengths), float(lengths.mean())
