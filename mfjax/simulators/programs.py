"""What each program needs of a .tir file. docs/simulators.md gives the source of each fact."""

from dataclasses import dataclass

from mfjax.errors import InputError
from mfjax.models.mf.coefficients import VERSIONS


@dataclass(frozen=True)
class Program:
    title: str
    models: tuple[str, ...]
    """The models that it takes. Any other is converted to the first."""
    needs: tuple[str, ...]
    """The keys that must be stated, and above zero."""
    clamps: bool = True
    """Whether it holds its inputs within the range keys."""
    unread: tuple[str, ...] = ()
    """Coefficients of its model that it takes for zero."""


_WHEEL = ("FNOMIN", "UNLOADED_RADIUS", "WIDTH", "VERTICAL_STIFFNESS")
_ANY_MF = ("mf61", *(name for name in VERSIONS if name != "mf61"))
PROGRAMS = {
    "chrono": Program(
        "Chrono",
        ("mf52",),
        (*_WHEEL, "VERTICAL_DAMPING"),
        clamps=False,
        unread=("PDX3", "REX1", "REX2", "REY1", "REY2", "RHY2", "QBZ10"),
    ),
    "adams": Program("Adams", ("mf52",), (*_WHEEL, "ASPECT_RATIO", "VERTICAL_DAMPING")),
    "mf-tyre": Program("MF-Tyre", _ANY_MF, (*_WHEEL, "RIM_RADIUS")),
    "mfeval": Program("MFeval", _ANY_MF, _WHEEL),
}


def named(target: str) -> str:
    """The program's key in `PROGRAMS`, however its name is spelt."""
    for name in PROGRAMS:
        if name.replace("-", "") == str(target).lower().replace("-", "").replace("_", ""):
            return name
    raise InputError(f"unknown program {target!r}; choose from {', '.join(PROGRAMS)}")
