"""A tire's dimensions from its size as the sidewall gives it, such as 205/55R16 or 16x7.5-10."""

import re
from collections.abc import Mapping

from mfjax.errors import InputError
from mfjax.units import SIZES

_NUMBER = r"(\d{1,3}(?:\.\d{1,2})?)"
_SIZE = re.compile(
    rf"(?<![\d.]){_NUMBER}\s*[x×/]\s*{_NUMBER}\s*(?:[ZVHS]?RF?|[-DB/x×])\s*{_NUMBER}(?![\d.]*\d)",
    re.IGNORECASE,
)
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


def has_room(rim_radius: float, radius: float) -> bool:
    """Whether the rim stays off the road under load. A zero is an unknown radius."""
    return not radius or rim_radius < 0.95 * radius


def require_room(rim_radius: float, radius: float) -> None:
    if not has_room(rim_radius, radius):
        raise InputError(
            f"a rim of radius {rim_radius:.3g} m does not go into a tire of radius {radius:.3g} m"
        )
