"""Recognises a table whose headers state conditions, and gathers what they say of each column.

Such a table has a column, or a slip and a force, for each curve. Its headers may take several
rows, in which a merged cell stands for the blank ones to its right.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from mfjax.measurements import units
from mfjax.measurements.reader import cells, names
from mfjax.measurements.reader.charts import labels
from mfjax.measurements.reader.charts.labels import (
    NUMBER,
    Amount,
    Label,
    is_plain,
    is_slip,
    is_unit,
    quantity_of,
    title_in,
)
from mfjax.measurements.reader.options import ReadOptions
from mfjax.models.quantities import SLIPS

CURVES = "curves"
"""The header of the curves whose own headers state only conditions."""

Rows = Sequence[Sequence[str]]

_MOST_ROWS = 8
_DIAGONAL = re.compile(r"[\\/|＼／¥￥]")
_BLANK = Label({}, "")


@dataclass
class Heading:
    """What the headers say of one column."""

    header: str
    """Its name, without the conditions."""
    unit: str = ""
    quantity: str = ""
    """It is blank if the headers name none, and 'slip' for an X."""
    is_curve: bool = False
    amounts: dict[str, Amount] = field(default_factory=dict)
    written: str = ""
    """Its lowest header as it was written."""


@dataclass(frozen=True)
class Chart:
    headings: list[Heading]
    groups: list[list[int]]
    """Each has the columns of some curves, and of the slip beside them."""
    caption: tuple[str, str] | None
    """The condition and the unit that the headers give for their bare numbers."""
    header_row: int
    first_row: int
    unread: list[str]
    """The titles with an amount that was not taken for a condition."""


def find(head: Rows, options: ReadOptions, sheet: str = "") -> Chart | None:
    """The chart in these first rows of a table, or None if no curve has a condition stated.

    The name of the `sheet` counts as a title.
    """
    filled = [index for index, row in enumerate(head) if any(map(str.strip, row))]
    start = _first_data([head[index] for index in filled], options)
    if not start or options.vocabulary is not names.TIRE_TEST:
        return None
    above, first = filled[max(start - _MOST_ROWS, 0) : start], filled[start]
    titles = {i: title for i in above if (title := title_in(head[i], options)) is not None}
    texts = [[cell.strip() for cell in head[i]] for i in above if i not in titles]
    if not texts:
        return None
    texts = _with_implied_pairs(texts)
    width = max(map(len, texts))
    texts = [row + [""] * (width - len(row)) for row in texts]
    rows, captions = _labels(texts)
    headings = [_heading(rows, at, options, captions) for at in range(width)]
    groups = _groups(headings)
    for group in groups:
        for at in (at for at in group if headings[at].is_curve):
            heading = headings[at]
            heading.written = next((row[at] for row in reversed(texts) if row[at]), "")
            _describe(heading, [_above(rows, r, at, group, headings) for r in range(len(rows))])
    curves = [heading for heading in headings if heading.is_curve]
    captions += [x.rest for title in titles.values() for x in title.clauses if not x.amounts]
    caption = next(filter(None, map(labels.condition_named, captions)), None)
    _name(curves, options)
    own = {h.quantity for h in headings if not h.is_curve}
    _drop_idle(curves, own, caption is not None)
    is_labelled = _are_labelled(curves)
    lacks_load = "fz" not in {*own, *options.conditions}
    given = own | options.conditions.keys()
    for place, clauses, _ in reversed(titles.values()):
        # A title holds for the curves from its own column on.
        _add_title([h for h in headings[place:] if h.is_curve], clauses, given, options)
    named = labels.parsed(sheet)
    takes_number = lacks_load and not any(h.amounts for h in curves)
    of_sheet = {k: x for k, x in named.amounts.items() if k != NUMBER or takes_number}
    of_sheet = {key: x for key, x in of_sheet.items() if key not in own}
    _add_title(curves, [Label(of_sheet, named.rest)], own, options)
    has_load = lacks_load and any("fz" in h.amounts for h in curves)
    if not curves or not (is_labelled or has_load or of_sheet):
        return None
    unread = [" ".join(head[i]).strip() for i, title in titles.items() if not title.is_read]
    return Chart(headings, groups, caption, min(set(above) - titles.keys()), first, unread)


def _first_data(rows: Rows, options: ReadOptions) -> int | None:
    """The first row of numbers that begins as the next one does, which a row of loads does not."""
    for index, row in enumerate(rows):
        if len(own := _numbers(row)) < 2 or any(map(options.quantities, row)):
            continue
        if any(is_slip(x) for at in (0, -1) for x in _DIAGONAL.split(row[at][:200])):
            continue  # a corner such as 'SA \ Fz'
        lacks_slip = any(cells.is_missing(row[at]) or row[at].startswith("#") for at in (0, -1))
        if index + 1 == len(rows) or (lacks_slip and _label_each(rows[:index], own)):
            return index
        following = _numbers(rows[index + 1])
        if len(following) < 2:
            continue
        at = min(following)
        is_load = "fz" in labels.parsed(row[at]).amounts if at in own else True
        if at in own and is_load == ("fz" in labels.parsed(rows[index + 1][at]).amounts):
            return index
    return None


def _label_each(rows: Rows, columns: set[int]) -> bool:
    """Whether one of these rows tells all the columns apart, so that no further header is due."""
    for row in (row for row in rows if len(row) > max(columns)):
        own = [labels.parsed(row[at]) for at in columns]
        is_stated = all(x.amounts and not (x.rest and NUMBER in x.amounts) for x in own)
        if is_stated and len({row[at].strip() for at in columns}) == len(columns):
            return True
    return False


def _numbers(row: Sequence[str]) -> set[int]:
    return {
        at
        for at, cell in enumerate(row)
        if cells.is_number(cell) and not re.search(r"[;\t|]", cell)
    }


def _with_implied_pairs(texts: list[list[str]]) -> list[list[str]]:
    """Add X and Y below a last row of headers in which each label spans two columns."""
    last = texts[-1]
    pairs = sum(map(bool, last))
    spans = all("fz" in labels.parsed(cell).amounts for cell in last[: 2 * pairs : 2])
    if pairs > 1 and spans and len(last) >= 2 * pairs - 1 and len(texts) == 1:
        return [last, [*["X", "Y"] * pairs, *last[2 * pairs :]]]
    return texts


def _labels(texts: list[list[str]]) -> tuple[list[list[Label]], list[str]]:
    """The cells as labels, and the second names of corners such as 'SA [deg] \\ Fz [N]'."""
    rows, captions = [], []
    for row in texts:
        rows.append([labels.parsed(cell) for cell in row])
        for at, cell in enumerate(row):
            for gap in _DIAGONAL.finditer(cell[:200]):
                first, second = cell[: gap.start()].strip(), cell[gap.end() :].strip()
                if (labels.condition_named(first) or is_slip(first)) and labels.condition_named(
                    second
                ):
                    rows[-1][at] = Label({}, first)
                    captions.append(second)
    return rows, captions


def _heading(
    rows: list[list[Label]], at: int, options: ReadOptions, captions: list[str]
) -> Heading:
    """Tell a curve from a column of the slip or another input. Add its captions to `captions`."""
    own = [row[at] for row in rows]
    numbered = [sum(NUMBER in label.amounts for label in row) > 1 for row in rows]
    quantities = [quantity_of(label.rest, options) for label in own]
    inputs = [r for r, name in enumerate(quantities) if name and name not in names.MEASURED]
    # A name above a bare number, or beside them in a row of its own, tells what they are.
    leading = [r for r in inputs if any(x.amounts and not x.rest for x in own[r + 1 :])]
    leading = [r for r in leading if not is_slip(own[r].rest) or NUMBER in own[-1].amounts]
    leading = [
        r
        for r in leading
        if not any(quantity_of(x.rest, options) in names.MEASURED for x in rows[r])
    ]
    beside = [r for r in inputs if numbered[r] and not all(numbered[x] for x in inputs)]
    captions += [own[r].rest for r in leading + beside]
    inputs = [r for r in inputs if r not in leading + beside]
    if not inputs or any(name in names.MEASURED for name in quantities[inputs[-1] :]):
        return Heading("", is_curve=any(label != _BLANK for label in own))
    named = [r for r in inputs if quantities[r] != "slip"] or inputs
    unit = next((label.rest for label in own if is_unit(label.rest)), "")
    return Heading(own[named[-1]].rest, unit, quantities[named[-1]])


def _groups(headings: list[Heading]) -> list[list[int]]:
    """Put each curve with the inputs before it, or after it if the table ends with its slip."""
    used = [at for at, h in enumerate(headings) if h.is_curve or h.quantity]
    if used and headings[used[-1]].quantity in (*SLIPS, "slip") and headings[used[0]].is_curve:
        used.reverse()
    groups: list[list[int]] = []
    for at in used:
        if not groups or (headings[groups[-1][-1]].is_curve and not headings[at].is_curve):
            groups.append([])
        groups[-1].append(at)
    return sorted(map(sorted, groups))


def _above(
    rows: list[list[Label]], r: int, at: int, group: list[int], headings: list[Heading]
) -> Label:
    """What row `r` says of a curve: in its own cell, in its slip's, or in a merged one."""
    row = rows[r]
    of_inputs = [row[x] for x in group if not headings[x].is_curve and row[x].amounts]
    if row[at] != _BLANK:
        borrowed = of_inputs[0].amounts if of_inputs and not row[at].amounts else {}
        return Label(borrowed | row[at].amounts, row[at].rest)
    is_merged = any(lower[at] != _BLANK for lower in rows[r + 1 :])
    left = [x for x in range(at) if is_merged and row[x] != _BLANK][::-1]
    ordered = [*(x for x in left if x in group), *(x for x in group if not headings[x].is_curve)]
    for x in ordered + left:
        is_its_name = not headings[x].is_curve and row[x].rest in (
            headings[x].header,
            headings[x].unit,
        )
        if row[x].amounts or not (is_its_name or row[x] == _BLANK):
            return Label(row[x].amounts, "" if is_its_name else row[x].rest)
    return _BLANK


