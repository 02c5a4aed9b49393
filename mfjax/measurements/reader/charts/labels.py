"""Reads what a chart's label or title says, as in 'Fy [N] (Fz = 450 lbf, IA 2°)'.

It may state conditions, and name a quantity, a slip or a unit.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from mfjax.measurements import units
from mfjax.measurements.reader import names
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.units import FRICTIONS
from mfjax.models.quantities import CHANNELS, CONDITIONS, SLIPS

ANGLE, NUMBER = "angle", "number"
"""The keys of an angle, and of a number without a unit, whose quantity the label does not name."""

_LONGEST = 160
_TYPOGRAPHY = str.maketrans("−–’º˚", "--'°°")
_NUMBER = re.compile(
    r"[1-9]\d{0,2}(?:[ ',.]\d{3})+(?:[.,]\d+)?(?!\d)|\d+(?:[.,]\d+)?(?:[eE]\+?\d\d?(?!\d))?|\.\d+"
)
_UNIT = re.compile(r"[ _]?(?:[\[(]([^\[\]()]{1,12})[\])]|(°[CF]\b|°|%|[^\W\d_]+(?:/[a-z]+2?)?))")
_NAME_END = re.compile(r"(?:\d ?(?=[=:]))?[\s_=:]*(?:of )?$")
_WORD_START = re.compile(r"(?<![^\W\d_])[^\W\d_]")
_WORD_END = re.compile(r"[^\W\d_](?![^\W\d_])")
_LINKS = re.compile(r"@|(?<![^\W_])(at a|at|for|bei|with|and|und)(?![^\W_])", re.IGNORECASE)
_SEPARATORS = " _,;:=/|-&"
_SPACED_SIGN = re.compile(r"(^|[=:(\[@] ?)([-+]) (?=\d)")
_AGREEMENT = 0.02
"""Two roundings of one amount, as in '450 lbf (2 kN)', differ by less than this share."""

EXAMPLE = "write each curve's conditions in its header, as in 'Fz = 2.5 kN' or 'IA = -2 deg'"
"""Advice for headers that are not understood."""
_PLAIN = re.compile(r"(y|f|force|forces|kraft|力|value|curve|dataset|data|series|measured)?\d?")
_CLAUSES = re.compile(r"\b(?:vs|versus|against)\b\.?|;|,(?!\d)| - ", re.IGNORECASE)


@dataclass(frozen=True)
class Amount:
    number: str
    """As it is written, since the table's decimal mark tells what 4,000 means."""
    unit: str = ""
    has_dash: bool = False
    """Whether it is an angle after a dash that may or may not be its sign, as in 'Fy-2deg'."""


@dataclass(frozen=True)
class Label:
    amounts: dict[str, Amount]
    """By condition, `ANGLE` or `NUMBER`."""
    rest: str
    """The text without them, such as 'Fy [N]'."""


@lru_cache(4096)
def parsed(cell: str) -> Label:
    """Split a cell into the conditions that it states and the rest of its text."""
    whole = " ".join(cell.split())
    if len(whole) > _LONGEST:
        return Label({}, whole)
    text = unicodedata.normalize("NFKC", whole.translate(_TYPOGRAPHY))
    text = _SPACED_SIGN.sub(r"\1\2", text)
    amounts: dict[str, Amount] = {}
    rest, done = "", 0
    for number in _NUMBER.finditer(text):
        if number.start() < done or re.match(r"\d? ?[=:] ?[-+]?\d", text[number.end() - 1 :]):
            continue  # An index, as in 'Fz1 = 2000'.
        if statement := _statement(text[done : number.start()], number[0], text[number.end() :]):
            key, amount, before, used = statement
            if _has_dash(key, text[: number.start()]) and number[0].strip("0.,"):
                amount = replace(amount, has_dash=True)
            # In 'Load 2 (4 kN)' the number without a unit is an index.
            if key not in amounts or (amount.unit and not amounts[key].unit):
                amounts[key] = amount
            elif not _agree(key, amounts[key], amount):
                return Label({}, whole)
            rest, done = f"{rest}{before} ", number.end() + used
    rest = _tidied(rest + text[done:])
    if bare := re.fullmatch(rf"(\D*?)((?<!\w)[-+])?({_NUMBER.pattern})(\D*)", rest):
        stem = _tidied(f"{bare[1]} {bare[4]}")
        if not stem or names.meanings(stem):
            amounts[NUMBER], rest = Amount((bare[2] or "") + bare[3]), stem
    return Label(amounts, rest) if amounts else Label({}, whole)


def condition_named(text: str) -> tuple[str, str] | None:
    """The condition and the unit that a text such as 'Load [kN]' names."""
    meanings = [m for m in names.meanings(text) if m.quantity in CONDITIONS]
    suited = [m for m in meanings if not m.unit or units.is_unit_of(m.quantity, m.unit)]
    return (suited[0].quantity, suited[0].unit) if len(suited) == 1 else None


def key_of(unit: str) -> str | None:
    """The condition that a unit alone stands for, or `ANGLE`."""
    if units.plain(unit) in ("o", "c", "f", "k", "ms"):  # These are too short to tell.
        return None
    own = (n for n in ("fz", "gamma", "pressure", "vx", "temperature") if units.is_unit_of(n, unit))
    return ANGLE if (name := next(own, None)) == "gamma" else name


