"""TYDEX 1.3 measurement files (Unrau and Zamow, 1997).

A value is a·(stored + b) + c, with its column's factors. Forces in the H axes equal those in the W
axes, and those in the C axes are rotated. MZH serves only at zero inclination.
"""

import io
import re
import warnings
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from mfjax.errors import InputError
from mfjax.measurements import units
from mfjax.measurements.reader import names
from mfjax.measurements.reader.run import Column, NoTable, Table, require_size
from mfjax.models.quantities import CONDITIONS, CORE_CONDITIONS
from mfjax.tirefiles.tir_syntax import number

_SECTION = re.compile(r"\*\*([A-Za-z]+)(.*)")
_ABOUT = {
    "MEASID": "test",
    "MANUFACT": "maker",
    "IDENTITY": "tire",
    "RIMWIDTH": "rim",
    "OVALLDIA": "diameter",
}
_SIZE = ("NOMWIDTH", "ASPRATIO", "RIMDIAME")
"""The standard has them in mm, percent and inches, as a sidewall does."""
# These are in axes at the wheel's centre, so they need the inclination.
_AT_CENTRE = {"FYC": "fy", "FZC": "fz", "MZH": "mz"}
_SPIN = {"WHROTSPD": "yaw_rate"}
"""The wheel's spin has the units of a yaw rate."""
_FIELD = 10


@dataclass(frozen=True)
class _Section:
    first_line: int
    argument: str
    text: str

    def lines(self) -> list[tuple[int, str]]:
        numbered = enumerate(self.text.split("\n"), self.first_line)
        return [(n, line.rstrip()) for n, line in numbered if line.strip()[:1] not in ("", "!")]


def is_tydex(text: str) -> bool:
    return bool(re.search(r"(?im)(^|\r)[ \t]*\*\*(HEADER|MEASURCHANNELS)\b", text[: 2**16]))


@np.errstate(all="ignore")  # What is not finite is left out later.
def read(text: str) -> Table:
    sections = _sections(text)
    if "END" not in sections:
        raise InputError("**END is missing, so the file is cut off")
    if not {"MEASURCHANNELS", "MEASURDATA"} <= sections.keys():
        raise NoTable("this TYDEX file lacks **MEASURCHANNELS or **MEASURDATA")
    channels = sections["MEASURCHANNELS"].lines()
    stored = _samples(sections["MEASURDATA"], len(channels))
    table = Table("TYDEX", [], axes="iso")
    for (at, line), values in zip(channels, stored.T, strict=True):
        keyword = _keyword(line)
        unit, fields = (_on_grid(line) or _by_words(at, line)) if _quantity(keyword) else ("", [])
        # A factor that is blank or absent leaves the stored value as it is.
        a, b, c = (usual if x is None else x for x, usual in zip_longest(fields, (1.0, 0.0, 0.0)))
        table.columns.append(Column(keyword, a * (values + b) + c, unit))
    count = sections["MEASURDATA"].argument
    # Some writers put the number of samples there, and some the values in each line.
    announced = int(count) if re.fullmatch(r"\d{1,12}", count) else 0
    if announced > max(stored.shape) and announced != stored.size:
        table.notes.append(f"**MEASURDATA announces {count} samples, but {len(stored)} follow")
    size = {}
    for name in ("HEADER", "CONSTANTS"):
        for at, line in sections[name].lines() if name in sections else []:
            _add_constant(table, at, line, len(stored))
            if _keyword(line) in _SIZE and (value := _number(line.split()[-1])):
                size[_keyword(line)] = value
    if len(size) == len(_SIZE):
        table.about["size"] = "{:g}/{:g}R{:g}".format(*map(size.get, _SIZE))
    _to_contact_point(table)
    _add_effective_radius(table)
    return table


def _sections(text: str) -> dict[str, _Section]:
    text = io.StringIO(text, newline=None).read() if "\r" in text else text
    marks = [
        mark
        for mark in _SECTION.finditer(text)
        if not text[
            text.rfind("\n", max(mark.start() - 80, 0), mark.start()) + 1 : mark.start()
        ].strip()
    ]
    sections: dict[str, _Section] = {}
    line, counted = 1, 0
    for mark, end in zip(marks, [*(m.start() for m in marks[1:]), len(text)], strict=False):
        line, counted = line + text.count("\n", counted, mark.start()), mark.start()
        name = mark[1].upper()
        if name in sections and name in ("CONSTANTS", "MEASURCHANNELS", "MEASURDATA"):
            raise InputError(
                f"line {line}: a second **{name}; keep each measurement in its own file"
            )
        sections[name] = _Section(line, mark[2].strip(), text[mark.end() : end])
    return sections


def _keyword(line: str) -> str:
    return (line[:_FIELD].split() or line.split())[0].upper()


def _quantity(keyword: str) -> str | None:
    known = (meaning.quantity for meaning in names.meanings(keyword))
    return (_AT_CENTRE | _SPIN).get(keyword) or next(known, None)


def _number(text: str) -> float | None:
    return number(text.strip().replace(",", "."))


def _on_grid(line: str) -> tuple[str, list[float | None]] | None:
    """The unit and the numbers, if the line keeps to the columns. Only then can one be blank."""
    fields = [line[start : start + _FIELD] for start in range(40, 80, _FIELD)]
    numbers = [_number(field) for field in fields[1:]]
    for left, right in zip(fields, [*fields[1:], line[80:81]], strict=True):
        straddles = left[-1:].strip() and right[:1].strip()
        if straddles and " " in left and " " in right.ljust(_FIELD):
            return None
    unit, quantity = fields[0].strip(), _quantity(_keyword(line))
    readable = all(x is not None or not f.strip() for x, f in zip(numbers, fields[1:], strict=True))
    blank = not units.plain(unit) and numbers[0] is not None and not _unit_words(line[:40])
    suits = quantity and (units.is_unit_of(quantity, unit) or blank)
    return (unit, numbers) if readable and suits and "\t" not in line else None


