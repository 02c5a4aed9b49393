"""The recipe that the classic models share: one stage for each of Fy, Fx and Mz."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from types import SimpleNamespace

import numpy as np

from mfjax.fitting.planning import estimates, ordinary, rows
from mfjax.fitting.planning.options import Options
from mfjax.fitting.planning.setup import Setup
from mfjax.fitting.planning.stages import Request, fit_stage
from mfjax.fitting.planning.state import Plan, State
from mfjax.fitting.planning.terms import TermGroup
from mfjax.fitting.recipes import classic_terms
from mfjax.fitting.recipes.classic_terms import CurveTerms, Scale, names
from mfjax.fitting.recipes.recipe import MainTerms, Part, Recipe
from mfjax.fitting.search.equation import Equation
from mfjax.fitting.search.expectations import Points
from mfjax.measurements.container import Measurements
from mfjax.models.axes import AXES
from mfjax.models.backend.maths import NUMPY
from mfjax.models.classic import model
from mfjax.models.classic.family import Family
from mfjax.models.formula import Shape
from mfjax.models.interface import Coefficients, Structure
from mfjax.models.tire import Tire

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

    def main_names(self, tire: Tire, channel: str) -> list[str]:
        """The coefficients that get a slider. By default each factor's first term does."""
        return [group[0].name for group in self.terms(channel, _ANY_SCALE).groups() if group]

    @property
    def parts(self) -> Mapping[str, Part]:
        parts: dict[str, Part] = {name: partial(self._force, name) for name in ("fy", "fx")}
        return {n: part for n, part in (parts | {"mz": self._mz}).items() if n in self.channels}

    def _force(self, channel: str, setup: Setup, state: State) -> Plan:
        measured = rows.of_force(setup, channel)
        estimate = rows.checked_estimate(channel, measured)
        slope = classic_terms.slope(setup.options.structure().axes, channel)
        terms = self.terms(
            channel, _scale(setup, estimate.friction, slope * estimate.saturation_slip)
        )
        shifts = [terms.vertical_shift]
        held = rows.beyond_the_slips(
            setup, channel, estimate, shifts, names(shifts), terms.beyond_stiffness()
        )
        state = state.with_estimate(channel, estimate)
        return (yield from self.fit_curve(setup, state, channel, measured, terms, held))

    def _mz(self, setup: Setup, state: State) -> Plan:
        measured = rows.measuring(setup, "mz", setup.sets.lateral)
        rows.require_known(setup, state, "fy")
        lateral, fy = state.estimates["fy"], self._so_far(setup, state, "fy", measured)
        levers = np.abs(measured.columns()["mz"] / measured.fz)
        lever = float(np.quantile(levers, 0.9) or levers.max())
        trail = rows.checked_trail(setup, measured, fy, lever / lateral.friction)
        if not setup.options.trail:
            slope = classic_terms.slope(setup.options.structure().axes, "mz")
            terms = self.terms(
                "mz", _scale(setup, slope * lever, lever / (trail * lateral.stiffness))
            )
            return (yield from self.fit_curve(setup, state, "mz", measured, terms, {}))
        request = Request(
            "mz",
            classic_terms.TRAIL,
            measured,
            classic_terms.columns,
            expect=[partial(ordinary.of_curve, "trail")],
            row_columns={"added": added_slip(setup, "mz", measured), "fy": fy},
            # An initial tire keeps its own curve of Mz, and the trail supplies the rest.
            known=0.0
            if setup.options.initial is None
            else self._so_far(setup, state, "mz", measured),
        )
        groups = classic_terms.trail(
            trail, _scale(setup, lateral.friction, lateral.saturation_slip)
        )
        return (yield from fit_stage(setup, state, request, groups))

    def fit_curve(
        self,
        setup: Setup,
        state: State,
        channel: str,
        measured: Measurements,
        terms: CurveTerms,
        held: Mapping[str, str],
    ) -> Plan:
        """Fit one channel's curve over all loads. The terms in `held` stay neutral."""
        request = Request(
            channel,
            self._curve_equation(setup, channel),
            measured,
            classic_terms.columns,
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
        s = classic_terms.point(SimpleNamespace(**classic_terms.columns(points)))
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
        return classic_terms.of_curve(self.family, axes, channel, self._curve_names(channel))

    def _equation(self, setup: Setup, channel: str) -> Equation:
        as_trail = channel == "mz" and setup.options.trail
        return classic_terms.TRAIL if as_trail else self._curve_equation(setup, channel)

    def fittable(self, initial: Tire | None) -> set[str]:
        of_trail = classic_terms.TRAIL.unknowns if self.offers_trail else ()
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
        slope, slip = classic_terms.slope(structure.axes, channel), force.saturation_slip
        if channel != "mz":
            return self.terms(channel, Scale(p.FNOMIN, force.friction, slope * slip, 0.1)).groups()
        trail = classic_terms.TYPICAL_TRAIL
        curve = self.terms(channel, Scale(p.FNOMIN, slope * trail * force.friction, slip, 0.1))
        of_trail = classic_terms.trail(trail, Scale(p.FNOMIN, force.friction, slip, 0.1))
        return curve.groups() + of_trail * self.offers_trail

    def main_terms(self, tire: Tire, channel: str) -> MainTerms:
        force = estimates.of_tire(tire, "fx" if channel == "fx" else "fy")
        peak = force.friction * (classic_terms.TYPICAL_TRAIL if channel == "mz" else 1.0)
        scale = Scale(float(tire.FNOMIN), peak, force.saturation_slip, 0.1)
        if channel == "mz" and self.uses_trail(tire):
            groups = classic_terms.trail(0.03, scale)
            return MainTerms(names(groups), ["Et"], groups)
        terms = self.terms(channel, scale)
        return MainTerms(
            self.main_names(tire, channel), names([terms.curvature[:1]]), terms.groups()
        )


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
