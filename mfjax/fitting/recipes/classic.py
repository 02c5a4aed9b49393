"""The recipe that the classic models share: its terms, and one stage for each of Fy, Fx and Mz.

Classic coefficients have dimensions, so each range is that of a term's effect at the test's load.

The column `added` is what the other slip adds to the square of a curve's own slip.
"""

import functools
from abc import abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from mfjax.fitting.planning import estimates, ordinary, rows
from mfjax.fitting.planning.options import Options
from mfjax.fitting.planning.setup import Setup
from mfjax.fitting.planning.stages import Request, fit_stage
from mfjax.fitting.planning.state import State
from mfjax.fitting.planning.terms import Shifts, Term, TermGroup, main, ordered
from mfjax.fitting.recipes.recipe import Part, Recipe
from mfjax.fitting.search.equation import Equation, Prediction
from mfjax.fitting.search.expectations import Points
from mfjax.measurements.container import Measurements
from mfjax.measurements.quantiles import quantile
from mfjax.models import combining
from mfjax.models.axes import AXES
from mfjax.models.backend.maths import NUMPY, Maths
from mfjax.models.classic import model
from mfjax.models.classic.family import Family
from mfjax.models.formula import Shape
from mfjax.models.interface import Coefficients, Structure
from mfjax.models.point import Point
from mfjax.models.tire import Tire

SHAPES = {"fx": (1.0, 2.0, 1.6), "fy": (1.0, 2.0, 1.3), "mz": (1.2, 3.0, 2.4)}
"""The least, the greatest and the usual C of each curve."""
_START_SHARE = 0.05


@dataclass(frozen=True)
class Scale:
    """The size of one curve in the model's own axes, from the data."""

    load: float
    """The middle load [N]."""
    peak: float
    """The peak over the load. It is negative for Mz where that falls with slip angle."""
    slip: float
    """The slip at which the tangent would reach the peak. It is negative if Fy falls with slip."""
    camber: float
    """The largest inclination [rad]."""


class CurveTerms(NamedTuple):
    """The terms of one curve, by the factor of the formula that they act on."""

    shape: TermGroup
    peak: TermGroup
    stiffness: TermGroup
    curvature: TermGroup
    horizontal_shift: TermGroup = ()
    vertical_shift: TermGroup = ()
    others: Sequence[TermGroup] = ()

    def groups(self) -> list[TermGroup]:
        shifts = Shifts(self.horizontal_shift), Shifts(self.vertical_shift)
        return [self.shape, self.peak, self.stiffness, self.curvature, *shifts, *self.others]

    def beyond_stiffness(self) -> list[str]:
        """The terms that data in the linear range say nothing about."""
        return names([self.shape, self.peak, self.curvature[1:], self.vertical_shift])


def names(groups: Iterable[TermGroup]) -> list[str]:
    return [term.name for group in groups for term in group]


def leading(name: str, value: float, low: float = -4.0) -> Term:
    """The first term of a sum, between `low` and 6 times its estimated `value`.

    The other terms of the sum may outweigh it, so by default it can have the other sign.
    """
    starts = ordered(0.75 * value, 1.4 * value)
    return main(name, *ordered(low * value, 6 * value), value, starts)


def minor(name: str, basis: str, limit: float) -> Term:
    """A term that is neutral at zero, and at most `limit` in size. `basis` is as in `Term`."""
    spread = _START_SHARE * abs(limit)
    return main(name, -abs(limit), abs(limit), 0.0, (-spread, spread), basis)


def shape(name: str, channel: str) -> Term:
    low, high, guess = SHAPES[channel]
    return main(name, low, high, guess, (low + 0.05, high - 0.1))


def curvature(name: str, channel: str) -> Term:
    return main(name, -30.0, 10.0, -1.0 if channel == "mz" else -0.3, (-3.0, 0.6))


def trail(length: float, fy: Scale) -> list[TermGroup]:
    """The terms of a pneumatic trail that is about this long [m]."""
    B = 0.75 / fy.slip
    return [
        [main("Bt", 0.1 * B, 4 * B, B, (0.5 * B, 1.5 * B))],
        [main("Ct", 1.0, 2.0, 1.2, (1.05, 1.8))],
        [leading("Dt", length), minor("Dt1", "df", 4 * length / fy.load)],
        [main("Et", -20.0, 1.0, -1.0, (-5.0, 0.5))],
    ]


_INPUTS = {"Fz": "fz", "k": "kappa", "a": "alpha", "g": "gamma"}
TYPICAL_TRAIL = 0.01


def columns(points: Points, wanted: Collection[str] = ()) -> dict[str, Any]:
    return {column: points.get(name, 0.0) for column, name in _INPUTS.items()}


def point(row: Any) -> Point:
    return Point(Fz=row.Fz, k=row.k, a=row.a, g=row.g, heading=row.a)


