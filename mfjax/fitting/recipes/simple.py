"""The recipe for the model "simple"."""

from mfjax.fitting.recipes.classic import ClassicRecipe
from mfjax.fitting.recipes.classic_terms import (
    SHAPES,
    CurveTerms,
    Scale,
    curvature,
    leading,
    minor,
    shape,
)
from mfjax.models.classic.family import CURVES
from mfjax.models.classic.simple import FAMILY
from mfjax.models.tire import Tire

_OTHER_LAWS = ("B{}p", "D{}", "E{}2", "Sv{}")


class SimpleRecipe(ClassicRecipe):
    def __init__(self, model: str) -> None:
        super().__init__(model, FAMILY)
        names = (name.format(axis) for axis in CURVES.values() for name in _OTHER_LAWS)
        self.unusual = dict.fromkeys(names, "another load law; give it bounds to fit it")

    def main_names(self, tire: Tire, channel: str) -> list[str]:
        axis = CURVES[channel]
        names = f"B{axis} B{axis}1 C{axis} D{axis}1 D{axis}2 E{axis} Sh{axis} Sv{axis}1".split()
        return names + [f"D{axis}"] * bool(getattr(tire, f"D{axis}"))

    def terms(self, channel: str, scale: Scale) -> CurveTerms:
        axis, Fz, D = CURVES[channel], scale.load, scale.peak
        B = 1 / (SHAPES[channel][2] * scale.slip)
        SV = D * (1.0 if channel == "mz" else 0.3)
        thrust = [minor(f"Sv{axis}g", "g", 2 * SV / scale.camber)] * (channel != "fx")
        limits = (2.0, 6 * D * Fz, 15 / Fz**2, SV * Fz)
        return CurveTerms(
            shape=[shape(f"C{axis}", channel)],
            peak=[leading(f"D{axis}1", D), minor(f"D{axis}2", "df", 4 * D / Fz)],
            stiffness=[
                leading(f"B{axis}", B, low=0.0),
                minor(f"B{axis}1", "df", 6 * B / Fz),
                minor(f"B{axis}2", "df df", 3 * B / Fz**2),
            ],
            curvature=[curvature(f"E{axis}", channel), minor(f"E{axis}1", "df", 15 / Fz)],
            horizontal_shift=[minor(f"Sh{axis}", "", 0.5 * scale.slip)],
            vertical_shift=[minor(f"Sv{axis}1", "", SV), *thrust],
            others=[
                [minor(name.format(axis), "", x)]
                for name, x in zip(_OTHER_LAWS, limits, strict=True)
            ],
        )


RECIPE = SimpleRecipe("simple")
