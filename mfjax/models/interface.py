"""What every tire model takes, gives and declares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, cast

import jax

from mfjax.errors import InputError
from mfjax.models.backend.maths import Maths, Value
from mfjax.models.formula import Shape
from mfjax.models.quantities import Inputs

Mode = Literal["capped", "plain", "limited"]
MODES = ("capped", "plain", "limited")
AS_IN_MFEVAL = ("plain", "limited")
"""The modes that take only a tire's standard coefficients."""
AS_FITTED = cast(Mode, "as fitted")
"""Like "plain", but with a tire's corrections. It is how a fit sees the tire, and is not public."""

Coefficients = Any
"""Anything with a model's coefficients as attributes."""


def require_mode(mode: str) -> None:
    if mode not in MODES:
        raise InputError(f"unknown mode {mode!r}; choose from {', '.join(MODES)}")


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Forces:
    """The forces and moments from the road on the tire, in ISO axes at the contact centre.

    Each field has the shape to which the inputs and the batch of tires broadcast. A channel that
    the tire has no coefficients for is zero.

    Attributes:
        fx: The longitudinal force [N], which is positive forward.
        fy: The lateral force [N], which is positive to the left.
        mz: The aligning moment [N·m], about the upward axis.
        mx: The overturning moment [N·m], about the forward axis.
        my: The rolling resistance moment [N·m], about the leftward axis.
    """

    fx: Value
    fy: Value
    mz: Value
    mx: Value
    my: Value


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Properties:
    """The result of `Tire.properties`, which is what a tire has besides its forces.

    Each field has the shape to which the inputs and the batch of tires broadcast. A length is NaN
    if the tire lacks its coefficients. The radii need UNLOADED_RADIUS and VERTICAL_STIFFNESS. The
    relaxation lengths need LONGITUDINAL_STIFFNESS and LATERAL_STIFFNESS, or the terms `PT*` in MF
    5.2.

    The classic models have no equations for the lengths. Their trail is −Mz/Fy without the shifts.
    Their loaded radius is the unloaded one less the deflection, and their effective radius loses a
    third of that. A relaxation length is the slip stiffness over the stiffness of the carcass.

    Attributes:
        slip_stiffness: The slope of pure Fx against slip ratio at the curve's origin [N].
        cornering_stiffness: The slope of pure Fy against slip angle at the curve's origin [N/rad].
            It is negative.
        mu_x: The formula's D of Fx over the load [-]. `mfjax.peak` gives the curve's true maximum.
        mu_y: The formula's D of Fy over the load [-].
        trail: The pneumatic trail [m].
        effective_radius: The forward speed over the spin rate of a freely rolling wheel [m].
        loaded_radius: The distance from the wheel's centre to the road [m].
        relaxation_x: The relaxation length of Fx [m].
        relaxation_y: The relaxation length of Fy [m].
    """

    slip_stiffness: Value
    cornering_stiffness: Value
    mu_x: Value
    mu_y: Value
    trail: Value
    effective_radius: Value
    loaded_radius: Value
    relaxation_x: Value
    relaxation_y: Value


class Structure(NamedTuple):
    """All that is static in a tire. Tires that agree in it share compilations, and stack."""

    model: str
    axes: str
    """The axes of its coefficients."""
    combining: str
    loads: tuple[int, ...]
    """For "per-load": how many curves Fx, Fy and Mz have."""
    may_be_corrected: bool = True
    """False only inside a call that has seen the coefficients; see `registry.as_needed`."""


@dataclass(frozen=True)
class Coefficient:
    """The declaration of one coefficient."""

    section: str
    """Where it stands in a .tir file."""
    default: float = 0.0
    """Its value when it is not given."""
    versions: tuple[str, ...] = ()
    """The models whose files always list it. Others list it only if it is not at its default."""
    is_nominal: bool = False
    """Whether it only names the condition at which other coefficients hold, such as a load."""


@dataclass(frozen=True)
class Model:
    """A model's coefficients and equations. The equations run on any back end."""

    coefficients: Mapping[str, Coefficient]
    forces: Callable[[Coefficients, Inputs, Mode, Maths], Forces]
    properties: Callable[[Coefficients, Inputs, Mode, Maths], Properties]
    shape: Callable[[Coefficients, Inputs, Mode, str, Maths], Shape]
    """The pure curve of Fx or Fy, along the slip in ISO axes. A classic model has Mz's too."""
    curvatures: Callable[[Coefficients, Inputs, Maths], dict[str, Value]]
    """Every curvature factor E before its cap, by the name of the curve that it shapes."""
    channels: Callable[[Coefficients], Mapping[str, Value]]
    """For each channel, whether the coefficients describe it."""
    complete: Callable[[dict[str, float]], dict[str, float]]
    """Checks given coefficients, and adds those that follow from them."""
    odd: tuple[str, ...]
    """The coefficients that change sign in the tire's mirror image."""
    scaling: "Scaling | None" = None
    reshaped: "Reshaping | None" = None


class Changes(NamedTuple):
    """How to reshape a pure-slip curve at one load. `Tire.with_figures` solves for these."""

    friction: Value
    stiffness: Value
    """The factors on D and on the slope at the origin."""
    tilt: Value
    """It turns the friction about its value at this load. Its size is that of a friction."""
    curvature: Value
    """What is added to E."""
    shape: Value
    """The factor on C."""


Reshaping = Callable[[Coefficients, str, Value, Changes, Maths], dict[str, Value]]
"""Takes the coefficients, the channel and the load [N], and gives the coefficients that change."""


Scaling = Mapping[str, Mapping[str, int]]
"""How to scale one figure of a curve and keep the others.

Its keys are such as "fy friction", "fy stiffness" and "fy shape", which is C. Each has patterns for
the coefficients, with the power of the factor that each takes.
"""


Expanded = tuple[list[tuple[str, Any]], tuple[int, ...]]
"""Coefficients as (name, value) pairs, and the `loads` of the structure that they make."""


@dataclass(frozen=True)
class ModelType:
    """All that the package knows of a model by its name. `registry.register` takes one."""

    name: str
    define: Callable[[Structure], Model]
    axes: str = "iso"
    """The axes that its coefficients are usually published in."""
    axes_by_slope: tuple[str, str] | None = None
    """The axes to assume if Fy rises with slip angle, and if it falls. None allows only `axes`."""
    has_combined_terms: bool = False
    """Whether it has terms of its own for combined slip, and so needs no combining rule."""
    expand: Callable[[Mapping[str, Any]], Expanded] = lambda given: (list(given.items()), ())
    """Spells out coefficients that were given as lists."""
    takes_units: bool = False
    """Whether its coefficients B and Sh may be given per degree or per cent."""
