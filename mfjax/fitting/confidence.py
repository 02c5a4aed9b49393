"""Sampled tires, and confidence bands on anything that follows from a tire."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import is_dataclass, replace
from numbers import Integral
from statistics import NormalDist
from typing import Any

import jax
import numpy as np

from mfjax.analysis.bands import Band
from mfjax.errors import InputError, remark
from mfjax.fitting import descent, many, screening, uncertainty
from mfjax.fitting import progress as progress_bar
from mfjax.fitting.result import FitResult, record_of
from mfjax.fitting.stage import Solution
from mfjax.fitting.starts import stratified
from mfjax.measurements.container import Measurements
from mfjax.measurements.row_sets import row_sets
from mfjax.models.tire import Tire, stack

_MOST_SAMPLES, _MOST_ROWS = 100_000, 20_000
_UNDRAWN_WEIGHT = 0.02
"""Keeps every load and camber in every sample, so that all fit the same terms."""
_STEP = 0.01
"""Of a standard error."""


def bootstrap(
    result: FitResult,
    data: Measurements,
    *,
    samples: int = 100,
    seed: int = 0,
    progress: bool | None = None,
) -> Tire:
    """A batch of tires that the test could as well have given, for `band` or `jax.vmap`.

    Each is the fit repeated on sweeps drawn with replacement, since errors are correlated within
    a sweep. Longer data are thinned to 20,000 rows.

    Args:
        data: Those that `result` was fitted to.
    """
    require_samples(samples)
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"the seed must be a whole number from 0 up, not {seed!r}")
    descent.require_by_row(record_of(result).options.cost(), "a bootstrap")
    rows = screening.usable(data, record_of(result).options.weights, lambda remark: None)
    rows = rows[stratified(np.arange(len(rows)), _MOST_ROWS)]
    with progress_bar.bar(progress) as report:
        drawn = _resampled(rows, record_of(result).solutions, samples, np.random.default_rng(seed))
        tires = list(refits(result, drawn, progress_bar.of(samples, report), seed))
    kept = [t for t in tires if t is not None and t._structure == result.tire._structure]
    if len(kept) < max(samples / 2, 2):
        raise InputError(f"only {len(kept)} of {samples} resampled fits gave a like tire")
    if len(kept) < samples:
        remark(f"{samples - len(kept)} of {samples} resampled fits failed, and are left out")
    return stack(kept)


def require_samples(samples: int) -> None:
    if not isinstance(samples, Integral) or not 2 <= samples <= _MOST_SAMPLES:
        raise InputError(f"a bootstrap takes 2 to {_MOST_SAMPLES:,} samples, not {samples!r}")


def refits(
    result: FitResult,
    datasets: Iterable[Measurements],
    advance: Callable[[float], None],
    seed: int | None = None,
) -> Iterator[Tire | None]:
    """The fit repeated from its own result, on rows that bear their weights. None if it fails.

    With a `seed`, each fit draws its priors at random, so that the tires show their spread too.
    """
    tire, options = result.tire, record_of(result).options
    again = replace(
        options,
        starts=min(options.starts, 8),
        weights="own",
        nominal_load=float(tire.FNOMIN),
        nominal_pressure=float(tire.NOMPRES) or None if tire.model in ("mf61", "mf62") else None,
        _nominal_speed=float(tire.LONGVL),
        _earlier=result,
    )
    tasks = (
        (data, again if seed is None else replace(again, _draw=(seed, number)))
        for number, data in enumerate(datasets)
    )
    for found in many.stream(tasks, advance):
        yield found.tire if found.ok and found.tire.channels == tire.channels else None


def _resampled(
    data: Measurements, solutions: Mapping[str, Solution], samples: int, random: np.random.Generator
) -> Iterator[Measurements]:
    sets, groups = row_sets(data), []
    sweep = np.zeros(len(data)) if data.sweep is None else np.nan_to_num(data.sweep)
    for rows in (np.flatnonzero(x) for x in (sets.cornering, sets.driven) if x.any()):
        order, edges = uncertainty.clusters(sweep[rows])
        groups.append((rows[order], np.diff(edges)))
        if uncertainty.has_few_sweeps(sweep[rows]):
            remark(
                f"with fewer than {uncertainty.FEWEST_SWEEPS} sweeps, stretches of rows are drawn "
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
                columns[channel][rows] += own.draw(rows.sum(), random)
        # These rows have passed the checks of their units.
        yield Measurements._of(columns, {"files": []})


def band(source: FitResult | Tire, function: Callable[[Tire], Any], level: float = 0.95) -> Band:
    """The confidence band of any curve or figure, as NumPy arrays `.low`, `.median` and `.high`.

    Args:
        source: A fit's result, whose standard errors are carried through to first order, or the
            batch of tires from `bootstrap`, whose quantiles are taken.
        function: From one tire to a number or an array, as in `lambda t: t.forces(fz, alpha=a).fy`.
    """
    if not 0 < level < 1:
        raise InputError(f"a band's level is a share, such as 0.95, not {level}")

    def at(tire: Tire) -> np.ndarray:
        found = function(tire)
        if is_dataclass(found) or isinstance(found, dict):
            raise InputError(
                f"a band is of a number or an array, not of {type(found).__name__}; choose one "
                "field, as in tire.forces(fz, alpha=alpha).fy"
            )
        return np.asarray(found, float)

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
    # Of all rules for few samples, this one leaves the right share outside on average.
    return Band(*np.quantile(values, [(1 - level) / 2, 0.5, (1 + level) / 2], 0, method="weibull"))


def _standard_error(result: FitResult, at: Callable[[Tire], np.ndarray]) -> np.ndarray:
    """By differences along the covariance's own axes, where nothing cancels."""
    variances = []
    for kind in ("white", "clustered"):
        total = 0.0
        for block in record_of(result).covariances:
            values = np.array([getattr(result.tire, name) for name in block.names])
            size = np.array(list(block.errors().values())) + 1e-150
            shares, axes = np.linalg.eigh(getattr(block, kind) / size / size[:, None])
            for step in _STEP * size * (axes * np.sqrt(np.maximum(shares, 0))).T[shares > 1e-14]:
                up, down = (
                    at(result.tire.replace(**dict(zip(block.names, values + x, strict=True))))
                    for x in (step, -step)
                )
                total = total + ((up - down) / (2 * _STEP)) ** 2
        variances.append(total)
    return np.sqrt(np.maximum(variances[0], variances[1]))
