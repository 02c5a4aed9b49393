"""Finds what a raw run holds besides its test: standstill, waiting, warm-up and conditioning.

Such rows, and those of spring-rate tests, are left out of a force fit but may show the radii.

A tire creeps below both `_CREEPING` and a fifth of the test's speed. It waits if it has no slip for
`_IDLE_SECONDS`, unless the test dwells at every slip or sweeps the inclination there. A warm-up has
three times the cycles of the usual sweep. If it opens the run, the rows before it go too.
"""

from collections.abc import Sequence

import numpy as np

from mfjax.errors import InputError, keyword
from mfjax.measurements import radii
from mfjax.measurements.container import RADII, Measurements
from mfjax.measurements.design import sweeps
from mfjax.measurements.reader.run import Columns, Run
from mfjax.measurements.sampling import stratified, thinned
from mfjax.models.quantities import CHANNELS, CORE_CONDITIONS

REASONS = _STANDSTILL, _IDLE, _BETWEEN, _WARM_UP = (
    "at standstill or in reverse",
    "spent waiting without slip",
    "between two test conditions",
    "of warm-up or conditioning",
)

_AT_REST, _CREEPING = 0.1, 2.0
_SLOWEST_SAMPLING = 0.5
_IDLE_SECONDS = 3.0
_QUIET = {"alpha": 0.005, "kappa": 0.015}
_SWEPT = {"alpha": 0.012, "kappa": 0.03}
_OFF_LEVEL = {"fz": 0.03, "pressure": 0.02, "gamma": 0.05}
_FEWEST_SWINGS = 8
"""A warm-up has at least this many swings. Both sides count, so that is four cycles."""
VERTICAL_TEST = "of a vertical test, which give only the radii"
_MOST_ROWS = 500


def leave_out(
    run: Run, data: Measurements, plan: sweeps.Matrix
) -> tuple[Measurements, sweeps.Matrix]:
    """Drop the waiting and the warm-up from a run, and return the rest with its design."""
    step = sweeps.time_step(data.columns())
    # Only the order in time tells preparation from test.
    if not step or step > _SLOWEST_SAMPLING:
        if count := sum(map(np.count_nonzero, _warm_up(data, plan, 0.0).values())):
            cause = (
                f"its time steps by {step:.3g} s (see " + keyword("units", {"time": "ms"}) + ")"
                if step
                else "it is not timed"
            )
            run.notes.append(f"{count:,} rows look like a warm-up, but were kept since " + cause)
        return data, plan
    for find in (_waiting, _warm_up):
        run.leave_out_preparation(**find(data, plan, step))
        if len(run) < len(data):
            data = run.view()
            plan = sweeps.matrix(data.columns())
    return data, plan


def leave_out_standstill(run: Run) -> None:
    if "vx" not in run.columns:
        return
    vx = run.columns["vx"]
    creeping = min(_CREEPING, 0.2 * np.quantile(thinned(vx), 0.9))
    still = vx < max(_AT_REST, creeping if "time" in run.columns else 0)
    if still.all():
        raise InputError(
            "the tire is at rest or in reverse in every row; see "
            + run.remedy("vx", "-")
            + " to reverse the speed, "
            + keyword("columns", {"vx": "none"})
            + " to ignore it, and "
            + keyword("keep_all", True)
        )
    run.leave_out_preparation(**{_STANDSTILL: still})


