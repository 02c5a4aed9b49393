"""What every tire model takes, gives and declares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import jax

from mfjax.models.elementwise import Maths, Value

Mode = Literal["capped", "plain", "limited"]
MODES = ("capped", "plain", "limited")
CHANNELS = ("fx", "fy", "mz", "mx", "my")

Coefficients = Any
"""Anything with a model's coefficients as attributes."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Inputs:
    """The arguments of `Tire.forces`. None takes the tire's own pressure or speed."""

    fz: Value
    kappa: Value = 0.0
    alpha: Value = 0.0
    gamma: Value = 0.0
    pressure: Value = None
    vx: Value = None
    mu_scale: Value = None
    stiffness_scale: Value = None


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Forces:
    """Forces [N] and moments [N·m] from the road on the tire, in ISO axes at the contact centre."""

    fx: Value
    fy: Value
    mz: Value
    mx: Value
    my: Value


@dataclass(frozen=True)
class Coefficient:
    section: str
    """Where it stands in a .tir file."""
    default: float = 0.0
    """Its value when it is not given."""
    versions: tuple[str, ...] = ()
    """The models whose files always list it. Others list it only if it is not at its default."""


@dataclass(frozen=True)
class Model:
    coefficients: Mapping[str, Coefficient]
    forces: Callable[[Coefficients, Inputs, Mode, Maths], Forces]
    channels: Callable[[Coefficients], Mapping[str, Value]]
    """For each channel, whether the coefficients describe it."""
    complete: Callable[[dict[str, float]], dict[str, float]]
    """Checks given coefficients, and adds those that follow from them."""
