"""The findings of a fit, apart from the verdicts on its channels."""

from collections.abc import Iterator

import numpy as np

from mfjax.analysis import figures
from mfjax.analysis.findings import Finding, warning
from mfjax.errors import call, keyword
from mfjax.fitting.planning import ordinary
from mfjax.fitting.planning.setup import Setup
from mfjax.fitting.planning.state import State
from mfjax.fitting.recipes import mf_temperature
from mfjax.fitting.recipes.recipe import Recipe
from mfjax.measurements.container import Origin
from mfjax.measurements.design.levels import levels
from mfjax.measurements.reader.run import ASSUMED, STATED_VALUE
from mfjax.models import evaluation
from mfjax.models.interface import AS_FITTED
from mfjax.models.quantities import CORE_CONDITIONS, HELD_CONDITIONS, SLIDING_SLIP, SLIP_OF, Inputs
from mfjax.models.tire import Tire


def of(tire: Tire, recipe: Recipe, setup: Setup, state: State) -> Iterator[Finding]:
    yield from _on_the_plan(recipe, setup, state)
    yield from _on_camber(tire, setup)
    for stage, solution in state.last_solutions().items():
        if topics := [topic for topic in solution.departures if topic in ordinary.DEPARTURES]:
            habits = ", and ".join(ordinary.DEPARTURES[topic] for topic in topics)
            text = f"{stage[:2].capitalize()} follows its data and not an ordinary tire: {habits}"
            yield warning("tire", stage[:2], text)
    if setup.options.sliding_ratio:
        yield from _on_sliding(tire, setup.options.sliding_ratio)
    for text in mf_temperature.remarks(
        tire, setup, state.frozen, "temperature" in recipe.conditions
    ):
        yield warning("method", None, text)


def _on_the_plan(recipe: Recipe, setup: Setup, state: State) -> Iterator[Finding]:
    """What was measured but not fitted, and which coefficients ended on a bound."""
    data, already_told = setup.data, recipe.ruled_out(setup)[0]
    for part, reason in state.skipped.items():
        if part in data.channels and part not in already_told and setup.options.asks_for(part):
            yield warning("data", part, f"{part.capitalize()} was not fitted: " + reason)
    if others := [name.capitalize() for name in data.channels if name not in recipe.channels]:
        yield warning("method", None, f"{recipe.model} has no {' or '.join(others)}")
    for name in (name for name in reversed(HELD_CONDITIONS) if name not in recipe.conditions):
        column, word = getattr(data, name), "camber" if name == "gamma" else name
        if name in CORE_CONDITIONS and column is not None and len(levels(name, column).values) > 1:
            text = f"{recipe.model} has no {word} terms, so all {word}s were fitted as one"
            yield warning("data", None, text + "; choose one with " + call("data.select"))
    for lag in (lag for lag in setup.task.lags if not lag.is_certain):
        yield warning(
            "method",
            lag.force,
            f"the loop in {lag.force.capitalize()} is taken for relaxation, as it is wider than "
            "hysteresis usually is; only steps, or sweeps at a second rate, could prove that",
        )
    yield from (warning("cover", None, text) for text in recipe.closing_remarks(setup, state))
    if names := state.at_bound():
        text = "these ended on a bound, which " + keyword("bounds") + " can move: "
        yield warning("method", None, text + " ".join(names))


def _on_camber(tire: Tire, setup: Setup) -> Iterator[Finding]:
    """Camber thrust the wrong way is the only trace of data that were half converted from SAE."""
    span = setup.ranges["gamma"]
    lean = np.degrees(np.mean(span))
    if "fy" in tire.channels and abs(lean) > 1 > np.degrees(np.ptp(span)):
        yield warning(
            "cover",
            "fy",
            f"the only inclination tested is {lean:.3g}°, so the upright tire is an estimate",
        )
    if "fy" in tire.channels and span[0] < span[1]:
        fy = evaluation.pure_on_host(
            tire, Inputs(tire.FNOMIN, gamma=np.array(span)), "fy", AS_FITTED
        )
        if np.ptp(fy) > 0.005 * tire.FNOMIN and fy[1] > fy[0]:
            fault = "Fy rises with inclination, though in ISO axes it falls"
            yield warning("sign", "fy", fault + _on_reversed_camber(setup))


def _on_reversed_camber(setup: Setup) -> str:
    """The remedies for camber thrust the wrong way. A sign that the user stated needs none."""
    reading = setup.data._reading
    gamma, fz = (reading.origins.get(name, Origin("NAME", "", "none")) for name in ("gamma", "fz"))
    if gamma.sign:
        return ""
    remedies = ". Reverse the inclination with " + keyword("columns", {"gamma": "-" + gamma.header})
    if reading.axes[0] == "iso" and (not reading.origins or fz.header != gamma.header):
        mirror = keyword("columns", {"fz": "-" + fz.header})
        if fz.source in (STATED_VALUE, ASSUMED):
            mirror = keyword("axes", "sae")
        remedies += ". If the data are in SAE axes with the load made positive, this tire is "
        remedies += "mirrored: give " + mirror + " instead"
    return remedies


def _on_sliding(tire: Tire, stated: float) -> Iterator[Finding]:
    for channel, end in SLIDING_SLIP.items():
        if channel in tire.channels:
            peak = figures.grip(tire, channel, {"fz": tire.FNOMIN}, end, [-1]).value * tire.FNOMIN
            at = Inputs(tire.FNOMIN, **{SLIP_OF[channel]: -end})
            ratio = abs(evaluation.pure_on_host(tire, at, channel, "capped")) / peak
            if abs(ratio - stated) > 0.03:
                yield warning(
                    "tire",
                    channel,
                    f"{channel.capitalize()} slides at {ratio:.2f} of its peak and not at the "
                    f"stated {stated:g}, as the data or the fixed coefficients decide that",
                )
