"""Small charts as the coordinates of inline SVG. A page of fifty takes matplotlib too long."""

import math
from dataclasses import dataclass, field

import numpy as np

WIDTH, HEIGHT = 1000, 720
_LEFT, _RIGHT, _TOP, _BOTTOM = 165, 975, 20, 610


@dataclass(frozen=True)
class Mark:
    kind: str
    """Any of "dots", "points", "outlier", "line", "dashes" and "band".

    Points are few, and stand out over the lines. A band's coordinates go round it.
    """
    x: np.ndarray
    y: np.ndarray
    colour: str


@dataclass
class Chart:
    title: str
    x_label: str
    y_label: str
    marks: list[Mark] = field(default_factory=list)
    is_round: bool = False
    """Whether both axes have one scale, so that a circle looks like one."""

    def add(self, kind: str, x: np.ndarray, y: np.ndarray, colour: str) -> None:
        finite = np.isfinite(x) & np.isfinite(y)
        if finite.any():
            self.marks.append(Mark(kind, x[finite], y[finite], colour))

    def add_line(self, x: np.ndarray, y: np.ndarray, tested: np.ndarray, colour: str) -> None:
        """A line that is dashed where it is an extrapolation."""
        for part in np.split(np.arange(len(x)), np.flatnonzero(np.diff(tested)) + 1):
            joined = slice(part[0], part[-1] + 2)
            self.add("line" if tested[part[0]] else "dashes", x[joined], y[joined], colour)

    def add_band(self, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str) -> None:
        self.add("band", np.append(x, x[::-1]), np.append(low, high[::-1]), colour)

    def drawn(self) -> dict[str, object]:
        """The chart's coordinates. Outliers do not set the scale, and may be drawn at its edge."""
        scaled = [mark for mark in self.marks if mark.kind != "outlier"] or self.marks
        x = _Scale(np.concatenate([mark.x for mark in scaled]), _LEFT, _RIGHT)
        y = _Scale(np.concatenate([mark.y for mark in scaled]), _BOTTOM, _TOP)
        if self.is_round:
            step = max(x.step, y.step)
            x.zoom_out(step)
            y.zoom_out(step)
        paths = []
        for mark in sorted(self.marks, key=lambda mark: mark.kind == "points"):
            points = [f"{a} {b}" for a, b in zip(x(mark.x), y(mark.y), strict=True)]
            dotted = mark.kind in ("dots", "points", "outlier")
            path = "M" + ("h0M".join(points) + "h0" if dotted else " ".join(points))
            paths.append({"kind": mark.kind, "path": path, "colour": mark.colour})
        box = {"left": _LEFT, "right": _RIGHT, "top": _TOP, "bottom": _BOTTOM}
        return {**box, "x_ticks": x.ticks(), "y_ticks": y.ticks(), "paths": paths}


class _Scale:
    def __init__(self, values: np.ndarray, first: int, last: int) -> None:
        room = 0.04 * (np.ptp(values) + 0.05 * np.abs(values).max()) or 1.0
        self.span, self.ends = (values.min() - room, values.max() + room), (first, last)

    @property
    def step(self) -> float:
        """The change of value for one unit of the drawing."""
        return (self.span[1] - self.span[0]) / abs(self.ends[1] - self.ends[0])

    def zoom_out(self, step: float) -> None:
        middle, half = sum(self.span) / 2, step * abs(self.ends[1] - self.ends[0]) / 2
        self.span = middle - half, middle + half

    def __call__(self, values: np.ndarray) -> list[int]:
        return np.interp(values, self.span, self.ends).round().astype(int).tolist()

    def ticks(self) -> list[tuple[int, str]]:
        low, high = self.span
        power = 10.0 ** math.floor(math.log10((high - low) / 7))
        step = next(power * m for m in (1, 2, 5, 10) if power * m * 7 >= high - low)
        values = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
        return list(zip(self(values), (f"{value:g}" for value in values), strict=True))


def colours(count: int) -> list[str]:
    """Colours for rising levels, from purple through teal to green."""
    stops = np.array([(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (189, 190, 38)])
    return [
        "#" + "".join(f"{round(np.interp(place, range(5), c)):02x}" for c in stops.T)
        for place in np.linspace(0, 4, count)
    ]
