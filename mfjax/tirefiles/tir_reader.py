"""Turns the text of a .tir file into a tire."""

import re
from contextlib import suppress
from typing import Any

from mfjax.errors import InputError, remark
from mfjax.models.classic.family import SAVED
from mfjax.models.mf import thermal
from mfjax.models.mf.coefficients import VERSIONS
from mfjax.models.registry import spellings, structure_of
from mfjax.models.tire import Tire, as_stored
from mfjax.tirefiles import migration, other_keys, records, tir_damage, tir_syntax
from mfjax.tirefiles.tir_syntax import Document, Entry
from mfjax.tirefiles.tir_units import DIMENSIONS, QUANTITIES, Units

ADAMS_SPELLINGS = {
    "IP": "INFLPRES",
    "IP_NOM": "NOMPRES",
    "QPZ1": "PPZ1",
    "QPZ2": "PPZ2",
    "QPX1": "PPMX1",
}
MODEL_OF_FITTYP = {5: "mf52", 6: "mf52", 21: "mf52", 52: "mf52", 61: "mf61", 62: "mf62"}
FORMATS_OF_MF52 = ("PAC2002", "MF_05")
PACEJKA_FORMATS = {"PAC89": "pac89", "PAC94": "pac94"}
OUR_KEYS = {"axes": "MFJAX_AXES", "combining": "MFJAX_COMBINING"}
"""Keys for what the format lacks. They are written only if their values are unusual."""
LABELS = {"source": "Source: ", "name": "Name: ", "rim": "Rim: ", "borrowed": "Borrowed: "}
LABELS["verdict"] = "Verdict when it was fitted: "
LABELS["unsound"] = "UNSOUND when it was fitted: "
LABELS["sample_of"] = "Bootstrap sample of the tire: "
ESTIMATE = "Estimated by mfjax, not measured: "
CAMPAIGN = "Campaign: "
"""It begins each line of the record that `fit --each` leaves in a tire, which is JSON."""
OWN_TEST = "The tested ranges are those of the data that mfjax fitted."


def read(text: str, name: str) -> Tire:
    document = tir_syntax.parse(text)
    stated = _stated(document)
    if not document.sections and "FNOMIN" not in stated and not _is_numbered(stated):
        raise InputError("not a .tir property file: it has no [SECTION] headings and no FNOMIN")
    if document.strays and not document.entries:
        raise InputError(f"line {document.strays[0][0]}: expected a line of the form KEY = value")
    tire = other_keys.reversed_if_marked(from_document(document, name, text))
    if document.strays:
        line, stray = document.strays[0]
        count = len(document.strays)
        remark(f"{name}: ignored {count} unreadable line(s), first line {line}: {stray[:40]!r}")
    return tire


def from_document(document: Document, name: str, text: str = "") -> Tire:
    """A tire from its keys. If they come from a `text`, that must not be damaged."""
    stated, is_ours = _stated(document), tir_damage.END_PROMISE in document.comments
    model = _model(stated)
    tir_damage.require_spelling(document, model, set(map(_standard, stated)), is_ours)
    _require_one_value(document, model, name, is_ours)
    if text:
        tir_damage.require_intact(document, text, name, model)
    units = Units(document.entries)
    known = spellings(structure_of(model))
    coefficients = dict(SAVED) if is_ours else {}
    for entry in sorted(stated.values(), key=lambda entry: entry.line):
        key = _standard(entry.key)
        if key in known or (model not in VERSIONS and re.fullmatch(r"[ABC]\d+", key)):
            coefficients[key] = units.to_si(key, _numeric(entry))
    info = _info(document, units, name, {*known, *coefficients, *OUR_KEYS.values(), "TYRESIDE"})
    if "TYRESIDE" in stated:
        info["side"] = stated["TYRESIDE"].value
    adams = {ours: key for key, ours in ADAMS_SPELLINGS.items() if key in stated}
    if adams:
        info["spellings"] = {ours: key for ours, key in adams.items() if ours not in stated}
    ours = {
        field: str(stated[key].value).lower() for field, key in OUR_KEYS.items() if key in stated
    }
    build: Any = as_stored if is_ours else Tire.from_coefficients
    return migration.migrated(build(model, coefficients, **ours, info=info))


def _stated(document: Document) -> dict[str, Entry]:
    return {entry.key.upper(): entry for entry in _counting(document)}


def _counting(document: Document) -> list[Entry]:
    """Keys count wherever they stand, except in [UNITS]."""
    return [
        entry
        for entry in document.entries
        if entry.section != "UNITS" and entry.value is not None and not _is_namesake(entry)
    ]


def _require_one_value(document: Document, model: str, name: str, is_ours: bool) -> None:
    """Refuse a key with two values, as where PDY1 also stands for PDY2."""
    known = {*spellings(structure_of(model)), "FITTYP"}
    seen: dict[str, Entry] = {}
    for entry in (entry for entry in _counting(document) if entry.key.upper() in known):
        first = seen.setdefault(entry.key.upper(), entry)
        if first.value == entry.value:
            continue
        place = f"lines {first.line} and {entry.line}" if entry.line else "two fields"
        clash = f"{place} give {entry.key} different values"
        # mfjax writes the keys that another model did not use back into their own sections.
        if first.section == entry.section or not is_ours:
            raise InputError(f"{clash}; delete one of them, and keep one tire in each file")
        remark(f"{name}: {clash}, and the last holds")


