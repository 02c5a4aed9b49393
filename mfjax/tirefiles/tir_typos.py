"""Finds mistyped keys in a .tir file. Unknown keys are legal, and absent ones get a default.

A key is therefore mistyped only if it resembles one that the file lacks.
"""

import re
from collections.abc import Collection

from mfjax.errors import InputError
from mfjax.models.mf.coefficients import TABLE
from mfjax.models.quantities import ALL_RANGES
from mfjax.models.registry import definition, structure_of
from mfjax.tirefiles.tir_syntax import Document
from mfjax.tirefiles.tir_units import QUANTITIES

_LOOKALIKES = str.maketrans("OIL", "011")
_STEMS = {key.rstrip("0123456789") for key in TABLE if key[-1].isdigit()}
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
        lacking = [key for key in lacking if model in table[key].versions and key not in ranges]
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
    """The name with the same characters as this key, or else a coefficient one keystroke away."""
    key = key.upper()
    characters = sorted(key.translate(_LOOKALIKES))
    if _FOREIGN.fullmatch(key) or re.fullmatch(r"[ABC][0-9]+", key):
        return None
    same = [name for name in names if sorted(name.translate(_LOOKALIKES)) == characters]
    near = [name for name in names if re.fullmatch(r"[PQR][A-Z]{2}\d+|L[A-Z]{2,4}", name)]
    return next(iter(same or [name for name in near if _is_one_off(key, name)]), None)


def _is_one_off(key: str, name: str) -> bool:
    """Whether one character was added, left out or replaced."""
    return abs(len(key) - len(name)) < 2 and any(
        key[:at] == name[:at] and key[at + a :] == name[at + b :]
        for at in range(len(name) + 1)
        for a, b in ((1, 0), (0, 1), (1, 1))
    )
