"""The .vbo files of Racelogic's VBOX loggers, which state their units in sections of their own."""

import re
from dataclasses import replace

from mfjax.errors import InputError
from mfjax.measurements import units
from mfjax.measurements.reader.formats import delimited
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.run import Table

_SECTION = re.compile(r"(?:^|(?<=[\r\n]))[ \t]*\[([a-zA-Z ]+)\][ \t]*(?:\r\n|\r|\n|$)")
_USUAL_UNITS = {"velocity": "km/h", "heading": "deg", "longacc": "g", "latacc": "g"}


def is_vbo(text: str) -> bool:
    return "[column names]" in text[: 2**17].casefold()


def read(text: str, options: ReadOptions) -> Table:
    _, *parts = _SECTION.split(text)
    titles = [title.casefold() for title in parts[::2]]
    if titles.count("data") != 1 or titles.count("column names") != 1:
        raise InputError("a VBOX file must have one [column names] section and one [data] section")
    sections = dict(zip(titles, parts[1::2], strict=True))
    headers = sections["column names"].split()
    table = delimited.read(" ".join(headers) + "\n" + sections["data"], options)
    table.format = "VBOX .vbo"
    described = [line.split() for line in sections.get("header", "").splitlines() if line.strip()]
    listed = _aligned(sections.get("channel units", ""), headers, options)
    for at, column in enumerate(table.columns):
        key = column.header.casefold()
        # A standard channel has its unit in the [header] section, as in 'velocity kmh'.
        by_place = described[at : at + 1] if len(described) == len(headers) else []
        lines = by_place or [words for words in described if words[0].casefold() == key]
        own = next((words[-1] for words in lines if words[1:]), "")
        if key != "velocity" and not _suits(own, column.header, options):
            own = ""
        unit = own or listed[at] or _USUAL_UNITS.get(key, "")
        # The satellites' speed must not yield to one from the car's own bus.
        table.columns[at] = replace(column, unit=unit, name="speed" if key == "velocity" else "")
    return table


def _aligned(section: str, headers: list[str], options: ReadOptions) -> list[str]:
    """Each column's unit in the [channel units] section, which lists only the last columns.

    A blank line at its end may or may not be a channel's. The count that suits most names holds.
    """
    lines = [line.strip().replace("(null)", "") for line in section.splitlines()]
    least = len(section.rstrip().splitlines())
    counts = range(least, min(len(lines), len(headers)) + 1)
    choices = ([""] * (len(headers) - count) + lines[:count] for count in counts)
    return max(
        choices,
        key=lambda own: sum(_suits(*pair, options) for pair in zip(own, headers, strict=True)),
        default=[""] * len(headers),
    )


def _suits(unit: str, header: str, options: ReadOptions) -> bool:
    return any(units.is_unit_of(name, unit) for name in options.quantities(header))
