"""The verdict on each channel of a fit, in the words of the printout and the report."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from mfjax.fitting.quality.by_sweep import LIMITS, AtLoad
from mfjax.fitting.result import FitResult, record_of
from mfjax.models.quantities import CHANNELS, OUTPUTS
from mfjax.units import as_text


@dataclass(frozen=True)
class ChannelVerdict:
    channel: str
    grade: str
    """Any of "good", "rough" and "unsound" for a fitted channel, and otherwise empty."""
    words: str
    """The ranges of the verdict, or why the channel was not fitted."""
    error: str = ""
    """The RMSE in words."""
    clauses: tuple[str, ...] = ()


def of(result: FitResult) -> Iterator[ChannelVerdict]:
    """The fitted channels first, and then the others that were measured."""
    record, grades = record_of(result), result.grades
    for channel, trust in record.trust.items():
        error = ""
        if score := result.scores.get(channel):
            share = 100 * score.rmse / (score.peak or 1)
            error = f"RMSE {_size(channel, score.rmse)} ({share:.1f} % of peak)"
            if score.net:
                error += f" or {_size(channel, score.net)} net"
            # The RMSE of Fx is over all its sweeps, and that of the others over their pure ones.
            if channel != "fx" and (other := result.scores.get(f"{channel}_combined")):
                error += f", in combined slip {_size(channel, other.rmse)}"
                error += f" or {_size(channel, other.net)} net" if other.net else ""
        clauses = tuple(clause.words for clause in trust.clauses)
        yield ChannelVerdict(channel, grades[channel], trust.covered(), error, clauses)
    for channel in (x for x in record.measured if x in record.skipped and x not in record.trust):
        yield ChannelVerdict(channel, "", "not fitted: " + record.skipped[channel])


def _size(channel: str, value: float) -> str:
    return f"{as_text(value, 3)} {OUTPUTS[channel].unit}"


def by_load(result: FitResult) -> dict[str, dict[float, dict[str, AtLoad]]]:
    """By force, load and figure: the errors in the grip and the stiffness of the sweeps."""
    table: dict[str, dict[float, dict[str, AtLoad]]] = {}
    for force, sweeps in ((n, x.sweeps) for n, x in record_of(result).trust.items() if x.sweeps):
        entries = [(x, figure) for figure in LIMITS for x in sweeps.at_loads(figure)]
        for x, figure in sorted(entries):
            table.setdefault(force, {}).setdefault(x.load, {})[figure] = x
    return table


def frozen_by_reason(result: FitResult) -> dict[str, list[str]]:
    """The coefficients that were not fitted. Those of a whole part count only if asked for."""
    record, names = record_of(result), defaultdict(list)
    for name, reason in result.frozen.items():
        is_single = not record.options.free and reason not in record.skipped.values()
        if is_single or name in record.options.choices.asked:
            names[reason].append(name)
    return names


def lesser_parts(result: FitResult) -> Iterator[tuple[str, str]]:
    """In a tire with both forces: each channel whose combined slip was not fitted, and why."""
    record = record_of(result)
    if {"fx", "fy"} <= set(result.tire.channels) and not record.options.free:
        for part, why in record.skipped.items():
            if part not in CHANNELS and part[:2] in record.trust:
                yield f"{part[:2].capitalize()} in combined slip", why
