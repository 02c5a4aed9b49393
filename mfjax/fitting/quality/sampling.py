"""`sample`: many plausible tires around one, or within a fit's uncertainty.

Coefficients make up for each other along curved valleys. The covariance follows only the tangent,
on which a draw would be far from the data. So the outputs are drawn, to first order as in `band`,
and the coefficients of a plausible tire are fitted to each draw.
"""

import functools
import math
import re
from dataclasses import replace
from numbers import Integral
from statistics import NormalDist
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.analysis.bands import LEVEL, central_quantiles
from mfjax.analysis.checks.survey import working_loads
from mfjax.errors import InputError
from mfjax.fitting.result import FitResult, record_of
from mfjax.fitting.search.covariance import Covariance
from mfjax.models import ranges
from mfjax.models.arguments import as_key
from mfjax.models.backend.maths import JAX, NUMPY, Value
from mfjax.models.evaluation import named
from mfjax.models.interface import AS_FITTED
from mfjax.models.quantities import HELD_CONDITIONS, SLOPE, TESTED, Inputs
from mfjax.models.registry import definition, positions
from mfjax.models.tire import Tire
from mfjax.models.tuning import leeway

Span = tuple[Value, Value]
_MOST = 10**6
_USUAL = {"friction": (0.75, 1.25), "stiffness": (0.75, 1.35), "shape": (0.92, 1.08)}
_SHAPES = 1.1, 1.9
"""With a C between these, a curve has a peak and keeps its sign beyond it."""


def sample(
    source: Tire | FitResult,
    key: jax.Array | int,
    count: int,
    *,
    friction: Span | None = None,
    stiffness: Span | None = None,
    shape: Span | None = None,
) -> Tire:
    """Draw a batch of random tires, for domain randomisation. It works under `jit`.

    The last three arguments are each the least and the greatest value of a factor, which is drawn
    evenly in its logarithm. Each factor leaves the other two figures as they were. Their defaults
    hold only around a single tire, and other sources are scaled only on request.

    Args:
        source: A tire to vary, or a fit's result, whose draws spread as its `band` does. A fit
            that is too open for that is refused. From a batch, such as that of `bootstrap`, members
            are drawn with replacement.
        key: A key of `jax.random`, or a whole number as a seed.
        count: The number of tires, from 1 to a million.
        friction: The factor on the peak, which Fx and Fy share. The default is (0.75, 1.25).
        stiffness: The factor on the slope at the origin. The default is (0.75, 1.35).
        shape: The factor on C. The default is (0.92, 1.08), narrowed to keep C from 1.1 to 1.9.

    Returns:
        A batch of tires of the shape (count,).

    Examples:
        >>> mfjax.sample(mfjax.example_tire(), 0, 100, friction=(0.5, 1.1)).shape
        (100,)
    """
    tire = source.tire if isinstance(source, FitResult) and record_of(source) else source
    if not isinstance(tire, Tire) or len(tire.shape) > 1 or tire.shape == (0,):
        raise InputError("sample takes a tire, a batch of tires with one axis, or a fit's result")
    if not isinstance(count, Integral) or not 1 <= count <= _MOST:
        raise InputError(f"count is a whole number from 1 to {_MOST:,}, not {count!r}")
    given = {"friction": friction, "stiffness": stiffness, "shape": shape}
    usual = _USUAL if tire is source and not tire.shape else {}
    spans = usual | {name: x for name, x in given.items() if x is not None}
    of_source, of_factors = jax.random.split(as_key(key))
    values = _within(source, of_source, count) if isinstance(source, FitResult) else {}
    if isinstance(source, FitResult):
        tire = record_of(source).with_spans(tire)
    elif tire.shape:
        tire = tire[jax.random.randint(of_source, (count,), 0, len(tire))]
    for number, (figure, span) in enumerate(spans.items()):
        _require_span(figure, span)
        shares = jax.random.uniform(jax.random.fold_in(of_factors, number), (2, count))
        for channel, share in zip(SLOPE, shares, strict=True):
            share = shares[0] if figure == "friction" else share
            narrowed = figure == "shape" and shape is None
            low, high = _keeping_a_peak(tire, channel) if narrowed else span
            factor = low * (high / low) ** share
            for name, power in _scaled_by(tire, f"{channel} {figure}").items():
                values[name] = values.get(name, getattr(tire, name)) * factor**power
    return tire.replace(**values or {"FNOMIN": jnp.full(count, tire.FNOMIN)})


