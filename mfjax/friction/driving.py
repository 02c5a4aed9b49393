"""`estimate_friction`: the road's friction along a car's driving log."""

from dataclasses import replace
from typing import Any

import numpy as np

from mfjax.errors import InputError, remark
from mfjax.models.tire import Tire
from mfjax.vehicle.car import SUSPENSION, Car
from mfjax.vehicle.dynamics import SingleTrack
from mfjax.vehicle.identification import kernel
from mfjax.vehicle.identification.identify import Options, identified
from mfjax.vehicle.logs.reading import log_of
from mfjax.vehicle.observation.observer import WIDEST_ANSWER, Observation, Observer

_WORKED = 0.5
"""The whole log speaks for a sample at which the car has lately used this share of its peak."""


def estimate_friction(
    log: Any, car: Car, *, tire: Tire | None = None, dt: float | None = None, **settings: Any
) -> Observation:
    """Estimate the road's peak friction and the car's sideslip along a driving log.

    It identifies the car from the whole log, and runs a `vehicle.Observer` on that model. Where the
    whole log shows the peak closely and the observer agrees, the interval ends as that peak's.

    Args:
        log: What `vehicle.read_log` takes or returns.
        car: The car that drove the log.
        tire: The car's tire on its reference road. By default each axle's tire is identified from
            the log.
        dt: The time between samples [s]. Only a log without a time column needs it.
        **settings: Keywords of `vehicle.Observer`.

    Returns:
        A `vehicle.Observation`. Its fields have a value for each sample of
        `vehicle.read_log(log, car)`.
    """
    log = log_of(log, car, dt)
    if others := settings.keys() - {"model_error", "jump_rate"}:
        raise InputError(
            "a driving log has one method, which finds the noise by itself; leave out "
            + min(others).replace("_", " ")
        )
    if tire is not None and "fy" not in SingleTrack(tire, car).tire.channels:
        raise InputError("a driving log shows the side forces, and this tire has no Fy")
    options = Options.of(1.0, ["steer_delay"], 4, 0)
    ((found, remarks, seen),) = kernel.together([lambda: identified(log, car, options)])
    for text in remarks:
        remark(text)
    model = found.model
    if tire is not None:
        sprung = model.car.replace(**{name: getattr(car, name) for name in SUSPENSION})
        model = SingleTrack(tire, sprung, wheel_slip=model.wheel_slip and "fx" in tire.channels)
    # The accelerations that follow from a true vy serve as well as an accelerometer's.
    names = {*found.signals, "ax", *["ay"] * ("vy" in found.signals)}
    signals = {name: x for name, x in seen.signals().items() if name in names}
    track = Observer(model, log.dt, **settings).run(**signals)
    weaker = min(found.front_axle, found.rear_axle, key=lambda axle: axle.mu_high)
    return _on_one_road(track, weaker.mu, weaker.mu_high)


def _on_one_road(track: Observation, peak: float, most: float) -> Observation:
    """The track, with the `most` that the whole log allows for its `peak`."""
    applies = track.explained & (_WORKED * peak < track.low) & (track.low < most)
    is_narrow = applies & (most < WIDEST_ANSWER * track.low)
    # One sample knows less of this road's peak than all of them, so the end may also move up.
    is_same = is_narrow & (peak < track.high)
    high = np.where(is_same, most, np.where(applies, np.minimum(track.high, most), track.high))
    mu = np.where(high < track.high, np.minimum(track.mu, np.maximum(peak, track.low)), track.mu)
    return replace(
        track,
        mu=mu,
        high=high,
        excited=track.excited | is_narrow,
        mu_scale=track.mu_scale * mu / track.mu,
        utilisation=track.utilisation * track.mu / mu,
    )
