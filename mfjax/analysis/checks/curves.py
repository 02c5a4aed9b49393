"""Checks of a tire's curves over its working loads."""

import math
from collections.abc import Iterator

import numpy as np

from mfjax.analysis.checks.concerns import Topic, concern
from mfjax.analysis.checks.survey import Survey, at_nominal_pressure, working_loads
from mfjax.analysis.findings import Finding, Severity
from mfjax.models import evaluation, ranges
from mfjax.models.quantities import INPUTS, SLOPE
from mfjax.models.tire import Tire
from mfjax.units import SIZES

# For each figure: the span of ordinary tires, and the wider one outside which there is no tire.
_FRICTION = (0.5, 2.5), (0.03, 5.0)
_STIFFNESS_OVER_LOAD = (4.0, 70.0), (1.0, 250.0)
_PEAK_SLIP = {
    "fx": ((0.03, 0.5), (0.008, math.inf)),
    "fy": ((math.radians(2), math.radians(30)), (math.radians(0.5), math.inf)),
}
_OFFSET = (0.0, 0.12), (0.0, 0.35)
_ASYMMETRY = (0.0, 0.25), (0.0, 0.6)
_FALL = (0.0, 0.05), (0.0, 0.2)
_UNITS = {"fx": "percent against a ratio", "fy": "degrees against radians"}

Spans = tuple[tuple[float, float], tuple[float, float]]


def _judged(values: np.ndarray, spans: Spans) -> tuple[Severity, int] | None:
    """The severity of the worst value and the index of its load, or None if all are ordinary."""
    values = values.reshape(len(values), -1)
    severities: tuple[Severity, Severity] = ("error", "warning")
    for severity, (low, high) in zip(severities, spans[::-1], strict=True):
        excess = np.maximum(low - values, values - high).max(axis=1)
        if (excess > 0).any():
            return severity, int(excess.argmax())
    return None


def _slip(name: str, value: float) -> str:
    return f"{value / SIZES[INPUTS[name].shown_in]:.3g}{' %' if name == 'kappa' else '°'}"


def of_force(s: Survey) -> Iterator[Finding]:
    """Findings on the slope, size, symmetry and shape of one force's curves."""
    if not np.isfinite(s.height).all():
        yield Finding(
            "error", f"{s.name} is not finite at working loads. A coefficient is far too large"
        )
        return
    if (s.stiffness <= 0).any():
        at = int(s.stiffness.argmin())
        slope = s.stiffness[at] * SLOPE[s.channel]
        yield Finding(
            "error",
            f"{s.name} has the wrong slope for ISO axes: {slope:+.4g} N per unit slip at "
            f"{s.loads[at]:.0f} N. The set is probably in other axes, or its load in other units",
        )
    yield from _sizes(s)
    yield from _symmetry(s)
    yield from _load_trends(s)
    yield from _past_the_peak(s)


def _sizes(s: Survey) -> Iterator[Finding]:
    mu = s.peak.mean(axis=1) / s.loads
    if fault := _judged(mu, _FRICTION):
        severity, at = fault
        yield Finding(
            severity,
            f"the peak friction of {s.name} is {mu[at]:.3g} at {s.loads[at]:.0f} N; road tires "
            "have 0.8 to 1.2 and slicks about 2. Check the units of D and of the load",
        )
    ratio = np.abs(s.stiffness) / s.loads
    if fault := _judged(ratio, _STIFFNESS_OVER_LOAD):
        severity, at = fault
        yield Finding(
            severity,
            f"the stiffness of {s.name} is {abs(s.stiffness[at]) / 1e3:.3g} kN per unit slip at "
            f"{s.loads[at]:.0f} N, or {ratio[at]:.3g} times the load; a car tire has 12 to 30 "
            f"times. B may be in the wrong unit: {_UNITS[s.channel]}",
        )
    middle = len(s.loads) // 2
    slips = s.slip[s.peak_index]
    if s.channel == "fx" and s.peak_index[middle, 1] == len(s.slip) - 1:
        return  # `sliding.of_locking` tells of it
    if (s.peak_index[middle] == len(s.slip) - 1).any():
        yield Finding(
            "warning",
            f"{s.name} has no peak up to {_slip(s.slip_name, s.slip[-1])} at {s.loads[middle]:.0f} "
            "N. C is near 1 or E near 1, as when the test never reached the peak, or B is too "
            "small",
        )
    elif fault := _judged(slips[[middle]], _PEAK_SLIP[s.channel]):
        usual = "8 to 20 %" if s.channel == "fx" else "a few to 15°"
        where = " and -".join(_slip(s.slip_name, slip) for slip in slips[middle])
        yield Finding(
            fault[0],
            f"{s.name} peaks at {where} at {s.loads[middle]:.0f} N, where tires do at {usual}. "
            f"Check the unit of slip: {_UNITS[s.channel]}",
        )
    elif (tested := ranges.tested(s.tire, s.slip_name)) and slips[middle].min() > max(
        map(abs, tested)
    ):
        text = (
            f"{s.name} peaks at {_slip(s.slip_name, slips[middle].min())}, beyond the tested "
            f"{_slip(s.slip_name, max(map(abs, tested)))}, so its peak is an extrapolation"
        )
        yield Finding("warning", concern(Topic.PEAK, s.channel, text))