def _has_dash(key: str, before: str) -> bool:
    """Whether a dash may be an angle's sign or a separator. In 'IA-2deg' it is the sign."""
    if key == ANGLE and re.search(r"[^\W_]-$", before):
        return True
    return key in (ANGLE, "gamma", "alpha") and before.endswith("- ")


def _ends_in_a_force(text: str) -> bool:
    """Whether a number after this text is a force's own, as in 'Fy at Fx = 1 kN', and no load."""
    word = re.split(r"[\s(\[,;@]", text)[-1]
    return any(meaning.quantity in CHANNELS for meaning in names.meanings(word))


def _agree(key: str, first: Amount, second: Amount) -> bool:
    name = "gamma" if key == ANGLE else key
    try:
        sizes = [units.to_si(name, x.unit, float(x.number)) for x in (first, second)]
    except ValueError:  # Only the table tells what 4,000 means.
        return first == second
    return math.isclose(*sizes, rel_tol=_AGREEMENT)


def _statement(before: str, number: str, after: str) -> tuple[str, Amount, str, int] | None:
    """What one number states: its key and amount, what is left of the text before it, and how many
    characters after it belong to it.
    """
    suffix = _UNIT.match(after)
    unit, used = (suffix[1] or suffix[2], suffix.end()) if suffix else ("", 0)
    sign = before[-1:] if before.endswith(("-", "+")) else ""
    before = before.removesuffix(sign)
    is_hyphen = before[-1:].isalnum()
    stem = _NAME_END.sub("", before, count=1)
    if "=" in before[len(stem) :] and _ends_in_a_force(stem):
        return None
    for word in _WORD_START.finditer(stem, _end_of_ratio(stem)):
        if not (named := condition_named(stem[word.start() :])):
            continue
        name, own_unit = named
        amount = sign * (not is_hyphen or name in ("alpha", "gamma", "kappa")) + number
        if unit and units.is_unit_of(name, unit):
            return name, Amount(amount, unit), stem[: word.start()], used
        is_vague = names.is_weak(stem[word.start() :]) and not own_unit and "=" not in before
        if not key_of(unit) and unit != "%" and not after[:1].isalpha() and not is_vague:
            return name, Amount(amount, own_unit), stem[: word.start()], 0
        break
    if not (key := key_of(unit)):
        return None
    if key == ANGLE or not is_hyphen:
        number = sign + number
    # The name may follow, as in '-2° camber', unless it leads to a number of its own.
    for word in reversed(list(_WORD_END.finditer(after, used))):
        following = after[used : word.end()]
        named = None if re.search(r"[\d,;]", following) else condition_named(following.strip(" _"))
        if named and units.is_unit_of(named[0], unit):
            return named[0], Amount(number, unit), before, word.end()
    return key, Amount(number, unit), before, used


def _end_of_ratio(text: str) -> int:
    """Where a name such as 'Fy/Fz' ends, whose Fz states no load. It is 0 without such a name."""
    ends = (word.end() for word in _WORD_END.finditer(text) if "/" in text[: word.end()])
    return next(
        (end for end in ends if any(m.quantity in FRICTIONS for m in names.meanings(text[:end]))), 0
    )


def _tidied(text: str) -> str:
    """The text without the punctuation and the small words that led to the conditions."""
    text = _LINKS.sub(" ", text)
    text = re.sub(r"([\[(])[\s,;]+|[\s,;]+([\])])", lambda match: match[1] or match[2], text)
    text = " ".join(re.sub(r"\(\)|\[\]", " ", text).split())
    is_signed = re.match(r"-\.?\d", text)
    return text if is_signed else text.strip(_SEPARATORS)


def quantity_of(text: str, options: ReadOptions) -> str:
    if mapped := options.mapped(text):
        return next(iter(mapped))
    if is_unit(text):
        return ""
    if re.fullmatch(r"x\d?", names.squeezed(names.split_unit(text)[0])):
        return "slip"
    meanings = names.meanings(text)
    suited = [m for m in meanings if units.is_unit_of(m.quantity, m.unit)] or meanings
    return "slip" if len(suited) > 1 and is_slip(text) else suited[0].quantity if suited else ""


def is_slip(text: str) -> bool:
    return any(meaning.quantity in SLIPS for meaning in names.meanings(text))


def is_unit(text: str) -> bool:
    is_dash = bool(text) and not units.plain(text)
    return is_dash or any(units.is_unit_of(name, text) for name in names.TIRE_TEST.quantities)


def is_plain(text: str) -> bool:
    """Whether a text names nothing in particular, as 'Y' and 'Force [kN]' do not."""
    return is_unit(text) or bool(_PLAIN.fullmatch(names.squeezed(names.split_unit(text)[0])))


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
    whole = parsed(" ".join(row[at] for at in places))
    is_statement = len(whole.amounts) == 1 and not whole.rest and NUMBER not in whole.amounts
    if len(places) > 1:
        # As in 'Load, 4, kN'.
        is_title = is_statement and condition_named(row[places[0]].strip(" :="))
        return Title(0, [whole]) if is_title else None
    clauses = [parsed(text) for text in _CLAUSES.split(row[places[0]])]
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
