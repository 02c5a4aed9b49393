"""The look that all plots share, and saving them."""

import io
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from mfjax import files
from mfjax.errors import legible, remark

_UNUSUAL = "(?i)bold|black|light|thin|medium|italic|serif|mono|emoji"
"""Words in the name of a font's file, for which a plainer font is tried first."""
INK = "#1f4e79"


def colours(count: int) -> Sequence[Any]:
    """Colours for rising levels, which are legible on white and without colour vision."""
    return list(matplotlib.colormaps["viridis"](np.linspace(0, 0.85, count)))


def distinct_colours(count: int) -> Sequence[Any]:
    """Colours for up to six tires, after Okabe and Ito."""
    return (INK, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")[:count]


def new(width: float, height: float, title: str) -> Figure:
    # Not through pyplot, which would pick a window system and keep the figure alive.
    figure = Figure((width, height), layout="constrained")
    _make_drawable(figure.suptitle(title, parse_math=False))
    return figure


def dress(axes: Any, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y, axisbelow=True)
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)


def markers(axes: Any, x: Any, y: Any, colour: Any) -> None:
    """Draw a few points. A white rim keeps them visible over a line of their own colour."""
    axes.plot(x, y, "o", ms=6.5, color=colour, mec="white", mew=0.9, zorder=3)


def keep_from_magnifying(axes: Any) -> None:
    """Show at least 2 % of the size of y, so that rounding errors do not pass for a trend."""
    low, high = axes.dataLim.intervaly
    axes.update_datalim([(0, (low + high) / 2 * x) for x in (0.99, 1.01)], updatex=False)
    axes.autoscale_view()


def legend(figure: Figure, keys: Mapping[str, Any]) -> None:
    """A legend beside the panels. Its labels are users' text, and are shown as they are."""
    if keys:
        names = [label[:40] for label in keys]
        box = figure.legend(keys.values(), names, loc="outside right center", frameon=False)
        for text in box.get_texts():
            text.set_parse_math(False)
            _make_drawable(text)


def save(figure: Figure, path: Path) -> None:
    files.require_plot(path)
    for text in figure.findobj(Text):
        _make_drawable(text)
    image = io.BytesIO()
    figure.savefig(image, format=path.suffix[1:].lower(), dpi=130)
    files.write_atomically(path, image.getvalue())


def _make_drawable(text: Text) -> None:
    """Add a font of the system's for the letters that the text's own lacks, such as Chinese ones.

    A letter that no font has becomes a box, since matplotlib would warn of each one.
    """
    words = legible(text.get_text())
    if not words.isascii():
        lacking = {x for x in words if not x.isascii()}
        for family in text.get_fontfamily():
            properties = font_manager.FontProperties(family=[family])
            lacking -= _drawn_by(font_manager.findfont(properties), lacking)
        families, lacking = _fonts_for(frozenset(lacking))
        text.set_fontfamily([*text.get_fontfamily(), *families])
        words = words.translate(dict.fromkeys(map(ord, lacking), "□"))
    text.set_text(words)


@cache
def _fonts_for(letters: frozenset[str]) -> tuple[list[str], set[str]]:
    """The families that draw these letters, and the letters that none does."""
    families, lacking = [], set(letters)
    # matplotlib's own list lacks the fonts that were installed after its first run.
    paths = font_manager.findSystemFonts() if letters else []
    for path in sorted(paths, key=lambda x: (len(re.findall(_UNUSUAL, Path(x).name)), x)):
        if lacking and (drawn := _drawn_by(path, lacking)):
            font_manager.fontManager.addfont(path)
            families.append(FT2Font(path).family_name)
            lacking -= drawn
    if lacking:
        remark("no font has some letters of the plot's names; install one such as Noto Sans CJK")
    return families, lacking


def _drawn_by(path: str, letters: set[str]) -> set[str]:
    with suppress(OSError, RuntimeError):  # a font that cannot be read
        font = FT2Font(path)
        if font.scalable and "lastresort" not in font.postscript_name.lower():
            return {x for x in letters if font.get_char_index(ord(x))}
    return set()
