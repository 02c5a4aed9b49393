"""Plots of tires as matplotlib figures. They need no display; save them with `figure.savefig`."""

from mfjax.views.curves import curves, ellipse, stiffness
from mfjax.views.trends import trends

__all__ = ["curves", "ellipse", "stiffness", "trends"]
