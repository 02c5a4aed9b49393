"""Tables of a tire's key figures in customary units, for printouts, the report and comparisons."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mfjax.analysis import figures
from mfjax.analysis.figures import Conditions, Figure
from mfjax.analysis.peaks import EDGES
from mfjax.fitting.result import FitResult, as_tested
from mfjax.models.quantities import OUTPUTS, SLIP_OF
from mfjax.models.tire import Tire
from mfjax.units import SIZES, rounded
from mfjax.views import labels

MARK = "*"
EXTRAPOLATED = f"{MARK} marks an extrapolation: the test did not cover it."


@dataclass(frozen=True)
class Entry:
    """One figure of one channel, in its customary unit. It is NaN if the tire does not have it."""

    name: str
    value: float
    unit: str = ""
    tested: bool = True
    decimals: int | None = None
    """The decimal places that are shown. By default there are four significant digits."""

    @property
    def number(self) -> str:
        if not math.isfinite(self.value):
            return ""
        size = math.floor(math.log10(abs(rounded(self.value, 4)))) if self.value else 3
        places = max(3 - size, 0) if self.decimals is None else self.decimals
        return f"{round(self.value, places) + 0:.{places}f}"

    @property
    def mark(self) -> str:
        return MARK * bool(self.number and not self.tested)

    def as_untested(self) -> "Entry":
        return replace(self, tested=False)

    def __str__(self) -> str:
        return self.number and f"{self.number} {self.unit}".rstrip() + self.mark


def _entry(name: str, figure: Figure, factor: float, unit: str, decimals: int | None) -> Entry:
    return Entry(name, factor * float(figure.value), unit, bool(figure.tested), decimals)


def grip_within(channel: str, within: float) -> str:
    """The name of the grip within this slip."""
    if within >= EDGES[channel]:
        return "Peak friction"
    return f"Grip within {labels.slip(SLIP_OF[channel], within)}"


def of_force(tire: Tire, channel: str, at: Conditions, within: float) -> Iterator[Entry]:
    """The figures of Fx or Fy at one set of conditions. Each is a mean over the tested sides."""
    sides = figures.tested_sides(tire, channel)
    grip, peak = (figures.grip(tire, channel, at, x, sides) for x in (within, EDGES[channel]))
    unit, size = labels.slope_unit(SLIP_OF[channel])
    fall = figures.fall_with_load(tire, channel, at, within)
    mu, slip = (
        Figure(x if peak.reached else math.nan, peak.tested) for x in (peak.value, peak.slip)
    )
    yield _entry("Grip", Figure(grip.value, grip.tested), 1, "", 3)
    yield _entry("Change of grip with load", fall, SIZES["kN"], "/kN", 4)
    yield _entry("Peak friction", mu, 1, "", 3)
    yield _entry("Slip at the peak", slip, 1 / size, unit, 1)
    yield _entry("Stiffness", figures.stiffness(tire, channel, at), size, f"N/{unit}", None)
    if channel == "fy":
        yield _entry("Camber stiffness", figures.camber_stiffness(tire, at), size, "N/deg", None)
        yield _entry("Pneumatic trail", figures.trail(tire, at), 1 / SIZES["mm"], "mm", 1)


def of_formula(tire: Tire, channel: str, at: Conditions) -> Iterator[Entry]:
    """B, C, D, E and the shifts of one curve, in SI as `mfjax.curve` takes them."""
    if not (f := figures.factors(tire, channel, at)):
        return
    is_angle, unit = SLIP_OF[channel] == "alpha", OUTPUTS[channel].unit
    yield Entry("B", f.B, "/rad" * is_angle)
    yield Entry("C", f.C)
    yield Entry("D", f.D, unit)
    yield Entry("E", f.E, decimals=3)
    differs = abs(f.E_negative - f.E) >= 1e-3
    yield Entry("E at negative slip", f.E_negative if differs else math.nan, decimals=3)
    yield Entry("Sh", f.Sh, "rad" * is_angle, decimals=5)
    yield Entry("Sv", f.Sv, unit, decimals=max(3 - math.floor(math.log10(f.D)), 0))


@dataclass(frozen=True)
class KeyFigures:
    """A fitted tire at its nominal conditions."""

    at: dict[str, float]
    entries: dict[str, list[Entry]]
    """By channel."""
    signs: dict[str, int]
    """By channel with a curve: the sign of its slope in ISO axes."""

    @classmethod
    def of(cls, result: FitResult) -> "KeyFigures":
        tire = as_tested(result)
        at = figures.nominal_conditions(tire)
        entries: dict[str, list[Entry]] = {}
        signs: dict[str, int] = {}
        for channel in (name for name in ("fy", "fx", "mz") if name in result.trust):
            own = []
            if channel != "mz":
                within = figures.tested_reach(tire, channel)
                unit, size = labels.slope_unit(SLIP_OF[channel])
                grip, *others = of_force(tire, channel, at, within)
                own = [grip, Entry("  within a slip of", within / size, unit, True, 1), *others]
            if factors := figures.factors(tire, channel, at):
                entries[channel] = [*own, *of_formula(tire, channel, at)]
                signs[channel] = factors.sign
        return cls(at, entries, signs)

    def rows(self) -> dict[str, list[Entry]]:
        """By name: an entry for each channel. Figures that no channel has are left out."""
        by_name = [{entry.name: entry for entry in own} for own in self.entries.values()]
        names = dict.fromkeys(name for own in by_name for name in own)
        rows = {name: [own.get(name, Entry(name, math.nan)) for own in by_name] for name in names}
        return {name: row for name, row in rows.items() if any(entry.number for entry in row)}

    def footnotes(self) -> Iterator[str]:
        if any(entry.mark for own in self.entries.values() for entry in own):
            yield EXTRAPOLATED
        yield "Grip is the largest force over the load within the tested slip."
        falling = [channel.capitalize() for channel, sign in self.signs.items() if sign < 0]
        yield (
            "The curve is D·sin(C·atan(B·u − E·(B·u − atan(B·u)))) + Sv, with u = slip + Sh."
            + f" In ISO axes, D takes a minus sign for {' and '.join(falling)}." * bool(falling)
        )
