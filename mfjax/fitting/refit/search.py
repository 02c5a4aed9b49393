"""The optimum of one member, its errors, and how it moves with the data, weights, bounds and tire.

At the optimum θ the cost's gradient g(θ, data) is zero, so dθ = −H⁻¹·dg with H = ∂g/∂θ. With noise,
JᵀJ is only roughly H, so H is the true Hessian. A coefficient on its bound moves with that bound.
"""

import functools
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.analysis.findings import ROUGH_ERROR, UNSOUND_ERROR
from mfjax.fitting.lsq import algebra, devices, lm
from mfjax.fitting.lsq.kernel import gram, with_jacobian
from mfjax.fitting.lsq.losses import Loss
from mfjax.fitting.refit import problem
from mfjax.fitting.refit.arguments import Box, box_of
from mfjax.fitting.refit.problem import STRETCHES, ByName, Member, Rows, Scales, Spec
from mfjax.fitting.search.stage import latin_hypercube
from mfjax.measurements.design import clipping
from mfjax.models.arguments import is_impossible
from mfjax.models.backend.compiler import as_rows, product
from mfjax.models.backend.maths import JAX
from mfjax.models.formula import angle
from mfjax.models.quantities import SLIP_OF, SLOPE
from mfjax.models.registry import definition

_MOST_STEPS, _MOST_ROUNDS = 300, 30
_TOLERANCES = {4: 1e-4, 8: 1e-11}
"""By the bytes of a number: the relative change in cost at which the search ends."""
_OFF_BOUND = 1e-4
_MOST_MISSED = 0.5
"""A result is thrown away if its errors have more than this share of the data's mean square."""


class Status(IntEnum):
    """How the fit of one member ended. With 2, 3 and 4 it keeps the coefficients that it had."""

    CONVERGED = 0
    STEP_LIMIT = 1
    """The search had not converged."""
    TOO_FEW_ROWS = 2
    """There are fewer measured values than free coefficients."""
    INVALID = 3
    """A value is infinite or not in SI, a weight is negative, or a bound is out of order."""
    UNEXPLAINED = 4
    """The best tire explains under half of the data, as with a wrong sign or with noise alone."""
    MISFIT = 5
    """The errors are large beside the fitted peak, or a sensor is clipped."""
    UNDETERMINED = 6
    """The rows leave a free coefficient open, and its standard error is infinite."""


class Optimum(NamedTuple):
    point: jax.Array
    side: jax.Array
    """For each coefficient: -1 on its lower bound, 1 on its upper bound, and otherwise 0."""
    status: jax.Array


def optimum(spec: Spec, member: Member) -> Optimum:
    rows, box = problem.rows_of(spec, member), box_of(spec, member)
    tolerance = _TOLERANCES[box.start.dtype.itemsize]
    usable = _is_valid(member, box)
    enough = sum(problem.counts(rows).values()) >= jnp.sum(box.scale > 0)
    # The solver's unknowns are the changes from the start, in units of the box's scale.
    origin = jnp.clip(box.start, box.low, box.high)
    ends = tuple((x - origin) / JAX.nonzero(box.scale) for x in (box.low, box.high))

    def descend(scales: Scales, start: jax.Array) -> lm.State:
        def quadratic(change: jax.Array) -> lm.Quadratic:
            moments = _moments(spec, member, rooted, scales, origin + change * box.scale)
            return lm.Quadratic.of(moments, box.scale)

        steps = jnp.where(usable & enough, _MOST_STEPS, -1)
        # Under `shard_map`, a loop's first state must vary over the same devices as its last.
        return lm.minimise(quadratic, start + jnp.zeros_like(steps), steps, tolerance, ends)

    def errors_at(state: lm.State) -> problem.ByName:
        return problem.errors(spec, member.values, origin + state.point * box.scale, rows)

    rooted = rows._replace(weight=jax.tree.map(jnp.sqrt, rows.weight))
    starts = (_starts(spec, box) - origin) / JAX.nonzero(box.scale)
    starts = jnp.clip(starts, ends[0] + _OFF_BOUND, ends[1] - _OFF_BOUND) * (box.scale > 0)
    scales = problem.first_scales(spec, rows)
    state = _best(functools.partial(descend, scales), starts)
    if spec.loss.name != "squared":

        def next_round(carry: tuple[lm.State, jax.Array, jax.Array]) -> tuple[object, ...]:
            """The noise sets the loss's thresholds, and they in turn move the optimum a little."""
            last, rounds, _ = carry
            state = descend(problem.scales_for(spec, rows, errors_at(last)), last.point)
            change = jnp.abs(state.there.cost - last.there.cost)
            return state, rounds + 1, change > 10 * tolerance * state.there.cost

        state, _, moving = jax.lax.while_loop(
            lambda carry: carry[2] & (carry[1] < _MOST_ROUNDS),
            next_round,  # type: ignore[arg-type]
            (state, 0, state.steps > 0),
        )
        state = state._replace(settled=state.settled & ~moving)
    pushed, near = state.there.gradient, 0.1 * tolerance**0.5
    side = jnp.select(
        [
            (box.scale == 0) | (pushed > 0) & (state.point - ends[0] < near),
            (pushed < 0) & (ends[1] - state.point < near),
        ],
        [-1, 1],
    )
    faults = {
        Status.INVALID: ~usable,
        Status.TOO_FEW_ROWS: ~enough,
        Status.UNEXPLAINED: ~_explains(spec, rows, errors_at(state))
        | _opposes(spec, member, box, rows),
        Status.STEP_LIMIT: ~state.settled,
    }
    status = jnp.select(list(faults.values()), list(map(np.int8, faults)), np.int8(0))
    point = jnp.clip(origin + state.point * box.scale, box.low, box.high)
    found = status <= Status.STEP_LIMIT
    return Optimum(jnp.where(found, point, box.start), side.astype(np.int8) * found, status)


