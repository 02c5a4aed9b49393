"""Refuses numbers that no tire gives in the unit they were read in. A unit is never guessed.

A bare column is ambiguous if the title or a neighbour states another unit of its dimension, or a
neighbour one of `_SYSTEMS`. It is not if it is zero, or if no tire gives its numbers in that unit.
"""

import math
from collections.abc import Mapping

import numpy as np

from mfjax.errors import InputError, joined, keyword
from mfjax.measurements import units
from mfjax.measurements.container import Origin
from mfjax.measurements.design import slopes
from mfjax.measurements.reader import names
from mfjax.measurements.reader.charts.headings import CURVES
from mfjax.measurements.reader.run import Run
from mfjax.measurements.sampling import loaded_sample
from mfjax.models.quantities import CHANNELS, CORE_CONDITIONS, FORCE_OF, OTHER_FORCE, SLIP_OF, SLIPS

# No tire test in SI goes outside these.
_RANGES = {
    "alpha": (0.0, 1.6, "deg"),
    "gamma": (0.0, 1.2, "deg"),
    "kappa": (0.0, 3.0, "%"),
    "fz": (20.0, math.inf, "kN"),
    "pressure": (5e3, math.inf, "kPa"),
    "vx": (0.0, 170.0, "km/h"),
    "temperature": (255.0, 520.0, "C"),
}
_MOST_FRICTION, _MOST_IF_STATED, _LEAST_FRICTION = 4.0, 10.0, 0.01
_LEAST_UNNAMED = 0.05
"""Below this share of the load, curves without a name may as well be moments or friction."""
_LONGEST_LEVER, _SHORTEST_LEVER = 1.5, 1e-4
_STIFFEST = 60.0
"""No tire's cornering stiffness is this many times its load, per radian."""
_LIGHT_LOAD, _HEAVIEST_LOAD = 100.0, 1e6
"""A bare load below the first may be a model tire's in N, or a truck tire's in kN."""
_SYSTEMS = ("kN kNm", "daN daNm", "kgf kgfm", "lbf ft-lb in-lb psi mph")
"""Units that go together."""


def likely_unit(name: str, values: np.ndarray) -> str | None:
    """The unit that the values are probably in, or None if they can be in SI."""
    low, high, likely = _RANGES.get(name, (0.0, math.inf, ""))
    if len(values) and low <= np.abs(values).min() and np.abs(values).max() <= high:
        return None
    size = _size(values)
    if name == "pressure" and size < 50:
        likely = "bar" if size < 7 else "psi"
    return likely if size > high or 0 < size < low else None


def is_tiny(name: str, values: np.ndarray) -> bool:
    """Whether a slip is so small that it may have been divided by 57 or 100 once too often."""
    return name in SLIPS and _size(values) < 0.016


def require_si(name: str, values: np.ndarray) -> None:
    if unit := likely_unit(name, values):
        raise InputError(
            f"{name} reaches {_size(values):.3g}, which no tire test does in SI units; "
            "convert it, or let mfjax.read do so, as with " + keyword("units", {name: unit})
        )


def require_plausible(run: Run, *, forces: bool = True) -> None:
    """Refuse a run with one message that names every doubtful column and the units that would mend
    it.
    """
    doubts = _Doubts(run)
    doubts.conditions()
    if forces:
        doubts.curves()
        doubts.friction()
        doubts.slips()
        doubts.moments()
    if doubts.suggested:
        raise InputError(
            f"{'; '.join(doubts.reasons)}. State the true units in the header, or as in "
            + keyword("units", doubts.suggested)
        )
    doubts.require_unambiguous()


def rival_units(name: str, origins: Mapping[str, Origin]) -> list[str]:
    """The units besides SI that a table's other columns suggest for one that states none.

    They are the units of its own dimension, and those of the system that the forces are in.
    """
    stated = {n: units.symbol(n, x.unit) for n, x in origins.items() if units.plain(x.unit)}
    rivals = [unit for n, unit in stated.items() if units.UNITS[n] == units.UNITS[name] != "1"]
    if not rivals:
        forces = [unit for n, unit in stated.items() if n in ("fz", *CHANNELS)]
        # A pressure in psi says nothing of the system if the forces state their own.
        for system in map(str.split, _SYSTEMS):
            if set(system) & set(forces or stated.values()) and "fz" in origins:
                rivals += [unit for unit in system if units.is_unit_of(name, unit)]
    return [unit for unit in dict.fromkeys(rivals) if units.factor(name, unit) != 1]


