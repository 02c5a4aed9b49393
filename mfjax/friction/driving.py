"""`estimate_friction`: the road's friction and the car's sideslip along a driving log."""

import warnings
from typing import Any

from mfjax.errors import InputError, Remark, keyword
from mfjax.models.tire import Tire
from mfjax.vehicle.car import Car
from mfjax.vehicle.dynamics import SingleTrack
from mfjax.vehicle.identification.identify import identify
from mfjax.vehicle.logs.reading import log_of
from mfjax.vehicle.observation.observer import Observation, Observer


def estimate_friction(
    log: Any, car: Car, *, tire: Tire | None = None, dt: float | None = None, **settings: Any
) -> Observation:
    """Estimate the road's peak friction and the car's sideslip along a driving log.

    It identifies the car from the whole log, and runs a `vehicle.Observer` of that model along it.

    Args:
        log: What `vehicle.read_log` takes or returns.
        car: The car that drove the log.
        tire: The car's tire on its reference road. By default each axle's tire is identified from
            the log.
        dt: The time between samples [s]. Only a log without a time column needs it.
        **settings: `model_error` and `jump_rate`, as in `vehicle.Observer`.

    Returns:
        A `vehicle.Observation`, whose fields have a value for each sample of
        `vehicle.read_log(log, car)`.
    """
    if unknown := settings.keys() - {"model_error", "jump_rate"}:
        raise InputError(
            keyword(min(unknown)) + " is not for a driving log, whose observer has one method and "
            "finds the noise by itself"
        )
    log = log_of(log, car, dt)
    if tire is not None:
        Observer(SingleTrack(tire, car), log.dt, **settings)
    with warnings.catch_warnings():
        # A peak that the log does not show, or that changes, is this function's own answer to give.
        warnings.filterwarnings("ignore", "the log does not show|the grip changes", Remark)
        model = identify(log, car, starts=4).model
    model = model if tire is None else SingleTrack(tire, model.car)
    return Observer(model, log.dt, **settings).run(**log.signals())