def _waiting(data: Measurements, plan: sweeps.Matrix, step: float) -> dict[str, np.ndarray]:
    """Rows between sweeps: long stretches without slip, and ramps from one level to the next."""
    slips = {name: x for name in _QUIET if np.ptp(x := getattr(data, name)) > _SWEPT[name]}
    lag = round(0.5 / max(step, 1e-6))
    bands = {name: min(_QUIET[name], max(x.max(), -x.min()) / 10) for name, x in slips.items()}
    steady = {name: _is_steady(x, lag, bands[name]) for name, x in slips.items()}
    quiet = np.ones(len(data), bool)
    for name, x in slips.items():
        held = name == "alpha" and "alpha" in plan.levels and steady[name]
        quiet &= (np.abs(x) < bands[name]) | held
    # A test that dwells at each slip has its zero-slip points in such stretches.
    if quiet.mean() > 0.95 or np.all(list(steady.values()), axis=0)[~quiet].mean() > 0.5:
        return {}
    idle, brief = np.zeros(len(data), bool), quiet.copy()
    edges = sweeps.stretches(quiet)
    long = quiet[edges[:-1]] & (np.diff(edges) > max(_IDLE_SECONDS / step, 20))
    for rows in map(slice, edges[:-1][long], edges[1:][long]):
        swept = "kappa" if "alpha" in plan.levels and "kappa" in slips else next(iter(slips))
        slip = slips[swept][rows]
        still = np.mean(np.abs(slip - np.median(slip)) < bands[swept] / 2) > 0.7
        idle[rows], brief[rows] = still and not _is_camber_sweep(data.gamma[rows]), False
    return {_IDLE: idle, _BETWEEN: _off_level(data, plan, brief, ~quiet)}


def _is_steady(slip: np.ndarray, lag: int, band: float) -> np.ndarray:
    """Where the slip is within `band` of its values `lag` rows before and after."""
    lag = min(max(lag, 1), len(slip) - 1)
    small = np.abs(slip[lag:] - slip[:-lag]) < band
    edge = np.ones(lag, bool)
    return np.append(small, edge) & np.append(edge, small)


def _is_camber_sweep(gamma: np.ndarray) -> bool:
    """Whether the inclination moves for much of the time, and not just between levels."""
    span = np.ptp(gamma)
    away = np.minimum(np.abs(gamma - gamma[0]), np.abs(gamma - gamma[-1])) > 0.1 * span
    there_and_back = abs(gamma[-1] - gamma[0]) < 0.6 * span
    return bool(span > 0.02 and away.mean() > (0.3 if there_and_back else 0.75))


def _off_level(
    data: Measurements, plan: sweeps.Matrix, doubtful: np.ndarray, working: np.ndarray
) -> np.ndarray:
    """The doubtful rows that are further from every level than the working ones ever are."""
    off = np.zeros(len(data), bool)
    tested, usual = np.flatnonzero(doubtful), thinned(np.flatnonzero(working))
    for name in _OFF_LEVEL.keys() & plan.levels.keys():
        own, column = plan.levels[name], getattr(data, name)
        if len(own.values) > 1:
            distance, scatter = (
                np.abs(column[r] - own.values[own.index[r]]) for r in (tested, usual)
            )
            least = _OFF_LEVEL[name] * np.abs(own.values).max()
            off[tested] |= distance > max(2 * np.quantile(scatter, 0.99), least)
    return off