def slope(axes: str, channel: str) -> int:
    """The sign of a real tire's slope of this channel against its slip, in these axes."""
    cornering = AXES[axes].cornering_slope
    return {"fx": 1, "fy": cornering, "mz": -cornering}[channel]


def shape_figures(curve: Shape, added: Any, xp: Maths) -> dict[str, Any]:
    z = curve.B * curve.u
    angle = combining.secant_angle(curve, z * z + curve.B**2 * added, xp)
    return {"angle": angle, "shape": curve.C, "curvature": curve.E}


@functools.cache
def of_curve(family: Family, axes: str, channel: str, unknowns: tuple[str, ...]) -> Equation:
    """The equation of Fx, Fy or Mz as a curve of its own, in ISO axes."""
    sign = slope(axes, channel)

    def evaluate(p: Coefficients, row: Any, xp: Maths) -> Prediction:
        curve = model.curve(family, axes, p, channel, point(row), xp)
        size = row.Fz * (TYPICAL_TRAIL if channel == "mz" else 1.0)
        peak = curve.D * (sign if channel == "mz" else 1) / size
        stiffness = sign * curve.stiffness / size
        value = AXES[axes].sign(channel) * model.in_combined_slip(curve, row.added, xp)
        figures = {"friction": peak, "stiffness": stiffness, **shape_figures(curve, row.added, xp)}
        return Prediction(value, [1 - curve.E, peak, 0.1 * stiffness], figures)

    defaults = {name: coefficient.default for name, coefficient in family.table.items()}
    constants = tuple(name for name in defaults if name not in unknowns)
    return Equation(evaluate, unknowns, constants, (*_INPUTS, "added"), defaults)


def _trail(p: Coefficients, row: Any, xp: Maths) -> Prediction:
    trail = model.trail(p, point(row), row.added, xp)
    length = trail.D / TYPICAL_TRAIL
    figures = {
        "friction": length / row.Fz,
        "stiffness": p.Bt,
        "angle": trail.angle,
        "shape": p.Ct,
        "curvature": p.Et,
    }
    return Prediction(trail.moment(row.fy), [length], figures)


TRAIL = Equation(_trail, ("Bt", "Ct", "Dt", "Dt1", "Et"), (), (*_INPUTS, "added", "fy"), {})
"""The equation of Mz as a trail times the fitted Fy."""


_LEAST_CAMBER = 0.035
_ANY_SCALE = Scale(1.0, 1.0, 1.0, 1.0)


