"""The reservations about a fit, each once and the most serious first, and its verdicts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from mfjax.analysis.checks import collapse
from mfjax.analysis.checks.concerns import Concern, Topic, concern
from mfjax.analysis.figures import is_covered
from mfjax.analysis.findings import Finding
from mfjax.errors import keyword
from mfjax.fitting.result import FitResult, record_of

Verdict = Literal["sound", "doubtful", "unsound"]
Grade = Literal["good", "rough", "unsound"]

_POOR, _USELESS = 0.08, 0.25
"""A force's RMSE, as shares of its peak. Moments may be twice as far off."""
_CHANNEL = re.compile(r"\b(?:F[xy]|M[xyz])\b")


@dataclass(frozen=True)
class Reservation:
    text: str
    is_grave: bool
    """Whether it makes the tire unsound."""
    topic: Topic
    channel: str | None
    """None if it concerns the whole tire."""


def of(
    result: FitResult, findings: Sequence[Finding], doubts: Iterable[str] = ()
) -> list[Reservation]:
    """`findings` are those of `check`, and `doubts` any further messages."""
    tire, failed = result.tire, record_of(result).failed_checks
    falls = collapse.collapses(tire) if findings else []
    summed_up = [fall.finding() for fall in falls]
    grave = [f.message for f in findings if f.severity == "error"] + [*_misses(result, _USELESS)]
    lesser = [
        *doubts,
        *(text for text in result.remarks if text not in failed),
        *_misses(result, _POOR),
        *_missed_loads(result),
        *(f.message for f in findings if f.severity != "error" and f not in summed_up),
        *_collapses(result, falls),
    ]
    distinct: dict[object, Reservation] = {}
    for text in (*grave, *lesser):
        entry = _reservation(text, text in grave)
        # Both the fit and the check speak of these.
        is_shared = entry.topic in (Topic.MISFIT, Topic.SIGN, Topic.PEAK)
        distinct.setdefault((entry.topic, entry.channel) if is_shared else text, entry)
    return sorted(distinct.values(), key=lambda entry: (not entry.is_grave, entry.topic))


def verdict(entries: Sequence[Reservation]) -> Verdict:
    return "unsound" if any(x.is_grave for x in entries) else "doubtful" if entries else "sound"


def grades(result: FitResult, entries: Sequence[Reservation]) -> dict[str, Grade]:
    """The verdict on each fitted channel, within its tested ranges."""

    def grade(channel: str) -> Grade:
        own = [entry for entry in entries if entry.channel in (channel, None)]
        if any(entry.is_grave for entry in own):
            return "unsound"
        return "rough" if any(entry.topic == Topic.MISFIT for entry in own) else "good"

    return {channel: grade(channel) for channel in record_of(result).trust}


def _reservation(text: str, is_grave: bool) -> Reservation:
    """A message without a mark concerns the channel that it names, if it names just one."""
    if isinstance(text, Concern):
        return Reservation(text, is_grave, text.topic, text.channel)
    named = {name.lower() for name in _CHANNEL.findall(text)}
    return Reservation(text, is_grave, Topic.OTHER, named.pop() if len(named) == 1 else None)


def _misses(result: FitResult, share: float) -> Iterator[str]:
    for channel, trust in record_of(result).trust.items():
        score, name = result.scores.get(channel), channel.capitalize()
        limit = share * {"fx": 1, "fy": 1, "mz": 2}.get(channel, float("inf"))
        if score and score.rmse > limit * score.peak:
            text = f"the RMSE of {name} is {score.rmse / score.peak:.0%} of its peak"
            yield concern(Topic.MISFIT, channel, text)
        elif not trust.is_usable:
            yield concern(Topic.MISFIT, channel, f"the fit explains little of the data of {name}")


def _missed_loads(result: FitResult) -> Iterator[str]:
    for score in (score for score in result.scores.values() if score.missed_loads):
        load, share = max(score.missed_loads, key=lambda missed: abs(missed[1]))
        text = (
            f"at {load:.0f} N, the measured {score.channel.capitalize()} is {abs(share):.0%} "
            f"{'larger' if share > 0 else 'smaller'} than the fitted one"
        )
        if others := len(score.missed_loads) - 1:
            text += f", and the fit misses {others} more load(s) by less"
        if load == score.by_load[0][0] and record_of(result).options.weights != "load":
            text += "; to make light loads count more, give " + keyword("weights", "load")
        yield concern(Topic.MISFIT if abs(share) > _USELESS else Topic.LOAD, score.channel, text)


def _collapses(result: FitResult, falls: Sequence[collapse.Collapse]) -> Iterator[str]:
    for channel, ends in collapse.limits(result.tire, {x.channel: x for x in falls}).items():
        own = [fall for fall in falls if fall.channel == channel]
        is_inside = any(is_covered(result.tire, {x.condition: x.value}) for x in own)
        figures = " or ".join(dict.fromkeys(fall.figure for fall in own))
        yield concern(
            Topic.COLLAPSE if is_inside else Topic.BEYOND,
            channel,
            f"{channel.capitalize()} collapses {' and '.join(ends)}, where its {figures} falls "
            "below 40 % of the usual size. Do not use the tire there"
            + " unless its test showed that"
            * is_inside,
        )