def _require_span(figure: str, span: Any) -> None:
    is_pair = isinstance(span, tuple | list) and len(span) == 2
    if is_pair and any(isinstance(x, jax.core.Tracer) for x in span):
        return
    if not is_pair or not 0 < span[0] <= span[1] < math.inf:
        raise InputError(f"{figure} is the least and the greatest factor, as in (0.5, 1.1)")


def _scaled_by(tire: Tire, figure: str) -> dict[str, int]:
    if (scaling := definition(tire._structure).scaling) is None:
        raise InputError(f"the model {tire.model!r} does not declare how to scale its curves")
    return {
        name: power
        for pattern, power in scaling[figure].items()
        for name in positions(tire._structure)
        if re.fullmatch(pattern, name)
    }


def _keeping_a_peak(tire: Tire, channel: str) -> Span:
    C = definition(tire._structure).shape(tire, Inputs(tire.FNOMIN), AS_FITTED, channel, JAX).C
    C = JAX.nonzero(jnp.abs(C))
    low, high = _USUAL["shape"]
    return jnp.clip(_SHAPES[0] / C, low, 1), jnp.clip(_SHAPES[1] / C, 1, high)


def _within(result: FitResult, key: jax.Array, count: int) -> dict[str, jax.Array]:
    """The fitted coefficients. Each stage takes one of its own draws."""
    if isinstance(result.tire._values, jax.core.Tracer):
        raise InputError("under jit, let the function close over the fit's result")
    values: dict[str, jax.Array] = {}
    for number, (names, own) in enumerate(draws(result)):
        stream = jax.random.fold_in(key, number)
        chosen = jax.random.choice(stream, own, (count,), replace=count > len(own))
        values.update(zip(names, jnp.unstack(chosen, axis=1), strict=True))
    for number, (channel, trust) in enumerate(record_of(result).trust.items(), len(values)):
        if trust.moves.softness:
            normal = jax.random.normal(jax.random.fold_in(key, number), (count,))
            factor = jnp.exp(trust.moves.softness * jnp.clip(normal, -3, 3))
            for name, power in _scaled_by(result.tire, f"{channel} stiffness").items():
                values[name] = values.get(name, getattr(result.tire, name)) * factor**power
    for number, (names, root) in enumerate(record_of(result).roots_of_doubts(), 2 * len(values)):
        moves = root @ jax.random.normal(jax.random.fold_in(key, number), (len(names), count))
        for name, move in zip(names, moves, strict=True):
            values[name] = values.get(name, getattr(result.tire, name)) + move
    return values


_DRAWS, _STEPS = 512, 12
_NUDGE = 1e-5
"""The step of a finite difference, in standard errors."""
_CLOSE, _FAR = 0.15, 1.0
"""A tire whose RMS miss is below the first is done, and one above the second is left out."""
_SPREAD = 0.75, 1.35
"""The span of the draws' spread over the band's, which may be left at one output in twenty."""
_C, _E, _SIZE = (1.0, 2.0), (-10.0, 1.0), (0.2, 5.0)
"""The spans of a plausible curve. The last is of its peak and slope, over the fitted ones."""
_MARGIN, _STEEPNESS = 0.02, 100.0
"""A penalty begins this far inside each span, and grows by this many standard errors a unit."""


@functools.lru_cache(4)
def draws(result: FitResult) -> list[tuple[tuple[str, ...], np.ndarray]]:
    """By stage: the names of its coefficients, and their values as (draws, names)."""
    blocks = (block for block in record_of(result).covariances if block.names)
    return [(block.names, _of_stage(result.tire, block)) for block in blocks]


