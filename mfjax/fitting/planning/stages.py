"""Builds a stage from rows and terms, and has it solved."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mfjax.errors import keyword
from mfjax.fitting.planning import terms
from mfjax.fitting.planning.ordinary import DEPARTURES
from mfjax.fitting.planning.rows import SLIP_WORDS, CannotFit
from mfjax.fitting.planning.setup import Scope, Setup
from mfjax.fitting.planning.state import Solved, State
from mfjax.fitting.planning.terms import Coverage
from mfjax.fitting.search.equation import Equation
from mfjax.fitting.search.expectations import (
    PRIORS,
    STATED_SLIDING,
    Expectation,
    Penalties,
    Points,
    as_penalties,
)
from mfjax.fitting.search.stage import Range, Solution, Stage
from mfjax.measurements.container import Measurements
from mfjax.measurements.sampling import Columns
from mfjax.models.backend import lockstep
from mfjax.models.quantities import OTHER_FORCE, SLIP_OF

Expect = Callable[[Scope], Iterable[Expectation]]

LEAST_EXPLAINED = 0.5
"""A curve must explain this share of the square of its data to count as a tire's."""
LIGHTEST = 0.1
"""Below this share of the heaviest load, weights rise no further, as noise outweighs the force."""
_LINEAR_RANGE = 10.0
"""A row at zero slip counts for this many more. The rise of a usual sweep then has half the say."""
_EMPHASISED = ("fy", "fx", "fx_combined")


@dataclass(frozen=True)
class Request:
    """What a recipe asks to have fitted in one stage."""

    name: str
    """It begins with the name of the channel, as in "fy_combined"."""
    equation: Equation
    rows: Measurements
    columns: Callable[[Points, Collection[str]], Columns]
    """Gives the equation's columns at some points. It may leave out those that are not among the
    names passed to it, unless the margins need them. Columns that are left out are zero."""
    expect: Sequence[Expect] = ()
    row_columns: Columns = field(default_factory=dict)
    """Columns of the measured rows that are known already, or that only those rows have."""
    known: np.ndarray | float = 0.0
    """The part of each measured value that other terms give, and the equation need not."""
    linear: bool = False
    emphasised: float | None = None
    """As in `Stage`, if an earlier stage has settled it."""

    @property
    def channel(self) -> str:
        return self.name[:2]

    def table(
        self, points: Points, wanted: Collection[str], more: Columns | None = None
    ) -> np.ndarray:
        """The equation's columns at these points, and then a target of zero."""
        columns = {**self.columns(points, wanted), **(more or {})}
        table = np.zeros((len(self.equation.columns) + 1, len(points["fz"])))
        for row, name in enumerate(self.equation.columns):
            table[row] = columns.get(name, 0.0)
        return table


def fit_stage(
    setup: Setup,
    state: State,
    request: Request,
    groups: Sequence[terms.TermGroup],
    held: Mapping[str, str] | None = None,
) -> State:
    """Fit those terms of the `groups` that the rows inform. Those in `held` stay neutral."""
    rows, choices, warm = request.rows, setup.options.choices, setup.task.warm_start
    coverage = Coverage(rows, setup.levels_in(rows), setup.values)
    ranges, frozen = terms.resolve(groups, coverage, request.equation.unknowns, choices)
    frozen = {name: reason for name, reason in (held or {}).items() if name in ranges} | frozen
    if warm:
        frozen |= {name: warm.frozen[name] for name in ranges if name in warm.frozen}
    frozen = {name: reason for name, reason in frozen.items() if name not in state.solved}
    free = {name: span for name, span in ranges.items() if name not in frozen}
    starts = (
        {name: warm.values.get(name, 0.0) for name in free.keys() - state.solved} if warm else {}
    )
    frozen |= terms.surplus(free, len(rows), choices.asked | state.solved)
    free = {name: span for name, span in free.items() if name not in frozen}
    if len(rows) <= len(free):
        raise CannotFit(
            f"too few rows: {len(free)} coefficients need {len(free) + 1}, "
            f"and there are {len(rows)}"
        )
    guesses = {name: ranges[name].guess for name in frozen}
    state = state.with_values(guesses | starts).with_frozen(frozen)
    if not free:
        return state
    scope = Scope.of(setup, state.estimates, request.channel, rows, coverage.levels)
    settled = state.solved | starts.keys()
    # What was held by choice is known. What the rows could not determine is not.
    is_linear = request.channel in state.estimates and state.estimates[request.channel].linear
    known = {*choices.held, *choices.bounds, *(() if is_linear else held or ())}
    undetermined = {name: ranges[name] for name in frozen if name not in known}
    stage = build(setup, state, request, coverage, scope, free, state.values, settled)
    solution = solved(replace(stage, undetermined=undetermined))
    _require_a_tire(setup, request.name, solution)
    return state.with_solved(Solved(request.name, scope, solution))


