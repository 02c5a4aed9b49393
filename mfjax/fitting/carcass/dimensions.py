"""The dimensions that the user states, or that the measurement files give."""

from collections.abc import Mapping
from typing import Any

from mfjax.errors import InputError
from mfjax.fitting.planning.options import Options
from mfjax.measurements import tire_size

KEYS = {
    "width": "WIDTH",
    "aspect_ratio": "ASPECT_RATIO",
    "rim_radius": "RIM_RADIUS",
    "rim_width": "RIM_WIDTH",
}
_MOST_OFF = 0.12
"""A size is not this tire's if its radius is further than this share from the true one."""


def of(options: Options, info: Mapping[str, Any], radius: float) -> tuple[dict[str, float], str]:
    """The dimensions by their keys, and a remark. `radius` is the tire's, or zero if unknown."""
    stated = {key: float(x) for name, key in KEYS.items() if (x := getattr(options, name))}
    about = [record["about"] for record in info.get("files", [])]
    names = dict.fromkeys(x.get("size") or x.get("tire", "") for x in about)
    size = tire_size.dimensions(options.size) if options.size else {}
    if not size and options.initial is None:
        size = tire_size.mentioned(" ; ".join(map(str, names)))
    said = ""
    if size and radius and abs((own := size["UNLOADED_RADIUS"]) / radius - 1) > _MOST_OFF:
        said = f"the tire's size gives a radius of {own:.3f} m and not its {radius:.3f} m"
        if not options.size:
            size, said = {}, said + ", so the size in its files is ignored"
    values = size | stated | ({"UNLOADED_RADIUS": radius} if radius else {})
    require_room(values.get("RIM_RADIUS", 0.0), values.get("UNLOADED_RADIUS", 0.0))
    return values, said


def has_room(rim_radius: float, radius: float) -> bool:
    """Whether the rim stays off the road under load. A zero is an unknown radius."""
    return not radius or rim_radius < 0.95 * radius


def require_room(rim_radius: float, radius: float) -> None:
    if not has_room(rim_radius, radius):
        raise InputError(
            f"a rim of radius {rim_radius:.3g} m does not go into a tire of radius {radius:.3g} m"
        )
