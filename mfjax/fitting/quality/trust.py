"""The verdict on each fitted channel, and the ranges in which it holds."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mfjax.analysis.findings import ROUGH_ERROR, UNSOUND_ERROR, Finding, Severity, Topic
from mfjax.errors import joined, keyword
from mfjax.fitting.lsq.losses import robust_sigma
from mfjax.fitting.planning.estimates import swept_range
from mfjax.fitting.planning.ordinary import shows_sliding
from mfjax.fitting.planning.rows import of_pure_curve, runs_of
from mfjax.fitting.planning.setup import Scope, Setup
from mfjax.fitting.planning.state import State
from mfjax.fitting.quality import by_sweep, evidence
from mfjax.fitting.quality.by_sweep import SweepErrors
from mfjax.fitting.quality.evidence import Box, Evidence, Misfit
from mfjax.fitting.quality.scores import Score
from mfjax.fitting.recipes.recipe import Recipe
from mfjax.fitting.search.covariance import MOST_UNSEEN, Covariance, Noise
from mfjax.measurements.container import Measurements
from mfjax.measurements.quantiles import median, quantile
from mfjax.measurements.units import from_si
from mfjax.models import evaluation
from mfjax.models.interface import AS_FITTED
from mfjax.models.mf import thermal
from mfjax.models.quantities import INPUTS, OUTPUTS, SLIP_OF, SLIPS, SLOPE, Inputs
from mfjax.models.ranges import is_one_sided, nominal_temperature, reaches_side
from mfjax.models.tire import Tire
from mfjax.units import as_text

Ranges = Mapping[str, tuple[float, float]]

_LENIENCY = {"f": 1, "m": 2}
"""A moment may be twice as far off as a force, as a share of its peak."""
_FEWEST_ROWS = 10
_LOOK = "look in the report for runs that disagree, or that the formula cannot follow"
_WORDS = {"kappa": "slip", "alpha": "slip", "fz": "load", "gamma": "camber", "pressure": "pressure"}


class Clause(NamedTuple):
    """What limits the verdict on a channel."""

    severity: Severity
    topic: Topic
    words: str
    advice: str = ""
    """What to do about it, which the verdict's line leaves out."""


@dataclass(frozen=True)
class Trust:
    """Where one channel rests on data."""

    channel: str
    ranges: Ranges
    """The ranges of the verdict, from level to level."""
    combined: Ranges
    """The part of them in which it holds for any combination, and not only near the rows."""
    tested: Ranges
    """The extent of the rows within `ranges`, with a rig's scatter and without outliers."""
    rising: tuple[float, ...]
    """The loads [N] at which a force still rises at the last slip, on every side tested."""
    clauses: tuple[Clause, ...]
    moves: Misfit
    sweeps: SweepErrors | None = None
    """It is known for the forces."""

    def findings(self) -> Iterator[Finding]:
        for severity, topic, words, advice in self.clauses:
            message = joined("; ", filter(None, [f"{self.channel.capitalize()}: {words}", advice]))
            yield Finding(severity, message, topic=topic, channel=self.channel)

    def covered(self) -> str:
        """The `combined` ranges in words, such as "to ±12°, 2,000 to 6,000 N"."""
        named = {n: x for n, x in self.combined.items() if self.channel != "my" or n not in SLIPS}
        return ("at " if self.channel == "my" else "") + _in_words(named)

    def line(self, grade: str) -> str:
        return "; ".join([f"{grade} {self.covered()}", *(x.words for x in self.clauses)])