def solved(stage: Stage) -> Solution:
    """The fit waits here, while the stages of all fits in lockstep are solved in one batch."""
    return lockstep.ask(stage)


def build(
    setup: Setup,
    state: State,
    request: Request,
    coverage: Coverage,
    scope: Scope,
    free: Mapping[str, Range],
    values: Mapping[str, float],
    settled: frozenset[str] = frozenset(),
) -> Stage:
    """The stage for the search. `free`, `values` and `settled` are as in `Stage`."""
    rows, equation, options = request.rows, request.equation, setup.options
    warm, measured = setup.task.warm_start, getattr(rows, request.channel)
    lacking = [name for name in equation.columns if name not in request.row_columns]
    table = request.table(rows.columns(), lacking, request.row_columns)
    table[-1] = measured - request.known
    swept = "fy" if request.name in ("fy", "mz", "mx") else "fx"
    along, across = (getattr(rows, SLIP_OF[force]) for force in (swept, OTHER_FORCE[swept]))
    slip = along / scope.saturation_slip(swept)
    factors = dict.fromkeys((PRIORS, STATED_SLIDING, *DEPARTURES), 1.0)
    factors[PRIORS] = float(options.plausible)
    stage = Stage(
        request.name,
        equation,
        free,
        values,
        settled,
        table,
        weight=np.ones(len(rows)) if rows.weight is None else rows.weight,
        sweep=np.zeros(len(rows)) if rows.sweep is None else rows.sweep,
        order=coverage.order(along, across, measured),
        slip=slip,
        load=rows.fz,
        probes=request.table(setup.probes, ()),
        checks=request.table(setup.checks, ()),
        expected=Penalties.none(len(equation.columns)),
        weight_factors=warm.weight_factors.get(request.name, factors) if warm else factors,
        linear=request.linear,
        warm=warm is not None,
    )
    if request.name in _EMPHASISED and options.weights == "own" and not options.cost().own:
        size = np.hypot(slip, across / scope.saturation_slip(OTHER_FORCE[swept]))
        stage = replace(stage, emphasis=emphasis(rows.fz, size))
        power = warm.emphasis.get(request.name, 0.0) if warm else request.emphasised
        stage = stage if power is None else stage.with_emphasis(power)
    expected = [e for expect in request.expect for e in expect(scope)]
    if expected := [e for e in expected if options.plausible or e.topic == STATED_SLIDING]:
        guessed = functools.partial(stage.figures, stage.vectors.guess)
        penalties = as_penalties(expected, lambda at: request.table(at, equation.columns), guessed)
        if seed := setup.task.prior_seed:
            penalties = penalties.perturbed(np.random.default_rng((*seed, len(state.solved))))
        stage = replace(stage, expected=penalties)
    return stage.without_broken_limits() if options.keeps_a_tire() else stage


def emphasis(fz: np.ndarray, slip: np.ndarray) -> np.ndarray:
    """Weights under which the grip at light loads, and every stiffness, count as they are read.

    `slip` is the size of both slips, over that at which the tangent would reach the peak.
    """
    by_slip = 1 + _LINEAR_RANGE / (1 + (4 * slip) ** 2) ** 2
    return by_slip / np.sqrt(np.maximum(fz / fz.max(), LIGHTEST))


def _require_a_tire(setup: Setup, name: str, solution: Solution) -> None:
    if not solution.plausible:
        raise CannotFit(
            "no plausible tire (E ≤ 1, positive friction, stiffness of the right sign) was found "
            "within the bounds; " + keyword("plausible", False) + " lifts that demand"
        )
    is_new_force = name in SLIP_WORDS and setup.options.initial is None
    if is_new_force and setup.options.plausible and solution.explained < LEAST_EXPLAINED:
        raise CannotFit(
            f"the data are unusable, as the best curve explains only "
            f"{max(solution.explained, 0):.0%} of their scatter. The {SLIP_WORDS[name]} may be too "
            "small, too noisy or out of step with the force"
        )
