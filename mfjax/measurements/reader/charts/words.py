"""What the words of a chart's header name: a quantity, a slip, a unit, or nothing."""

import re

from mfjax.measurements import units
from mfjax.measurements.reader import names
from mfjax.measurements.reader.options import ReadOptions
from mfjax.models.quantities import SLIPS

_PLAIN = re.compile(r"(y|f|force|forces|kraft|value|curve|dataset|data|series|measured)?\d?")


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
