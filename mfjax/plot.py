"""Plots of tires as matplotlib figures. They need no display; save them with `figure.savefig`."""

from mfjax.views.curves import curves, ellipse, stiffness

__all__ = ["curves", "ellipse", "stiffness"]
