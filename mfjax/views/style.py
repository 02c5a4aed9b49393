"""The look that all plots share, and saving them."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.text import Text

from mfjax import files
from mfjax.errors import InputError, legible

_SUFFIXES = (".png", ".svg", ".pdf")
INK = "#1f4e79"


def colours(count: int) -> Sequence[Any]:
    """Colours for rising levels, which are legible on white and without colour vision."""
    return list(matplotlib.colormaps["viridis"](np.linspace(0, 0.85, count)))


def new(width: float, height: float, title: str) -> Figure:
    # Not through pyplot, which would pick a window system and keep the figure alive.
    figure = Figure((width, height), layout="constrained")
    figure.suptitle(legible(title), parse_math=False)
    return figure


def dress(axes: Any, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y, axisbelow=True)
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)


def require_saveable(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: a plot's name must end in {', '.join(_SUFFIXES)}")
    files.require_writable(path)


def save(figure: Figure, path: Path) -> None:
    require_saveable(path)
    for text in figure.findobj(Text):
        text.set_text(legible(text.get_text()))
    image = io.BytesIO()
    figure.savefig(image, format=path.suffix[1:].lower(), dpi=130)
    files.write_atomically(path, image.getvalue())
