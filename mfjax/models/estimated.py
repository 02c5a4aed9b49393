"""Which of a tire's keys are estimates, and the keys that are no coefficients of its model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mfjax.models import marks
from mfjax.models.backend.maths import Value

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


def of(tire: Any) -> dict[str, float]:
    """The estimates that one tire still has."""
    values = np.asarray(tire._values)[-len(marks.ESTIMABLE) :].tolist()
    marked = zip(marks.ESTIMABLE, values, strict=True)
    return {key: x for key, x in marked if x and is_estimate(tire, key)}


def has(tire: Any, key: str) -> bool:
    """Whether this key of one tire is an estimate."""
    return bool(np.all(marks.read(tire, key)) and np.all(is_estimate(tire, key)))


def is_estimate(p: Any, key: str) -> Value:
    """Whether this key still has the value that was estimated. It takes batches and tracers."""
    value = kept_keys(p._info).get(key) if key in OTHER_KEYS else getattr(p, key, None)
    if value is None or isinstance(value, str):
        return False
    estimate = marks.read(p, key)
    # A key that was rounded to float32 is still the estimate.
    return abs(value - estimate) < 1e-6 * abs(estimate)
