"""Signs that a .tir file is damaged or has a mistyped key.

The format has no end mark, unknown keys are legal, and absent ones get a default. A key is
therefore mistyped only if it resembles one that the file lacks.
"""

import re
from collections.abc import Collection, Container, Iterable, Sequence

from mfjax.errors import InputError, remark
from mfjax.models.mf import factors
from mfjax.models.mf.coefficients import ESSENTIAL, TABLE, VERSIONS
from mfjax.models.quantities import ALL_RANGES
from mfjax.models.registry import definition, spellings, structure_of
from mfjax.tirefiles.tir_syntax import Document
from mfjax.tirefiles.tir_units import QUANTITIES

END_PROMISE = "Written by mfjax. The whole file has an END OF TIRE line."
END_MARK = "$ END OF TIRE"

# Sets that programs always write whole, in every version.
_SETS = [
    "PCX1 PDX1 PDX2 PEX1 PEX2 PEX3 PEX4 PKX1 PKX2 PKX3 PHX1 PHX2 PVX1 PVX2",
    "RBX1 RBX2 RCX1 RHX1",
    "PCY1 PDY1 PDY2 PDY3 PEY1 PEY2 PEY3 PEY4 PKY1 PKY2 PKY3 PHY1 PHY2 PVY1 PVY2 PVY3 PVY4",
    "RBY1 RBY2 RBY3 RCY1 RHY1 RVY1 RVY2 RVY3 RVY4 RVY5 RVY6",
    "QBZ1 QBZ2 QBZ3 QBZ4 QBZ5 QBZ9 QCZ1 QDZ1 QDZ2 QDZ3 QDZ4 QDZ6 QDZ7 QDZ8 QDZ9 "
    "QEZ1 QEZ2 QEZ3 QEZ4 QEZ5 QHZ1 QHZ2 QHZ3 QHZ4",
    "SSZ1 SSZ2 SSZ3 SSZ4",
    "QSX1 QSX2 QSX3",
]
_PARTIAL_KEYS = {key[:length] for key in TABLE for length in range(2, len(key))}
_MAIN_SECTIONS = ("LONGITUDINAL_COEFFICIENTS", "LATERAL_COEFFICIENTS", "ALIGNING_COEFFICIENTS")
_LOOKALIKES = str.maketrans("OIL", "011")
_STEMS = {key.rstrip("0123456789") for key in TABLE if key[-1].isdigit()}
_HAS_NO_NEIGHBOURS = re.compile(r"[PQR][A-Z]{2}\d+|L[A-Z]{2,4}|[A-Z]{3}[A-Z_]{3,}")
"""Our keys that no other program's key comes within one keystroke of, apart from `_FOREIGN`."""
_FOREIGN = re.compile(
    rf"({'|'.join(_STEMS)}|[PQ]..P|QP[XZ]|QTZ|QFZ|QV|PCMZ)1?[0-9]|QFC[XYG]|LCZ|LIP|LKG|LMUV|LGYR|LGAM"
)
"""Other programs' keys: further terms of a series, turn slip, the carcass and its scaling."""


def require_intact(document: Document, text: str, name: str, model: str) -> None:
    if END_PROMISE in document.comments and END_MARK not in text.upper():
        raise InputError("the file is cut off: its END OF TIRE line is missing")
    unfinished_line = not text.rstrip(" \t\x1a").endswith(("\n", "\r"))
    _require_readable_lines(document, spellings(structure_of(model)))
    if model not in VERSIONS:
        _require_whole_sets(document, model, unfinished_line, name)
        return
    _require_values(document, ESSENTIAL.values())
    for entry in document.entries:
        if entry.section == factors.SECTION and entry.key.upper() not in TABLE:
            raise InputError(f"line {entry.line}: mfjax has no correction named {entry.key}")
    keys = {entry.key.upper() for entry in document.entries}
    for channel, needed in ESSENTIAL.items():
        missing = [key for key in needed if key not in keys]
        if missing and len(missing) < len(needed):
            raise InputError(
                f"{channel.capitalize()} lacks {', '.join(missing)}; is the file cut off?"
            )
    # A short hand-written file may leave out anything. One with scaling factors came from a tool.
    if "SCALING_COEFFICIENTS" in document.sections and keys & set(sum(ESSENTIAL.values(), ())):
        _require_whole_ending(document, keys, unfinished_line, name)


def _require_values(document: Document, sets: Iterable[Sequence[str]]) -> None:
    """A blank key counts as absent, but not among the few that make a force."""
    given = {entry.key.upper() for entry in document.entries if entry.value is not None}
    for names in filter(given.intersection, sets):
        for entry in document.entries:
            if entry.key.upper() in set(names) - given:
                raise InputError(f"line {entry.line}: {entry.key} has no value")


