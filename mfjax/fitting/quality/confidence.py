"""Sampled tires, and confidence bands on anything that follows from a tire."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import is_dataclass
from numbers import Integral
from statistics import NormalDist
from typing import Any

import jax
import numpy as np

from mfjax.analysis import typical
from mfjax.analysis.bands import LEVEL, Band, central_quantiles, require_level
from mfjax.errors import InputError, remark
from mfjax.fitting import driver, summary
from mfjax.fitting import progress as progress_bar
from mfjax.fitting.arguments import changed
from mfjax.fitting.fit import stream
from mfjax.fitting.lsq import devices
from mfjax.fitting.planning.options import Task, WarmStart
from mfjax.fitting.planning.state import State
from mfjax.fitting.recipes import recipe_for
from mfjax.fitting.result import FitResult, record_of
from mfjax.fitting.search import covariance, custom_loss
from mfjax.fitting.search.stage import Solution
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.row_sets import row_sets
from mfjax.measurements.sampling import stratified
from mfjax.models.arguments import require_seed, unseen
from mfjax.models.ranges import nominal_pressure, nominal_temperature
from mfjax.models.tire import Tire, stack, with_info

_MOST_SAMPLES, _MOST_ROWS = 100_000, 20_000
_UNDRAWN_WEIGHT = 0.02
"""The weight of a sweep that was not drawn. It keeps every level, so all fit the same terms."""
_STEP = 0.01
"""The step of a finite difference, over the standard error."""


def bootstrap(
    result: FitResult,
    data: Measurements,
    *,
    samples: int = 100,
    seed: int = 0,
    progress: bool | None = None,
) -> Tire:
    """Repeat a fit on resampled data, to get tires that the test could as well have given.

    Whole sweeps are drawn with replacement, since errors are correlated within a sweep. Longer data
    are thinned to 20,000 rows.

    Args:
        result: The result of `fit`.
        data: The measurements that `result` was fitted to.
        samples: The number of repeated fits, from 2 to 100,000.
        seed: The seed of the draws.
        progress: Whether to show a progress bar on stderr. By default a long run shows one on a
            terminal or in a notebook.

    Returns:
        A batch of tires of the shape (samples,), for `band` or `jax.vmap`. Fits that fail are left
        out with a remark, so the batch may be shorter.
    """
    require_samples(samples)
    require_seed(seed)
    custom_loss.require_by_row(record_of(result).options.cost(), "a bootstrap")
    rows = record_of(result).usable(data).rows
    rows = rows[stratified(np.arange(len(rows)), _MOST_ROWS)]
    with progress_bar.bar(progress) as report:
        drawn = _resampled(rows, record_of(result).solutions, samples, np.random.default_rng(seed))
        fitted = list(refits(result, drawn, progress_bar.of(samples, report), seed))
    kept = [t for t in fitted if t is not None and t._structure == result.tire._structure]
    if len(kept) < max(samples / 2, 2):
        raise InputError(f"only {len(kept)} of {samples} resampled fits gave a like tire")
    if len(kept) < samples:
        remark(f"{samples - len(kept)} of {samples} resampled fits failed, and are left out")
    # No resampling shows the terms that the fit has left out.
    record, tires, random = record_of(result), stack(kept), np.random.default_rng(seed)
    for names, root in record.roots_of_doubts():
        moves = root @ random.normal(size=(len(names), len(tires)))
        tires = tires.replace(
            **{n: getattr(tires, n) + x for n, x in zip(names, moves, strict=True)}
        )
    return record.with_spans(tires)


def require_samples(samples: int) -> None:
    if not isinstance(samples, Integral) or not 2 <= samples <= _MOST_SAMPLES:
        raise InputError(f"a bootstrap takes 2 to {_MOST_SAMPLES:,} samples, not {samples!r}")


def refits(
    result: FitResult,
    datasets: Iterable[Measurements],
    advance: Callable[[float], None],
    seed: int | None = None,
) -> Iterator[Tire | None]:
    """Repeat a fit from its own result on each data set, whose rows carry their weights.

    A fit that fails gives None. With a `seed` it is a bootstrap, whose data sets all have the same
    conditions. Each fit then draws the means of its priors, so that the tires show their spread.
    """
    tire, record, recipe = result.tire, record_of(result), recipe_for(result.tire.model)
    options = changed(
        record.options,
        starts=min(record.options.starts, 8),
        nominal_load=float(tire.FNOMIN),
        nominal_pressure=nominal_pressure(tire) if "pressure" in recipe.conditions else None,
        temperature=bool(nominal_temperature(tire)),
        radius=float(typical.stripped(tire).UNLOADED_RADIUS) or None,
    )
    warm_start = None
    if recipe.can_warm_start:
        factors = {stage: solution.weight_factors for stage, solution in record.solutions.items()}
        emphasis = {stage: solution.emphasised for stage, solution in record.solutions.items()}
        warm_start = WarmStart(
            tire.coefficients(), result.frozen, factors, record.estimates, record.trail, emphasis
        )
    seeds = (None if seed is None else (seed, number) for number in itertools.count())
    tasks = (
        Task(data, options, float(tire.LONGVL), warm_start, next(seeds), is_repeat=True)
        for data in datasets
    )
    carcass = summary.beside_the_forces(tire)
    # A few left-out loads reuse the fit's program. A sample must not depend on how many are drawn.
    dtype = devices.search_dtype(1) if seed is None else np.float32
    for refit in stream(
        tasks if seed is None else driver.prepare_repeats(tasks), advance, _bare_result, dtype
    ):
        alike = refit.ok and refit.tire.channels == tire.channels
        yield with_info(refit.tire.replace(**carcass), tire.info) if alike else None


def _bare_result(job: driver.Job, state: State, _: Any) -> FitResult:
    return FitResult(tire=summary.bare_tire(job, state)._on_side(job.setup.options.side))


def _resampled(
    data: Measurements, solutions: Mapping[str, Solution], samples: int, random: np.random.Generator
) -> Iterator[Measurements]:
    sets, groups = row_sets(data.columns()), []
    sweep = np.zeros(len(data)) if data.sweep is None else np.nan_to_num(data.sweep)
    for rows in (np.flatnonzero(x) for x in (sets.cornering, sets.driven) if x.any()):
        order, edges = covariance.clusters(sweep[rows])
        groups.append((rows[order], np.diff(edges)))
        if covariance.has_few_sweeps(sweep[rows]):
            remark(
                f"with fewer than {covariance.FEWEST_SWEEPS} sweeps, stretches of rows are drawn "
                "instead, so errors of whole sweeps are underrated"
            )
    for _ in range(samples):
        weight = np.ones(len(data)) if data.weight is None else data.weight.copy()
        for rows, lengths in groups:
            counts = random.multinomial(len(lengths), np.full(len(lengths), 1 / len(lengths)))
            weight[rows] *= np.repeat(np.maximum(counts, _UNDRAWN_WEIGHT), lengths)
        columns = data.columns() | {"weight": weight}
        # Drawing rows cannot bring back the slow noise that the fit has absorbed, so it is added.
        for stage, solution in solutions.items():
            channel, own = stage[:2], solution.noise
            rows = sets.lateral if stage in ("fy", "mz", "mx") else sets.driven
            if own and own.correlated and rows.any():
                columns[channel] = columns[channel].copy()
                columns[channel][rows] += own.draw(int(rows.sum()), random)
        yield data._checked(**columns)


def band(source: FitResult | Tire, function: Callable[[Tire], Any], level: float = LEVEL) -> Band:
    """Find the confidence band of any curve or figure that follows from a tire.

    Args:
        source: A fit's result, whose standard errors are carried through to first order, or the
            batch of tires from `bootstrap`, whose quantiles are taken. A 90 % band needs 19 tires.
        function: A function that gives a number or an array for one tire, such as `lambda tire:
            tire.forces(4000.0, alpha=0.05).fy`.
        level: The probability that the band holds the true value at each point, between 0 and 1.

    Returns:
        A `Band` of NumPy arrays, in the unit and the shape of what `function` returns.
    """
    require_level(level)

    def at(tire: Tire) -> np.ndarray:
        value = function(Tire(tire._structure, unseen(tire._values), tire.info))
        if is_dataclass(value) or isinstance(value, dict):
            raise InputError(
                f"a band is of a number or an array, not of {type(value).__name__}; choose one "
                "field, as in tire.forces(fz, alpha=alpha).fy"
            )
        return np.asarray(value, float)

    with jax.enable_x64(True):
        if not isinstance(source, Tire):
            half = NormalDist().inv_cdf((1 + level) / 2) * _standard_error(source, at)
            middle = at(source.tire)
            return Band(middle - half, middle, middle + half)
        if not source.shape:
            raise InputError(
                "a band needs a fit's result, or a batch of tires; see mfjax.bootstrap"
            )
        vectors = np.reshape(source._values, (-1, source._values.shape[-1]))
        values = [at(Tire(source._structure, vector)) for vector in vectors]
    return central_quantiles(np.array(values), level, np)


def _standard_error(result: FitResult, at: Callable[[Tire], np.ndarray]) -> np.ndarray:
    """The standard error of `at`, by differences along the covariance's principal axes."""

    def variance(names: tuple[str, ...], matrix: np.ndarray) -> np.ndarray | float:
        values = np.array([getattr(tire, name) for name in names])
        size = np.sqrt(np.diag(matrix)) + 1e-150
        shares, axes = np.linalg.eigh(matrix / size / size[:, None])
        total = 0.0
        for step in _STEP * size * (axes * np.sqrt(np.maximum(shares, 0))).T[shares > 1e-14]:
            up, down = (
                at(tire.replace(**dict(zip(names, values + x, strict=True)))) for x in (step, -step)
            )
            total = total + ((up - down) / (2 * _STEP)) ** 2
        return total

    record = record_of(result)
    tire = record.with_spans(result.tire)
    return np.sqrt(covariance.total(record.covariances, record.beside_the_covariances(), variance))