def _symmetry(s: Survey) -> Iterator[Finding]:
    size = np.abs(s.peak).mean(axis=1)
    if fault := _judged(np.abs(s.offset) / size, _OFFSET):
        severity, at = fault
        yield Finding(
            severity,
            f"{s.name} is {s.offset[at]:.0f} N at zero slip and {s.loads[at]:.0f} N, which is "
            f"{abs(s.offset[at]) / size[at]:.0%} of its peak. A shift is too large or in the wrong "
            "unit",
        )
    if fault := _judged(np.ptp(s.peak, axis=1) / size, _ASYMMETRY):
        severity, at = fault
        yield Finding(
            severity,
            f"the two peaks of {s.name} are {s.peak[at, 0]:.0f} and {s.peak[at, 1]:.0f} N at "
            f"{s.loads[at]:.0f} N without camber. A vertical shift is too large, or one side was "
            "not tested",
        )


def _load_trends(s: Survey) -> Iterator[Finding]:
    for words, values in (("peak", s.peak.mean(axis=1)), ("stiffness", np.abs(s.stiffness))):
        highest = np.maximum.accumulate(values)
        if fault := _judged(1 - values / highest, _FALL):
            severity, at = fault
            top = int(values[: at + 1].argmax())
            yield Finding(
                severity,
                f"the {words} of {s.name} falls with load, from {values[top]:.0f} at "
                f"{s.loads[top]:.0f} N to {values[at]:.0f} at {s.loads[at]:.0f} N. The load may be "
                "in N against kN, or " + _other_set(s.tire, s.channel),
            )
        elif np.ptp(values) < 0.01 * values.max() and np.ptp(s.loads) > 0.2 * s.loads[-1]:
            yield Finding(
                "warning",
                f"the {words} of {s.name} stays at {values[0]:.0f} from {s.loads[0]:.0f} to "
                f"{s.loads[-1]:.0f} N, though it should rise. This curve holds for one load only",
            )


def is_table_of_1987(tire: Tire) -> bool:
    """Whether a Pacejka '89 set holds the lateral coefficients of the older formula."""
    return bool(tire.model == "pac89" and abs(tire.a4) < 3 and tire.a5 > 0.1)


def _other_set(tire: Tire, channel: str) -> str:
    if channel == "fy" and is_table_of_1987(tire):
        return "this is the table of 1987 in the places of '89, whose a4 and a5 mean other things"
    return "the coefficients belong to another formula"


def _past_the_peak(s: Survey) -> Iterator[Finding]:
    past = np.arange(len(s.slip)) > s.peak_index[..., None]
    lowest = np.where(past, s.height, np.inf).min(axis=-1) / s.peak
    if (lowest < 0).any():
        at, side = np.unravel_index(lowest.argmin(), lowest.shape)
        where = s.slip[(past & (s.height < 0))[at, side].argmax()]
        yield Finding(
            "error",
            f"{s.name} changes sign past its peak, at {_slip(s.slip_name, where)} and "
            f"{s.loads[at]:.0f} N. C is above 2",
        )
        return
    fallen = s.height < np.maximum.accumulate(s.height, axis=-1)
    rise = (s.height - np.minimum.accumulate(np.where(fallen, s.height, np.inf), axis=-1)).max(
        axis=-1
    )
    if (rise > 0.02 * s.peak).any():
        at = int((rise / s.peak).max(axis=1).argmax())
        yield Finding(
            "warning",
            f"{s.name} rises again past a peak, by {rise[at].max():.0f} N at {s.loads[at]:.0f} N. "
            "C is too large, or the weights of combined slip have a wave",
        )


def of_moments(tire: Tire) -> Iterator[Finding]:
    """Findings on the trail, the camber thrust and the rolling resistance."""
    load = np.median(working_loads(tire))
    steps = np.array([[-0.01, 0.01, 0, 0], [0, 0, -0.02, 0.02]])
    inputs = at_nominal_pressure(tire, load, alpha=steps[0], gamma=steps[1])
    forces = evaluation.on_host(tire, inputs, "capped")
    fy, mz = (np.diff(np.broadcast_to(x, 4))[::2] for x in (forces.fy, forces.mz))
    if "mz" in tire.channels and fy[0] and not 0 < (trail := -mz[0] / fy[0]) < 0.25:
        cause = "Mz is in other axes than Fy" if trail <= 0 else "Check the unit of Mz"
        text = (
            f"the trail is {1e3 * trail:.3g} mm at {load:.0f} N; a car tire has 15 to 50. {cause}"
        )
        yield Finding(
            "error" if trail < -1e-3 or trail > 1 else "warning", concern(Topic.OTHER, "mz", text)
        )
    if (thrust := fy[1] / 0.04 / load) > 0.3:
        text = (
            f"Fy rises with inclination, by {thrust:.2g} times the load per radian, though in ISO "
            "axes it falls. The tire was probably fitted to SAE data as if they were ISO"
        )
        yield Finding("warning", concern(Topic.SIGN, "fy", text))
    if (
        "my" in tire.channels
        and not -0.1 < (drag := np.mean(forces.my) / load / tire.UNLOADED_RADIUS) <= 0
    ):
        yield Finding(
            "warning",
            f"the rolling resistance is {-drag:.3g} of the load; tires have about 0.01. "
            "The QSY coefficients were probably never fitted",
        )
