"""What the user states about the data, checked once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from mfjax import files
from mfjax.errors import InputError, Message, keyword
from mfjax.measurements import units
from mfjax.measurements.reader import names
from mfjax.measurements.units import amount, require_quantities
from mfjax.models.axes import require_axes
from mfjax.models.quantities import CONDITIONS

_IGNORED = "none"
TIRE = "tire"
"""It is no quantity, but `columns` can ignore it, which pools the tires of a table."""


@dataclass(frozen=True)
class ReadOptions:
    """The keyword arguments of `read`."""

    axes: str | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    conditions: Mapping[str, float | str] = field(default_factory=dict)
    sheet: str | None = None
    decimal: str | None = None
    keep_all: bool = False
    vocabulary: names.Vocabulary = names.TIRE_TEST
    by: tuple[str, ...] = ()
    """The headers of the columns that tell the tires of a table apart."""
    encoding: str | None = None

    def __post_init__(self) -> None:
        require_axes(self.axes)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark is '.' or ',', not {self.decimal!r}")
        if not isinstance(self.encoding, str | None):
            raise InputError(f"an encoding is a name such as 'gbk', not {self.encoding!r}")
        for given in (self.units, self.columns):
            if not isinstance(given, Mapping) or not all(
                isinstance(text, str) for text in given.values()
            ):
                raise InputError(f"expected text by quantity, as in {{'alpha': 'deg'}}: {given!r}")
        require_quantities(self.units, self.vocabulary.quantities)
        named = {name: x for name, x in self.columns.items() if name != TIRE or x != _IGNORED}
        require_quantities(named, self.vocabulary.quantities)
        if not isinstance(self.conditions, Mapping):
            raise InputError("conditions are by quantity, as in {'fz': '4000N'}")
        require_quantities(self.conditions, CONDITIONS)
        for name, unit in self.units.items():
            units.factor(name, unit)
        for name, value in self.conditions.items():
            amount(name, value)

    def mapped(self, header: str) -> dict[str, str]:
        """The quantities that the user gave this header, each with its sign: '+', '-' or ''."""
        spellings = {_folded(header), _folded(names.split_unit(header)[0])} - {""}
        signs = {}
        for name, wanted in self.columns.items():
            if _folded(wanted) in spellings:
                signs[name] = ""
            elif wanted.startswith(("+", "-")) and _folded(wanted[1:]) in spellings:
                signs[name] = wanted[0]
        return signs

    def ignores(self, name: str) -> bool:
        """Whether the user wants no column to be read as this quantity."""
        return self.columns.get(name, "").casefold() == _IGNORED

    def is_id(self, header: str) -> bool:
        """Whether this column tells tires apart, so that its cells must stay as they are."""
        if self.by:
            return any(is_called(header, name) for name in self.by)
        return names.names_tires(header) and not (self.ignores(TIRE) or self.mapped(header))

    def quantities(self, header: str) -> list[str]:
        """The quantities that a header may stand for, and so show a table to be of its kind.

        Any table may have a temperature, so that counts only if the user names it.
        """
        meanings = names.meanings(header, self.vocabulary)
        known = (m.quantity for m in meanings if m.quantity != "temperature")
        return list(self.mapped(header)) or list(known)

    def require_legible(self, texts: Iterable[str]) -> None:
        """Refuse garbled names, whose columns would be left out. A stated encoding is trusted."""
        if not self.encoding and (text := next(filter(files.is_garbled, texts), None)):
            raise InputError(f"the name {text.strip()[:40]!r} is garbled; " + files.ENCODING_ADVICE)

    @property
    def naming(self) -> Message:
        """The remedy for a table none of whose headers is known."""
        return keyword("columns", dict.fromkeys(self.vocabulary.examples, "NAME"))


def is_called(header: str, name: str) -> bool:
    """Whether a user means this header by the name. Case, punctuation and unit do not matter."""
    spellings = {names.squeezed(header), names.squeezed(names.split_unit(header)[0])} - {""}
    return name == header or names.squeezed(name) in spellings


def _folded(header: str) -> str:
    return names.normal(header).casefold()
