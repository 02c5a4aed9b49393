"""Finds mistyped keys in a .tir file. Unknown keys are legal, and absent ones get a default.

A key is therefore mistyped only if it resembles one that the file lacks.
"""

import re
from collections.abc import Collection

from mfjax.errors import InputError
from mfjax.models.mf.coefficients import TABLE, VERSIONS
from mfjax.models.quantities import ALL_RANGES
from mfjax.models.registry import definition, structure_of
from mfjax.tirefiles.tir_syntax import Document
from mfjax.tirefiles.tir_units import QUANTITIES

_LOOKALIKES = str.maketrans("OIL", "011")
_STEMS = {key.rstrip("0123456789") for key in TABLE if key[-1].isdigit()}
_HAS_NO_NEIGHBOURS = re.compile(r"[PQR][A-Z]{2}\d+|L[A-Z]{2,4}|[A-Z]{3}[A-Z_]{3,}")
"""Our keys that no other program's key comes within one keystroke of, apart from `_FOREIGN`."""
_FOREIGN = re.compile(
    rf"({'|'.join(_STEMS)}|[PQ]..P|QP[XZ]|QTZ|QFZ|QV|PCMZ)1?[0-9]|QFC[XYG]|LCZ|LIP|LKG|LMUV|LGYR|LGAM"
)
"""Other programs' keys: further terms of a series, turn slip, the carcass and its scaling."""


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