def of(
    tire: Tire,
    recipe: Recipe,
    setup: Setup,
    state: State,
    predicted: Mapping[str, np.ndarray],
    scores: Mapping[str, Score],
) -> Iterator[Trust]:
    """`predicted` is what the tire gives in the rows of `setup`, which are free of nuisances."""
    first, solutions = state.first(), state.last_solutions()
    every_run = list(runs_of(setup.data)) if setup.data._reading.runs.keys() - {0.0} else []
    for channel in (name for name in tire.channels if name in state.fitted):
        if stage := next((n for n in (channel, f"{channel}_combined") if n in solutions), None):
            chosen = of_pure_curve(setup, channel) & np.isfinite(getattr(setup.data, channel))
            rows = {name: x[chosen] for name, x in setup.data.columns().items()}
            data = Measurements._of(rows)
            scope, errors = first[stage].scope, predicted[channel][chosen] - rows[channel]
            threshold = state.outlier_thresholds()[stage]
            found = evidence.of(
                tire,
                channel,
                rows,
                errors,
                levels=setup.levels_in(data),
                conditions=recipe.conditions,
                saturation_slip=scope.saturation_slip("fx" if channel == "fx" else "fy"),
                outlier_threshold=threshold,
                stop=setup.stops.get(channel, np.inf),
                blocks=_as_seen(*state.covariances(channel), solutions[stage].noise),
            )
            judged = _judged(tire, setup, scope, found, rows, errors, scores.get(channel))
            clauses, sweeps = list(judged.clauses), None
            if channel in SLOPE:
                sweeps = by_sweep.of(scope, rows, rows[channel] + errors, threshold)
                clauses += _on_the_sweeps(sweeps, judged)
            runs = {name: x[chosen] for name, x in every_run if x[chosen].any()}
            clauses += _on_the_runs(channel, runs, rows[channel], errors)
            # Where nothing was fitted to combined slip, a miss there blames no run.
            if channel != "fx" and {"fy_combined", channel} <= state.fitted:
                clauses += _on_other_runs(channel, scores, rows[channel])
            yield replace(judged, clauses=tuple(clauses), sweeps=sweeps)


def _as_seen(
    fitted: list[Covariance], left_open: list[Covariance], noise: Noise | None
) -> tuple[list[Covariance], list[Covariance]]:
    """The covariances without their allowance for slow noise that the errors do not show.

    With few sweeps any smooth misfit passes for such noise, and the evidence has its own term.
    """
    if noise and noise.slow > MOST_UNSEEN * noise.white:
        fitted = [replace(block, white=block.white / MOST_UNSEEN) for block in fitted]
    return fitted, left_open


def _judged(
    tire: Tire,
    setup: Setup,
    scope: Scope,
    found: Evidence,
    rows: Mapping[str, np.ndarray],
    errors: np.ndarray,
    score: Score | None,
) -> Trust:
    channel, limit = scope.channel, ROUGH_ERROR * _LENIENCY[scope.channel[0]]
    # Scatter averages out, but so much of it comes from runs that disagree or a faulty sensor.
    peak = max(np.abs(rows[channel] + errors).max(), quantile(np.abs(rows[channel]), 0.9))
    error = min(robust_sigma(errors), (score and score.net) or np.inf) / peak
    boxes = None
    if error > limit:
        clauses = [_on_scatter(channel, error)]
    elif pair := found.moving_together():
        first, second = map(_WORDS.get, pair)
        words = f"{second} and {first} cannot be told apart, as they moved together"
        clauses = [
            Clause("warning", "undetermined", words, f"sweep the {first} at a fixed {second}")
        ]
    else:
        boxes = found.supported(limit)
        clauses = [*_on_the_evidence(found, setup, limit, boxes)]
    combined, stated = boxes or (found.whole(), found.whole())
    ranges, tested = found.values(stated), _extents(found, stated, rows)
    rising = _rising(tire, channel, found, stated) if channel in SLOPE else ()
    clauses += _on_the_cover(setup, scope, ranges, rising, len(found.nodes["fz"]))
    core, force = found.values(combined), "fx" if channel == "fx" else "fy"
    if nominal_temperature(tire) and any(tire.coefficients(thermal.terms_of(force)).values()):
        # It is seldom held at levels, so the range of its terms says more.
        low, high = (setup.values[key] for key in thermal.SPANS[force[1].upper()])
        ranges["temperature"] = core["temperature"] = low, high
    return Trust(channel, ranges, core, tested, rising, tuple(clauses), found.moves)


def _on_scatter(channel: str, error: float) -> Clause:
    words = f"it is typically off by {error:.0%} of its peak"
    advice = "check that its sign suits that of Fy" if channel == "mz" else _LOOK
    if error > UNSOUND_ERROR * _LENIENCY[channel[0]]:
        return Clause("error", "misfit", f"{words}, and so unusable", advice)
    return Clause("warning", "misfit", words, advice)


