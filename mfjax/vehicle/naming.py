"""A vehicle's numbers by name, as in "tire.PDY2" and "car.mass", for studies of sensitivity."""

import copy
import difflib
from collections.abc import Iterable, Mapping
from typing import Any

from mfjax.errors import InputError
from mfjax.models.backend.maths import Value
from mfjax.models.registry import require_known
from mfjax.models.tire import Tire
from mfjax.vehicle.car import FIELDS, require_sound


def _tires(model: Any) -> dict[str, Any]:
    return {"tire": model.tire, "front_tire": model.tire, "rear_tire": model._tires[1]}


def values(model: Any, names: Iterable[str] | None) -> dict[str, Value]:
    """The named numbers. By default they are all that the vehicle has."""
    tires, car = _tires(model), {x: getattr(model.car, x) for x in FIELDS}
    if names is None:
        own = [x for x in ("tire", "rear_tire") if isinstance(getattr(model, x), Tire)]
        names = [f"{part}.{name}" for part in own for name in tires[part].coefficients()]
        names += [f"car.{name}" for name, x in car.items() if x is not None]
    found = {}
    for whole in (names := list(names)):
        part, _, name = str(whole).partition(".")
        if part == "car" and car.get(name) is None:
            near = difflib.get_close_matches(name[:40], FIELDS, 1)
            remedy = (
                "; give it one" if name in car else f"; did you mean {near[0]}?" if near else ""
            )
            raise InputError(f"this car has no {name}{remedy}")
        if part != "car" and not isinstance(tires.get(part), Tire):
            raise InputError(
                f"{whole!r} names nothing of this vehicle; a name is that of the car's field or of "
                "a Tire's coefficient, as in car.mass, tire.PDY2, front_tire.PDY2 or rear_tire.PDY2"
            )
        if part != "car":
            require_known(tires[part]._structure, [name])
        is_shared = part == "front_tire" or (part == "rear_tire" and model.rear_tire is None)
        if is_shared and f"tire.{name}" in names:
            raise InputError(f"{whole} is named twice, also as tire.{name}")
        found[whole] = car[name] if part == "car" else getattr(tires[part], name)
    return found


def varied(model: Any, changes: Mapping[str, Value]) -> Any:
    """The vehicle with other values for the named numbers."""
    by_part: dict[str, dict[str, Value]] = {x: {} for x in (*_tires(model), "car")}
    for whole, value in changes.items():
        part, _, name = whole.partition(".")
        by_part[part][name] = value

    def changed(tire: Any, part: str) -> Any:
        return tire.replace(**by_part[part]) if by_part[part] else tire

    other = copy.copy(model)
    other.tire, other.car = changed(model.tire, "tire"), model.car.replace(**by_part["car"])
    require_sound(other.car)
    if by_part["front_tire"] or by_part["rear_tire"]:
        front, rear = other._tires
        other.tire, other.rear_tire = changed(front, "front_tire"), changed(rear, "rear_tire")
    return other
