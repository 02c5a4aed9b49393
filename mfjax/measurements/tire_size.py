"""A tire's dimensions and load from its sidewall, such as 205/55R16 91V or 16x7.5-10."""

import re
from collections.abc import Mapping

from mfjax.errors import InputError
from mfjax.units import SIZES

_NUMBER = r"(\d{1,3}(?:\.\d{1,2})?)"
_SIZE = re.compile(
    rf"(?<![\d.]){_NUMBER}\s*[x×/]\s*{_NUMBER}\s*(?:[ZVHS]?RF?|[-DB/x×])\s*{_NUMBER}(?![\d.]*\d)",
    re.IGNORECASE,
)
_INDEX = re.compile(
    r"(?<![\w./])(?:C|LT)?(\d{2,3}|\d(?=[A-Z]))(?:\s*/\s*\d{2,3})?"
    r"(?:\s?(?:A\d|[A-Z])(?:XL)?(?![\w/])|\W*(?:XL\W*)?$)",
    re.IGNORECASE,
)
"""The load index, perhaps with a second one for twin wheels, before a speed symbol or the end."""
_LOADINGS = (25e3, 400e3)
"""The span of a rated load over the width and the radius [Pa], from a moped's to a fork lift's."""
_MOST_OFF = 0.12
"""A size is not this tire's if its radius is further than this share from the true one."""


def dimensions(size: str) -> dict[str, float]:
    """The radius, width, aspect ratio and rim radius of a size, in SI and by their .tir keys."""
    if not isinstance(size, str) or not (given := mentioned(size)):
        raise InputError(
            f"{repr(size)[:60]} is not a tire size; write it as 205/55R16, 16x7.5-10 or 245/640R18"
            ". A size without its height, such as 11R22.5, does not give a radius: state the "
            "radius, width and rim radius instead"
        )
    return given


def rated_load(size: str) -> float:
    """The most load [N] that the size's load index allows a single wheel, or 0 without an index."""
    own = dimensions(size)
    if not (index := _INDEX.search(_SIZE.sub(" ", size[:1000]))):
        return 0.0
    # The standard table rounds this series, in which 80 steps make a factor of ten.
    load = 45 * SIZES["kgf"] * 10 ** (int(index[1]) / 80)
    if not _LOADINGS[0] < load / (own["WIDTH"] * own["UNLOADED_RADIUS"]) < _LOADINGS[1]:
        raise InputError(
            f"the load index {index[1]} stands for {load / SIZES['kgf']:,.0f} kg, which no tire "
            f"of the size {size[:60]!r} is rated for"
        )
    return load


def mentioned(text: str) -> dict[str, float]:
    """The dimensions of the one size that a text such as a tire's name holds, or else nothing."""
    sizes = {tuple(map(float, match)) for match in _SIZE.findall(text[:1000])}
    if len(sizes) != 1:
        return {}
    (first, second, rim), inch = sizes.pop(), SIZES["in"]
    rim *= inch
    if second <= 110 and (
        first >= 60 or (first >= 45 and second >= 60)
    ):  # width in mm and aspect ratio in percent
        width = first / 1e3
        diameter = rim + 2 * width * second / 100
    elif first >= 60:  # a racing tire's width and diameter in mm
        width, diameter = first / 1e3, second / 1e3
    elif second >= 40:  # the same in cm
        width, diameter = first / 100, second / 100
    else:  # in inches, in either order
        width, diameter = min(first, second) * inch, max(first, second) * inch
    if not (rim > 0 and width > 0 and 0.15 <= (aspect := (diameter - rim) / 2 / width) <= 1.6):
        return {}
    values = diameter / 2, width, aspect, rim / 2
    keys = "UNLOADED_RADIUS", "WIDTH", "ASPECT_RATIO", "RIM_RADIUS"
    return {key: round(value, 5) for key, value in zip(keys, values, strict=True)}


def misfit(size: Mapping[str, float], radius: float) -> str:
    """A remark if these dimensions cannot be those of a tire of this radius. Zero is unknown."""
    if size and radius and abs((own := size["UNLOADED_RADIUS"]) / radius - 1) > _MOST_OFF:
        return f"the tire's size gives a radius of {own:.3f} m and not its {radius:.3f} m"
    return ""


def require_radius(size: Mapping[str, float], radius: float) -> None:
    """Refuse a size that contradicts a radius which was measured or stated for the same test."""
    require_room(size["RIM_RADIUS"], radius)
    if said := misfit(size, radius):
        raise InputError(f"{said}; correct the size, or leave it out")


def has_room(rim_radius: float, radius: float) -> bool:
    """Whether the rim stays off the road under load. A zero is an unknown radius."""
    return not radius or rim_radius < 0.95 * radius


def require_room(rim_radius: float, radius: float) -> None:
    if not has_room(rim_radius, radius):
        raise InputError(
            f"a rim of radius {rim_radius:.3g} m does not go into a tire of radius {radius:.3g} m"
        )
