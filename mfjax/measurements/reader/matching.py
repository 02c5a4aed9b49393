"""Finds which of a table's columns may hold which quantity."""

from dataclasses import dataclass

from mfjax.errors import InputError, joined, keyword
from mfjax.measurements import units
from mfjax.measurements.reader import names
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.table import Column, Table
from mfjax.measurements.units import FRICTIONS
from mfjax.models.quantities import CONDITIONS, FORCE_OF, SLIPS

_FRICTION_OF = {"fx": "mu_x", "fy": "mu_y"}


@dataclass(frozen=True)
class Match:
    column: Column
    unit: str
    """The unit that the header states."""
    weak: bool = False
    sign: str = ""


def match(table: Table, options: ReadOptions, *, friction: bool = False) -> dict[str, list[Match]]:
    """Match columns to quantities.

    The headers that the user names come first. Where a file lacks one, its own headers decide.
    A column of friction counts if the user names it, or with `friction` if no force is there.
    """
    mapped: dict[str, list[Match]] = {}
    known: dict[str, list[Match]] = {}
    unclear = []
    for column in table.columns:
        wanted = _wanted(column, options)
        for name, sign in wanted.items():
            candidate = Match(column, names.unit_in(column.name or column.header, name), sign=sign)
            mapped.setdefault(name, []).append(candidate)
        meanings = [] if wanted else _meanings(column, options)
        if len(meanings) > 1:
            unclear.append(column)
        elif meanings:
            candidate = Match(column, meanings[0].unit, meanings[0].weak)
            known.setdefault(meanings[0].quantity, []).append(candidate)
    ignored = set(filter(options.ignores, options.columns))
    forces = ({*known} - ignored | {*mapped}) & {"fx", "fy"}
    if not friction or forces or mapped.keys() & set(FRICTIONS):
        known = {name: own for name, own in known.items() if name not in FRICTIONS}
    elif known.keys() & set(_FRICTION_OF.values()):
        known.pop("mu", None)
    matches = known | mapped
    for column in unclear:
        if slip := _which_slip(column, matches):
            matches[slip] = [Match(column, "")]
    return {name: own for name, own in matches.items() if name in mapped or name not in ignored}


def _wanted(column: Column, options: ReadOptions) -> dict[str, str]:
    """The quantities that the user gave a column, with their signs.

    To name a column of friction as a force tells its direction.
    """
    wanted = options.mapped(column.header)
    if column.name in CONDITIONS:
        return {name: sign for name, sign in wanted.items() if name == column.name}
    known = (meaning.quantity for meaning in names.meanings(column.name or column.header))
    if {*wanted, *known} & set(FRICTIONS) and wanted.keys() & _FRICTION_OF.keys():
        return {_FRICTION_OF[name]: x for name, x in wanted.items() if name in _FRICTION_OF}
    return wanted


def _meanings(column: Column, options: ReadOptions) -> list[names.Meaning]:
    meanings = list(names.meanings(column.name or column.header, options.vocabulary))
    if not meanings or not meanings[0].weak:
        return meanings
    unit = (column.unit or meanings[0].unit).strip("[]() ")
    if units.plain(unit):
        return [m for m in meanings if units.is_unit_of(m.quantity, unit)]
    # Without a unit, T is a time. A dash is the unit of a ratio.
    meanings = [m for m in meanings if m.quantity != "temperature"]
    return (
        meanings[:1] if unit else [m for m in meanings if m.quantity in options.units] or meanings
    )


def _which_slip(column: Column, matches: dict[str, list[Match]]) -> str | None:
    """The quantity that a bare 'slip' means: the slip that the table lacks, or that of its only
    force.
    """
    lacking = [name for name in SLIPS if name not in matches]
    if len(lacking) == 2:
        lacking = [
            s for s, force in FORCE_OF.items() if matches.keys() & {force, _FRICTION_OF[force]}
        ]
        if len(lacking) != 1:
            raise InputError(
                f"the column {column.header} may be a slip ratio or a slip angle; say which with "
                + joined(" or ", (keyword("columns", {slip: column.header}) for slip in SLIPS))
            )
    return next(iter(lacking), None)
