"""The standard keys that no model of ours has. A tire keeps them in `info` for other programs."""

from collections.abc import Iterator, Mapping
from typing import Any

from mfjax.models import estimated, marks
from mfjax.models.tire import Tire

_ACTING = {
    "SCALING_COEFFICIENTS": "LCZ LGAM LGYR LIP LKG LMPHI LMUV",
    "LONGITUDINAL_COEFFICIENTS": "PTX4",
    "LATERAL_COEFFICIENTS": "PTY3",
    "ALIGNING_COEFFICIENTS": "QBZ6 QTZ1",
    "TURNSLIP_COEFFICIENTS": """PDXP1 PDXP2 PDXP3 PKYP1 PDYP1 PDYP2 PDYP3 PDYP4 PHYP1 PHYP2 PHYP3
        PHYP4 PECP1 PECP2 QDTP1 QCRP1 QCRP2 QBRP1 QDRP1 QDRP2""",
    "LOADED_RADIUS_COEFFICIENTS": "QV1 QV2 QFCX QFCY QFCG QFZ1 QFZ2 QFZ3 QPFZ1",
    "VERTICAL": "Q_FZ1 Q_FZ3 Q_CAM",
    "STRUCTURAL": "PCMZ1",
}
"""By section: further terms of the equations."""
_PASSIVE = {
    "MODEL": "ROAD_DIRECTION MFSAFE1 MFSAFE2 MFSAFE3",
    "ALIGNING_COEFFICIENTS": "MBELT",
    "STRUCTURAL": """Q_BVX Q_BVT FREQ_LONG FREQ_LAT FREQ_YAW FREQ_WINDUP DAMP_LONG DAMP_LAT DAMP_YAW
        DAMP_WINDUP""",
    "CONTACT_PATCH": """ENV_C1 ENV_C2 ELLIPS_SHIFT ELLIPS_LENGTH ELLIPS_HEIGHT ELLIPS_ORDER
        ELLIPS_MAX_STEP ELLIPS_NWIDTH ELLIPS_NLENGTH""",
}
"""By section: what a simulator needs for the belt's motion, the road's shape and its own set-up."""
_TERMS = {key: section for section, keys in _ACTING.items() for key in keys.split()}
SECTIONS = {key: section for section, keys in _PASSIVE.items() for key in keys.split()}
SECTIONS |= _TERMS | estimated.OTHER_KEYS

REVERSED = "MFJAX_REVERSED_FOR"
"""The key that marks a file whose TYRESIDE and LMX are the opposite of the tire's."""
_FORCES_OF_MODE = {0: (), 1: ("fx",), 2: ("fy",)}
"""By the last digit of USE_MODE: the only forces that a simulator computes."""
_UNCOMBINED, _TURN_SLIP = 3, 5


def split(coefficients: Mapping[str, Any], info: dict[str, Any]) -> tuple[dict[str, Any], Any]:
    """The coefficients without the standard keys that are none, and an `info` that keeps those."""
    own, keys = {}, {section: dict(x) for section, x in info.get("keys", {}).items()}
    info = info | ({"keys": keys} if keys else {})
    for key, value in coefficients.items():
        if key.upper() == "TYRESIDE":
            info["side"] = value
        elif key.upper() in SECTIONS and isinstance(value, int | float | str):
            estimated.keep(info, key.upper(), value, SECTIONS[key.upper()])
        else:
            own[key] = value
    return own, info


def is_for_chrono(tire: Tire) -> bool:
    return REVERSED in estimated.kept_keys(tire.info)


def reversed_if_marked(tire: Tire) -> Tire:
    """The tire of a .tir file for Chrono from the true one, or the true one from it.

    Only the file is reversed, so that no edit or conversion can lose the mark and keep its effect.
    """
    if not is_for_chrono(tire) or "LMX" not in tire.coefficients():
        return tire
    return tire.replace(LMX=-tire.LMX)._on_side("left" if marks.side(tire) == "right" else "right")


def acting_elsewhere(tire: Tire) -> Iterator[str]:
    """The kept keys with which another program gives other forces or moments than mfjax."""
    for section, keys in tire.info.get("keys", {}).items():
        for key, value in keys.items():
            if _acts(tire, section, key.upper(), value):
                yield key.upper()


def _acts(tire: Tire, section: str, key: str, value: Any) -> bool:
    forces = {"fx", "fy"} & set(tire.channels)
    if key == "FE_METHOD":
        return str(value).upper() == "YES" and len(forces) == 2
    if not isinstance(value, int | float):
        return False
    if key == "USE_MODE":
        mode = int(value % 10)
        is_other_rule = mode == _TURN_SLIP or (mode == _UNCOMBINED and len(forces) == 2)
        return is_other_rule or not forces <= set(_FORCES_OF_MODE.get(mode, forces))
    if key not in _TERMS and (key in SECTIONS or not section.endswith("_COEFFICIENTS")):
        return False
    # LMUV is the rate at which friction falls with speed, and no factor.
    is_factor = _TERMS.get(key, section) == "SCALING_COEFFICIENTS" and key != "LMUV"
    return value != float(is_factor)
