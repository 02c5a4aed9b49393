"""The recipe for Pacejka '89 and '94. Z is a load in kN, and G an inclination in degrees."""

from typing import ClassVar

from mfjax.fitting.planning.terms import main
from mfjax.fitting.recipes.classic import ClassicRecipe
from mfjax.fitting.recipes.classic_terms import CurveTerms, Scale, curvature, leading, minor, shape
from mfjax.models.classic.pacejka import DEGREES, FAMILIES, KILONEWTON, PERCENT
from mfjax.models.tire import Tire

_LETTERS = {"fx": "b", "fy": "a", "mz": "c"}


class PacejkaRecipe(ClassicRecipe):
    _MAIN: ClassVar = {
        "fy": "a0 a1 a2 a3 a4 a6 a7",
        "fx": "b0 b1 b2 b3 b4 b7 b8",
        "mz": "c0 c1 c2 c3 c4 c8 c9",
    }

    def __init__(self, model: str) -> None:
        super().__init__(model, FAMILIES[model])
        self.v94 = model == "pac94"
        if not self.v94:
            self.unusual = dict.fromkeys(("b11", "b12"), "not in the published model")

    def main_names(self, tire: Tire, channel: str) -> list[str]:
        return self._MAIN[channel].split()

    def terms(self, channel: str, scale: Scale) -> CurveTerms:
        v94, letter = self.v94, _LETTERS[channel]
        Z, G = scale.load / KILONEWTON, scale.camber * DEGREES
        D, slip = scale.peak * KILONEWTON, scale.slip * (PERCENT if channel == "fx" else DEGREES)
        S, C = D / slip, [shape(f"{letter}0", channel)]
        peak = [leading(f"{letter}2", D), minor(f"{letter}1", "df", 4 * D / Z)]
        stiffness = [
            leading(f"{letter}4", S),
            minor(f"{letter}3", "df", 20 * S / Z),
            minor(f"{letter}5", "df df", 3 / Z),
        ]
        if channel == "fx":
            E = [
                curvature("b8", channel),
                minor("b7", "df", 30 / Z),
                minor("b6", "df df", 15 / Z**2),
            ]
            E += [minor("b13", "sk", 2)] * v94
            SH = [minor("b10", "", slip), minor("b9", "df", slip / Z)]
            SV = [minor("b11", "", 0.3 * D), minor("b12", "df", 0.3 * D * Z)]
            return CurveTerms(C, peak, stiffness, E, SH, SV)
        if channel == "fy":
            # With a4 = 2·Z, the stiffness at this load is 0.8·a3.
            stiffness = [
                leading("a3", 1.25 * S * Z, low=0.2),
                main("a4", 0.3 * Z, 12 * Z, 2 * Z, (Z, 3.5 * Z), "df"),
                minor("a5", "|g|", 0.8 / G),
            ]
            E = [curvature("a7", channel), minor("a6", "df", 15 / Z)]
            horizontal, vertical = (
                ("a9 a8 a10", "a11 a12 a14 a13") if v94 else ("a10 a9 a8", "a12 a13 a11")
            )
            added_in_94 = ("a15", "a17", "a16")
        else:
            stiffness.append(minor("c6", "|g|", 0.8 / G))
            E = [
                curvature("c9", channel),
                minor("c8", "df", 40 / Z),
                minor("c7", "df df", 20 / Z**2),
                main("c10", -2 / G, 0.8 / G, 0.0, (-0.05 / G, 0.05 / G), "|g|"),
            ]
            horizontal = "c12 c11 c13" if v94 else "c13 c12 c11"
            vertical = "c14 c15 c17 c16" if v94 else "c16 c17 c15 c14"
            added_in_94 = ("c18", "c20", "c19")
        if v94:
            peak.append(minor(added_in_94[0], "g g", 0.6 / G**2))
            E += [minor(added_in_94[1], "sa", 2), minor(added_in_94[2], "g sa", 3 / G)]
        size = D * (1.0 if channel == "mz" else 0.4)
        limits = (size, size * Z, 1.5 * size / G, 1.5 * size / (G * Z))
        SH = list(map(minor, horizontal.split(), ("", "df", "g"), (slip, slip / Z, slip / G)))
        SV = list(map(minor, vertical.split(), ("", "df", "g", "g df"), limits))
        return CurveTerms(C, peak, stiffness, E, SH, SV)


RECIPES = [PacejkaRecipe(model) for model in FAMILIES]