def _on_the_runs(
    channel: str, runs: Mapping[str, np.ndarray], measured: np.ndarray, errors: np.ndarray
) -> Iterator[Clause]:
    """A tire between two runs can be near enough to each, though it may be the tire of neither."""
    fitted, gains = measured + errors, []
    for name, rows in runs.items():
        if (
            large := rows & (np.abs(fitted) > 0.5 * np.abs(fitted[rows]).max())
        ).sum() > _FEWEST_ROWS:
            ratios = measured[large] / fitted[large]
            doubt = 4 * robust_sigma(ratios - median(ratios)) / np.sqrt(len(ratios))
            gains.append((median(ratios), doubt, name))
    if gains:
        (low, below, one), (high, above, other) = min(gains), max(gains)
        limit = by_sweep.ONE_SWEEP * by_sweep.LIMITS["grip"] * _LENIENCY[channel[0]]
        if high - low - np.hypot(below, above) > limit:
            words = f"the runs disagree, as {other} reads {high - low:.0%} higher than {one}"
            yield Clause("warning", "misfit", words, "fit them apart, or leave one out")


def _on_other_runs(
    channel: str, scores: Mapping[str, Score], measured: np.ndarray
) -> Iterator[Clause]:
    """Runs in combined slip disagree if their error is far above the main one, and large."""
    own, other = scores.get(channel), scores.get(f"{channel}_combined")
    if own and other:
        expected = max(3 * (own.net or own.rmse), 0.2 * quantile(np.abs(measured), 0.9))
        if (other.net or other.rmse) > expected:
            yield Clause("warning", "misfit", "the runs in combined slip disagree with it", _LOOK)


def _on_the_sweeps(sweeps: SweepErrors, judged: Trust) -> Iterator[Clause]:
    """The worst miss of each figure. Sweeps that the verdict leaves out anyway do not count."""
    inside = np.ones(len(sweeps.conditions["fz"]), bool)
    for name in sweeps.conditions.keys() & judged.tested.keys():
        low, high = judged.tested[name]
        room = 1e-9 * (abs(low) + abs(high))
        inside &= (low - room <= sweeps.conditions[name]) & (sweeps.conditions[name] <= high + room)
    errors = {figure: np.where(inside, x, np.nan) for figure, x in sweeps.errors.items()}
    for figure in errors:
        if missed := [x for x in replace(sweeps, errors=errors).at_loads(figure) if x.is_missed]:
            load, _, worst, _ = max(missed, key=lambda x: abs(x.worst))
            words = f"its {figure} is up to {abs(worst):.0%} too {'high' if worst > 0 else 'low'}"
            yield Clause("warning", "misfit", f"{words} at {_figure('fz', load)} N", _LOOK)


def _on_the_evidence(
    found: Evidence, setup: Setup, limit: float, boxes: tuple[Box, Box] | None
) -> Iterator[Clause]:
    """Why there is no good verdict, or why it does not hold wherever there are rows."""
    at_rows = np.where((found.rows > 0) & np.isfinite(found.spread), found.uncertainty, 0)
    worst = np.unravel_index(at_rows.argmax(), at_rows.shape)
    is_misfit = found.misfit[worst] > limit / 3
    if at_rows[worst] > limit and (boxes is None or boxes[1] != found.whole()):
        at = zip(found.nodes.items(), worst, strict=True)
        place = ", ".join(f"{_figure(n, x[i])}{_unit(n)}" for (n, x), i in at if len(x) > 1)
        words = f"it may be off by {min(at_rows[worst], 1):.0%} of its peak at {place}"
        advice: str = _LOOK if is_misfit else "measure more rows there, and sweep both ways"
        is_lightest = worst[1] == 0 < len(found.nodes["fz"]) - 1
        if is_misfit and is_lightest and setup.options.weights != "load":
            advice = "to make light loads count more, give " + keyword("weights", "load")
        topic: Topic = "cover" if boxes else "misfit" if is_misfit else "undetermined"
        yield Clause("warning", topic, words, advice)
    elif boxes is None:
        words = "the rows leave its curve in pure slip open"
        yield Clause(
            "warning",
            "undetermined",
            words,
            "sweep its slip in smaller steps, and without the other slip",
        )
    if boxes and boxes[0] != boxes[1]:
        combined, stated = map(found.values, boxes)
        wider = {name: ends for name, ends in stated.items() if ends != combined[name]}
        names = " and ".join(_WORDS[name] for name in wider)
        yield Clause(
            "warning",
            "cover",
            f"in the tested combinations it is also good for {_in_words(wider)}",
            f"sweep the slip at more levels of {names}",
        )


