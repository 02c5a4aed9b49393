"""Whether a vehicle's tires suit its model and the size of its car."""

from typing import Any

import jax
import numpy as np

from mfjax.analysis.tread import require_heating
from mfjax.errors import InputError, remark
from mfjax.models.backend.maths import NUMPY
from mfjax.models.evaluation import properties_on_host
from mfjax.models.quantities import Inputs
from mfjax.models.ranges import nominal_load
from mfjax.models.tire import Tire
from mfjax.vehicle import kinematics, layout

_FAR_FROM_NOMINAL = 5.0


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
    for tire, load in zip(tires, loads, strict=False):
        if isinstance(tire._values, np.ndarray):
            _require_channels(model, one := tire[(0,) * len(tire.shape)])
            if load:
                _remark_on_size(one, load)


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
