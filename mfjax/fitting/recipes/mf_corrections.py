"""Fits the corrections of Fx or Fy on top of the standard tire, which they leave as it is.

Which terms to keep is decided to first order, by how well they predict sweeps that are left out.
Only then is a stage solved, so a tire that the formula can follow costs next to nothing.
"""

import functools
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from mfjax.fitting.planning import ordinary
from mfjax.fitting.planning.options import Options
from mfjax.fitting.planning.rows import CannotFit, sweeps_of
from mfjax.fitting.planning.setup import Scope, Setup
from mfjax.fitting.planning.stages import Request, emphasis, fit_stage
from mfjax.fitting.planning.state import Doubt, State
from mfjax.fitting.quality.scores import Score, prediction, scores
from mfjax.fitting.recipes import mf_equations, mf_terms
from mfjax.fitting.search.covariance import Covariance, damped_inverse
from mfjax.fitting.search.equation import Equation
from mfjax.fitting.search.stage import Solution
from mfjax.measurements.sampling import stratified
from mfjax.models.backend import lockstep, pointwise
from mfjax.models.backend.maths import NUMPY, Maths, Value
from mfjax.models.evaluation import shape_on_host
from mfjax.models.mf import factors
from mfjax.models.mf.factors import Factor
from mfjax.models.quantities import SLIP_OF, Inputs
from mfjax.models.tire import Tire, has_corrections
from mfjax.units import as_text

_SAMPLE = 2000
_FALSE_ALARMS, _CLEARLY = 0.01, 3.0
"""The first term must lower the square of the left-out error by more than chance does so often, or
by this factor. Few sweeps could never do the first.
"""
_LEAST_GAIN, _BEYOND_NOISE = 0.002, 12.0
"""It must also take off the square of this share of the forces, and this many rows' variance."""
_WITHOUT_ONE = 4.0
"""Whichever sweep is dropped, any term must still explain this many rows' variance."""
_SCATTER = 0.03
"""The share by which friction or stiffness may differ between sweeps for no reason that we know."""
_CURVED = (0.1, 0.05)
"""The usual size of the friction's bend and twist, if the loads span a factor of e².

A friction that falls with a power of the load has about these. They grow with the span.
"""
_LEAST_SPAN = 0.1
"""Below this half of the logarithm of their ratio, two loads are one."""


def are_refitted(options: Options, axis: str, on_bound: Collection[str] = ()) -> bool:
    """Whether the fit finds them anew. They would undo a law that the user holds or bounds."""
    stated = (*options.choices.held, *options.choices.bounds.keys() & on_bound)
    return not any(re.match(f"P[DK]{axis}", name) for name in stated)


def cleared(setup: Setup, state: State, channel: str) -> State:
    """The state without those corrections of an initial tire that are to be found anew."""
    axis, choices = channel[1].upper(), setup.options.choices
    names = set(factors.TERMS[axis]) - choices.held.keys()
    return (
        state.with_values(dict.fromkeys(names, 0.0)) if are_refitted(setup.options, axis) else state
    )


def fit(setup: Setup, state: State, request: Request, is_combined: bool) -> State:
    """Correct the force that the last stage has fitted for this request.

    Args:
        is_combined: Whether that stage's equation has the terms for combined slip.
    """
    options, channel, warm = setup.options, request.channel, setup.task.warm_start
    axis, last = channel[1].upper(), state.history[-1] if state.history else None
    asked = options.choices.asked.intersection(factors.TERMS[axis])
    is_own = last is not None and last.name == request.name
    is_chosen = is_own and are_refitted(options, axis, state.at_bound()) and not asked
    gives_bands = setup.task.is_measured and not setup.task.is_repeat
    if not (asked or is_chosen) or not (options.corrections or gives_bands):
        return state
    standard, spans = state, _spans(setup, request, state.values, axis)
    state, doubted = state.with_values(spans), None
    if last is None or not is_chosen:
        names = list(asked)
    elif warm and setup.task.prior_seed:
        names = [name for name in factors.TERMS[axis] if warm.values[name]]
    else:
        doubted = _Rows.of(request, last.scope, last.solution, state.values)
        names = doubted.needed(_usable(options, state, last.scope))
    # Without corrections, the bands must still allow for the curve that they would have followed.
    names = names if options.corrections else []
    if names:
        try:
            state = _solved(setup, state, request, is_combined, names)
        except CannotFit:
            names = []
    if names and is_own and last is not None:
        own = state.history[-1].solution
        rows = _Rows.of(request, last.scope, last.solution, state.values)
        merged = replace(last, solution=_merged(last.solution, own, rows))
        state = replace(state, history=(*standard.history[:-1], merged), frozen=standard.frozen)
        doubted = doubted and rows
    if doubted and gives_bands and (doubt := doubted.doubt(names)):
        state = replace(state, doubts=(*state.doubts, Doubt(spans, doubt)))
    return state