def _moments(
    spec: Spec, member: Member, rooted: Rows, scales: Scales, point: jax.Array
) -> jax.Array:
    """[J r]ᵀ[J r] over all rows and channels. The rows carry the roots of their weights."""

    def of_channel(tile: Rows, channel: str) -> jax.Array:
        def residual(unknowns: Sequence[jax.Array]) -> jax.Array:
            p = problem.coefficients(spec, member.values, unknowns)
            return problem.residual(spec, scales, channel, problem.error(spec, p, tile, channel))

        return gram(with_jacobian(residual, point, tile.weight[channel]))

    def of_tile(tile: Rows) -> jax.Array:
        return functools.reduce(jnp.add, (of_channel(tile, name) for name in tile.measured))

    return problem.by_tile(spec, of_tile, rooted).sum(axis=0)


def _starts(spec: Spec, box: Box) -> jax.Array:
    """(starts, free): the tire's own values, and then a Latin hypercube."""
    if spec.starts == 1:
        return box.start[None]
    shares = latin_hypercube(spec.starts - 1, len(spec.free), 0).astype(box.start.dtype)
    return jnp.vstack([box.start, box.spread[0] + (box.spread[1] - box.spread[0]) * shares])


def _best(descend: functools.partial[lm.State], starts: jax.Array) -> lm.State:
    if len(starts) == 1:
        return descend(starts[0])
    states = jax.lax.map(descend, starts) if devices.on_cpu() else jax.vmap(descend)(starts)
    # The tire's own start wins a tie, so that what the data leave open keeps its value.
    costs = states.there.cost.at[0].multiply(1 - 1e-3)
    return jax.tree.map(lambda x: x[jnp.argmin(costs)], states)


def _is_valid(member: Member, box: Box) -> jax.Array:
    columns = [*member.inputs.values(), *member.measured.values(), member.weight]
    faults = [*map(jnp.isinf, columns), member.weight < 0, ~(box.low <= box.high)]
    faults += [is_impossible(name, x) for name, x in member.inputs.items()]
    faults += [~jnp.isfinite(member.values), ~jnp.isfinite(box.scale)]
    return ~functools.reduce(jnp.logical_or, map(jnp.any, faults))


def _explains(spec: Spec, rows: Rows, errors: problem.ByName) -> jax.Array:
    """Whether the errors are small beside the data, in the forces together and in each moment."""
    scales, sums = problem.first_scales(spec, rows), dict[str, jax.Array]()
    for name, error in errors.items():
        weight = rows.weight[name]
        if spec.loss.name != "squared":
            noise = problem.typical(spec, error, weight) / scales.size[name]
            weight *= jnp.abs(error) <= Loss().thresholds(noise, JAX)[0] * scales.size[name]
        own = jnp.stack([jnp.sum(weight * x * x) for x in (error, rows.measured[name])])
        group = "forces" if name in SLOPE else name
        sums[group] = sums.get(group, 0) + own
    missed, whole = jnp.stack(list(sums.values()), axis=1)
    return jnp.all(missed <= _MOST_MISSED * whole)


def _opposes(spec: Spec, member: Member, box: Box, rows: Rows) -> jax.Array | bool:
    """Whether the measured Mz has the other sign than the start's.

    A trail changes sign with slip, so an absurd one could explain most of such data.
    """
    if "mz" not in rows.measured:
        return False
    measured, weight = rows.measured["mz"], rows.weight["mz"]
    own = problem.errors(spec, member.values, box.start, rows)["mz"] + measured
    votes = weight * jnp.abs(own)
    return jnp.sum(votes * jnp.sign(own * measured)) < -0.5 * votes.sum()