def _require_whole_sets(document: Document, model: str, unfinished_line: bool, name: str) -> None:
    table = definition(structure_of(model)).coefficients
    sets = [[key.upper() for key, c in table.items() if key[0] == x and c.versions] for x in "abc"]
    _require_values(document, sets)
    keys = {entry.key.upper() for entry in document.entries}
    for names in filter(keys.intersection, sets):
        if missing := [key for key in names if key not in keys]:
            if unfinished_line and document.entries[-1].key.upper() in names:
                raise InputError(
                    f"line {document.entries[-1].line}: the file is cut off before {missing[-1]}. "
                    "If it is whole, end it with a line break"
                )
            remark(f"{name} lacks {' '.join(missing)}, which are taken as zero")


def _require_readable_lines(document: Document, known: Container[str]) -> None:
    last_entry = max((entry.line for entry in document.entries), default=0)
    for line, stray in document.strays:
        word = re.split(r"\W", stray, maxsplit=1)[0].upper()
        if word in known or stray.startswith("["):
            cut = "; is the file cut off?" if line > last_entry else ""
            raise InputError(f"line {line}: cannot read {stray[:40]!r}{cut}")
        if line > last_entry and word in _PARTIAL_KEYS:
            raise InputError(f"line {line}: the file is cut off at {stray[:40]!r}")


def _require_whole_ending(
    document: Document, keys: set[str], unfinished_line: bool, name: str
) -> None:
    last = document.entries[-1]
    in_last_section = {e.key.upper() for e in document.entries if e.section == last.section}
    for names in map(str.split, _SETS):
        if names[0] in in_last_section and names[-1] not in keys:
            raise InputError(
                f"line {last.line}: the file is cut off: it ends at {last.key}, before {names[-1]}"
            )
    filled = {entry.section for entry in document.entries}
    absent = [section for section in _MAIN_SECTIONS if section not in filled]
    if absent and unfinished_line:
        raise InputError(
            f"line {last.line}: the file looks cut off: it ends in mid-line, with nothing in "
            f"[{absent[0]}]. If it is whole, end it with a line break"
        )
    if document.sections[-1] in absent:
        raise InputError(
            f"the file is cut off after [{document.sections[-1]}]. If it is whole, delete that line"
        )
    if absent:
        remark(f"{name} has nothing in [{absent[0]}], so the tire lacks that force or moment")


def require_spelling(document: Document, model: str, given: Collection[str], is_ours: bool) -> None:
    """Refuse a line that was meant to give one of the keys that are not in `given`."""
    table = {key.upper(): c for key, c in definition(structure_of(model)).coefficients.items()}
    lacking = [key for key in table if key not in given]
    if is_ours:
        # mfjax writes unknown keys back, so only a key that it always writes can be missing.
        ranges = {key for pair in ALL_RANGES for key in pair}
        written = {key for key in table if model in table[key].versions} - ranges | {"INFLPRES"}
        lacking = [key for key in lacking if key in written]
    # A pressure acts only through such terms.
    if not any(entry.value and entry.key.upper().startswith("PP") for entry in document.entries):
        lacking = [key for key in lacking if key not in ("INFLPRES", "NOMPRES")]
    units = QUANTITIES - {x.key.upper() for x in document.entries if x.section == "UNITS"}
    for entry in document.entries:
        if entry.value is None or entry.key.upper() in table:
            continue
        meant = _meant(entry.key, sorted(units) if entry.section == "UNITS" else lacking)
        if meant and (meant not in table or entry.value != table[meant].default):
            place = f"line {entry.line}: " if entry.line else ""
            raise InputError(
                f"{place}{entry.key} is no key of {model}, and {meant} is missing; did you mean "
                f"{meant}? If not, give {meant} as well"
            )
    for line, stray in document.strays:
        if statement := re.match(r"(.*?)[=:\s][=:\s'\"]*[-+]?\.?\d[^=]*$", stray[:200]):
            key = re.sub(r"\W", "", statement[1]).upper()
            if meant := key if key in lacking else _meant(key, lacking):
                raise InputError(f"line {line}: cannot read {stray[:40]!r}; write {meant} = value")


def _meant(key: str, names: Collection[str]) -> str | None:
    """The name with the same characters as this key, or else one that is a keystroke away."""
    key = key.upper()
    characters = sorted(key.translate(_LOOKALIKES))
    if re.fullmatch(r"[ABC][0-9]+", key):
        return None
    if _FOREIGN.fullmatch(key):
        # A program with further terms for a force also writes the basic ones of every version.
        basic = [x for x in TABLE if x[:-1] == key[: len(x) - 1] and TABLE[x].versions == VERSIONS]
        lacking = [x for x in basic if x in names]
        is_begun = re.fullmatch(r"[PR]..\d+|LMUV", key) and lacking != basic
        return next((x for x in lacking if is_begun and _is_one_off(key, x)), None)
    same = [name for name in names if sorted(name.translate(_LOOKALIKES)) == characters]
    near = [name for name in names if _HAS_NO_NEIGHBOURS.fullmatch(name)]
    return next(iter(same or [name for name in near if _is_one_off(key, name)]), None)


def _is_one_off(key: str, name: str) -> bool:
    """Whether one character was added, left out or replaced."""
    return abs(len(key) - len(name)) < 2 and any(
        key[:at] == name[:at] and key[at + a :] == name[at + b :]
        for at in range(len(name) + 1)
        for a, b in ((1, 0), (0, 1), (1, 1))
    )
