"""The recipe for MF 5.2 and 6.x. `mf_terms` has its bounds, and `mf_equations` its equations."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np

from mfjax.analysis import typical
from mfjax.errors import keyword
from mfjax.fitting.planning import estimates, ordinary, rows
from mfjax.fitting.planning.options import Options
from mfjax.fitting.planning.rows import CannotFit
from mfjax.fitting.planning.setup import Setup
from mfjax.fitting.planning.stages import Expect, Request, fit_stage
from mfjax.fitting.planning.state import State
from mfjax.fitting.planning.terms import TermGroup
from mfjax.fitting.recipes import mf_corrections, mf_equations, mf_terms
from mfjax.fitting.recipes.mf_equations import TireSoFar
from mfjax.fitting.recipes.mf_temperature import fit_with_terms
from mfjax.fitting.recipes.recipe import Part, Recipe
from mfjax.fitting.search.equation import Equation
from mfjax.measurements.container import Measurements
from mfjax.measurements.quantiles import quantile
from mfjax.models.combining import OWN
from mfjax.models.interface import Coefficients, Structure
from mfjax.models.mf import factors, thermal
from mfjax.models.mf.coefficients import DEFAULTS, VERSIONS
from mfjax.models.quantities import CHANNELS
from mfjax.models.tire import Tire

_FEWEST_COMBINED = 30
_FX, _FY, _TRAIL = (partial(ordinary.of_curve, kind) for kind in ("fx", "fy", "trail"))


class MfRecipe(Recipe):
    """Pure slip first, then combined slip, and then the moments, which depend on the forces.

    Where the slips are scattered, the stage of a pure curve fits its combined terms too.
    """

    channels = CHANNELS

    def __init__(self, model: str) -> None:
        self.model, self.v6 = model, model != "mf52"
        self.conditions = ("fz", "gamma", "pressure", "temperature") if self.v6 else ("fz", "gamma")

    @property
    def parts(self) -> Mapping[str, Part]:
        return {
            "fy": self._fy,
            "fx": self._fx,
            "fx_combined": self._fx_combined,
            "fy_combined": self._fy_combined,
            "mz": self._mz,
            "mz_combined": self._mz_combined,
            "mx": self._mx,
            "my": self._my,
        }

    def _fy(self, setup: Setup, state: State) -> State:
        measured = rows.of_force(setup, "fy")
        state = state.with_estimate("fy", rows.checked_estimate(setup, "fy", measured))
        state = mf_corrections.cleared(setup, state, "fy")
        request = self._request(setup, state, "fy", "fy", measured, _FY)
        groups = mf_terms.lateral(state.estimates["fy"])
        if not setup.sets.cornering.any():
            _require_own_combining(setup)
            request = self._request(
                setup, state, "fy", "fy_scattered", measured, _FY, ordinary.of_weight
            )
            groups += mf_terms.lateral_weight()
        state = _fit_force(setup, state, request, groups)
        is_scattered = not setup.sets.cornering.any()
        return mf_corrections.fit(setup, state, request, is_scattered)

    def _fx(self, setup: Setup, state: State) -> State:
        measured = rows.of_force(setup, "fx")
        state = state.with_estimate("fx", rows.checked_estimate(setup, "fx", measured))
        state = mf_corrections.cleared(setup, state, "fx")
        request = self._request(setup, state, "fx", "fx", measured, _FX)
        groups = mf_terms.longitudinal(state.estimates["fx"])
        if not rows.has_pure_fx(setup):
            _require_own_combining(setup)
            request = replace(request, expect=(_FX, ordinary.of_weight))
            groups += mf_terms.longitudinal_weight()
        state = _fit_force(setup, state, request, groups)
        if _fits_fx_again(setup):
            return state
        return mf_corrections.fit(setup, state, request, True)

    def _fx_combined(self, setup: Setup, state: State) -> State:
        """The pure terms are free again, which lowers the error over all slip-ratio sweeps."""
        rows.require_known(setup, state, "fx")
        if "fx" in state.fitted and not rows.has_pure_fx(setup):
            return state
        measured = _combined_rows(setup, "fx")
        request = self._request(setup, state, "fx_combined", "fx", measured, ordinary.of_weight)
        groups = mf_terms.longitudinal_weight()
        if "fx" not in state.fitted:
            return _fit_force(setup, state, request, groups)
        request = replace(request, expect=(ordinary.of_weight, _FX))
        groups = mf_terms.longitudinal(state.estimates["fx"]) + groups
        state = _fit_force(setup, state, request, groups)
        return mf_corrections.fit(setup, state, request, True)

    def _fy_combined(self, setup: Setup, state: State) -> State:
        rows.require_known(setup, state, "fy")
        if "fy" in state.fitted and not setup.sets.cornering.any():
            return state
        name, measured = "fy_combined", _combined_rows(setup, "fy")
        forces = self._so_far(setup, state).forces
        peaks = partial(typical.peaks, setup.options.structure(), SimpleNamespace(**state.values))
        ellipse = partial(ordinary.of_side_force, forces=forces, peaks=peaks)
        request = self._request(setup, state, name, name, measured, ordinary.of_weight, ellipse)
        return fit_stage(setup, state, request, mf_terms.lateral_weight())

    def _mz(self, setup: Setup, state: State) -> State:
        measured, size = _moment_rows(setup, "mz", setup.sets.lateral)
        rows.require_known(setup, state, "fy")
        request = self._request(setup, state, "mz", "mz", measured, _TRAIL)
        columns = request.columns(measured.columns(), request.equation.columns)
        request, fy = replace(request, row_columns=columns), columns["fy"]
        lever = size * state.values["UNLOADED_RADIUS"] / quantile(np.abs(fy) / measured.fz, 0.9)
        state = replace(state, trail=rows.checked_trail(setup, measured, fy, lever))
        groups = _aligning_terms(state)
        if not setup.sets.cornering.any() and rows.is_known(setup, state, "fx"):
            groups += mf_terms.arm()
        return fit_with_terms(setup, state, request, groups)

    def _mz_combined(self, setup: Setup, state: State) -> State:
        rows.require_known(setup, state, "mz", "fx")
        sets = setup.sets
        if "mz" in state.fitted and not sets.cornering.any():
            return state
        request = self._request(
            setup, state, "mz_combined", "mz", rows.measuring(setup, "mz", sets.driven)
        )
        groups = mf_terms.arm() if sets.combined.any() else mf_terms.arm()[::2]
        state = fit_stage(setup, state, replace(request, linear=True), groups)
        if "mz" not in state.fitted:
            return state
        # A freely rolling tire has a little Fx too, so the new arm moves the cornering Mz.
        request = self._request(
            setup, state, "mz", "mz", rows.measuring(setup, "mz", sets.cornering), _TRAIL
        )
        return fit_with_terms(setup, state, request, _aligning_terms(state))

    def _mx(self, setup: Setup, state: State) -> State:
        measured, size = _moment_rows(setup, "mx", setup.sets.lateral)
        rows.require_known(setup, state, "fy")
        request = self._request(setup, state, "mx", "mx", measured)
        return fit_stage(setup, state, request, mf_terms.overturning(size))

    def _my(self, setup: Setup, state: State) -> State:
        measured, size = _moment_rows(setup, "my", np.ones(len(setup.data), bool))
        slip = np.abs(measured.kappa)
        if np.mean(measured.columns()["my"][slip <= quantile(slip, 0.1)] > 0) > 0.9:
            raise CannotFit(
                "it drives the rolling wheel; in ISO axes rolling resistance is negative"
            )
        has_fx = rows.is_known(setup, state, "fx")
        held = {} if has_fx else {"QSY2": "it needs Fx, which was not fitted"}
        request = self._request(setup, state, "my", "my", measured)
        return fit_stage(setup, state, request, mf_terms.rolling(size), held)

    def _request(
        self,
        setup: Setup,
        state: State,
        name: str,
        equation: str,
        rows: Measurements,
        *expect: Expect,
    ) -> Request:
        columns = self._so_far(setup, state).columns
        return Request(name, self._equation(setup, equation), rows, columns, expect)

    def _equation(self, setup: Setup, name: str) -> Equation:
        general = mf_equations.needs_general(self.v6, setup.values, setup.options.choices.asked)
        return mf_equations.equation(name, self.v6, general, bool(setup.options.temperature))

    def _so_far(self, setup: Setup, state: State) -> TireSoFar:
        return TireSoFar(state.values, setup.options.structure())

    def fittable(self, initial: Tire | None) -> set[str]:
        ours = {*thermal.FITTED * self.v6, *factors.ALL_TERMS}
        return mf_equations.fitted_coefficients(self.v6, general=True) | ours

    def first_values(self, options: Options) -> dict[str, float]:
        loops = dict.fromkeys(mf_equations.LOOPS * bool(options.temperature), 0.0)
        return {**DEFAULTS, **loops, mf_equations.SPARE: 0.0, **options.choices.values}

    def equations(self, setup: Setup) -> dict[Equation, int]:
        data, sets, chosen = setup.data, setup.sets, {}
        if data.fy is not None and sets.cornering.any():
            chosen["fy"] = sets.cornering
        if data.fx is not None and sets.driven.any():
            chosen["fx"] = sets.driven
        if data.fy is not None and sets.combined.any():
            chosen["fy_combined" if sets.cornering.any() else "fy_scattered"] = sets.driven
        if setup.radius:
            moments = {"mz": sets.lateral, "mx": sets.lateral, "my": sets.cornering | sets.driven}
            chosen |= {name: moments[name] for name in data.channels if name in moments}
        return {
            self._equation(setup, name): int(x.sum())
            for name, x in chosen.items()
            if setup.options.asks_for(name.removesuffix("_scattered"))
        }

    def after_skipping(self, setup: Setup, state: State, part: str, reason: str) -> State:
        """A force whose combined terms the data cannot inform gets those of an ordinary tire."""
        channel, options = part[:2], setup.options
        if (
            part in ("fx_combined", "fy_combined")
            and _combines(setup, state)
            and options.plausible
            and not state.values[f"RB{channel[1].upper()}1"]
            and not options.choices.held.keys() & set(mf_terms.names(part))
        ):
            p = SimpleNamespace(**state.values)
            usual = typical.weight_terms(options.structure(), p, [channel], setup.ranges["fz"])
            state = replace(state.with_values(usual), assumed=(*state.assumed, channel))
            reason += ", so it is that of an ordinary tire"
        return state.with_skipped(part, reason)

    def never_fitted(self, setup: Setup, state: State) -> dict[str, str]:
        choices = setup.options.choices
        wanted = (mf_equations.fitted_coefficients(self.v6) | choices.asked) - state.solved
        absent = {
            name: reason
            for part, reason in state.skipped.items()
            for name in mf_terms.names(part, optional=True)
        }
        reasons = {name: reason for name, reason in absent.items() if name in wanted}
        if setup.options.initial is None:
            untouched = mf_terms.HELD.keys() - state.solved - choices.held.keys()
            reasons |= {name: absent.get(name, mf_terms.HELD[name]) for name in sorted(untouched)}
        return reasons

    def ruled_out(self, setup: Setup) -> tuple[Collection[str], str]:
        options = setup.options
        moments = [n for n in setup.data.channels if n[0] == "m" and options.asks_for(n)]
        if setup.radius or not moments:
            return (), ""
        return moments, (
            f"{', '.join(map(str.capitalize, moments))} cannot be fitted without the unloaded "
            "radius, so only the forces are; give it in metres with "
            + keyword("radius")
            + ", or give "
            + keyword("size")
        )

    def closing_remarks(self, setup: Setup, state: State) -> Iterator[str]:
        if state.assumed:
            yield (
                f"the data do not show {' or '.join(map(str.capitalize, state.assumed))} in "
                "combined slip, so it falls with the other slip as in an ordinary tire"
            )
        elif _combines(setup, state) and not (state.values["RBX1"] and state.values["RBY1"]):
            yield (
                "the data do not inform combined slip, so one force does not fall with the other "
                "slip, and their resultant can reach 1.4 times the peak"
            )

    def terms_near(
        self, structure: Structure, p: Coefficients, channel: str, force: estimates.Estimate
    ) -> list[TermGroup]:
        parts = (part for part in self.parts if part.startswith(channel))
        groups = [group for part in parts for group in mf_terms.of_part(part, force)]
        groups += mf_terms.of_temperature(channel) + mf_terms.of_corrections(channel)
        known = self.fittable(None)
        return [[term for term in group if term.name in known] for group in groups]


def _fit_force(setup: Setup, state: State, request: Request, groups: list[TermGroup]) -> State:
    channel = request.channel
    shifts, of_the_peak = mf_terms.VERTICAL_SHIFTS[channel], mf_terms.BEYOND_STIFFNESS[channel]
    estimate = state.estimates[channel]
    held = rows.beyond_the_slips(setup, channel, estimate, groups, shifts, of_the_peak)
    return fit_with_terms(setup, state, request, groups, held)


def _fits_fx_again(setup: Setup) -> bool:
    """Whether the stage of combined slip will free the pure terms once more."""
    try:
        _combined_rows(setup, "fx")
    except CannotFit:
        return False
    return setup.options.asks_for("fx_combined") and rows.has_pure_fx(setup)


def _aligning_terms(state: State) -> list[TermGroup]:
    return mf_terms.aligning(state.trail / state.values["UNLOADED_RADIUS"], state.estimates["fy"])


def _combines(setup: Setup, state: State) -> bool:
    return state.fitted >= {"fx", "fy"} and setup.options.structure().combining == OWN


def _require_own_combining(setup: Setup) -> None:
    if (rule := setup.options.structure().combining) != OWN:
        raise CannotFit(
            f"the initial tire combines the slips by the rule {rule!r}, not by its terms"
        )


def _combined_rows(setup: Setup, channel: str) -> Measurements:
    """All the slip-ratio sweeps, if enough of them measure the channel at a slip angle."""
    if setup.sets.combined.sum() < _FEWEST_COMBINED:
        raise CannotFit("the data have no combined slip")
    _require_own_combining(setup)
    rows.measuring(setup, channel, setup.sets.combined)
    return rows.measuring(setup, channel, setup.sets.driven)


def _moment_rows(setup: Setup, channel: str, chosen: np.ndarray) -> tuple[Measurements, float]:
    """The rows, and the size of a large moment over the load and the radius."""
    measured, radius = rows.measuring(setup, channel, chosen), setup.radius
    if not radius:
        raise CannotFit("the unloaded radius is not known; give it with " + keyword("radius"))
    lever = np.abs(getattr(measured, channel)) / (measured.fz * radius)
    return measured, float(quantile(lever, 0.9) or lever.max())


RECIPES = [MfRecipe(version) for version in VERSIONS]