def tangent(spec: Spec, member: Member, change: Member, optimum: Optimum) -> jax.Array:
    """The change of the optimum's point that follows from this change of the member."""
    found = optimum.status <= Status.STEP_LIMIT
    # Selecting the change keeps a failed member's NaN from the arrays that it shares with others.
    safe = jax.tree.map(lambda x: jnp.where(found, x, 0), change)
    hessian = jax.jacfwd(_gradient, argnums=1)(spec, optimum.point, member)
    curvature = jnp.abs(jnp.diag(hessian))
    # A coefficient that has no effect on these rows keeps its starting value.
    free = found & (optimum.side == 0) & (curvature > 0)

    def bound_or_start(member: Member) -> jax.Array:
        box = box_of(spec, member)
        return jnp.select([optimum.side < 0, optimum.side > 0], [box.low, box.high], box.start)

    held = jnp.where(free, 0, jax.jvp(bound_or_start, (member,), (safe,))[1])
    _, pushed = jax.jvp(lambda *x: _gradient(spec, *x), (optimum.point, member), (held, safe))
    unit = jnp.where(free, jax.lax.rsqrt(jnp.where(free, curvature, 1)), 0)
    scaled = jnp.where(free & free[:, None], hessian * unit * unit[:, None], 0)
    ridge = jnp.where(free, jnp.finfo(unit.dtype).eps, 1)
    inverse = jnp.linalg.inv(scaled + jnp.diag(ridge))
    moved = held - unit * jnp.sum(inverse * jnp.where(free, unit * pushed, 0), axis=1)
    _, kept = jax.jvp(lambda x: box_of(spec, x).start, (member,), (change,))
    return jnp.where(found, moved, kept)


def _gradient(spec: Spec, point: jax.Array, member: Member) -> jax.Array:
    """The cost's gradient, under the thresholds that the errors at this very point set."""
    rows = problem.rows_of(spec, member)
    errors, pull_back = jax.vjp(lambda x: problem.errors(spec, member.values, x, rows), point)
    scales = problem.scales_for(spec, rows, errors)

    def total(errors: problem.ByName) -> jax.Array:
        losses = (
            rows.weight[n] * problem.residual(spec, scales, n, x) ** 2 for n, x in errors.items()
        )
        return jnp.sum(sum(losses))

    return pull_back(jax.grad(total)(errors))[0]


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
    """Whether any channel is clipped, or its errors are large beside its peak in these rows.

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
        most = 3 * jnp.maximum(typical, ROUGH_ERROR * peak)
        x, pairs = jnp.clip(x, -most, most), jnp.minimum(weight[1:], weight[:-1])
        lasts = jnp.sum(pairs * x[1:] * x[:-1]) > (ROUGH_ERROR * peak) ** 2 * pairs.sum()
        faults.append(weight.any() & (lasts | (typical > UNSOUND_ERROR * peak)))
        if SLIP_OF[name] in rows.inputs:
            faults.append(_is_clipped(rows, name))
    return jnp.stack(faults).any()


def _is_clipped(rows: Rows, channel: str) -> jax.Array:
    signal = rows.measured[channel] * (rows.weight[channel] > 0)
    slip, is_held = jnp.abs(rows.inputs[SLIP_OF[channel]]), signal[1:] == signal[:-1]

    def has_stop(x: jax.Array) -> jax.Array:
        # Neighbours that are equal show a stop even if spikes pass it.
        held = jnp.max(jnp.where(is_held, x[1:], 0))
        stop = jnp.where((held > 0) & (4 * jnp.sum(x > held) < jnp.sum(x == held)), held, x.max())
        pile, share = (x == stop) & (stop > 0), x / JAX.nonzero(stop)
        return clipping.is_cut_off(pile, share, slip, rows.inputs["fz"], jnp)

    def on_either_side(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        # The signal depends on the carry, or else XLA would move all of this out of the loop.
        return ~carry[0], jax.vmap(has_stop)(jnp.stack([signal, -signal]) * carry[0]).any()

    at_an_end = (signal == signal.max()) | (signal == signal.min())
    has_ties = jnp.any(is_held & (signal[1:] != 0)) | (jnp.sum(at_an_end & (signal != 0)) > 2)
    # Under `vmap` a `cond` would run both ways, but a loop is skipped if no member needs it.
    return jax.lax.while_loop(lambda carry: carry[0], on_either_side, (has_ties, has_ties))[1]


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
    parts = as_rows([x * (weight * psi) for x in columns]).reshape(len(columns) * STRETCHES, -1)
    scores = product(parts, jnp.ones_like(parts[0])).reshape(-1, STRETCHES)
    rooted = problem.root(weight * bend)
    return gram([x * rooted for x in columns]), scores.T, jnp.sum(weight * psi * psi), bend.sum()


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
