"""The four sign conventions in which measurements and coefficients are published."""

from dataclasses import dataclass

from mfjax.errors import InputError


@dataclass(frozen=True)
class Convention:
    """The sign of each quantity against ISO axes. The slip ratio, Fx and Mx never differ."""

    title: str
    alpha: int = 1
    gamma: int = 1
    fy: int = 1
    """Mz and My have this sign too."""
    fz: int = 1

    def sign(self, quantity: str) -> int:
        """The factor that takes any input or output to ISO axes, and back."""
        return getattr(self, "fy" if quantity in ("mz", "my") else quantity, 1)

    @property
    def cornering_slope(self) -> int:
        """The sign of a real tire's slope of Fy against slip angle, in these axes."""
        return -self.fy * self.alpha

    @property
    def camber_slope(self) -> int:
        """The sign of a real tire's slope of Fy against inclination, in these axes."""
        return -self.fy * self.gamma


AXES = {
    "iso": Convention("ISO"),
    "sae": Convention("SAE", alpha=-1, fy=-1, fz=-1),
    "adapted-sae": Convention("adapted SAE", fy=-1),
    "adapted-iso": Convention("adapted ISO", alpha=-1, gamma=-1),
}


def require_axes(name: str | None) -> None:
    if name not in (None, *AXES):
        raise InputError(f"unknown axes {name!r}; choose from {', '.join(AXES)}")