def _is_namesake(entry: Entry) -> bool:
    """Whether another program's key has the name of one of our temperature keys."""
    is_named = entry.key.upper() in (*thermal.NOMINALS, *thermal.TERMS, *thermal.HEATING)
    return is_named and entry.section not in (thermal.SECTION, thermal.HEATING_SECTION)


def _standard(key: str) -> str:
    return ADAMS_SPELLINGS.get(key.upper(), key.upper())


def _numeric(entry: Entry) -> float:
    value = entry.value
    parsed = tir_syntax.number(value.strip()) if isinstance(value, str) else value
    if parsed is None:
        hint = "; write a decimal point, not a comma" if "," in str(value) else ""
        raise InputError(
            f"line {entry.line}: {entry.key} must be a number, not {str(value)[:40]!r}{hint}"
        )
    return parsed


def _is_numbered(stated: dict[str, Entry]) -> bool:
    """Whether the coefficients are a0, a1 or b0, b1 and so on, as in Pacejka '89 and '94."""
    return bool(stated.keys() & {"A0", "B0"}) and not stated.keys() & {"PCY1", "PCX1"}


def _model(stated: dict[str, Entry]) -> str:
    layout = stated.get("PROPERTY_FILE_FORMAT") or stated.get("MODEL")
    format = re.split("[#;]", str(layout.value))[0].strip().upper() if layout else ""
    if format in PACEJKA_FORMATS and "PCY1" not in stated and "PCX1" not in stated:
        return PACEJKA_FORMATS[format]
    if _is_numbered(stated):
        raise InputError(
            "its keys are those of both Pacejka '89 and '94, which give them other meanings; say "
            "which with the line PROPERTY_FILE_FORMAT = 'PAC89' or PROPERTY_FILE_FORMAT = 'PAC94'"
        )
    if "FITTYP" in stated:
        entry = stated["FITTYP"]
        fittyp = _numeric(entry)
        if fittyp not in MODEL_OF_FITTYP:
            raise InputError(
                f"line {entry.line}: FITTYP = {fittyp:g} is not supported; mfjax reads "
                "5, 6, 21 and 52 (MF 5.2, PAC2002), 61 (MF 6.1) and 62 (MF 6.2)"
            )
        if fittyp == 52 and "PHY3" not in stated:
            raise InputError(
                f"line {entry.line}: FITTYP = 52 without PHY3 is the MF-MCTyre motorcycle model, "
                "which is not supported; if the file is MF 5.2, write FITTYP = 6"
            )
        return MODEL_OF_FITTYP[int(fittyp)]
    if format in FORMATS_OF_MF52:
        return "mf52"
    kind = str(stated["FILEIDENT"].value) if "FILEIDENT" in stated else ""
    if version := re.search(r"MF[-_]?(52|61|62)\b", kind):
        return f"mf{version[1]}"
    unknown = f"{layout.key} = {layout.value!r} is not supported and " if layout else ""
    raise InputError(
        f"{unknown}there is no FITTYP to name the version: add FITTYP = 6 (MF 5.2), 61 or 62 "
        "in a line of its own, unless the file is cut off"
    )


def _info(document: Document, units: Units, name: str, used: set[str]) -> dict[str, Any]:
    """All that the model does not use, in plain lists and dicts."""
    keys: dict[str, dict[str, float | str | None]] = {}
    unconverted = []
    for entry in document.entries:
        key, value = _standard(entry.key), entry.value
        if key in (QUANTITIES if entry.section == "UNITS" else used) and not _is_namesake(entry):
            continue
        if isinstance(value, float) and not units.are_si:
            value = units.to_si(key, value)
            if key not in DIMENSIONS and not entry.section.endswith(("HEADER", "COEFFICIENTS")):
                unconverted.append(key)
        # A .tir file that is written from this one must begin with a section.
        section = entry.section or ("" if document.sections else "MODEL")
        keys.setdefault(section, {})[entry.key] = value
    if doubtful := [key for key in unconverted if key not in ("FITTYP", "USE_MODE")]:
        remark(f"{name} is not in SI; these unused keys stay as written: {', '.join(doubtful)}")
    tables = [
        {
            "section": table.section,
            "heading": table.heading,
            "rows": [units.row_to_si(table.section, row) for row in table.rows],
        }
        for table in document.tables
    ]
    flags = (tir_damage.END_PROMISE, OWN_TEST, migration.OWN_MODE)
    comments = [line for line in document.comments if line not in flags]
    provenance = {"source": name, migration.OWN_MODE: migration.OWN_MODE in document.comments}
    with suppress(InputError):  # lines that are no such record stay comments
        record = (line.removeprefix(CAMPAIGN) for line in comments if line.startswith(CAMPAIGN))
        campaign = records.loads("".join(record))
        records.dumps(campaign)  # it refuses a NaN, which could not be saved again
        provenance["campaign"] = campaign
        comments = [line for line in comments if not line.startswith(CAMPAIGN)]
    for key, label in LABELS.items():
        if line := next((line for line in comments if line.startswith(label)), None):
            provenance[key] = line.removeprefix(label)
            comments.remove(line)
    marks = {
        line: re.fullmatch(ESTIMATE + r"(\w+) ([-+]?[\d.]+(?:e[-+]\d+)?)", line)
        for line in comments
    }
    estimates = {
        m[1]: x for m in marks.values() if m and (x := tir_syntax.number(m[2])) is not None
    }
    rest = {"comments": [x for x in comments if not marks[x]], "keys": keys, "tables": tables}
    return provenance | rest | {"estimated": estimates, "own_test": OWN_TEST in document.comments}
