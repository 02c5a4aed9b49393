"""The curvature of a closed line, from its points."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mfjax import files
from mfjax.errors import InputError
from mfjax.measurements.reader import driving, names
from mfjax.measurements.reader.options import ReadOptions

_POINTS, _FEWEST = 1000, 8
_WHEELBASE = 2.7
_ROUGH, _BLUNT = 0.01, 0.6
"""The noise may be this share of the largest curvature, and the smoothing that of its radius."""


def example_track(wheelbase: float) -> tuple[np.ndarray, float]:
    """The curvature and its spacing for an invented circuit. It is 2 km long for a saloon."""
    angle = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    radius = 1 + 0.28 * np.cos(2 * angle) + 0.2 * np.sin(3 * angle) + 0.06 * np.cos(7 * angle)
    return _curvature(265 * wheelbase / _WHEELBASE * radius * np.exp(1j * angle), wheelbase)


def read_track(
    path: files.PathLike, wheelbase: float, encoding: str | None = None
) -> tuple[np.ndarray, float]:
    """The same from a table with the columns x and y, which goes round once."""
    table = driving.Signals(path, ReadOptions(vocabulary=names.DRIVING_LOG, encoding=encoding))
    with files.blaming(path):
        x, y = table.get("x"), table.get("y")
        if x is None or y is None:
            raise InputError("a track has the columns x and y, which are the points of its line")
        points = (x + 1j * y)[np.isfinite(x + y)]
        return _curvature(points[points != np.roll(points, 1)], wheelbase)


def _curvature(points: np.ndarray, wheelbase: float) -> tuple[np.ndarray, float]:
    from scipy.ndimage import gaussian_filter1d

    points = _once_round(points, wheelbase)
    along = np.append(0, np.cumsum(np.abs(np.roll(points, -1) - points)))
    if along[-1] < 10 * wheelbase:
        raise InputError(f"the track is only {along[-1]:.3g} m long; x and y are in metres")
    count = int(np.clip(2 * along[-1] / wheelbase, _POINTS, 100 * _POINTS))
    places = np.linspace(0, along[-1], count, endpoint=False)
    exact, half = (_through(points[::n], np.append(along[:-1:n], along[-1])) for n in (1, 2))
    # Every other point's distance from the line through the rest shows the noise.
    noise = 1.15 * np.median(np.abs(half(along[1:-1:2]) - points[1::2]))
    # A car does not follow what is shorter than itself, and nor may noise pass for a bend.
    for width in wheelbase * 1.2 ** np.arange(40):
        # One smoothing would cut every corner, so what it took away is smoothed and added back.
        smoothed = partial(gaussian_filter1d, sigma=width / places[1], mode="wrap", truncate=6)
        line = smoothed(2 * exact(places) - smoothed(exact(places)))
        steps = np.roll(line, -1) - line
        lengths, turns = np.abs(steps), np.angle(steps / np.roll(steps, 1))
        sharpest = np.abs(turns / lengths).max()
        if 0.8 * noise * np.sqrt(along[-1] / len(points)) / width**2.5 < _ROUGH * sharpest:
            break
    if width > wheelbase and width * sharpest > _BLUNT:
        raise InputError(
            f"the track's points scatter by {noise:.2g} m about a smooth line, which hides its "
            "tightest bend; give more points, or smoother ones"
        )
    if abs(turns.sum()) > 3 * np.pi:
        raise InputError("the track goes round more than once; give the points of one lap")
    even = np.arange(count) * lengths.mean()
    return np.interp(even, np.cumsum(lengths) - lengths, turns / lengths), float(lengths.mean())


def _once_round(points: np.ndarray, wheelbase: float) -> np.ndarray:
    """The points without the last ones, if those have come up to the start again or passed it."""
    if len(points) < _FEWEST:
        raise InputError(f"a track needs at least {_FEWEST} points")
    gaps, tail = np.abs(np.diff(points)), len(points) * 4 // 5
    last = tail + np.abs(points[tail:] - points[0]).argmin()
    if (gap := abs(points[last] - points[0])) > max(2 * gaps.max(), wheelbase):
        raise InputError(f"the track must close, but it ends {gap:.3g} m from its start")
    return points[: last + (gap > 0.6 * gaps[last - 1])]


def _through(points: np.ndarray, along: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A closed spline. `along` has each point's distance, and then the whole length."""
    from scipy.interpolate import CubicSpline

    return CubicSpline(along, np.append(points, points[0]), bc_type="periodic")
