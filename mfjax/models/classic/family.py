"""What a classic model supplies: its coefficients, and the law that gives each curve's factors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from mfjax.models.backend.maths import Maths, Value
from mfjax.models.formula import Shape
from mfjax.models.interface import Coefficient, Coefficients, Scaling
from mfjax.models.mf.coefficients import TABLE
from mfjax.models.quantities import ALL_RANGES

CURVES = {"fx": "x", "fy": "y", "mz": "z"}
"""The channels that have a curve, each with the letter that its coefficients carry."""

_SHARED = """LONGVL VXLOW UNLOADED_RADIUS WIDTH ASPECT_RATIO RIM_RADIUS RIM_WIDTH INFLPRES
    VERTICAL_STIFFNESS LONGITUDINAL_STIFFNESS LATERAL_STIFFNESS""".split()
COMMON = {
    **{
        name: replace(TABLE[name], versions=())
        for name in [*_SHARED, *(key for pair in ALL_RANGES for key in pair)]
    },
    "FNOMIN": Coefficient("VERTICAL", 4000.0, ("pac89", "pac94")),
}
"""The dimensions, nominal values and ranges that every model has."""
TRAIL = {name: Coefficient("", float(name == "Ct")) for name in ("Bt", "Ct", "Dt", "Dt1", "Et")}
SCALING_OF_FACTORS: Scaling = {
    f"{channel} {figure}": powers
    for channel, axes in (("fx", "x"), ("fy", "[yz]"))
    for figure, powers in {
        "friction": {rf"(D|Sv){axes}\d*": 1, rf"B{axes}\d*": -1},
        "stiffness": {rf"B{axes}\d*": 1},
        "shape": {rf"C{channel[1]}\d*": 1, rf"B{channel[1]}\d*": -1},
    }.items()
}
"""For the models whose coefficients are B, C and D themselves. Mz follows Fy."""
_FADING_LOAD = 0.05
"""The share of the nominal load below which `near_lift_off` acts."""


@dataclass(frozen=True)
class Factors:
    """The factors of one curve, for a slip that is a ratio or in radians."""

    B: Value
    C: Value
    D: Value
    E: Value
    SH: Value = 0.0
    SV: Value = 0.0
    asymmetry: Value = 0.0
    """By this share E is smaller at positive slip, and larger at negative slip."""

    def at(self, slip: Value, xp: Maths, fade: Value = 1.0) -> Shape:
        u = slip + self.SH * fade
        E = self.E * (1 - self.asymmetry * xp.sgp(u))
        return Shape(self.B, self.C, self.D, E, u, self.SH * fade, self.SV * fade)


Law = Callable[[Coefficients, str, Value, Value, Maths], Factors]
"""Takes the coefficients, the channel, the load [N] and the inclination [rad]."""


@dataclass(frozen=True, eq=False)
class Family:
    """One classic model, in the axes that its coefficients were published in."""

    coefficients: Mapping[str, Coefficient]
    law: Law
    has: Callable[[Coefficients, str], Value]
    """Whether the coefficients describe a channel."""
    needs: str
    """Which coefficients a force needs, in words."""
    odd: tuple[str, ...]
    """The coefficients that change sign in the tire's mirror image, such as the shifts of Fy."""
    curves: tuple[str, ...] = tuple(CURVES)
    """The channels that the model has. `law` and `has` are asked about no others."""
    main: Mapping[str, str] = field(default_factory=dict)
    """By channel: a pattern for the coefficients that are given in vain if the curve is absent."""
    peak: str = "D is a force in newtons, so multiply a friction by its load"
    """The unit of the peak's coefficients, in words."""
    has_trail: bool = False
    complete: Callable[[dict[str, float]], dict[str, float]] = dict
    """Checks the given coefficients, and adds those that follow from them."""
    scaling: Scaling | None = None

    @property
    def table(self) -> dict[str, Coefficient]:
        """All of its coefficients, the common ones included."""
        return {**self.coefficients, **(TRAIL if self.has_trail else {}), **COMMON}

    def describes(self, p: Coefficients, channel: str) -> Value:
        """Whether the model has this curve, and the coefficients describe it."""
        return channel in self.curves and self.has(p, channel)

    def factors(self, p: Coefficients, channel: str, Fz: Value, gamma: Value, xp: Maths) -> Factors:
        """The factors of any channel. A curve that the model lacks is zero."""
        if channel not in self.curves:
            return Factors(0 * Fz, 1.0, 0 * Fz, 0.0)
        return self.law(p, channel, Fz, gamma, xp)


def near_lift_off(p: Coefficients, Fz: Value, xp: Maths) -> Value:
    """A factor that takes a constant term smoothly to zero as the load vanishes."""
    t = xp.minimum(Fz / (_FADING_LOAD * p.FNOMIN), 1.0)
    return t * t * (3 - 2 * t)
