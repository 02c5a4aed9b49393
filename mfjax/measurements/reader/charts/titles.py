"""Reads the title above a chart, which may state its force, its unit and its conditions."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mfjax.measurements import units
from mfjax.measurements.reader import names
from mfjax.measurements.reader.charts import labels
from mfjax.measurements.reader.charts.labels import NUMBER, Label
from mfjax.measurements.reader.charts.words import is_plain, is_slip
from mfjax.measurements.reader.options import ReadOptions

_CLAUSES = re.compile(r"\b(?:vs|versus|against)\b\.?|;|,(?!\d)| - ", re.IGNORECASE)


class Title(NamedTuple):
    place: int
    """The column at which it begins."""
    clauses: list[Label]
    is_read: bool = True
    """Whether `clauses` hold all of its amounts."""


def title_in(row: Sequence[str], options: ReadOptions) -> Title | None:
    """What a title says, or None for a row that has a header for each of several columns.

    A condition counts only in a clause that is understood in full, unlike 'max. load 615 kg'.
    """
    places = [at for at, cell in enumerate(row) if cell.strip()]
    whole = labels.parsed(" ".join(row[at] for at in places))
    is_statement = len(whole.amounts) == 1 and not whole.rest and NUMBER not in whole.amounts
    if len(places) > 1:
        # As in 'Load, 4, kN'.
        is_title = is_statement and labels.condition_named(row[places[0]].strip(" :="))
        return Title(0, [whole]) if is_title else None
    clauses = [labels.parsed(text) for text in _CLAUSES.split(row[places[0]])]
    keys = [key for clause in clauses for key in clause.amounts]
    if NUMBER in keys or len(set(keys)) < len(keys):
        clauses = [Label({}, clause.rest) for clause in clauses]
    # In 'Fy against slip angle' the slip is no caption of the numbers below.
    known = [
        Label({}, _subject(x.rest)) if _is_prose(x.rest, options) else x
        for x in clauses
        if len(clauses) == 1 or not is_slip(x.rest)
    ]
    is_read = {key for clause in known for key in clause.amounts} >= set(keys) - {NUMBER}
    return Title(places[0], known, is_read)


def _is_prose(text: str, options: ReadOptions) -> bool:
    """Whether a text is more than a name and a unit. 'My tire' is no rolling moment."""
    return bool(re.match(r"(?i)my [a-z]{3}", text)) or not (
        is_plain(text) or options.quantities(text)
    )


def _subject(prose: str) -> str:
    """The force and the unit in words such as 'Fig. 3: lateral force of tire A in lbf'."""
    words = re.findall(r"[^\W\d_]+", prose[:200].casefold())
    phrases = {"".join(words[at : at + n]) for at in range(len(words)) for n in (1, 2)} - {"sat"}
    named = {m.quantity for x in phrases for m in names.meanings(x)} & {"fx", "fy", "mz"}
    if len(named) > 1 or not (named or {"force", "forces"} & phrases):
        return ""
    name = named.pop() if named else ""
    stated = re.findall(r"(?:\bin |[\[(])([^\s\[\]()]+)", prose[:200])
    suited = [unit for unit in stated if units.is_unit_of(name or "fy", unit)]
    return f"{name or 'force'} [{suited[0]}]" if len(suited) == 1 else name