def _of_stage(tire: Tire, block: Covariance) -> np.ndarray:
    # Mirrored and orthogonal draws have exactly the mean and the covariance that are asked for.
    half = np.random.default_rng(0).normal(size=(_DRAWS // 2, len(block.names)))
    half = np.linalg.qr(half)[0] * np.sqrt(len(half))
    moves = np.vstack([half, -half])
    with np.errstate(all="ignore"):
        outputs = _Outputs(tire, block)
        if outputs.count:
            moves, misses = _follow(outputs, moves)
            moves = moves[(misses < _FAR) & outputs.is_plausible(moves)]
            _require_spread(outputs(moves)[:, : outputs.count], outputs.channels)
    return outputs.centre + moves @ outputs.axes


def _require_spread(changes: np.ndarray, channels: list[str]) -> None:
    if len(changes) >= _DRAWS / 2:
        ends = central_quantiles(changes, LEVEL, np)
        spreads = (ends.high - ends.low) / (2 * NormalDist().inv_cdf((1 + LEVEL) / 2))
        if np.mean((_SPREAD[0] <= spreads) & (spreads <= _SPREAD[1])) >= 0.95:
            return
    raise InputError(
        f"this fit leaves the coefficients of {' and '.join(map(str.capitalize, channels))} too "
        "open to draw plausible tires from its standard errors; sample from "
        "mfjax.bootstrap(result, data) instead"
    )


def _follow(outputs: "_Outputs", linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The moves whose outputs are the first-order ones of `linear`, and the RMS of their misses.

    It is Levenberg and Marquardt's method for all draws at once. A draw that misses on the tangent
    starts from the fitted tire, and each step is corrected once for the valley's bend.
    """
    targets = linear @ outputs.slopes

    def missed(moves: np.ndarray, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        errors = outputs(moves) - targets[rows]
        return errors, np.sqrt(np.sum(errors**2, axis=1) / outputs.count)

    is_done = missed(linear, slice(None))[1] < _CLOSE
    moves, going = linear * is_done[:, None], np.flatnonzero(~is_done)
    errors, misses = missed(moves, slice(None))
    damping = np.full(len(moves), 1e-4 * outputs.count)
    for step in range(_STEPS):
        if not len(going):
            break
        start, before, own = moves[going], misses[going], damping[going]
        slopes = outputs.slopes_at(start if step else start[:1])
        gram, first = slopes @ slopes.mT, errors[going]
        damping[going] *= 100  # This stays only where no trial is better.
        for factor in (0.1, 1, 10):
            inverse = np.linalg.inv(gram + factor * own[:, None, None] * outputs.metric)
            trial, left = start, first
            for _ in range(2):
                trial = trial - (inverse @ (slopes @ left[..., None]))[..., 0]
                left, miss = missed(trial, going)
                better = miss < misses[going]
                rows = going[better]
                moves[rows], errors[rows], misses[rows] = trial[better], left[better], miss[better]
                damping[rows] = factor * own[better]
        after = misses[going]
        going = going[(after > _CLOSE) & ((after < 0.97 * before) | (after == before))]
    return moves, misses


def _axes(block: Covariance) -> tuple[np.ndarray, np.ndarray]:
    """Axes on which both covariances are diagonal, as rows, and the two variances on each."""
    size = np.array(list(block.errors().values())) + 1e-150
    white, clustered = (x / size / size[:, None] for x in (block.white, block.clustered))
    variances, turn = np.linalg.eigh(white + clustered)
    lengths = np.sqrt(np.maximum(variances, 1e-14))
    shares, again = np.linalg.eigh(turn.T @ white @ turn / lengths / lengths[:, None])
    both = np.clip([shares, 1 - shares], 0, 1)
    larger = both.max(axis=0)
    return (turn * lengths @ again * np.sqrt(larger)).T * size, both / larger


def _points(tire: Tire) -> Inputs:
    """Conditions of ordinary use, as many within the tested ranges, and the extreme loads."""
    usual, random = leeway.usual_points(tire), np.random.default_rng(0)
    loads = np.repeat(working_loads(tire)[[0, -1]], 2)
    sides = np.array([-0.1, 0.1, -0.1, 0.1])
    extremes = ranges.nominal_inputs(tire) | {"fz": loads, "kappa": sides, "alpha": sides}
    columns = {}
    for name, x in vars(usual).items():
        if np.ndim(x):
            span, tested = ranges.tested(tire, name) if name in TESTED else None, x
            if span:
                is_held = name in HELD_CONDITIONS
                tested = random.uniform(*span, len(x)) if is_held else np.clip(x, *span)
            columns[name] = np.hstack([x, tested, extremes.get(name, 0.0) + 0 * loads])
    return replace(usual, **columns)


class _Outputs:
    """What a stage moves: forces with their peaks and slopes, or else moments.

    A move is a row of multiples of `axes`. A standard normal one has the fit's uncertainty.

    Attributes:
        count: The number of outputs. The penalties on implausible curves come after them.
        slopes: Their derivatives at the fitted tire, as (axes, outputs and penalties).
        metric: Marquardt's measure of a move, by the effect of each coefficient alone.
    """

    def __init__(self, tire: Tire, block: Covariance) -> None:
        self._model, self._names = definition(tire._structure), block.names
        self._p, self._points = named(tire._values, tire._structure), _points(tire)
        self._curves = {
            channel: self._model.shape(self._p, self._points, AS_FITTED, channel, NUMPY)
            for channel in SLOPE
            if channel in tire.channels
        }
        self.centre = np.array([getattr(self._p, name) for name in block.names])
        self.axes, variances = _axes(block)
        nudges = _NUDGE * np.eye(len(self.axes) + 1, len(self.axes), -1)
        moved = [c for c in tire.channels if np.ptp(self._at(nudges, [c])[0], axis=0).any()]
        self.channels = [c for c in moved if c in SLOPE] or moved
        values, excess = self._at(nudges, self.channels)
        slopes = (values[1:] - values[0]) / _NUDGE
        error = np.sqrt(np.max(variances @ slopes**2, axis=0))
        # A smaller error than this is lost in the rounding of the differences.
        self._kept = error > 1e-8 * np.abs(values[0])
        self._fitted, self._error = values[0, self._kept], error[self._kept]
        self._excess_of_fit, self.count = excess[0], len(self._error)
        if self.count:
            # The larger variance on every axis is more than the larger of the two in total.
            slopes = slopes[:, self._kept] / self._error
            surplus = np.median(np.linalg.norm(slopes, axis=0))
            effects = np.sqrt(np.mean(np.linalg.solve(self.axes, slopes) ** 2, axis=1))
            self.axes /= surplus
            self.metric = (self.axes * effects**2) @ self.axes.T
            self.slopes = np.hstack([slopes / surplus, np.zeros_like(excess[1:])])

    def __call__(self, moves: np.ndarray) -> np.ndarray:
        """The changes of the outputs, in standard errors, and then the penalties."""
        values, excess = self._at(moves, self.channels)
        # A fitted tire that is itself within a margin is hardly pushed.
        free = np.maximum(self._excess_of_fit + 0.75 * _MARGIN, 0)
        penalties = _STEEPNESS * np.maximum(excess + _MARGIN - free, 0)
        return np.hstack([(values[:, self._kept] - self._fitted) / self._error, penalties])

    def slopes_at(self, moves: np.ndarray) -> np.ndarray:
        here, nudges = self(moves), _NUDGE * np.eye(len(self.axes))
        return np.nan_to_num(np.stack([self(moves + x) - here for x in nudges], axis=1) / _NUDGE)

    def is_plausible(self, moves: np.ndarray) -> np.ndarray:
        """Whether each curve stays in its spans, or gets no further from them than the fit did."""
        allowed = np.maximum(self._excess_of_fit, 0) + 1e-9
        return np.all(self._at(moves, self.channels)[1] <= allowed, axis=1)

    def _at(self, moves: np.ndarray, channels: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """For each move: the outputs, and how far the curves go beyond each end of their spans."""
        p, zeros = self._p, np.zeros((len(moves), np.size(self._points.fz)))
        vars(p).update(
            zip(self._names, (self.centre + moves @ self.axes).T[..., None], strict=True)
        )
        forces = self._model.forces(p, self._points, "capped", NUMPY)
        values, excess = [zeros[:, :0], *(getattr(forces, c) + zeros for c in channels)], []
        for channel in (c for c in channels if c in SLOPE):
            new = self._model.shape(p, self._points, AS_FITTED, channel, NUMPY)
            old = self._curves[channel]
            values += [(x + zeros)[:, ::4] for x in (new.D, new.stiffness)]
            figures = new.C, new.E, new.D / old.D, new.stiffness / old.stiffness
            for x, (low, high) in zip(figures, (_C, _E, _SIZE, _SIZE), strict=True):
                excess += [low - np.min(x + zeros, axis=1), np.max(x + zeros, axis=1) - high]
        return np.hstack(values), np.reshape(excess, (len(excess), len(moves))).T
