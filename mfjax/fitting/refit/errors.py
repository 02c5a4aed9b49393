"""The RMSE, the misfit and the standard errors of one member at its optimum."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp

from mfjax.analysis.findings import ROUGH_ERROR, UNSOUND_ERROR
from mfjax.fitting.lsq import algebra
from mfjax.fitting.lsq.kernel import with_jacobian
from mfjax.fitting.refit import problem
from mfjax.fitting.refit.problem import STRETCHES, ByName, Member, Rows, Scales, Spec
from mfjax.models.backend.compiler import as_rows, padded_rows, product
from mfjax.models.backend.maths import JAX
from mfjax.models.formula import angle
from mfjax.models.quantities import SLOPE
from mfjax.models.registry import definition

_LEAST_PIVOT = 64
"""A coefficient is undetermined if others mimic its effect to within this many roundings."""
_NEAR_PEAK, _SHOWS_PEAK = 0.9, 0.05
"""Below this share of its peak, a curve shows the peak only by its bend, which falls with up to the
fourth power of the peak. With a relative error beyond the second figure, that bend is under five
deviations from none. The peak may then be any higher, however small its standard error is.
"""


def rmse(spec: Spec, member: Member, point: jax.Array) -> ByName:
    """By channel: the weighted root mean square of the errors, or NaN if it has no rows."""
    rows, by_channel = problem.rows_of(spec, member), {}
    for channel, error in problem.errors(spec, member.values, point, rows).items():
        weight = rows.weight[channel]
        by_channel[channel] = jnp.where(weight.sum() > 0, problem.rms(error, weight), jnp.nan)
    return by_channel


def misfits(spec: Spec, member: Member, point: jax.Array) -> jax.Array:
    """Whether the errors of any channel are large beside its peak in these rows.

    An error that neighbouring rows share does not average out, so it has a lower limit than noise.
    The peak is the lower of the measured and the fitted one, so no wild row or curve can raise it.
    """
    member, point = jax.lax.stop_gradient((member, point))
    rows = problem.rows_of(spec, member)
    errors = problem.errors(spec, member.values, point, rows)
    peaks, faults = {}, []
    for name, y in rows.measured.items():
        both = jnp.abs(jnp.stack([y, y + errors[name]])) * (rows.weight[name] > 0)
        peaks[name] = both.max(axis=1).min()
    peaks = problem.shared_by_forces(peaks)
    for name, x in errors.items():
        weight, peak = rows.weight[name], peaks[name]
        typical = problem.typical(spec, x, weight)
        # Noise drops out of the product of neighbours' errors, and a wild row is cut short.
        x, pairs = jnp.clip(x, -3 * typical, 3 * typical), jnp.minimum(weight[1:], weight[:-1])
        lasts = jnp.sum(pairs * x[1:] * x[:-1]) > (ROUGH_ERROR * peak) ** 2 * pairs.sum()
        faults.append(weight.any() & (lasts | (typical > UNSOUND_ERROR * peak)))
    return jnp.stack(faults).any()


def stderr(spec: Spec, member: Member, point: jax.Array) -> jax.Array:
    """For each free coefficient, the larger of two standard errors, as in `fit`.

    One assumes independent errors, with a variance for each channel. The other compares stretches
    of neighbouring rows, and so allows for uneven noise and for correlation within a stretch.
    """
    rows = problem.rows_of(spec, member)
    scales = problem.scales_for(spec, rows, problem.errors(spec, member.values, point, rows))

    def of_tile(tile: Rows) -> dict[str, tuple[jax.Array, ...]]:
        return {name: _sums(spec, member, point, scales, tile, name) for name in tile.measured}

    grams, scores, squares, inliers = zip(
        *problem.by_tile(spec, of_tile, rows).values(), strict=True
    )
    grams = tuple(gram.sum(axis=0) for gram in grams)
    count = sum(problem.counts(rows).values())
    fixed = jnp.stack([_is_fixed(member, name) for name in spec.free])
    inverse, determined = _inverse(jnp.where(fixed | fixed[:, None], 0, sum(grams)))
    spare = count - jnp.sum(~fixed)
    noise = sum(
        gram * square.sum() / JAX.nonzero(kept.sum())
        for gram, square, kept in zip(grams, squares, inliers, strict=True)
    )
    white = product(product(inverse, noise), inverse)
    # Each tile gave STRETCHES parts, and neighbouring parts make up one stretch of all the rows.
    by_stretch = jnp.reshape(sum(scores), (STRETCHES, spec.tiles, -1)).sum(axis=1)
    clustered = algebra.sandwich(by_stretch, inverse, product)

    def error_of(slopes: jax.Array) -> jax.Array:
        """The standard errors of figures whose slopes by the coefficients are these columns."""
        variances = ((product(x, slopes) * slopes).sum(0) for x in (white, clustered))
        return problem.root(jnp.maximum(*variances) * count / jnp.maximum(spare, 1))

    for force in (name for name in SLOPE if name in rows.measured):
        slopes, used = _peak(spec, *jax.lax.stop_gradient((member.values, point, rows)), force)
        relative = error_of(slopes[:, None])
        is_open = (used < _NEAR_PEAK * (1 + relative)) & (relative > _SHOWS_PEAK)
        determined &= ~(is_open & (slopes != 0))
    each = error_of(jnp.eye(len(point), dtype=point.dtype))
    return jnp.select([fixed, determined & (spare > 0)], [0.0, each], jnp.inf)


def _peak(
    spec: Spec, values: jax.Array, point: jax.Array, rows: Rows, force: str
) -> tuple[jax.Array, jax.Array]:
    """The slopes of the logarithm of a force's RMS peak, and the largest share of it in use."""

    def of_tile(tile: Rows) -> tuple[jax.Array, ...]:
        def peak(point: jax.Array) -> tuple[jax.Array, jax.Array]:
            p, weight = problem.coefficients(spec, values, jnp.unstack(point)), tile.weight[force]
            curve = definition(spec.structure).shape(
                p, problem.inputs_of(tile), "capped", force, JAX
            )
            phase = jnp.abs(angle(curve.B, curve.C, curve.E, curve.u, JAX)) * (weight > 0)
            return jnp.sum(weight * curve.D**2), phase.max()

        (mean, phase), slopes = jax.value_and_grad(peak, has_aux=True)(point)
        return slopes, mean, phase

    slopes, mean, phase = problem.by_tile(spec, of_tile, rows)
    return slopes.sum(0) / JAX.nonzero(2 * mean.sum()), JAX.sin(
        jnp.minimum(phase.max(), jnp.pi / 2)
    )


