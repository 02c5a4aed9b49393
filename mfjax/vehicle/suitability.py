"""Whether a vehicle's tires suit its model and the size of its car."""

from typing import Any

import jax
import numpy as np

from mfjax.analysis.tread import require_heating
from mfjax.errors import InputError, remark
from mfjax.models import marks
from mfjax.models.backend.compiler import is_traced
from mfjax.models.backend.maths import JAX, NUMPY, Maths, Value
from mfjax.models.backend.programs import program
from mfjax.models.evaluation import Unpacked, properties_on_host
from mfjax.models.interface import Properties
from mfjax.models.quantities import Inputs
from mfjax.models.ranges import nominal_load
from mfjax.models.tire import Tire, mirror_image
from mfjax.vehicle import axles, kinematics, layout, own_tire
from mfjax.vehicle.state import Signals

_FAR_FROM_NOMINAL, _FAR_FROM_USUAL = 5.0, 8.0
"""A wheel's load may be off its tire's nominal one, and the inertia off a usual one, by these."""
_LEAST_POWER = 1.0
"""A laden truck has five times this power for its mass [W/kg]."""
_BEYOND_THE_GRIP = 1.5
"""Papers' own drives ask for a little more than their peaks."""


def for_left_wheels(tire: Any) -> Any:
    """The tire, with each right-hand one mirrored. It takes batches and tracers."""
    if not isinstance(tire, Tire):
        return own_tire.accepted(tire)
    is_right = marks.read(Unpacked(tire._to_evaluate(), {}), "right") > 0
    if not isinstance(is_right, jax.core.Tracer) and not is_right.any():
        return tire
    return tire._mapped(lambda values: mirror_image(tire._structure, values, is_right))


def require_alike(tire: Any, rear_tire: Any) -> None:
    """The default car follows the front tire, so it suits only a rear tire of about that size."""
    if isinstance(tire, Tire) and isinstance(rear_tire, Tire) and not is_traced((tire, rear_tire)):
        ratio = np.asarray(rear_tire.FNOMIN) / np.asarray(tire.FNOMIN)
        if np.any((ratio < 0.5) | (ratio > 2)):
            raise InputError(
                "the two tires differ too much in size for one default car; give a car"
            )


def require_suited(model: Any) -> None:
    """Refuse tires that cannot serve, and a car whose figures do not belong together.

    A batch is judged by its first member, and traced numbers are not judged.
    """
    tires = [model.tire, *[model.rear_tire] * (model.rear_tire is not None)]
    if 0 in model.shape:
        return
    loads = [None, None]
    if not any(isinstance(x, jax.core.Tracer) for x in vars(model.car).values()):
        first = jax.tree.map(lambda x: np.ravel(np.asarray(x))[0], model.car)
        loads = layout.loads(first, 0.0, 0.0, 0.0, NUMPY)[::2].tolist()
        usual = first.mass * (first.lf + first.lr) ** 2 / 4
        if not 1 / _FAR_FROM_USUAL < first.inertia / usual < _FAR_FROM_USUAL:
            raise InputError(
                f"the inertia is {first.inertia:.3g} kg·m², but a car of this mass and wheelbase "
                f"has about {usual:.2g}; the units are kg, kg·m² and m"
            )
        if first.max_power < _LEAST_POWER * first.mass:
            raise InputError(f"max_power is {first.max_power:g} W, which moves no car; give watts")
        if first.wheel_inertia > first.mass * first.wheel_radius**2:
            raise InputError(
                f"with a wheel_inertia of {first.wheel_inertia:g} kg·m², one wheel would outweigh "
                "the whole car"
            )
    for tire, load in zip(tires, loads, strict=False):
        if not isinstance(tire, Tire):
            _require_own(model, tire, load)
        elif isinstance(tire._values, np.ndarray):
            _require_channels(model, one := tire[(0,) * len(tire.shape)])
            if load:
                _require_size(one, load)


