"""`estimate_friction`: the road's friction along a car's driving log."""

import warnings
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from mfjax.errors import InputError, Remark, remark
from mfjax.friction.estimator import FrictionEstimate, FrictionEstimator
from mfjax.models.tire import Tire
from mfjax.vehicle.car import Car
from mfjax.vehicle.dynamics import SingleTrack
from mfjax.vehicle.identification.identify import identify
from mfjax.vehicle.identification.result import wheels
from mfjax.vehicle.identification.unknowns import AXLES
from mfjax.vehicle.logs.motion import is_moving
from mfjax.vehicle.logs.reading import log_of
from mfjax.vehicle.observation.observer import Observation, Observer

_CUTOFF = 3.0
"""The cutoff [Hz] of the filter on the signals."""
_USUAL_C, _USUAL_E = 1.65, 0.45


def estimate_friction(
    log: Any, car: Car, *, tire: Tire | None = None, dt: float | None = None, **settings: Any
) -> FrictionEstimate | Observation:
    """Estimate the road's peak friction along a driving log.

    It looks at the whole log, to find the steering's delay, the sensors' offsets and their noise.
    A log with vy shows each axle's slip, so a `FrictionEstimator` runs on each axle's side force,
    and the result's interval holds those of both. On any other log a `vehicle.Observer` runs.

    Args:
        log: What `vehicle.read_log` takes or returns.
        car: The car that drove the log.
        tire: The car's tire on its reference road. By default each axle's tire is identified from
            the log.
        dt: The time between samples [s]. Only a log without a time column needs it.
        **settings: Keywords of `FrictionEstimator`. Noise levels that are not given are estimated.
            For a log without vy, they are those of `vehicle.Observer`.

    Returns:
        A `FrictionEstimate`, or a `vehicle.Observation` for a log without vy. Its fields have a
        value for each sample of `vehicle.read_log(log, car)`.
    """
    log = log_of(log, car, dt)
    if log.vy is None and (others := settings.keys() - {"model_error", "jump_rate"}):
        raise InputError(
            "a log without vy has one method, which finds the noise by itself; leave out "
            + min(others).replace("_", " ")
        )
    if tire is not None:
        FrictionEstimator(tire, log.dt, **settings)
        if "fy" not in tire.channels:
            raise InputError("a driving log shows the side forces, and this tire has no Fy")
    with warnings.catch_warnings():
        # A peak that the log does not show is this function's own answer to give.
        warnings.filterwarnings("ignore", "the log does not show", Remark)
        found = identify(log, car, starts=4)
    if log.vy is None:
        model = found.model if tire is None else SingleTrack(tire, found.model.car)
        return Observer(model, log.dt, **settings).run(**log.signals())
    # At a crawl, a small error in the speeds is a large one in the slips.
    brisk = np.where(is_moving(log, car, 0.5), 1.0, np.nan)
    tracks = []
    for axle, wheel in zip(AXLES, wheels(found, log, _CUTOFF), strict=True):
        signals = {"fz": wheel.fz, "alpha": brisk * wheel.alpha, "fy": wheel.fy}
        reference = _with_usual_shape(getattr(found, axle)) if tire is None else tire
        if wheel.kappa is not None and "fx" in reference.channels:
            signals["kappa"] = wheel.kappa
        estimator = with_unstated_noise(reference, log.dt, signals, settings, f" at the {axle}")
        tracks.append(jax.device_get(estimator.run(**signals)))
    return _of_both(*tracks)


def with_unstated_noise(
    tire: Tire, dt: float, signals: dict[str, Any], settings: dict[str, Any], place: str = ""
) -> FrictionEstimator:
    """An estimator with these settings, and with the log's own noise where they state none."""
    if {"force_noise", "slip_noise"} - settings.keys():
        settings = FrictionEstimator(tire, dt, **settings).with_noise_of(**signals).noise | settings
        remark(
            f"noise per sample{place}: {settings['force_noise']:.3g} N and "
            f"{settings['slip_noise']:.2g} of slip"
        )
    return FrictionEstimator(tire, dt, **settings)


def _with_usual_shape(tire: Tire) -> Tire:
    """The identified slope and peak. A log hardly shows the shape, so the estimator tries its own.

    It bends its reference both ways, which suits a reference that is neither round nor sharp.
    """
    changes: dict[str, Any] = {}
    for axis in "xy":
        slope = getattr(tire, f"B{axis}") * getattr(tire, f"C{axis}")
        changes |= {f"B{axis}": slope / _USUAL_C, f"C{axis}": _USUAL_C, f"E{axis}": _USUAL_E}
    return tire.replace(**changes)


def _of_both(front: FrictionEstimate, rear: FrictionEstimate) -> FrictionEstimate:
    """Either axle may be the weaker one, or have a fault in its slip."""
    widths = [np.log(own.high / own.low) ** 2 for own in (front, rear)]
    share = widths[1] / (widths[0] + widths[1])
    mean = jax.tree.map(lambda a, b: share * a + (1 - share) * b, front, rear)
    low, high = np.minimum(front.low, rear.low), np.maximum(front.high, rear.high)
    explained = front.explained & rear.explained
    return replace(mean, low=low, high=high, excited=high < 2 * low, explained=explained)