def _extents(found: Evidence, box: Box, rows: Mapping[str, np.ndarray]) -> Ranges:
    inside = np.all([(box[n][0] <= x) & (x <= box[n][1]) for n, x in found.places.items()], axis=0)
    if not inside.any():
        return found.values(box)
    return {
        name: swept_range(own) if name in SLIPS else (float(own.min()), float(own.max()))
        for name, own in ((name, rows[name][inside]) for name in box)
    }


def _rising(tire: Tire, channel: str, found: Evidence, box: Box) -> tuple[float, ...]:
    (first, last), slips = box[SLIP_OF[channel]], found.nodes[SLIP_OF[channel]][:, None]
    has_rows = found.rows.reshape(*found.rows.shape[:2], -1)[first : last + 1].sum(axis=2) > 0
    tested = np.where(has_rows, slips[first : last + 1], 0.0)
    edges = np.stack([tested.min(axis=0, initial=0), tested.max(axis=0, initial=0)])
    at = Inputs(found.nodes["fz"], **{SLIP_OF[channel]: np.stack([edges, 1.01 * edges])})
    at_edge, beyond = np.abs(evaluation.pure_on_host(tire, at, channel, AS_FITTED))
    is_side = reaches_side(np.abs(edges), np.abs(edges[::-1]))
    rises = np.all((beyond > at_edge) | ~is_side, axis=0) & has_rows.any(axis=0)
    return tuple(found.nodes["fz"][rises].tolist())


def _on_the_cover(
    setup: Setup, scope: Scope, ranges: Ranges, rising: tuple[float, ...], loads: int
) -> Iterator[Clause]:
    """What lies beyond the rows, though a user would hardly think so."""
    channel, slips = scope.channel, ranges[SLIP_OF[scope.channel]]
    if stop := setup.stops.get(channel):
        size = f"{as_text(stop, 3, grouped=True)} {OUTPUTS[channel].unit}"
        words = f"its sensor is clipped at {size}, which is only a lower bound on its peak"
        advice = "measure with a sensor of a wider range, as the clipped rows are left out"
        yield Clause("warning", "data", words, advice)
    if rising and shows_sliding(channel, slips):
        yield Clause("note", "peak", "it rises all the way")
    elif rising and not stop:
        words = "its peak is an extrapolation"
        if len(rising) < loads:
            ends = dict.fromkeys(as_text(load, 3, grouped=True) for load in (rising[0], rising[-1]))
            words += f" at {(' to ' if rising[2:] else ' and ').join(ends)} N"
        yield Clause(
            "warning",
            "peak",
            words,
            "test larger slips, as the peak friction is not determined",
        )
    if setup.data.assumed_load:
        advice = "only the friction holds, so state the load with " + keyword("conditions")
        yield Clause("warning", "data", "the load is assumed", advice)
    if channel in scope.estimates and not scope.estimates[channel].shows_stiffness:
        yield Clause("note", "cover", "its stiffness is an extrapolation")
    if channel != "my" and is_one_sided(*slips):
        is_mirrored = channel != "mx" and setup.options.initial is None
        other = "its mirror image" if is_mirrored else "untested"
        yield Clause("note", "cover", f"the other side is {other}")


def _in_words(ranges: Ranges) -> str:
    return ", ".join(_span(name, *ends) for name, ends in ranges.items())


def _span(name: str, low: float, high: float) -> str:
    if name in SLIPS and abs(low + high) < 0.05 * (high - low):
        return f"to ±{_figure(name, min(-low, high))}{_unit(name)}"
    first, last = _figure(name, low), _figure(name, high)
    if first == last:
        return f"{first}{_unit(name)} only"
    return f"{'from ' if name in SLIPS else ''}{first} to {last}{_unit(name)}"


def _figure(name: str, value: float) -> str:
    if name == "gamma":
        return f"{round(math.degrees(value), 1) + 0:g}"
    unit = INPUTS[name].shown_in or INPUTS[name].unit
    shown = float(from_si(name, unit, value))
    return as_text(round(shown, 2), 2 if name in SLIPS else 3, grouped=True)


def _unit(name: str) -> str:
    own = {"kappa": " % of slip", "alpha": "°", "gamma": "° of camber"}
    return own.get(name, f" {INPUTS[name].shown_in or INPUTS[name].unit}")