class ClassicRecipe(Recipe):
    """A new classic model needs only to supply `terms`."""

    unusual: Mapping[str, str] = {}
    """The terms that stay at zero unless the user asks for them, with the reason."""

    def __init__(self, model: str, family: Family) -> None:
        self.model, self.family, self.offers_trail = model, family, family.has_trail
        self.channels = family.curves

    @abstractmethod
    def terms(self, channel: str, scale: Scale) -> CurveTerms:
        """The terms of one curve, with bounds and first guesses that suit a curve of this size."""

    @property
    def parts(self) -> Mapping[str, Part]:
        parts: dict[str, Part] = {name: partial(self._force, name) for name in ("fy", "fx")}
        return {n: part for n, part in (parts | {"mz": self._mz}).items() if n in self.channels}

    def _force(self, channel: str, setup: Setup, state: State) -> State:
        measured = rows.of_force(setup, channel)
        estimate = rows.checked_estimate(setup, channel, measured)
        sign = slope(setup.options.structure().axes, channel)
        terms = self.terms(
            channel, _scale(setup, estimate.friction, sign * estimate.saturation_slip)
        )
        shifts = [terms.vertical_shift]
        held = rows.beyond_the_slips(
            setup, channel, estimate, shifts, names(shifts), terms.beyond_stiffness()
        )
        state = state.with_estimate(channel, estimate)
        return self.fit_curve(setup, state, channel, measured, terms, held)

    def _mz(self, setup: Setup, state: State) -> State:
        measured = rows.measuring(setup, "mz", setup.sets.lateral)
        rows.require_known(setup, state, "fy")
        lateral, fy = state.estimates["fy"], self._so_far(setup, state, "fy", measured)
        levers = np.abs(measured.columns()["mz"] / measured.fz)
        lever = float(quantile(levers, 0.9) or levers.max())
        length = rows.checked_trail(setup, measured, fy, lever / lateral.friction)
        if not setup.options.trail:
            sign = slope(setup.options.structure().axes, "mz")
            terms = self.terms(
                "mz", _scale(setup, sign * lever, lever / (length * lateral.stiffness))
            )
            return self.fit_curve(setup, state, "mz", measured, terms, {})
        request = Request(
            "mz",
            TRAIL,
            measured,
            columns,
            expect=[partial(ordinary.of_curve, "trail")],
            row_columns={"added": added_slip(setup, "mz", measured), "fy": fy},
            # An initial tire keeps its own curve of Mz, and the trail supplies the rest.
            known=0.0
            if setup.options.initial is None
            else self._so_far(setup, state, "mz", measured),
        )
        groups = trail(length, _scale(setup, lateral.friction, lateral.saturation_slip))
        return fit_stage(setup, state, request, groups)

    def fit_curve(
        self,
        setup: Setup,
        state: State,
        channel: str,
        measured: Measurements,
        terms: CurveTerms,
        held: Mapping[str, str],
    ) -> State:
        """Fit one channel's curve over all loads. The terms in `held` stay neutral."""
        request = Request(
            channel,
            self._curve_equation(setup, channel),
            measured,
            columns,
            expect=[partial(ordinary.of_curve, channel)],
            row_columns={"added": added_slip(setup, channel, measured)},
        )
        unasked = {
            n: why for n, why in self.unusual.items() if n not in setup.options.choices.asked
        }
        return fit_stage(setup, state, request, terms.groups(), {**unasked, **held})

    def curves_so_far(self, setup: Setup, state: State) -> tuple[Family, Mapping[str, float]]:
        """The model and the coefficients that describe the curves fitted so far."""
        return self.family, state.values

    def shape_so_far(self, setup: Setup, state: State, channel: str, points: Points) -> Shape:
        family, values = self.curves_so_far(setup, state)
        s = point(SimpleNamespace(**columns(points)))
        axes = setup.options.structure().axes
        return model.curve(family, axes, SimpleNamespace(**values), channel, s, NUMPY)

    def _so_far(
        self, setup: Setup, state: State, channel: str, measured: Measurements
    ) -> np.ndarray:
        """What a curve gives in these rows, in ISO axes."""
        shape = self.shape_so_far(setup, state, channel, measured.columns())
        value = model.in_combined_slip(shape, added_slip(setup, channel, measured), NUMPY)
        return AXES[setup.options.structure().axes].sign(channel) * value

    def _curve_names(self, channel: str) -> tuple[str, ...]:
        return tuple(names(self.terms(channel, _ANY_SCALE).groups()))

    def _curve_equation(self, setup: Setup, channel: str) -> Equation:
        axes = setup.options.structure().axes
        return of_curve(self.family, axes, channel, self._curve_names(channel))

    def _equation(self, setup: Setup, channel: str) -> Equation:
        as_trail = channel == "mz" and setup.options.trail
        return TRAIL if as_trail else self._curve_equation(setup, channel)

    def fittable(self, initial: Tire | None) -> set[str]:
        of_trail = TRAIL.unknowns if self.offers_trail else ()
        return set(of_trail).union(*map(self._curve_names, self.channels))

    def first_values(self, options: Options) -> dict[str, float]:
        defaults = {name: coefficient.default for name, coefficient in self.family.table.items()}
        return {**defaults, **options.choices.values}

    def equations(self, setup: Setup) -> dict[Equation, int]:
        chosen = {n: setup.sets.driven if n == "fx" else setup.sets.lateral for n in self.parts}
        return {
            self._equation(setup, name): int(x.sum())
            for name, x in chosen.items()
            if name in setup.data.channels and x.any() and setup.options.asks_for(name)
        }

    def never_fitted(self, setup: Setup, state: State) -> dict[str, str]:
        skipped = state.skipped.items()
        return {name: why for part, why in skipped for name in self._equation(setup, part).unknowns}

    def uses_trail(self, tire: Tire) -> bool:
        return self.offers_trail and bool(tire.Dt or tire.Dt1)

    def terms_near(
        self, structure: Structure, p: Coefficients, channel: str, force: estimates.Estimate
    ) -> list[TermGroup]:
        if channel not in self.channels:
            return []
        sign, slip = slope(structure.axes, channel), force.saturation_slip
        if channel != "mz":
            return self.terms(channel, Scale(p.FNOMIN, force.friction, sign * slip, 0.1)).groups()
        length = TYPICAL_TRAIL
        curve = self.terms(channel, Scale(p.FNOMIN, sign * length * force.friction, slip, 0.1))
        of_trail = trail(length, Scale(p.FNOMIN, force.friction, slip, 0.1))
        return curve.groups() + of_trail * self.offers_trail


def added_slip(setup: Setup, channel: str, measured: Measurements) -> np.ndarray:
    """What the other slip adds to the square of a curve's own slip, by the equivalent slip."""
    sets = setup.sets
    if not sets.combined.any() or (sets.cornering.any() and channel != "fx"):
        return np.zeros(len(measured))
    rate = setup.angle_per_slip_ratio
    return (measured.alpha / rate if channel == "fx" else measured.kappa * rate) ** 2


def _scale(setup: Setup, peak: float, slip: float) -> Scale:
    camber = max(*map(abs, setup.ranges["gamma"]), _LEAST_CAMBER)
    return Scale(setup.values["FNOMIN"], peak, slip, camber)