def effect(tire: Tire, setup: Setup, table: Mapping[str, Score]) -> Iterator[tuple[str, str]]:
    """How much the tire that other programs see differs from the fitted one, if it does."""
    if not has_corrections(tire):
        return
    standard, parts = tire.standard(), []
    errors = scores(prediction(standard, setup.data), setup.data, setup.sets)
    for force in (name for name in ("fy", "fx") if name in table):
        loads = np.array([load for load, _ in table[force].by_load])
        at = Inputs(loads[:, None], gamma=np.linspace(*setup.ranges["gamma"], 3))
        own, other = (shape_on_host(x, at, force) for x in (tire, standard))
        grip, slope = (
            np.abs(x - 1).max() for x in (other.D / own.D, other.stiffness / own.stiffness)
        )
        if max(grip, slope) > 1e-9:
            parts.append(
                f"in {force.capitalize()} by up to {grip:.1%} of friction and {slope:.1%} of "
                f"stiffness (RMSE {as_text(errors[force].rmse, 3)} N)"
            )
    if parts:
        yield (
            "corrections",
            "other programs see the standard tire, which differs " + ", and ".join(parts),
        )


def _spans(
    setup: Setup, request: Request, values: Mapping[str, float], axis: str
) -> dict[str, float]:
    """The ranges of the rows. Terms that are kept as they were must level off where they did."""
    if any(values[name] for name in factors.TERMS[axis]):
        return {key: values[key] for key in factors.SPANS[axis]}
    # A rig's scatter about a level shows no law beyond it.
    levels = setup.levels_in(request.rows)
    loads = levels["fz"].values / (values["FNOMIN"] * values["LFZO"])
    ends = loads.min(), loads.max(), np.abs(levels["gamma"].values).max()
    return dict(zip(factors.SPANS[axis], map(float, ends), strict=True))


def _usable(options: Options, state: State, scope: Scope) -> list[str]:
    """The terms that have enough levels, and for friction enough slip."""
    friction, stiffness = factors.OF_A_CURVE[scope.channel[1].upper()]
    loads = len(scope.levels["fz"])
    leans = len(np.unique(np.abs(np.degrees(scope.levels["gamma"])).round()))
    return [
        name
        for x in ([stiffness] if state.estimates[scope.channel].linear else [friction, stiffness])
        for name in (x.level, *x.load[: loads - 1], *x.lean * (leans > len(x.lean)))
        if name not in options.choices.held
    ]


def _solved(
    setup: Setup, state: State, request: Request, is_combined: bool, names: Collection[str]
) -> State:
    channel, groups = request.channel, mf_terms.of_corrections(request.channel)
    own = replace(
        request,
        equation=mf_equations.of_corrections(channel),
        columns=functools.partial(
            mf_equations.TireSoFar(state.values, setup.options.structure()).uncorrected,
            channel,
            is_combined,
        ),
        expect=[functools.partial(ordinary.of_curve, channel)],
        row_columns={},
        linear=True,
        emphasised=state.history[-1].solution.emphasised if state.history else None,
    )
    return fit_stage(setup, state, own, [[x for x in group if x.name in names] for group in groups])