def _describe(heading: Heading, column: list[Label]) -> None:
    """Gather a curve's conditions, unit and name from its labels. The lowest ones count most."""
    for label in column:
        heading.amounts |= label.amounts
    texts = [x.rest for x in reversed(column) if x.rest and not labels.condition_named(x.rest)]
    heading.unit = next(filter(is_unit, texts), "")
    texts = [text for text in texts if not is_unit(text)]
    heading.header = next(iter([*filter(names.meanings, texts), *texts]), "")
    heading.unit = heading.unit or next(
        (unit for text in texts if is_plain(text) and (unit := names.split_unit(text)[1])), ""
    )


def _name(curves: list[Heading], options: ReadOptions) -> None:
    """Find each curve's quantity. A curve that the user names by its whole header is read alone."""
    picked = {q for h in curves if h.written != h.header for q in options.mapped(h.written)}
    picked -= {q for h in curves for q in options.mapped(h.header)}
    for heading in curves:
        if quantity := next((q for q in options.mapped(heading.written) if q in picked), ""):
            heading.unit = heading.unit or names.unit_in(heading.header, quantity)
            heading.header, heading.quantity = heading.written, quantity
        elif (quantity := quantity_of(heading.header, options)) and quantity not in picked:
            heading.quantity = quantity
        elif picked:
            heading.header, heading.is_curve = heading.written, False


