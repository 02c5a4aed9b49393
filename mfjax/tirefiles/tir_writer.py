"""Turns a tire into the text of a .tir file, in SI units."""

import math
from collections.abc import Container, Iterator
from typing import Any

from mfjax.errors import remark
from mfjax.models import estimated, marks, registry
from mfjax.models.mf import factors
from mfjax.models.quantities import RANGES
from mfjax.models.tire import Tire
from mfjax.tirefiles import migration, other_keys, records
from mfjax.tirefiles.tir_damage import END_MARK, END_PROMISE
from mfjax.tirefiles.tir_reader import (
    CAMPAIGN,
    ESTIMATE,
    LABELS,
    MODEL_OF_FITTYP,
    OUR_KEYS,
    OWN_TEST,
)
from mfjax.tirefiles.tir_units import SI

Sections = dict[str, dict[str, Any]]

FITTYP = {"mf52": 6, "mf61": 61, "mf62": 62}
FORMATS = {"mf52": "PAC2002", "mf61": "USER", "mf62": "USER", "pac89": "PAC89", "pac94": "PAC94"}


def write(tire: Tire) -> bytes:
    tire = other_keys.reversed_if_marked(tire)
    info, sections = tire.info, _preamble(tire, marks.side(tire) or "left")
    spellings, table = info.get("spellings", {}), registry.definition(tire._structure).coefficients
    for name, value in _listed(tire).items():
        sections.setdefault(table[name].section, {})[spellings.get(name, name.upper())] = value
    _add_kept_keys(sections, info.get("keys", {}), tire.model)
    provenance = [f"{label}{info[key]}" for key, label in LABELS.items() if key in info]
    if "campaign" in info:
        provenance += [CAMPAIGN + line for line in records.dumps(info["campaign"]).split("\n")]
    estimates = estimated.of(tire)
    marked = [f"{ESTIMATE}{key} {_text(value)}" for key, value in estimates.items()]
    if marks.has_own_test(tire):
        marked.append(OWN_TEST)
    marked += migration.saved_info(tire).keys() & {migration.OWN_MODE}
    comments = [END_PROMISE, *provenance, *info.get("comments", []), *marked]
    lines = list(_lines(sections, comments, info.get("tables", []), estimates))
    # MFeval 4.0 drops the last character of a line that ends in LF alone.
    return "\r\n".join([*lines, END_MARK, ""]).encode(errors="replace")


def _preamble(tire: Tire, side: str) -> Sections:
    model = {
        "PROPERTY_FILE_FORMAT": FORMATS[tire.model],
        **({"FITTYP": FITTYP[tire.model]} if tire.model in FITTYP else {}),
        "USE_MODE": 4,  # all channels, combined slip, steady state
        "TYRESIDE": side.upper(),
    }
    usual = registry.structure_of(tire.model)
    for field, key in OUR_KEYS.items():
        if (value := getattr(tire, field)) != getattr(usual, field):
            model[key] = value
            remark(f".tir has no key for {field} {value}, so other programs will ignore it")
    return {
        "": {},
        "MDI_HEADER": {"FILE_TYPE": "tir", "FILE_VERSION": 3.0, "FILE_FORMAT": "ASCII"},
        "UNITS": dict(SI),
        "MODEL": model,
    }


def _listed(tire: Tire) -> dict[str, float]:
    """The coefficients to write.

    Zeros are among them, as other programs fill gaps their own way.
    """
    values, table = records.coefficients_of(tire), registry.definition(tire._structure).coefficients
    # After float32 an absent limit is only near its default.
    absent = {
        name
        for pair in RANGES.values()
        for name in pair
        if table[name].default and math.isclose(values[name], table[name].default, rel_tol=1e-6)
    }
    companions = {low for low, high in RANGES.values() if high not in absent}
    companions.update(*factors.SPANS.values())
    if values.get("NOMPRES"):
        companions.add("INFLPRES")
    return {
        name: value
        for name, value in values.items()
        if name not in absent
        and (
            tire.model in table[name].versions or value != table[name].default or name in companions
        )
    }


def _add_kept_keys(sections: Sections, kept: Sections, model: str) -> None:
    ours = {key: section for section in ("MDI_HEADER", "MODEL") for key in sections[section]}
    flat = estimated.kept_keys({"keys": kept})
    same_version = model not in FITTYP or MODEL_OF_FITTYP.get(flat.get("FITTYP") or 6) == model
    for section, keys in kept.items():
        for key, value in keys.items():
            if key.upper() not in ours:
                sections.setdefault(section, {})[key] = value
            elif value is not None and (
                same_version or key.upper() not in ("FITTYP", "PROPERTY_FILE_FORMAT")
            ):
                sections[ours[key.upper()]][key.upper()] = value


def _lines(
    sections: Sections, comments: list[str], tables: list[dict[str, Any]], estimates: Container[str]
) -> Iterator[str]:
    for section, keys in sections.items():
        if section:
            yield from _heading(section)
        for key, value in keys.items():
            yield f"{key:<24} = {_text(value)}".rstrip() + "  $ estimate" * (key in estimates)
        if section == "MDI_HEADER":
            yield from (f"! {_one_line(comment)}".rstrip() for comment in comments)
    for table in tables:
        yield from _heading(table["section"])
        if table["heading"]:
            yield f"{{{table['heading']}}}"
        yield from (" " + "  ".join(map(_text, row)) for row in table["rows"])


def _heading(section: str) -> list[str]:
    return [f"${section.lower():->71}", f"[{section}]"]


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())


def _text(value: float | str | None) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        quote = '"' if "'" in value else "'"
        return f"{quote}{_one_line(value)}{quote}"
    return repr(float(value)).removesuffix(".0")