def _merged(standard: Solution, own: Solution, rows: "_Rows") -> Solution:
    """The two stages as one. The corrections make up for an error of the standard tire's laws."""
    names, later = own.covariance.names, own.covariance
    earlier = list(dict.fromkeys(standard.covariance.names + standard.left_open.names))
    slopes = rows.slopes([*names, *earlier])
    gram = slopes[: len(names)] @ slopes.T
    hiding = -damped_inverse(gram[:, : len(names)], 0.0) @ gram[:, len(names) :]

    def extended(block: Covariance) -> Covariance:
        moves = np.vstack([np.eye(len(block.names)), hiding[:, [*map(earlier.index, block.names)]]])
        white, clustered = (moves @ x @ moves.T for x in (block.white, block.clustered))
        return Covariance(
            block.names + names, white, clustered, np.append(block.width, later.width)
        )

    fitted, room = extended(standard.covariance), (len(standard.covariance.names), 0)
    return replace(
        standard,
        values={**standard.values, **{name: own.values[name] for name in names}},
        covariance=replace(
            fitted,
            white=fitted.white + np.pad(later.white, room),
            clustered=fitted.clustered + np.pad(later.clustered, room),
        ),
        left_open=extended(standard.left_open) if standard.left_open.names else standard.left_open,
        on_bound=standard.on_bound | own.on_bound,
        departures=tuple(dict.fromkeys(standard.departures + own.departures)),
        noise=own.noise,
    )