def _warm_up(data: Measurements, plan: sweeps.Matrix, step: float) -> dict[str, np.ndarray]:
    """Blocks at one condition with many more cycles of slip than the test's own sweeps have."""
    edges = sweeps.stretches(plan.condition)
    if not 3 <= len(edges) - 1 <= len(data) / 10:
        return {}
    swings = np.array([_swings(data, rows) for rows in map(slice, edges[:-1], edges[1:])])
    typical = np.median(swings[swings > 0]) if swings.any() else 0
    warm = swings >= max(_FEWEST_SWINGS, 3 * typical)
    main = (swings > 0) & ~warm
    if not warm.any() or main.sum() < 2:
        return {}
    dropped = np.zeros(len(data), bool)
    for block in np.flatnonzero(warm).tolist():
        dropped[edges[block] : _end_of_warm_up(data, plan, edges, block, main)] = True
    # Spring-rate checks and a first sweep or two come before an opening warm-up.
    opening = np.flatnonzero(warm & (np.cumsum(main) <= min(2, int(main.sum()) // 8)))
    if len(opening):
        following = opening[-1] + 1 + np.append(main[opening[-1] + 1 :], True).argmax()
        later = main & (np.arange(len(main)) >= following)
        for block in np.flatnonzero(~warm[:following]).tolist():
            if not (main[block] and _fills_a_gap(plan, edges, block, later)):
                dropped[edges[block] : edges[block + 1]] = True
    return {_WARM_UP: dropped}


def _swings(data: Measurements, rows: slice) -> int:
    """How often the swept slip goes to one side or the other."""
    counts = [0]
    for name, least in _SWEPT.items():
        slip = getattr(data, name)[rows]
        low, high = slip.min(), slip.max()
        if (span := high - low) > least:
            sides = slip[(slip < low + span / 4) | (slip > high - span / 4)]
            count = 1 + int(np.count_nonzero(np.diff(sides > low + span / 2)))
            # Scattered points jump from side to side, and make no cycles.
            counts.append(count if count < len(slip) / 6 else 0)
    return max(counts)


def _end_of_warm_up(
    data: Measurements, plan: sweeps.Matrix, edges: np.ndarray, block: int, main: np.ndarray
) -> int:
    """The block's end, unless the test's own sweep at this condition is its last."""
    first, end = edges[block : block + 2]
    pieces = first + sweeps.stretches(sweeps.labels(data.columns(), plan.condition)[first:end])
    last_two = [_swings(data, rows) for rows in map(slice, pieces[:-1][-2:], pieces[1:][-2:])]
    if last_two[-1] < _FEWEST_SWINGS <= last_two[0]:
        return int(pieces[-2])
    if not _fills_a_gap(plan, edges, block, main):
        return int(end)
    return int(max(pieces[-2], end - np.median(np.diff(edges)[main])))


def _fills_a_gap(plan: sweeps.Matrix, edges: np.ndarray, block: int, test: np.ndarray) -> bool:
    """Whether the test's blocks have each of this block's levels, but not their combination."""
    middles = (edges[:-1] + edges[1:]) // 2
    own, others = middles[block], middles[test]
    planned = all(level.index[own] in level.index[others] for level in plan.levels.values())
    return planned and plan.condition[own] not in plan.condition[others]


def leave_out_impossible_radii(run: Run) -> None:
    """A radius is never needed, so a column that holds none is only noted."""
    for name in (name for name in RADII if name in run.columns):
        values = thinned(run.columns[name][np.isfinite(run.columns[name])])
        if np.count_nonzero(radii.is_possible(values)) <= len(values) / 2:
            origin, size = run.origins.pop(name), np.median(np.abs(values)) if len(values) else 0
            del run.columns[name]
            run.ignored.append(origin.header)
            remedy = "; state its unit, as in " + keyword("units", {name: "mm"})
            run.notes.append(
                f"{origin.header} is about {size:.3g} m, which is no tire's "
                f"{name.replace('_', ' ')}, and is left out"
                + (remedy if origin.source == "none" else "")
            )


def is_vertical_test(run: Run) -> bool:
    """Whether the run measures the loaded radius, and no force of a rolling tire."""
    stands = "vx" in run.columns and not np.any(np.abs(run.columns["vx"]) > _AT_REST)
    return "loaded_radius" in run.columns and (stands or not run.columns.keys() & set(CHANNELS))


def set_aside(run: Run) -> None:
    """Take all rows of a vertical test for the radii alone."""
    run.columns["fz"] = np.abs(run.columns["fz"])
    run.axes, run.axes_reason = "iso", "it has only the load"
    run.leave_out_preparation(**{VERTICAL_TEST: np.ones(len(run), bool)})


def spring_rows(runs: Sequence[Run]) -> Columns:
    """A sample of the straight rows that were set aside, with NaN for a gap."""
    parts = [_straight(x) for run in runs for x in run.preparation if "loaded_radius" in x]
    names = [name for name in (*CORE_CONDITIONS, *RADII) if any(name in part for part in parts)]
    joined = {
        name: np.concatenate([part.get(name, np.nan * part["fz"]) for part in parts])
        for name in names
    }
    rows = stratified(np.arange(sum(len(part["fz"]) for part in parts)), _MOST_ROWS)
    return {name: x[rows] for name, x in joined.items()} if len(rows) else {}


def _straight(columns: Columns) -> Columns:
    # The slip ratio of a standing tire means nothing.
    columns = columns | {
        "kappa": columns.get("kappa", 0) * (columns.get("vx", 1 + 0 * columns["fz"]) > _AT_REST)
    }
    rows = (radii.distortion(columns) <= 1) & (columns["fz"] > 0)
    return {name: x[rows] for name, x in columns.items()}
