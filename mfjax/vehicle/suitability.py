"""Whether a vehicle's tires suit its model and the size of its car."""

from typing import Any

import jax
import numpy as np

from mfjax.analysis.tread import require_heating
from mfjax.errors import InputError, remark
from mfjax.models.backend.compiler import is_traced
from mfjax.models.backend.maths import JAX, NUMPY, Maths, Value
from mfjax.models.evaluation import properties_on_host
from mfjax.models.interface import Properties
from mfjax.models.quantities import Inputs
from mfjax.models.ranges import nominal_load
from mfjax.models.tire import Tire
from mfjax.vehicle import kinematics, layout
from mfjax.vehicle.state import Signals

_FAR_FROM_NOMINAL, _FAR_FROM_USUAL = 5.0, 8.0
_BEYOND_THE_GRIP = 1.5
"""Papers' own drives ask for a little more than their peaks."""


def require_suited(model: Any) -> None:
    """Refuse tires that cannot serve, and remark on those that seem meant for something else.

    A batch is judged by its first member, and traced numbers are not judged.
    """
    tires = [model.tire, *[model.rear_tire] * (model.rear_tire is not None)]
    for tire in tires:
        if not isinstance(tire, Tire):
            raise InputError(f"a vehicle takes a Tire, not {type(tire).__name__}; see mfjax.load")
        # Acting on it would change the result under jit, which drops a tire's info.
        if tire.info.get("side") == "right":
            remark("a right-hand tire goes on the left wheels here; pass tire.mirrored() instead")
    if 0 in model.shape:
        return
    loads = [None, None]
    if not any(isinstance(x, jax.core.Tracer) for x in vars(model.car).values()):
        first = jax.tree.map(lambda x: np.ravel(np.asarray(x))[0], model.car)
        loads = layout.loads(first, 0.0, 0.0, 0.0, NUMPY)[::2].tolist()
        usual = first.mass * (first.lf + first.lr) ** 2 / 4
        if not 1 / _FAR_FROM_USUAL < first.inertia / usual < _FAR_FROM_USUAL:
            remark(
                f"the inertia is {first.inertia:.3g} kg·m², but a car of this mass and wheelbase "
                f"has about {usual:.2g}"
            )
    for tire, load in zip(tires, loads, strict=False):
        if isinstance(tire._values, np.ndarray):
            _require_channels(model, one := tire[(0,) * len(tire.shape)])
            if load:
                _remark_on_size(one, load)


def friction_along(p: Properties, xp: Maths = JAX) -> Value:
    """The friction that drive and brake can use. For a tire without Fx, it is the lateral one."""
    return xp.abs(xp.where(p.mu_x == 0, p.mu_y, p.mu_x))


def remark_on_grip(model: Any, run: Signals) -> None:
    """Without the friction ellipse nothing limits drive and brake. A batch is not judged."""
    if model.friction_ellipse or run.fx.ndim > 2 or is_traced((model, run.fx)):
        return
    tires = model.tire, model.rear_tire or model.tire
    fx, fz, road = (np.asarray(x).reshape(-1, 2, 2) for x in (run.fx, run.fz, run.mu_scale))
    for axle, tire in enumerate(tires):
        p = properties_on_host(tire, Inputs(fz[:, axle]), "capped")
        grip = friction_along(p, NUMPY) * fz[:, axle] * road[:, axle]
        if np.any(np.abs(fx[:, axle]) > _BEYOND_THE_GRIP * grip):
            remark(
                "drive or brake is far beyond the tires' grip, which limits them only with "
                "friction_ellipse=True; they are torques, so a force needs ×car.wheel_radius"
            )
            return


def _require_channels(model: Any, tire: Tire) -> None:
    if "fy" not in tire.channels:
        raise InputError("a vehicle needs a tire with Fy")
    if model._two_track and "fx" not in tire.channels:
        raise InputError("this tire has no Fx to turn the wheels; take the single track")
    if model.relaxation:
        p = properties_on_host(tire, Inputs(tire.FNOMIN), "capped")
        if np.isnan(p.relaxation_x) and np.isnan(p.relaxation_y):
            raise kinematics.no_relaxation(tire.model)
        kinematics.remark_on_estimated_lengths(tire)
    if model.heating:
        require_heating(tire)


def _remark_on_size(tire: Tire, load: float) -> None:
    nominal = nominal_load(tire)
    if tire.model == "simple" and tire.Dy and not (tire.Dy1 or tire.Dy2):
        remark(
            f"each wheel gets the peak force Dy = {abs(tire.Dy):.4g} N, which is a friction of "
            f"{abs(tire.Dy) / load:.3g}; for the B, C and D of a whole axle, or a D that is a "
            "friction, see SingleTrack.from_axles"
        )
    elif not 1 / _FAR_FROM_NOMINAL < load / nominal < _FAR_FROM_NOMINAL:
        remark(
            f"a wheel carries {load:.4g} N, but the tire's nominal load is {nominal:.4g} N; state "
            "the tire's FNOMIN, or give a car of its size, such as example_car(tire)"
        )