def ambiguous(rivals: Mapping[str, list[str]], origins: Mapping[str, Origin]) -> InputError:
    """The error for bare columns that may be in SI or in their rival units."""
    doubts = (
        f"{origins[name].header} has no unit, and may be in {', '.join(own)} or {units.SI[name]}"
        for name, own in rivals.items()
    )
    choices = {n: own[0] for n, own in rivals.items()}, {n: units.SI[n] for n in rivals}
    return InputError(
        f"{'; '.join(doubts)}. State the units in the header, or as in "
        + joined(" or ", (keyword("units", choice) for choice in choices))
    )


def _size(values: np.ndarray, share: float = 0.98) -> float:
    sizes = np.abs(values[np.isfinite(values)])
    return float(np.quantile(sizes, share)) if len(sizes) else 0.0


class _Doubts:
    """The checks of a run's units. Each sees the data in the units that were suggested so far."""

    def __init__(self, run: Run) -> None:
        self.origins, self.frictions = run.origins, run.frictions
        self.titled = names.units_of_title(run.title)
        self.is_chart = "fz" in run.labelled
        self.rows = loaded_sample(run.columns)
        self.reasons: list[str] = []
        self.suggested: dict[str, str] = {}

    def is_bare(self, name: str) -> bool:
        origin = self.origins.get(name)
        return origin is not None and origin.source == "none" and name not in self.suggested

    def suggest(self, name: str, unit: str, reason: str) -> None:
        for column in (name, *(self.frictions if name == "fz" else ())):
            self.rows[column] = self.rows[column] * units.factor(name, unit)
        self.suggested[name] = unit
        self.reasons.append(reason)

    def unit(self, name: str) -> str:
        origin = self.origins.get(name)
        return units.plain(self.suggested.get(name, origin.unit if origin else ""))

    def over_load(self, name: str) -> np.ndarray:
        return self.rows[name] / np.maximum(np.abs(self.rows["fz"]), 1e-30)

    def conditions(self) -> None:
        for name in [name for name in _RANGES if name in self.origins and name in CORE_CONDITIONS]:
            source = self.origins[name].source
            # A model tire's load is small, and a wheel can spin, if the user says so.
            doubted = name in ("alpha", "gamma", "pressure") or (name, source) == ("kappa", "file")
            if (doubted or source == "none") and (unit := likely_unit(name, self.rows[name])):
                size = f"{_size(self.rows[name]):.3g} {units.SI[name]}".removesuffix(" ratio")
                self.suggest(name, unit, f"{name} reaches {size}, which no tire test does")

    def curves(self) -> None:
        """Refuse a chart whose curves have no unit, and could well be something other than N."""
        for force in [name for name in ("fx", "fy") if self.is_bare(name) and not self.suggested]:
            header, mu = self.origins[force].header, _size(self.over_load(force))
            if header == CURVES and not self.origins[force].sign and 0 < mu < _LEAST_UNNAMED:
                moment = ", and if they are Mz " + keyword("columns", {"mz": CURVES})
                raise InputError(
                    f"the headers name no force, and as {force} in N the curves reach only "
                    f"{mu:.2g} of the load. If they are forces, give their unit, as in "
                    + keyword("units", {force: "kN"})
                    + ". If they are friction, give "
                    + keyword("columns", {"mu": CURVES})
                    + (moment if force == "fy" else "")
                )

    def friction(self) -> None:
        for force in ("fx", "fy"):
            if force not in self.rows:
                continue
            mu = _size(self.over_load(force), 0.9)
            then = "then " if "fz" in self.suggested else ""
            reason = f"{then}{force} over load is {mu:.2g}, a friction coefficient that no tire has"
            if force in self.frictions:
                if mu > _MOST_FRICTION:
                    self.rows[force] = self.rows[force] / 100
                    self.suggested[self.frictions[force]] = "%"
                    self.reasons.append(reason)
            elif mu > _MOST_FRICTION and self.is_bare("fz"):
                by_size = "kN" if mu > 50 else "lbf" if mu < 8 else "daN"
                rivals = rival_units("fz", self.origins)
                doubt = " (or is the load in kgf?)" if by_size == "daN" and not rivals else ""
                self.suggest("fz", next(iter(rivals), by_size), reason + doubt)
            elif mu > 50 and self.unit(force) in ("", "n") and likely_unit("fz", self.rows["fz"]):
                self.suggest("fz", "kN", reason)  # as where '2.000 N' has grouped digits
            elif mu > (_MOST_FRICTION if self.is_bare(force) else _MOST_IF_STATED):
                self.suggest(force, "N", f"{reason}, so one of the two has a wrong unit")
            elif 0 < mu < _LEAST_FRICTION and self._is_swept(force):
                self.suggest(force, "kN", reason)

    def _is_swept(self, force: str) -> bool:
        """Whether a force's slip drives it, and no large other slip takes its grip away."""
        slip, other = (self.rows[SLIP_OF[name]] for name in (force, OTHER_FORCE[force]))
        is_pure = _size(other, 0.2) < 10 * _size(slip)
        return is_pure and (self.is_chart or _follows(slip, self.over_load(force)))

    def slips(self) -> None:
        """Check the slips' units.

        No tire is still linear at a slip of 1, nor at its peak at 0.01.
        """
        for name, force in FORCE_OF.items():
            if force not in self.rows or name not in self.origins or name in self.suggested:
                continue
            slip, grip = np.abs(self.rows[name]), np.abs(self.over_load(force))
            reach = _size(slip)
            early = _size(grip[(slip > 0.15 * reach) & (slip < 0.35 * reach)], 0.5)
            late = _size(grip[slip > 0.75 * reach], 0.5)
            if (
                self.is_bare(name)
                and reach > 0.5
                and 0 < early < 0.42 * late
                and late > slopes.DRIVEN
            ):
                reason = f"{force} is still linear where {name} is {reach:.3g}, as in no tire"
                self.suggest(name, _RANGES[name][2], reason)
            swing = slopes.response(self.rows[name], self.rows[force], self.rows["fz"]).size
            bent = early > 0.55 * late or late > 150 * reach
            if (
                is_tiny(name, slip)
                and abs(swing) > 0.3
                and bent
                and self.unit(name)
                and units.factor(name, self.unit(name)) < 1
            ):
                place = f"{name} = {units.shown(name, reach)}"
                reason = f"{force} reaches {late:.2g} of the load at {place}, as in no tire"
                self.rows[name] = self.rows[name] / units.factor(name, self.unit(name))
                self.suggest(name, units.SI[name], reason)

    def moments(self) -> None:
        in_kilonewtons = "kn" in (self.unit("fz"), self.unit("fy"))
        for name in filter(self.is_bare, ("mz", "mx", "my")):
            lever = _size(self.over_load(name), 0.9)
            reason = f"{name} over load is a lever of {lever:.2g} m, which no tire has"
            expected = name == "mz" and _follows(self.rows["alpha"], self.rows[name], 0.2)
            if lever > _LONGEST_LEVER:
                self.suggest(name, "Nmm", reason)
            elif 1e-8 < lever < _SHORTEST_LEVER and (in_kilonewtons or expected):
                self.suggest(name, "kNm", reason)

    def require_unambiguous(self) -> None:
        """A bare column is in SI only if it cannot be in the units of the columns beside it."""
        doubtful = {}
        for name in filter(self.is_bare, ("fz", *CHANNELS, "alpha", "gamma", "vx")):
            titled = (units.symbol(name, x) for x in self.titled if units.is_unit_of(name, x))
            rivals = [x for x in titled if x != units.SI[name]] + rival_units(name, self.origins)
            rivals = list(dict.fromkeys(rivals))
            if name == "fz" and not rivals and _size(self.rows["fz"]) < _LIGHT_LOAD:
                rivals = ["kN"]
            if _size(self.rows[name], 1.0) and (own := [x for x in rivals if self._may(name, x)]):
                doubtful[name] = own
                if name == "fz":
                    self.suggest(name, own[0], "")
        if doubtful:
            raise ambiguous(doubtful, self.origins)

    def _may(self, name: str, unit: str) -> bool:
        """Whether a bare column would be a tire's in this unit."""
        size, rows = units.factor(name, unit), self.rows
        if name == "fz":
            stated = [x for x in ("fx", "fy") if x in rows and self.unit(x)]
            mu = max((_size(self.over_load(force), 0.9) for force in stated), default=size)
            return mu / size > _MOST_FRICTION / 1e3 and _size(rows["fz"]) * size < _HEAVIEST_LOAD
        if name in CHANNELS:
            most = _MOST_FRICTION if name in OTHER_FORCE else _LONGEST_LEVER
            return _size(self.over_load(name), 0.9) * size < most
        if name == "alpha" and "fy" in rows and is_tiny(name, rows[name] * size):
            swing = abs(slopes.response(rows[name], rows["fy"], rows["fz"]).size)
            return swing < _STIFFEST * np.ptp(rows[name]) * size
        return True


def _follows(slip: np.ndarray, force: np.ndarray, least: float = 0.5) -> bool:
    """Whether the slip is swept widely, and the force's size or side goes with it."""
    finite = np.isfinite(force)
    slip, force = slip[finite], force[finite]
    if len(slip) < 3 or np.ptp(np.tanh(slip / 0.05)) < 0.2 or np.ptp(force) < 1e-12:
        return False
    # Noise alone gives a correlation of about one over the root of the rows.
    noise = 3 / math.sqrt(len(slip)) if len(slip) > 30 else 0.8
    return bool(abs(np.corrcoef(np.tanh(slip / 0.05), force)[0, 1]) > max(least, noise))