def friction_along(p: Properties, xp: Maths = JAX) -> Value:
    """The friction that drive and brake can use. For a tire without Fx, it is the lateral one."""
    return xp.abs(xp.where(p.mu_x == 0, p.mu_y, p.mu_x))


def remark_on_grip(model: Any, run: Signals) -> None:
    """Without the friction ellipse nothing limits drive and brake. A batch is not judged."""
    if model.friction_ellipse or run.fx.ndim > 2 or is_traced((model, run.fx)):
        return
    fx, fz, road = (np.asarray(x).reshape(-1, 2, 2) for x in (run.fx, run.fz, run.mu_scale))
    for axle, tire in enumerate(model._tires):
        if not isinstance(tire, Tire):
            continue
        p = properties_on_host(tire, Inputs(fz[:, axle]), "capped")
        grip = friction_along(p, NUMPY) * fz[:, axle] * road[:, axle]
        if np.any(np.abs(fx[:, axle]) > _BEYOND_THE_GRIP * grip):
            remark(
                "drive or brake is far beyond the tires' grip, which limits them only with "
                "friction_ellipse=True; they are torques, so a force needs ×car.wheel_radius"
            )
            return


def _require_own(model: Any, tire: Any, load: float | None) -> None:
    if model.relaxation or model.heating:
        raise InputError("relaxation and heating need the coefficients of a Tire")
    if load is None or is_traced(tire):
        return
    first = jax.tree.map(lambda x: x[(0,) * len(model.shape)] if np.ndim(x) else x, tire)
    p = _own_properties(first, np.array([load]))
    if not p.cornering_stiffness < 0:
        raise InputError("the tire's fy must be finite and fall as alpha rises, as in ISO axes")
    if not (p.slip_stiffness > 0 if model.wheel_slip else p.slip_stiffness >= 0):
        raise InputError(
            "the tire's fx must rise with kappa; without an fx, give zero and take the single track"
        )


_own_properties = program(is_brief=True)(own_tire.properties)


def _require_channels(model: Any, tire: Tire) -> None:
    if "fy" not in tire.channels:
        raise InputError("a vehicle needs a tire with Fy")
    if model.wheel_slip and "fx" not in tire.channels:
        raise InputError("this tire has no Fx to turn the wheels; take the single track")
    if model.relaxation:
        p = properties_on_host(tire, Inputs(tire.FNOMIN), "capped")
        if np.isnan(p.relaxation_x) and np.isnan(p.relaxation_y):
            raise kinematics.no_relaxation(tire.model)
        kinematics.remark_on_estimated_lengths(tire)
    if model.heating:
        require_heating(tire)


def _require_size(tire: Tire, load: float) -> None:
    nominal = nominal_load(tire)
    if tire.model == "simple" and tire.Dy and not (tire.Dy1 or tire.Dy2):
        text = (
            f"each wheel gets the peak force Dy = {abs(tire.Dy):.4g} N, which is a friction of "
            f"{abs(tire.Dy) / load:.3g}; for the B, C and D of a whole axle, or a D that is a "
            "friction, see SingleTrack.from_axles"
        )
        is_wrong = not axles.FRICTION[0] < abs(tire.Dy) / load < axles.FRICTION[1]
    elif 1 / _FAR_FROM_NOMINAL < load / nominal < _FAR_FROM_NOMINAL or _is_proportional(tire, load):
        return
    else:
        text = (
            f"a wheel carries {load:.4g} N, but the tire's nominal load is {nominal:.4g} N; state "
            "the tire's FNOMIN, or give a car of its size, such as example_car(tire)"
        )
        # Every tire's forces vanish with its load, so only a heavy car is beyond what is known.
        is_wrong = load > nominal
    if is_wrong:
        raise InputError(text)
    remark(text)


def _is_proportional(tire: Tire, load: float) -> bool:
    """Whether the side force follows the load in proportion, so that the tire has no size."""
    fz = np.array([nominal_load(tire), load])
    p = properties_on_host(tire, Inputs(fz), "capped")
    return all(np.isclose(*np.broadcast_to(x, 2)) for x in (p.mu_y, p.cornering_stiffness / fz))