def _sums(
    spec: Spec, member: Member, point: jax.Array, scales: Scales, tile: Rows, channel: str
) -> tuple[jax.Array, ...]:
    """The sums of an M-estimate's sandwich. ψ is the slope of half the loss, and ψ′ is its slope.

    They are Σ w·ψ′·JᵀJ, Σ w·ψ·J for each part of the tile, Σ w·ψ², and Σ ψ′.
    """

    def error(unknowns: Sequence[jax.Array]) -> jax.Array:
        p = problem.coefficients(spec, member.values, unknowns)
        return problem.error(spec, p, tile, channel)

    weight = tile.weight[channel]
    *columns, missed = with_jacobian(error, point, jnp.ones_like(weight))
    loss = functools.partial(problem.residual, spec, scales, channel)
    slope = jax.grad(lambda x: jnp.sum(loss(x) ** 2) / 2)
    psi, bend = jax.jvp(slope, (missed,), (jnp.ones_like(weight),))
    bend = jnp.maximum(bend, 0) * (weight > 0)
    jacobian, count = as_rows(padded_rows(columns)), len(columns)
    parts = (jacobian[:count] * (weight * psi)).reshape(count * STRETCHES, -1)
    scores = product(parts, jnp.ones_like(parts[0])).reshape(count, STRETCHES)
    gram = product(jacobian * (weight * bend), jacobian.T)
    return gram[:count, :count], scores.T, jnp.sum(weight * psi * psi), bend.sum()


def _is_fixed(member: Member, name: str) -> jax.Array:
    low, high = member.bounds.get(name, (0, 1))
    return jnp.equal(low, high)


def _inverse(gram: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The inverse of JᵀJ, and whether the rows determine each coefficient."""
    epsilon, diagonal = jnp.finfo(gram.dtype).eps, jnp.diag(gram)
    unit = jnp.where(diagonal > 0, jax.lax.rsqrt(jnp.where(diagonal > 0, diagonal, 1)), 0)
    identity = jnp.eye(len(gram), dtype=gram.dtype)
    ridge = jnp.where(diagonal > 0, 8 * epsilon, 1) * identity
    factor = jax.lax.linalg.cholesky(gram * unit * unit[:, None] + ridge)
    inverse = jax.scipy.linalg.cho_solve((factor, True), identity)
    determined = (diagonal > 0) & (jnp.diag(inverse) * epsilon * _LEAST_PIVOT < 1)
    return inverse * unit * unit[:, None], determined
