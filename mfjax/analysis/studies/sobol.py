"""Global sensitivity: Sobol indices, by Saltelli's (2010) and Jansen's estimators.

The samples are independent scramblings of a Sobol sequence, whose spread gives the intervals. Only
running sums are kept, so memory does not grow with their number.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any

import jax
import numpy as np

from mfjax.analysis.bands import LEVEL, require_level
from mfjax.analysis.studies import outputs
from mfjax.analysis.studies.outputs import Output
from mfjax.analysis.studies.trends import require_load
from mfjax.errors import InputError, first_few, remark
from mfjax.models.arguments import as_input, require_bounds, require_seed, unseen
from mfjax.models.backend.programs import program
from mfjax.models.backend.tiles import in_threads
from mfjax.models.batches import Named
from mfjax.models.quantities import INPUTS
from mfjax.models.registry import definition
from mfjax.models.tire import Tire

MOST_SAMPLES = 2**30
_SCRAMBLINGS = 16
_NUMBERS_AT_ONCE, _CARS_AT_ONCE = 2**14, 8


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Sobol:
    """The result of `sobol`. Every array has the shape of the output.

    Attributes:
        first: By name: the share of the output's variance [-] that a coefficient explains alone.
        total: By name: the share that it explains together with all its interactions.
        first_error: Half the width of the confidence interval of each first-order index.
        total_error: Half the width of the confidence interval of each total index.
        mean: The output's mean over the ranges, in its SI unit.
        variance: The output's variance, in the square of that unit.
        ranking: The names by their total index, with the largest first.
    """

    first: dict[str, np.ndarray]
    total: dict[str, np.ndarray]
    first_error: dict[str, np.ndarray] = field(repr=False)
    total_error: dict[str, np.ndarray] = field(repr=False)
    mean: np.ndarray
    variance: np.ndarray
    ranking: tuple[str, ...] = field(metadata={"static": True})


def sobol(
    tire: Tire | Any,
    output: Output,
    ranges: Mapping[str, tuple[float, float]],
    *,
    samples: int | None = None,
    level: float = LEVEL,
    seed: int = 0,
    **inputs: Any,
) -> Sobol:
    """First-order and total Sobol indices, for independent, uniform ranges. It works in float64.

    A fitted tire's coefficients are not independent, and a remark says so. To learn how uncertain
    a fit leaves an output, use `mfjax.band`.

    Args:
        tire: One tire of any model, or one vehicle.
        output: The name of an output, or a function of the tire or the vehicle, as in `local`.
        ranges: (low, high) by coefficient. An input such as fz may have a range too, in SI units.
            A vehicle's coefficients and fields are named as in `local`.
        samples: The number of samples, which is rounded up to a power of two. Each costs two
            evaluations, and one more for each range. By default it is 8,192, or 512 for a vehicle.
        level: The confidence level of the intervals.
        seed: The same seed gives the same indices.
        **inputs: The inputs of the output that are held, as in `local`.

    Returns:
        A `Sobol`.
    """
    from scipy.stats import qmc, t

    function, given = outputs.resolve(tire, output, inputs)
    low, high = _box(tire, ranges, function, given)
    is_tire = isinstance(tire, Tire)
    samples = (8192 if is_tire else 512) if samples is None else samples
    if not isinstance(samples, Integral) or not 4 * _SCRAMBLINGS <= samples <= MOST_SAMPLES:
        raise InputError(f"samples must be an integer from {4 * _SCRAMBLINGS} to {MOST_SAMPLES:,}")
    require_level(level)
    require_seed(seed)
    names, size = tuple(ranges), len(ranges)
    each = 1 << (-(-int(samples) // _SCRAMBLINGS) - 1).bit_length()
    with jax.enable_x64(True):
        run = partial(_outputs, function, names, *unseen((tire, given)))
        width = np.broadcast(0, *given.values()).size
        if not is_tire:
            run = partial(_in_parts, run)
        elif callable(output):
            width = jax.eval_shape(run, np.zeros((1, size))).size
        block = min(each, 1 << max(_NUMBERS_AT_ONCE // ((size + 2) * width), 1).bit_length() - 1)
        centre, totals = None, []
        for random in np.random.default_rng(seed).spawn(_SCRAMBLINGS):
            sequence, sums = qmc.Sobol(2 * size, rng=random), 0.0
            for _ in range(each // block):
                points = _design(low + (high - low) * sequence.random(block).reshape(-1, 2, size))
                values = np.asarray(run(points.reshape(-1, size)))
                if not np.isfinite(values).all():
                    raise InputError(
                        f"the output is not finite everywhere within these ranges; "
                        f"{outputs.why_not_finite(tire)}"
                    )
                # Sums about a value near the mean lose no digits.
                centre = values.mean(axis=0) if centre is None else centre
                sums = sums + _moments(
                    (values - centre).reshape(size + 2, block, *values.shape[1:])
                )
            totals.append(sums * block / each)
    means = np.stack(totals)
    whole = means.mean(axis=0)
    variance = whole[1] - whole[0] ** 2
    if not np.any(variance > 1e-28 * np.square(centre)):
        raise InputError(f"the output does not vary with {', '.join(names)}")
    # The jackknife: each scrambling left out in turn.
    without = [_indices((_SCRAMBLINGS * whole - own) / (_SCRAMBLINGS - 1)) for own in means]
    spread = np.std(without, axis=0) * np.sqrt(_SCRAMBLINGS - 1)
    indices, errors = _indices(whole), spread * t.ppf((1 + level) / 2, _SCRAMBLINGS - 1)
    order = np.argsort(-indices[1].reshape(size, -1).mean(axis=1), kind="stable")
    first, total, first_error, total_error = (
        {names[i]: x[i] for i in order} for x in (*indices, *errors)
    )
    _remark_on_dependence(tire, names)
    return Sobol(first, total, first_error, total_error, centre + whole[0], variance, tuple(total))


def _in_parts(run: Callable[[np.ndarray], jax.Array], points: np.ndarray) -> np.ndarray:
    """A vehicle's function takes much memory and time, so each core gets a few points at once."""
    parts = np.resize(points, (-(-len(points) // _CARS_AT_ONCE), _CARS_AT_ONCE, points.shape[1]))
    values = [np.asarray(run(parts[0])), *in_threads(lambda x: np.asarray(run(x)), list(parts[1:]))]
    return np.concatenate(values)[: len(points)]


def _remark_on_dependence(tire: Any, names: tuple[str, ...]) -> None:
    """Inputs and scaling factors can be set one by one, but a fit trades the others off."""
    tire = getattr(tire, "tire", tire)
    table = definition(tire._structure).coefficients if isinstance(tire, Tire) else {}
    own = dict.fromkeys(name.rpartition(".")[2] for name in names)
    fitted = [
        x for x in own if x in table and "SCALING" not in table[x].section and x != "INFLPRES"
    ]
    if len(fitted) > 1:
        remark(
            f"Sobol indices vary {first_few(fitted, 3)} independently, but in a fitted tire these "
            "coefficients are correlated. The indices tell what moves the output, and not how "
            "uncertain the fit leaves it; for that, take a band of sampled tires"
        )


def _box(tire: Named, ranges: Any, function: outputs.Subject, given: Any) -> np.ndarray:
    """The ends of the ranges, which must pass the checks that a traced value would escape."""
    if not isinstance(ranges, Mapping) or not ranges:
        raise InputError("give at least one range, as in {'PDY1': (0.9, 1.1)}")
    own = tire._named([name for name in ranges if name not in (*given, *function.inputs)])
    for name, pair in ranges.items():
        require_bounds(name, pair)
        low, high = pair
        if low == high:
            raise InputError(f"the range of {name}, from {low:g} to {high:g}, is empty")
        if name == "fz":
            require_load(low)
        for end in map(float, pair):
            if name in own:
                tire._varied({name: end})
            elif name in function.inputs and name in INPUTS:
                as_input(name, end)
    return np.array([tuple(pair) for pair in ranges.values()], float).T


def _design(pairs: np.ndarray) -> np.ndarray:
    """Two samples A and B, and then A with each column in turn from B."""
    A, B = pairs[:, 0], pairs[:, 1]
    swapped = np.eye(A.shape[1], dtype=bool)[:, None]
    return np.concatenate([[A, B], np.where(swapped, B, A)])


@program(2)
def _outputs(
    function: outputs.Subject, names: tuple[str, ...], tire: Named, inputs: Any, points: jax.Array
) -> jax.Array:
    def at(point: jax.Array) -> jax.Array:
        return outputs.evaluate(function, names, point, tire, inputs)

    return jax.vmap(at)(points) if isinstance(tire, Tire) else jax.lax.map(at, points)


def _moments(values: np.ndarray) -> np.ndarray:
    """The means of f and f², and for each column those of its step, times f(B), and squared."""
    steps = values[2:] - values[0]
    both = values[:2].mean(axis=(0, 1)), (values[:2] ** 2).mean(axis=(0, 1))
    return np.concatenate([both, *(x.mean(axis=1) for x in (steps, values[1] * steps, steps**2))])


def _indices(moments: np.ndarray) -> np.ndarray:
    mean, variance = moments[0], moments[1] - moments[0] ** 2
    steps, products, squares = np.split(moments[2:], 3)
    return np.stack([products - mean * steps, squares / 2]) / np.where(variance > 0, variance, 1.0)