@dataclass(frozen=True, eq=False)
class _Rows:
    """A sample of a stage's rows. Errors and slopes are weighted, and are shares of the forces."""

    request: Request
    values: Mapping[str, float]
    row: SimpleNamespace
    """The columns of the stage's equation."""
    weight: np.ndarray
    errors: np.ndarray
    terms: Mapping[str, np.ndarray]
    """The slope by each correction."""
    starts: np.ndarray
    """The first row of each sweep. One whose conditions change counts as several."""

    @classmethod
    def of(
        cls, request: Request, scope: Scope, solution: Solution, values: Mapping[str, float]
    ) -> "_Rows":
        channel, axis = request.channel, request.channel[1].upper()
        chosen = stratified(np.arange(len(request.rows)), _SAMPLE)
        columns = {name: x[chosen] for name, x in request.rows.columns().items()}
        sweep = sweeps_of(columns, scope.levels)
        order = np.argsort(sweep, kind="stable")
        columns = {name: x[order] for name, x in columns.items()}
        row = SimpleNamespace(**dict.fromkeys(request.equation.columns, 0.0))
        vars(row).update(request.columns(columns, ()))
        of_curve = factors.OF_A_CURVE[axis]
        fitted, by_level = _nudged(request, values, row, [x.level for x in of_curve])
        errors = columns[channel] - fitted
        slips = (columns[SLIP_OF[x]] / scope.saturation_slip(x) for x in ("fx", "fy"))
        weight = emphasis(columns["fz"], np.hypot(*slips)) ** solution.emphasised
        weight *= columns.get("weight", 1.0) * (np.abs(errors) < solution.outlier_threshold)
        weight = np.sqrt(weight / (weight @ fitted**2 or 1.0))
        place = factors.in_spans(SimpleNamespace(**values), axis, row.df, row.g, NUMPY)
        terms = {
            name: weight * slope * basis
            for factor, slope in zip(of_curve, by_level, strict=True)
            for name, basis in _bases(factor, place)
        }
        starts = np.searchsorted(sweep[order], np.arange(sweep.max() + 1))
        return cls(request, values, row, weight, weight * errors, terms, starts)

    def slopes(self, names: Sequence[str]) -> np.ndarray:
        """The slope by any coefficients, as (names, rows)."""
        return self.weight * _nudged(self.request, self.values, self.row, names)[1]

    def needed(self, usable: list[str]) -> list[str]:
        """The terms that predict left-out sweeps better, if any does so clearly."""
        from scipy.special import fdtri

        spare, pairs = max(len(self.starts) - 3, 1), (self._factors, self._factors[::-1])
        clearly = min(1 + fdtri(1, spare, 1 - _FALSE_ALARMS) / spare, _CLEARLY)
        gain = max(_LEAST_GAIN**2, _BEYOND_NOISE * self._noise)
        if not any(self._chosen(*pair, usable, clearly, gain) for pair in pairs):
            return []
        found = {name for x in pairs for name in self._chosen(*x, usable, 1.0, 2 * self._noise)}
        return [name for name in usable if name in found | _like_the_standard(self.request.channel)]

    def _chosen(
        self, own: Factor, other: Factor, usable: list[str], ratio: float, gain: float
    ) -> list[str]:
        """The terms of one factor that lower the left-out squares by this ratio and this gain.

        Every trial has the terms that are like the standard tire's, as that would follow those.
        """
        alike = _like_the_standard(self.request.channel)
        usable = [name for name in usable if name in own.corrections]
        chosen = [name for name in usable if name in alike]
        both = np.array([self.terms[other.level], *map(self.terms.get, usable), self.errors])
        if len(chosen) == len(usable) or _gain(both @ both.T, range(len(both) - 1)) < gain:
            return []
        # Each sweep may have its own error in the other factor, which is not to be predicted here.
        whole = self._by_sweep(both)
        hidden = (
            whole[:, 1:, :1] * whole[:, :1, 1:] / (whole[:, :1, :1] + self._noise / _SCATTER**2)
        )
        by_sweep = whole[:, 1:, 1:] - hidden
        gram = by_sweep.sum(axis=0)
        # No law can predict the part of a sweep's errors that its own best terms would leave.
        floor = gram[-1, -1] - _gain(by_sweep, range(len(usable))).sum()

        def missed(names: Collection[str]) -> float:
            step = _step(gram - by_sweep, [usable.index(name) for name in names])
            return float(np.einsum("si,sij,sj->", step, by_sweep, step) - floor)

        def rests_on_one(names: Collection[str]) -> bool:
            """Whether the other sweeps show no need of the new terms, so that one may be faulty."""
            more, fewer = (_gain(gram - by_sweep, [*map(usable.index, x)]) for x in (names, chosen))
            return bool(np.min(more - fewer) < _WITHOUT_ONE * self._noise)

        least = missed(chosen)
        while trials := [x for x in _trials(own, chosen, usable) if len(x) < len(by_sweep)]:
            new, best = min((missed(trial), trial) for trial in trials)
            if least < max(ratio * new, new + gain) or rests_on_one(best):
                break
            chosen, least = best, new
        return [name for name in chosen if name not in alike]

    @property
    def _factors(self) -> tuple[Factor, Factor]:
        return factors.OF_A_CURVE[self.request.channel[1].upper()]

    @property
    def _noise(self) -> float:
        return float(np.mean(self.errors**2))

    def _by_sweep(self, columns: np.ndarray) -> np.ndarray:
        """The sums of the products of all pairs of columns, in each sweep."""
        return np.add.reduceat(columns[:, None] * columns, self.starts, axis=2).T

    def doubt(self, kept: Collection[str]) -> Covariance | None:
        """What a band must add for a curve in the friction's law that the fit has left out.

        It is the mean square of those terms, given the rows and even odds that the law has any.
        """
        friction, stiffness = self._factors
        low, high, _ = (self.values[key] for key in factors.SPANS[friction.axis])
        half = math.log(high / low) / 2
        sizes = {
            name: size * half**power
            for power, (name, size) in enumerate(zip(friction.load[1:], _CURVED, strict=True), 2)
            if name not in kept
        }
        if not sizes or half < _LEAST_SPAN:
            return None
        free = [n for x in (friction, stiffness) for n in (x.level, *x.load) if n not in sizes]
        both = np.array([*(self.terms[name] for name in (*sizes, *free)), self.errors])
        gram, count, own = both @ both.T, len(sizes), np.array(list(sizes.values()))
        moves = np.array([_step(gram, range(count, len(both) - 1), x) for x in range(count)])
        rest, pull = moves @ gram @ moves.T, moves @ gram[-1]
        variance = self._variance(both)
        within = np.linalg.inv(rest / variance + np.diag(own**-2.0))
        mean = within @ pull / variance
        odds = (mean @ pull / variance + np.linalg.slogdet(within)[1]) / 2 - np.log(own).sum()
        names = (*sizes, friction.level, friction.load[0])
        moves = moves[:, [[*sizes, *free].index(name) for name in names]]
        share = 1 / (1 + math.exp(-max(odds, -100)))
        matrix = share * moves.T @ (within + np.outer(mean, mean)) @ moves
        return Covariance(names, matrix, matrix, np.ones(len(names)))

    def _variance(self, both: np.ndarray) -> float:
        """That of a row's error, or more if whole sweeps scatter about the best law."""
        terms, by_sweep = range(len(both) - 1), self._by_sweep(both)
        together, apart = _gain(gram := by_sweep.sum(0), terms), _gain(by_sweep, terms).sum()
        of_rows = (gram[-1, -1] - together) / max(len(self.errors) - len(terms), 1)
        return max(of_rows, (apart - together) / max(len(self.starts) - 3, 1) / 2, 1e-14)


