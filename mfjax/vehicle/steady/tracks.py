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
_WIDTHS = 1.2 ** np.arange(18)
"""The smoothings that are tried, in wheelbases. A car does not follow what is shorter than it."""
_UNSETTLED, _NOTHING = 0.02, 5e-4
"""The shares of a lap that the next smoothing takes off if much noise is left, and if none is."""
_HARMLESS, _FAR = 0.1, 0.4
"""In wheelbases: no slalom is narrower than the first, and no noise wider than the second."""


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
    points = _once_round(points, wheelbase)
    along = np.append(0, np.cumsum(np.abs(np.roll(points, -1) - points)))
    if along[-1] < 10 * wheelbase:
        raise InputError(f"the track is only {along[-1]:.3g} m long; x and y are in metres")
    count = int(np.clip(2 * along[-1] / wheelbase, _POINTS, 100 * _POINTS))
    places = np.linspace(0, along[-1], count, endpoint=False)
    line, half = (_through(points[::n], np.append(along[:-1:n], along[-1])) for n in (1, 2))
    # Every other point's distance from the line through the rest shows the noise. Close points
    # average some of it out.
    noise = np.abs(half(along[1:-1:2]) - points[1::2]).max()
    noise *= min(along[-1] / len(points) / wheelbase / 2.5, 1) ** 0.5
    lengths, turns = _steps(_without_noise(line(places), places[1], noise, wheelbase))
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


def _without_noise(line: np.ndarray, spacing: float, noise: float, wheelbase: float) -> np.ndarray:
    """The line at the smoothing that matters least to a lap.

    Each wider one shortens the lap: by less and less while it takes away noise of whatever kind,
    and by more and more once it takes away bends.
    """
    from scipy.ndimage import gaussian_filter1d

    def smoothed(width: float) -> np.ndarray:
        blur = partial(gaussian_filter1d, sigma=width / spacing, mode="wrap", truncate=6)
        # One smoothing would cut every corner, so what it took away is smoothed and added back.
        return blur(2 * line - blur(line))

    lines = np.array([smoothed(x) for x in wheelbase * _WIDTHS if x < spacing * len(line) / 8])
    gains = -np.diff(np.log([_lap_time(*_steps(x)) for x in lines]))
    # A smoothing that moves the line further than the noise did may take away a slalom.
    reach = np.clip(1.3 * noise, _HARMLESS * wheelbase, _FAR * wheelbase)
    is_near = np.abs(lines[:-1] - lines[0]).max(axis=1) <= reach
    gains = np.where(is_near, gains.clip(_NOTHING), np.inf)
    is_best = (gains < _UNSETTLED) & (np.append(gains[1:], np.inf) > gains)
    if not is_best.any():
        raise InputError(
            "the track has wiggles of a few car lengths, and nothing tells whether they are bends "
            "or noise; give smoother points, or give its curvature to vehicle.lap in Python"
        )
    rough = np.abs(line - lines[0])
    if rough.max() > max(_HARMLESS * wheelbase, 5 * np.quantile(rough, 0.95)):
        kink = line[rough.argmax()]
        raise InputError(
            f"the track has a kink or a stray point near x = {kink.real:.1f} m and y = "
            f"{kink.imag:.1f} m, which no car can follow"
        )
    return lines[is_best.argmax()]


def _steps(line: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The length of each step, and the angle by which it turns."""
    steps = np.roll(line, -1) - line
    return np.abs(steps), np.angle(steps / np.roll(steps, 1))


def _lap_time(lengths: np.ndarray, turns: np.ndarray) -> float:
    """The lap time of a point with a grip of 1 m/s², which brakes and drives with half of it."""
    squares = np.tile(lengths / (np.abs(turns) + 1e-12), 3)
    along = np.cumsum(np.tile(lengths, 3))
    squares = np.minimum.accumulate(squares - along) + along
    squares = np.minimum.accumulate((squares + along)[::-1])[::-1] - along
    return float(np.sum(lengths / np.sqrt(np.split(squares, 3)[1])))
