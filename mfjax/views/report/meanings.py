"""What each coefficient means: the factor of the formula that it acts on, and how."""

import re
from collections.abc import Iterator

from mfjax.models.classic.per_load import STEMS
from mfjax.models.mf.factors import OF_A_CURVE, Place
from mfjax.models.tire import Tire

_WAYS = {
    "": "",
    "c": "the constant part",
    "p": "the part in proportion to the load",
    "z": "change with load",
    "z2": "change with the square of the load",
    "ez": "exponential change with load",
    "pz": "power of the load",
    "g": "change with camber",
    "ag": "change with the size of camber",
    "g2": "change with the square of camber",
    "gz": "change with camber and load",
    "gz2": "change with camber and the square of the load",
    "g2z": "change with the square of camber, and load",
    "gi": "change with camber and pressure",
    "i": "change with pressure",
    "i2": "change with the square of pressure",
    "t": "change with temperature",
    "t2": "change with the square of temperature",
    "s": "difference between the two signs of slip",
    "sg": "change of the difference between the two signs with camber",
    "k": "change with slip ratio",
    "a": "change with slip angle",
    "v": "change with speed",
    "v4": "change with the fourth power of speed",
    "x": "change with Fx",
    "y": "change with Fy",
    "f": "a scaling factor",
}
_Table = dict[str, dict[str, str]]
"""By part of the tire and by factor: its coefficients, each as NAME or NAME:way."""

_MF: _Table = {
    "Fy": {
        "Shape factor C": "PCY1 LCY:f",
        "Peak friction": "PDY1 PDY2:z PDY3:g2 PPY3:i PPY4:i2 TEMP_MUY1:t TEMP_MUY2:t2 LMUY:f",
        "Curvature E": "PEY1 PEY2:z PEY3:s PEY4:sg PEY5:g2 LEY:f",
        "Greatest stiffness over nominal load": "PKY1 PKY3:ag PPY1:i TEMP_KY1:t LKY:f",
        "Load of the greatest stiffness": "PKY2 PKY5:g2 PPY2:i TEMP_FZY1:t",
        "Shape of stiffness against load": "PKY4",
        "Camber stiffness": "PKY6 PKY7:z PPY5:i LKYC:f",
        "Horizontal shift": "PHY1 PHY2:z PHY3:g LHY:f",
        "Vertical shift": "PVY1 PVY2:z PVY3:g PVY4:gz LVY:f",
    },
    "Fx": {
        "Shape factor C": "PCX1 LCX:f",
        "Peak friction": "PDX1 PDX2:z PDX3:g2 PPX3:i PPX4:i2 TEMP_MUX1:t TEMP_MUX2:t2 LMUX:f",
        "Curvature E": "PEX1 PEX2:z PEX3:z2 PEX4:s LEX:f",
        "Slip stiffness over load": "PKX1 PKX2:z PKX3:ez PPX1:i PPX2:i2 TEMP_KX1:t TEMP_KX2:t2 "
        "LKX:f",
        "Horizontal shift": "PHX1 PHX2:z LHX:f",
        "Vertical shift": "PVX1 PVX2:z LVX:f",
    },
    "Fy in combined slip": {
        "Rate of the fall with slip ratio": "RBY1 RBY2:a RBY4:g2 LYKA:f",
        "Slip angle of the fastest fall": "RBY3",
        "Shape of the fall": "RCY1",
        "Curvature of the fall": "REY1 REY2:z",
        "Shift of the fall": "RHY1 RHY2:z",
        "Side force from slip ratio": "RVY1 RVY2:z RVY3:g RVY4:a RVY5:k RVY6:k LVYKA:f",
    },
    "Fx in combined slip": {
        "Rate of the fall with slip angle": "RBX1 RBX2:k RBX3:g2 LXAL:f",
        "Shape of the fall": "RCX1",
        "Curvature of the fall": "REX1 REX2:z",
        "Shift of the fall": "RHX1",
    },
    "Mz": {
        "Greatest trail": "QDZ1 QDZ2:z QDZ3:g QDZ4:g2 PPZ1:i TEMP_TRAIL1:t TEMP_TRAIL2:t2 LTR:f",
        "Rate of the trail's fall": "QBZ1 QBZ2:z QBZ3:z2 QBZ4:g QBZ5:ag",
        "Shape of the trail": "QCZ1",
        "Curvature of the trail": "QEZ1 QEZ2:z QEZ3:z2 QEZ4:s QEZ5:sg",
        "Shift of the trail": "QHZ1 QHZ2:z QHZ3:g QHZ4:gz",
        "Residual torque": "QDZ6 QDZ7:z QDZ8:g QDZ9:gz QDZ10:g2 QDZ11:g2z PPZ2:gi LRES:f",
        "Camber torque": "LKZC:f",
        "Rate of the residual torque's fall": "QBZ9 QBZ10:y",
        "Lever arm of Fx": "SSZ1 SSZ2:y SSZ3:g SSZ4:gz LS:f",
    },
    "Mx": {
        "Overturning moment": "QSX1 QSX2:g QSX3:y QSX12:g2 PPMX1:gi LMX:f LVMX:f",
        "Joint term of load, camber and Fy": "QSX4 QSX5:z QSX6:z QSX7:g QSX8:y QSX9:y",
        "Joint term of load and camber": "QSX10 QSX11:z",
        "Lever arm of Fy": "QSX13 QSX14:ag",
    },
    "My": {
        "Rolling resistance": "QSY1 QSY2:x QSY3:v QSY4:v4 QSY5:g2 QSY6:g2z QSY7:pz QSY8:i LMY:f",
    },
}
_PAC89: _Table = {
    "Fy": {
        "Shape factor C": "a0",
        "Peak friction, times 1000": "a2 a1:z",
        "Greatest cornering stiffness": "a3 a5:ag",
        "Load of the greatest stiffness": "a4",
        "Curvature E": "a7 a6:z",
        "Horizontal shift": "a10 a9:z a8:g",
        "Vertical shift": "a13 a12:z a11:gz a111:gz2",
    },
    "Fx": {
        "Shape factor C": "b0",
        "Peak friction, times 1000": "b2 b1:z",
        "Slip stiffness over load": "b4 b3:z b5:ez",
        "Curvature E": "b8 b7:z b6:z2",
        "Horizontal shift": "b10 b9:z",
        "Vertical shift": "b12 b11:z",
    },
    "Mz": {
        "Shape factor C": "c0",
        "Peak over load": "c2 c1:z",
        "Stiffness over load": "c4 c3:z c5:ez c6:ag",
        "Curvature E": "c9 c8:z c7:z2 c10:ag",
        "Horizontal shift": "c13 c12:z c11:g",
        "Vertical shift": "c17 c16:z c15:gz c14:gz2",
    },
}
_CHANGED_IN_94: _Table = {
    "Fy": {
        "Peak friction, times 1000": "a2 a1:z a15:g2 DLAT:f",
        "Greatest cornering stiffness": "a3 a5:ag BCDLAT:f",
        "Curvature E": "a7 a6:z a17:s a16:sg",
        "Horizontal shift": "a9 a8:z a10:g",
        "Vertical shift": "a12 a11:z a14:gz a13:gz2",
    },
    "Fx": {
        "Peak friction, times 1000": "b2 b1:z DLON:f",
        "Slip stiffness over load": "b4 b3:z b5:ez BCDLON:f",
        "Curvature E": "b8 b7:z b6:z2 b13:s",
    },
    "Mz": {
        "Peak over load": "c2 c1:z c18:g2",
        "Curvature E": "c9 c8:z c7:z2 c10:ag c20:s c19:sg",
        "Horizontal shift": "c12 c11:z c13:g",
        "Vertical shift": "c15 c14:z c17:gz c16:gz2",
    },
}
_FACTORS = {
    "B": ("Stiffness factor B", "B{} B{}1:z B{}2:z2 B{}p:pz"),
    "C": ("Shape factor C", "C{}"),
    "D": ("Peak D", "D{}:c D{}1:p D{}2:z2"),
    "E": ("Curvature E", "E{} E{}1:z E{}2:z2"),
    "Sh": ("Horizontal shift", "Sh{}"),
    "Sv": ("Vertical shift", "Sv{}:c Sv{}1:p Sv{}g:gz"),
}
_AXES = {"y": "Fy", "x": "Fx", "z": "Mz"}
_TRAIL = {
    "Greatest trail": "Dt Dt1:z",
    "Rate of the trail's fall": "Bt",
    "Shape of the trail": "Ct",
    "Curvature of the trail": "Et",
}
_SIMPLE: _Table = {
    part: {factor: names.replace("{}", axis) for factor, names in _FACTORS.values()}
    | (_TRAIL if axis == "z" else {})
    for axis, part in _AXES.items()
}
_TABLES = {
    **dict.fromkeys(("mf52", "mf61", "mf62"), _MF),
    "pac89": _PAC89,
    "pac94": {part: _PAC89[part] | _CHANGED_IN_94[part] for part in _PAC89},
    "simple": _SIMPLE,
    "per-load": {"Mz": _TRAIL},
}


