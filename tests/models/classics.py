"""One tire of each classic model, with shifts and camber."""

import mfjax
from tests.models.references import SYNTHETIC

A_SET = [1.30, -22.1, 1011, 1078, 1.82, 0.208, 0, -0.354, 0.707, 0.028, 0, 0, 0, 0]
B_SET = [1.65, 0, 1650, 0, 230, 0, 0, 0, -10, 0, 0]
MODELS = ("pac89", "pac94", "simple", "per-load")
RULES = ("weighting", "equivalent-slip", "ellipse")

# fmt: off
_GIVEN = {
    "simple": dict(
        FNOMIN=4000, Bx=14, Bx1=-4e-4, Cx=1.6, Dx1=1.25, Dx2=-3e-5, Ex=0.2, Shx=0.001, Svx1=0.004,
        By=16, By1=-1e-3, Cy=1.35, Dy1=1.12, Dy2=-3e-5, Ey=-0.3, Ey1=-8e-5, Shy=0.002, Svy1=0.01,
        Svyg=0.8, Bz=12, Cz=2.4, Dz1=-0.004, Dz2=-2.4e-6, Ez=-2.0, Shz=0.001,
    ),
    "per-load": dict(
        Fz=[2000, 3500, 6000], Bx=[13, 12.5, 11.5], Cx=1.6, Dx=[2400, 4000, 6400], Ex=0.2,
        By=[14, 12, 10], Cy=[1.3, 1.35, 1.4], Dy=[2150, 3550, 5600], Ey=[-0.4, -0.6, -0.8],
        Shy=0.002, Svy=[10, 20, 50], Bt=10, Ct=1.15, Dt=0.012, Dt1=4e-6, Et=-1.0,
    ),
}
# fmt: on


def classic(model):
    if model in _GIVEN:
        return mfjax.Tire.from_coefficients(model, _GIVEN[model], axes="adapted-sae")
    return mfjax.load(SYNTHETIC / f"{model}.tir")


def widespread():
    return mfjax.Tire.from_coefficients("pac89", {"a": A_SET, "b": B_SET}, axes="adapted-sae")
