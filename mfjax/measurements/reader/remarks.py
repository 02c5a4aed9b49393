"""Tells the user what the reader chose, assumed and left out, in few lines for many files."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mfjax.errors import first_few, keyword, remark
from mfjax.measurements import units
from mfjax.measurements.reader import axes
from mfjax.measurements.reader.gaps import BLANK
from mfjax.measurements.reader.preparation import REASONS
from mfjax.measurements.reader.run import Run
from mfjax.measurements.reader.vertical import VERTICAL_TEST
from mfjax.models.quantities import ZERO_IF_ABSENT

_MOST_NAMES = 12


def tell(runs: Sequence[Run]) -> list[str]:
    told: dict[str, list[Run]] = {}
    for run in runs:
        for line in _lines(run):
            told.setdefault(line, []).append(run)
    if losing := [run for run in runs if +(run.dropped - Counter({BLANK: run.dropped[BLANK]}))]:
        counts = sum((run.dropped for run in losing), Counter())
        listing = ", ".join(f"{count:,} {why}" for why, count in counts.items() if why != BLANK)
        remedy = "; see " + keyword("keep_all", True) if counts.keys() & REASONS else ""
        told[f"rows left out: {listing}" + remedy] = losing
    for line, which in told.items():
        names = [run.path.name for run in which]
        remark(f"{first_few(names, 1 if names[2:] else 2)}: " + line)
    return list(told)


def _lines(run: Run) -> Iterator[str]:
    if VERTICAL_TEST in run.dropped:
        yield from run.notes
        return
    if run.axes:
        yield axes.describe(run.axes, run.axes_reason)
    assumed = []
    unlabelled = [name for name, origin in run.origins.items() if origin.source == "none"]
    if bare := [name for name in unlabelled if name not in ("sweep", "weight")]:
        assumed.append(f"no unit for {', '.join(f'{n} ({units.SI[n]})' for n in bare)}, so took SI")
    if absent := [name for name in ZERO_IF_ABSENT if name not in run.origins]:
        assumed.append(f"no {' or '.join(absent)}, so took zero")
    if "weight" in run.origins:
        assumed.append(f"{run.origins['weight'].header} weights each row in a fit")
    if run.ignored and not run.has_fixed_names():
        more = " and others" if run.ignored[_MOST_NAMES:] else ""
        listing = ", ".join(header[:40] for header in run.ignored[:_MOST_NAMES])
        assumed.append(f"ignored the columns {listing}{more}")
    if assumed:
        yield "; ".join(assumed)
    yield from run.notes
