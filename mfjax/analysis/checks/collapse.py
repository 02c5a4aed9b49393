"""The conditions at which a tire's friction or stiffness collapses."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from mfjax.analysis.checks.survey import at_nominal_pressure, working_loads
from mfjax.analysis.findings import Finding
from mfjax.measurements.units import shown
from mfjax.models import evaluation, ranges
from mfjax.models.quantities import HELD_CONDITIONS, INPUTS, Inputs
from mfjax.models.tire import Tire

_LEAST_SHARE = 0.4
_STEPS = 240
_MORE_CAMBER, _MOST_CAMBER = np.radians([8, 60])


@dataclass(frozen=True)
class Collapse:
    channel: str
    figure: str
    """Either "friction" or "stiffness"."""
    condition: str
    value: float
    """Where the figure falls below 40 % of its usual size, on the way out from nominal."""
    reversal: float | None
    """Where it then changes sign, if that is within reach."""

    def finding(self) -> Finding:
        title = INPUTS[self.condition].title.lower()
        article = "an" if title[0] in "aeiou" else "a"
        place = f"{article} {title} of {_rounded(self.condition, self.value)}"
        worse = "" if self.reversal is None else _rounded(self.condition, self.reversal)
        return Finding(
            "warning",
            f"the {self.figure} of {self.channel.capitalize()} collapses at {place}, to "
            f"{_LEAST_SHARE:.0%} of its usual size{worse and f', and is gone at {worse}'}. Do not "
            "use the tire there unless its test showed that",
        )


def _rounded(name: str, value: float) -> str:
    return shown(name, float(f"{value:.3g}"))


def _middle(tire: Tire) -> Inputs:
    fz, temperature = np.median(working_loads(tire)), ranges.nominal_temperature(tire)
    return replace(at_nominal_pressure(tire, fz), temperature=temperature)


def _shares(tire: Tire, inputs: Inputs) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each force's friction and stiffness over their values at nominal conditions.

    Below the nominal load, a stiffness is expected to fall with the load.
    """
    middle = _middle(tire)
    load = inputs.fz / middle.fz
    for channel in (name for name in ("fx", "fy") if name in tire.channels):
        here, usual = (evaluation.shape_on_host(tire, x, channel) for x in (inputs, middle))
        yield channel, "friction", here.D / usual.D / load
        yield channel, "stiffness", here.stiffness / usual.stiffness / np.minimum(load, 1)


def _reach(tire: Tire) -> dict[str, tuple[float, float]]:
    """For each condition, a span well beyond the tested range, as far as a user might go."""
    working = working_loads(tire)
    light, heavy = ranges.tested(tire, "fz") or (working[0], working[-1])
    lean = max(map(abs, ranges.tested(tire, "gamma") or [0.0]))
    lean = min(max(lean, _MORE_CAMBER / 2) + _MORE_CAMBER, _MOST_CAMBER)
    spans = {"fz": (max(light / 2, working[0] / 4), min(2 * heavy, 3 * working[-1]))}
    spans["gamma"] = (-lean, lean)
    if nominal := ranges.nominal_pressure(tire):
        low, high = ranges.tested(tire, "pressure") or (nominal, nominal)
        spans["pressure"] = (max(0.6 * low, 0.3 * nominal), min(1.4 * high, 2 * nominal))
    if nominal := ranges.nominal_temperature(tire):
        low, high = ranges.tested(tire, "temperature") or (nominal, nominal)
        spans["temperature"] = (2 * low - high, 2 * high - low)
    return spans


def collapses(tire: Tire) -> list[Collapse]:
    """Every collapse, with one condition varied at a time.

    Of the two signs of inclination, only the one that collapses sooner counts.
    """
    middle = _middle(tire)
    nearest: dict[tuple[str, str, str, int], Collapse] = {}
    for name, ends in _reach(tire).items():
        values = np.linspace(getattr(middle, name), ends, _STEPS, axis=-1)
        for channel, figure, share in _shares(tire, replace(middle, **{name: values})):
            for side, (own, shares) in enumerate(zip(values, share + 0 * values, strict=True)):
                if len(fallen := own[shares < _LEAST_SHARE]):
                    key = channel, figure, name, side * (name != "gamma")
                    reversal = next(iter(own[shares <= 0]), None)
                    if key not in nearest or abs(fallen[0]) <= abs(nearest[key].value):
                        nearest[key] = Collapse(channel, figure, name, fallen[0], reversal)
    return list(nearest.values())


def limits(tire: Tire, channels: Iterable[str]) -> dict[str, list[str]]:
    """By channel: where it first collapses in each direction, such as "above 112 kPa"."""
    middle, nearest = _middle(tire), {}
    for x in sorted(
        collapses(tire),
        key=lambda x: -abs(x.value - getattr(middle, x.condition)),
    ):
        way = "above" if x.value > getattr(middle, x.condition) else "below"
        text = f"{way} {_rounded(x.condition, x.value)}"
        if x.condition == "gamma":
            way, text = "", f"beyond {abs(np.degrees(x.value)):.1f}° of camber"
        nearest[x.channel, x.condition, way] = text
    return {c: [text for key, text in sorted(nearest.items()) if key[0] == c] for c in channels}


def at_inputs(tire: Tire, inputs: Mapping[str, np.ndarray]) -> Iterator[Finding]:
    """Findings for the rows whose conditions, taken together, make a figure collapse."""
    middle = _middle(tire)
    given = {name: inputs[name] for name in HELD_CONDITIONS if name in inputs}
    if not given:
        return
    if "pressure" not in given:
        middle = replace(middle, pressure=None)
    points = replace(middle, **given)
    for channel, figure, share in _shares(tire, points):
        share = np.where(points.fz > 0, share, 1.0) + 0 * sum(given.values())
        if np.any(share < _LEAST_SHARE):
            worst = np.nanargmin(share)
            place = ", ".join(_rounded(name, values[worst]) for name, values in given.items())
            size = "is gone" if share[worst] < 0 else f"is {share[worst]:.0%} of its usual size"
            yield Finding(
                "warning", f"the {figure} of {channel.capitalize()} collapses: at {place} it {size}"
            )