def _drop_idle(curves: list[Heading], own: set[str], has_caption: bool) -> None:
    """Forget the conditions that have a column, and the numbers that tell no curves apart."""
    numbered = [h.header for h in curves if h.amounts]
    for heading in curves:
        is_alone = numbered.count(heading.header) < 2 and not has_caption
        # In 'Fy_2_5kN' the number may be part of the load.
        is_alone &= not re.search(r"\d[-_]\d", heading.written)
        heading.amounts = {
            key: amount
            for key, amount in heading.amounts.items()
            if key not in own and not (key == NUMBER and is_alone)
        }


def _are_labelled(curves: list[Heading]) -> bool:
    """Whether the curves have conditions. One named force without any makes a plain table."""
    named = [h for h in curves if h.is_curve and h.quantity in names.MEASURED]
    if named:
        return all(h.amounts for h in named)
    return any(h.amounts for h in curves if h.is_curve)


def _add_title(
    curves: Iterable[Heading], clauses: list[Label], given: set[str], options: ReadOptions
) -> None:
    """Give the curves what a title says and their own headers do not."""
    for heading in curves:
        for clause in clauses:
            stated = {key: x for key, x in clause.amounts.items() if key not in given}
            heading.amounts = stated | heading.amounts
            quantity = quantity_of(clause.rest, options)
            if is_unnamed(heading) and quantity in names.MEASURED:
                heading.header, heading.quantity = clause.rest, quantity
            elif is_plain(clause.rest) or quantity == heading.quantity in names.MEASURED:
                heading.unit = heading.unit or _unit_for(heading, clause.rest)


def _unit_for(heading: Heading, title: str) -> str:
    """A title's unit, if it suits a curve whose header has none."""
    if is_unnamed(heading):
        return names.split_unit(title)[1]
    name = heading.quantity
    if name not in names.MEASURED or names.unit_in(heading.header, name):
        return ""
    return unit if units.is_unit_of(name, unit := names.unit_in(title, name)) else ""


def is_unnamed(heading: Heading) -> bool:
    """Whether a curve's headers say nothing but its conditions and its unit."""
    return not heading.quantity and is_plain(heading.header)