def _like_the_standard(channel: str) -> set[str]:
    """The corrections that do nearly what some standard coefficient does."""
    friction, stiffness = factors.OF_A_CURVE[channel[1].upper()]
    by_camber = stiffness.lean[:1] if channel == "fy" else ()
    return {
        *(x for factor in (friction, stiffness) for x in (factor.level, factor.load[0])),
        friction.lean[1],
        *by_camber,
    }


def _trials(factor: Factor, chosen: list[str], usable: Collection[str]) -> Iterator[list[str]]:
    """The chosen terms, with the next one or more in the load or else in the lean."""
    for names in (factor.load, factor.lean):
        new = [name for name in names if name in usable and name not in chosen]
        yield from (chosen + new[: count + 1] for count in range(len(new)))


def _bases(factor: Factor, place: factors.Place) -> Iterator[tuple[str, Any]]:
    yield factor.level, 1.0
    yield from zip(factor.load, place, strict=False)
    yield from ((name, place.lean**power) for power, name in enumerate(factor.lean, 1))


def _nudged(
    request: Request, values: Mapping[str, float], row: Any, names: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The force in these rows, and its slope by each named coefficient."""
    known, numbers = tuple(values), np.fromiter(values.values(), float)
    sizes = {known.index(name): max(abs(values[name]), 1.0) for name in names}
    static = request.equation, known, tuple(vars(row))
    forces = pointwise.evaluate(_force, static, numbers, [*vars(row).values()], sizes).T
    steps = pointwise.NUDGE * np.array([*sizes.values()])
    return forces[0], (forces[1:] - forces[0]) / steps[:, None]


def _force(equation: Equation, known: Any, names: Any, numbers: Any, row: Any, xp: Maths) -> Value:
    p, row = (
        SimpleNamespace(**dict(zip(*x, strict=True))) for x in ((known, numbers), (names, row))
    )
    return equation.evaluate(p, row, xp).value


def _step(gram: np.ndarray, free: Sequence[int], target: int = -1) -> np.ndarray:
    """The mix of columns that is the `target` less its best fit by the `free` ones. It batches."""
    return lockstep.together(_steps, gram.shape[-1], tuple(free), target, own=gram)


def _steps(size: int, free: tuple[int, ...], target: int, grams: list[np.ndarray]) -> list[Any]:
    gram = np.concatenate([x.reshape(-1, size, size) for x in grams])
    own, step = gram[:, free][:, :, free], np.zeros(gram.shape[:-1])
    ridge = 1e-9 * np.trace(own, axis1=1, axis2=2)[:, None, None] + 1e-30
    solved = np.linalg.solve(own + ridge * np.eye(len(free)), gram[:, free, target][..., None])
    step[:, free], step[:, target] = -solved[..., 0], 1.0
    parts = np.split(step, np.cumsum([x.size // size**2 for x in grams[:-1]], dtype=int))
    return [part.reshape(x.shape[:-1]) for part, x in zip(parts, grams, strict=True)]


def _gain(gram: np.ndarray, free: Sequence[int]) -> np.ndarray:
    """How much these columns take off the sum of squares of the last one."""
    return gram[..., -1, -1] - np.vecdot(_step(gram, free), gram[..., -1])
