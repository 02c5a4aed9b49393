"""Which of a tire's keys are estimates, and the keys that are no coefficients of its model.

`info["estimated"]` has the value that each estimate was given. A key that has another value by now
is the user's own, however it was changed.
"""

import math
from collections.abc import Mapping
from typing import Any

_SECTIONS = {
    "MODEL": "USE_MODE FE_METHOD USER_SUB_ID N_TIRE_STATES FUNCTION_NAME ROAD_INCREMENT",
    "INERTIA": "MASS IXX IYY BELT_MASS BELT_IXX BELT_IYY GRAVITY",
    "VERTICAL": "VERTICAL_DAMPING BOTTOM_OFFST BOTTOM_STIFF MC_CONTOUR_A MC_CONTOUR_B",
    "STRUCTURAL": "YAW_STIFFNESS DAMP_RESIDUAL DAMP_VLOW",
    "CONTACT_PATCH": "Q_RA1 Q_RA2 Q_RB1 Q_RB2",
}
OTHER_KEYS = {key: section for section, keys in _SECTIONS.items() for key in keys.split()}
"""Keys that other programs use and no model of ours does, each with its .tir section."""


def kept_keys(info: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that a tire carries for other programs, such as VERTICAL_DAMPING, in upper case."""
    return {key.upper(): x for keys in info.get("keys", {}).values() for key, x in keys.items()}


def keep(info: dict[str, Any], key: str, value: Any, section: str = "") -> None:
    """Set a kept key where it stands, or else in this or its usual section. None removes it."""
    sections = info.get("keys", {})
    places = [(keys, own) for keys in sections.values() for own in keys if own.upper() == key]
    for keys, own in places:
        keys[own] = value
        if value is None:
            del keys[own]
    if not places and value is not None:
        info.setdefault("keys", {}).setdefault(section or OTHER_KEYS[key], {})[key] = value


def value_of(tire: Any, key: str, info: Mapping[str, Any]) -> Any:
    """The value of a coefficient or of a kept key of one tire, or None."""
    kept = kept_keys(info)
    return kept[key] if key in kept else float(getattr(tire, key)) if hasattr(tire, key) else None


def of(tire: Any, info: Mapping[str, Any] | None = None) -> dict[str, float]:
    """The estimates that one tire still has. `info` stands in for the tire's own."""
    info = tire.info if info is None else info
    return {key: x for key, x in info.get("estimated", {}).items() if _is_still(tire, key, x, info)}


def has(tire: Any, key: str) -> bool:
    """Whether this key is an estimate. Bare coefficients, which have no `info`, have none."""
    info = getattr(tire, "info", {})
    given = info.get("estimated", {})
    return key in given and _is_still(tire, key, given[key], info)


def _is_still(tire: Any, key: str, estimate: float, info: Mapping[str, Any]) -> bool:
    value = value_of(tire, key, info)
    # A pass through float32 leaves it an estimate.
    return isinstance(value, int | float) and math.isclose(value, estimate, rel_tol=1e-6)