def _unit_words(text: str) -> str:
    """The unit that ends this text, if one does."""
    words, quantity = text.split()[1:], _quantity(_keyword(text))
    endings = (" ".join(words[-count:]) for count in (2, 1))
    return next((unit for unit in endings if quantity and units.is_unit_of(quantity, unit)), "")


def _by_words(at: int, line: str) -> tuple[str, list[float | None]]:
    words = line.split()
    numbers: list[float | None] = []
    while len(words) > 1 and (value := _number(words[-1])) is not None:
        numbers.insert(0, value)
        words.pop()
    unit = _unit_words(" ".join(words)) or words[-1]
    if len(numbers) > 3 or (
        re.search(r"\d", unit[:1] + unit[-1:]) and not _unit_words(" ".join(words))
    ):
        raise InputError(f"line {at}: expected a unit and then numbers in {line[:80]!r}")
    return unit, numbers


def _add_constant(table: Table, at: int, line: str, rows: int) -> None:
    keyword = _keyword(line)
    if keyword in _ABOUT and line[40:].strip():
        table.about[_ABOUT[keyword]] = f"{line[50:].strip()} {line[40:50].strip()}".strip()
    quantity = _quantity(keyword)
    if quantity not in CONDITIONS or any(_quantity(c.header) == quantity for c in table.columns):
        return
    if (unit := _unit_words(line)) and _number(line.split()[-1]) is None:
        before = line.split()[-1 - len(unit.split())]
        if _number(before) is None:
            return  # a unit and no value
        line = f"{keyword} {unit} {before}"
    unit, numbers = (
        _by_words(at, line)
        if _unit_words(line.rsplit(None, 1)[0])
        else _on_grid(line) or _by_words(at, line)
    )
    values = [value for value in numbers if value is not None]
    if len(values) == 1:
        table.columns.append(Column(keyword, np.broadcast_to(values[0], rows), unit))
    elif quantity in CORE_CONDITIONS and (values or line[50:].strip()):
        raise InputError(f"line {at}: {keyword} must be one number, not {line[50:80].strip()!r}")


def _samples(section: _Section, channels: int) -> np.ndarray:
    if not channels:
        raise InputError("**MEASURCHANNELS lists no channel")
    require_size(section.text.count("\n"), channels)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # a file may be empty
            regular = np.loadtxt(io.StringIO(section.text), comments="!", ndmin=2)
        if regular.shape[1] == channels and len(regular):
            return regular
    except ValueError:
        pass
    values: list[float] = []
    pending = at = 0
    for at, line in section.lines():
        row = _row(at, line.partition("!")[0])
        # A sample may wrap over lines, but the next one begins a line.
        pending += len(row)
        if pending > channels:
            break
        pending %= channels
        values += row
    if pending:
        raise InputError(f"line {at}: a sample does not have the {channels} values of the channels")
    if not values:
        raise InputError("**MEASURDATA has no rows")
    return np.reshape(values, (-1, channels))


def _row(at: int, line: str) -> list[float]:
    """The values of one line. They stand between spaces, or else in fixed fields that they fill."""
    fields = [line[start : start + _FIELD] for start in range(0, len(line.rstrip()), _FIELD)]
    for cells in (line.split(), fields):
        values = [np.nan if cell.strip().lower() == "nan" else _number(cell) for cell in cells]
        if None not in values:
            return [value for value in values if value is not None]
    raise InputError(f"line {at}: expected numbers, not {line.strip()[:80]!r}")


def _to_contact_point(table: Table) -> None:
    """Add in W axes what the file has only at the wheel's centre."""
    stored = {column.header: column for column in table.columns}
    lacking = {"fy", "fz", "mz"} - {m.quantity for key in stored for m in names.meanings(key)}

    def in_si(keyword: str, name: str) -> np.ndarray:
        return stored[keyword].cells * units.factor(name, stored[keyword].unit)

    for key in sorted(stored.keys() & {"MXH", "MYH", "MXC", "MYC", "MZC"}):
        if f"{key[:2]}W" not in stored:
            table.notes.append(f"left out {key}, a moment about the wheel's centre")
    gamma = in_si("INCLANGL", "gamma") if "INCLANGL" in stored else np.zeros(1)
    if {"FYC", "FZC"} <= stored.keys() and lacking >= {"fy", "fz"}:
        fy, fz = in_si("FYC", "fy"), in_si("FZC", "fz")
        table.columns.append(Column("FYW", fy * np.cos(gamma) - fz * np.sin(gamma), "N"))
        table.columns.append(Column("FZW", fy * np.sin(gamma) + fz * np.cos(gamma), "N"))
        table.notes.append("turned FYC and FZC by the inclination, into W axes")
    if "MZH" in stored and "mz" in lacking:
        if np.all(np.abs(gamma) < np.radians(0.2)):
            table.columns.append(Column("MZW", stored["MZH"].cells, stored["MZH"].unit))
        else:
            table.notes.append("left out MZH, which is not Mz at the contact of an inclined wheel")


def _add_effective_radius(table: Table) -> None:
    """Add the speed over the spin, unless the file has that radius or lacks what it takes."""
    known = {_quantity(column.header): column for column in table.columns}
    rates = [
        units.to_si(name, column.unit, column.cells)
        for name in ("vx", *_SPIN.values())
        if (column := known.get(name)) and units.is_unit_of(name, column.unit)
    ]
    if len(rates) == 2 and "effective_radius" not in known:
        table.columns.append(Column("effective radius", np.abs(rates[0] / rates[1]), "m"))