def of(tire: Tire) -> dict[str, tuple[str, str]]:
    """By coefficient, in the order of reading: its part of the tire, and its meaning."""
    meanings = dict(_of_loads(tire)) if tire.model == "per-load" else {}
    for part, table in _TABLES.get(tire.model, {}).items():
        for factor, names in table.items():
            for name, _, way in (word.partition(":") for word in names.split()):
                meanings[name] = part, ": ".join(filter(None, [factor, _WAYS[way]]))
    return meanings | dict(_of_corrections())


def _of_corrections() -> Iterator[tuple[str, tuple[str, str]]]:
    for pair in OF_A_CURVE.values():
        for factor, what in zip(pair, ("Friction", "Stiffness"), strict=True):
            ways = {factor.level: "level"} | dict(
                zip(factor.lean, (_WAYS["ag"], _WAYS["g2"]), strict=False)
            )
            ways |= {
                n: f"{x} against load" for n, x in zip(factor.load, Place._fields, strict=False)
            }
            for name in factor.corrections:
                yield (
                    name,
                    (f"Corrections of {factor.channel.capitalize()}", f"{what}: {ways[name]}"),
                )


def _of_loads(tire: Tire) -> Iterator[tuple[str, tuple[str, str]]]:
    for name in tire.coefficients():
        if match := re.fullmatch(rf"({'|'.join(STEMS[1:])})([xyz])(\d+)", name):
            load = getattr(tire, f"Fz{match[2]}{match[3]}")
            yield name, (_AXES[match[2]], f"{_FACTORS[match[1]][0]} at {load:.0f} N")
