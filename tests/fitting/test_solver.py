"""The batched solver on problems that have nothing to do with tires."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import least_squares

from mfjax.fitting.lsq import batches, devices, losses
from mfjax.fitting.lsq.batches import Problem
from mfjax.fitting.lsq.kernel import Residual
from mfjax.models.backend.maths import NUMPY


def decay(b, constants, columns, xp=jnp):
    x, y = columns
    return b[0] * (1 - xp.exp(-b[1] * x)) - y


DECAY = Residual(decay, unknowns=2, constants=0, columns=2)

# BoxBOD of the NIST Statistical Reference Datasets, which rates it as of higher difficulty.
BOXBOD = np.array([[1.0, 2, 3, 5, 7, 10], [109, 149, 149, 191, 213, 224]])
CERTIFIED, CERTIFIED_COST = [213.80940889, 0.54723748542], 1168.0088766


def problem(rows, starts, lower=(0.0, 0.0), upper=(1000.0, 5.0)):
    table = np.vstack([rows, np.ones(rows.shape[1])])
    lower, upper = np.array(lower), np.array(upper)
    return Problem(table, np.zeros(0), lower, upper, np.array(starts, float), lower)


def solve(problems, dtype=np.float64):
    return batches.solve(DECAY, problems, dtype, 200, 1e-14 if dtype == np.float64 else 1e-6)


def random_rows(random, count):
    x = random.uniform(0, 10, count)
    truth = random.uniform([50, 0.2], [400, 2])
    return np.stack([x, decay(truth, (), (x, 0), np) + random.normal(0, 5, count)])


@pytest.fixture(params=["in turn", "side by side"])
def schedule(request, monkeypatch):
    """An accelerator's way of running jobs works on a CPU too."""
    if request.param == "side by side":
        monkeypatch.setattr(devices, "on_cpu", lambda: False)


def test_reaches_nists_certified_values_from_both_its_starts(schedule):
    (end,) = solve([problem(BOXBOD, [[1, 1], [100, 0.75]])])
    np.testing.assert_allclose(end.point, [CERTIFIED] * 2, rtol=1e-6)
    np.testing.assert_allclose(end.cost, CERTIFIED_COST, rtol=1e-9)


def test_float32_finds_the_same_minimum(schedule):
    (end,) = solve([problem(BOXBOD, [[1, 1], [100, 0.75]])], np.float32)
    np.testing.assert_allclose(end.cost, CERTIFIED_COST, rtol=1e-4)


def test_problems_of_unequal_length_and_active_bounds_agree_with_scipy(schedule):
    random = np.random.default_rng(0)
    lower, upper = (100.0, 0.5), (300.0, 1.5)
    tables = [random_rows(random, count) for count in (5, 40, 511, 512, 513, 3000, 77, 9000)]
    starts = random.uniform(lower, upper, (9, 2))
    ends = solve([problem(rows, starts, lower, upper) for rows in tables])
    on_a_bound = 0
    for rows, end in zip(tables, ends, strict=True):
        theirs = least_squares(
            decay, starts[0], bounds=(lower, upper), args=((), rows, np), ftol=1e-14, xtol=1e-14
        )
        on_a_bound += theirs.active_mask.any()
        assert np.all((end.point >= lower) & (end.point <= upper))
        np.testing.assert_allclose(end.cost, 2 * theirs.cost, rtol=1e-7)
        np.testing.assert_allclose(end.point, np.tile(theirs.x, (9, 1)), rtol=1e-4)
    assert on_a_bound >= 3


def test_equal_bounds_freeze_an_unknown():
    (end,) = solve([problem(BOXBOD, [[100, 0.5]], (0, 0.5), (1000, 0.5))])
    shape = 1 - np.exp(-0.5 * BOXBOD[0])
    np.testing.assert_allclose(end.point, [[shape @ BOXBOD[1] / (shape @ shape), 0.5]], rtol=1e-7)


def test_a_start_that_overflows_and_rows_of_nan_harm_no_other_job(schedule):
    wide = {"lower": (0.0, -1000.0), "upper": (1000.0, 5.0)}
    (alone,) = solve([problem(BOXBOD, [[100, 0.75]], **wide)])
    spoilt, mixed = solve(
        [
            problem(BOXBOD * np.nan, [[100, 0.75]]),
            problem(BOXBOD, [[500, -900], [100, 0.75], [np.nan, 1]], **wide),
        ]
    )
    assert np.isinf([spoilt.cost[0], mixed.cost[0], mixed.cost[2]]).all()
    np.testing.assert_array_equal(mixed.point[1], alone.point[0])


def test_more_jobs_than_a_block_and_more_rows_than_a_table():
    rows = random_rows(np.random.default_rng(1), 100_000)
    many = solve([problem(BOXBOD, [[100, 0.75]] * 700), *[problem(rows, [[100, 1]])] * 4])
    np.testing.assert_allclose(many[0].cost, CERTIFIED_COST, rtol=1e-9)
    assert len({end.cost[0] for end in many[1:]}) == 1


def test_losses_square_to_their_textbook_forms():
    r, c = np.linspace(-5, 5, 41), 2.0
    huber = np.where(abs(r) <= c, r**2, 2 * c * abs(r) - c**2)
    tukey = c**2 / 3 * (1 - np.maximum(1 - (r / c) ** 2, 0) ** 3)
    np.testing.assert_allclose(losses.softened(r, c, losses.HUBER, NUMPY) ** 2, huber)
    np.testing.assert_allclose(losses.softened(r, c, losses.TUKEY, NUMPY) ** 2, tukey)


def test_rows_in_pairs_are_limits_and_robust_priors_as_in_scipy(schedule):
    rows = random_rows(np.random.default_rng(2), 700)
    # Three limits on differences, of which one binds, and then a prior that the data contradict.
    first, second = (
        np.array([[8.0, 1, 9, 6], [0, 500, 400, 0]]),
        np.array([[1.0, 2, 3, 2], [0] * 4]),
    )
    gains, knee = np.array([[1.0, 1, 1, 5], [-1, 1, -1, -5]]), 20.0

    def residuals(b):
        pairs = gains[0] * decay(b, (), first, np) + gains[1] * decay(b, (), second, np)
        prior = np.sqrt(2 * knee * abs(pairs[3]) - knee**2) if abs(pairs[3]) > knee else pairs[3]
        return np.concatenate([np.maximum(pairs[:3], 0), [prior], decay(b, (), rows, np)])

    plain = problem(rows, [[200, 1.0]])
    paired = np.stack([[*first, gains[0]], [*second, gains[1]]], axis=-1).reshape(3, -1)
    table = np.hstack([paired, plain.rows])
    whole = plain._replace(rows=table, paired=8, hinged=6, huber_threshold=knee)
    (end,) = batches.solve(replace(DECAY, has_pairs=True), [whole], np.float64, 200, 1e-14)
    theirs = least_squares(residuals, [200, 1.0], ftol=1e-14, xtol=1e-14)
    assert theirs.fun[0] > 0 == theirs.fun[1] and theirs.fun[3] > knee
    np.testing.assert_allclose(end.point[0], theirs.x, rtol=1e-5)
    np.testing.assert_allclose(end.cost, 2 * theirs.cost, rtol=1e-9)


@pytest.mark.parametrize("parts", [2, 7])
@pytest.mark.parametrize("paired", [0, 8, 3000])
def test_cores_that_share_a_long_job_take_the_steps_of_one(monkeypatch, parts, paired):
    def undefined_at_zero(b, constants, columns):
        return decay(b, constants, columns) * columns[0] / columns[0]

    residual = replace(DECAY, function=undefined_at_zero, has_pairs=True)
    long = problem(random_rows(np.random.default_rng(parts), 4001), [[900, 4.0]], upper=(1e3, 4.5))
    long = long._replace(paired=paired, hinged=paired // 2, huber_threshold=3.0, prior_weight=1e4)
    ends = []
    for count in (1, parts):
        monkeypatch.setattr(devices, "parts_of_job", lambda _, count=count: count)
        ends += batches.solve(residual, [long], np.float64, 200, 1e-8, keep_gram=True)
    assert ends[0].steps == ends[1].steps > 3
    for name in ("point", "cost", "gram"):
        np.testing.assert_allclose(*(getattr(end, name) for end in ends), rtol=1e-7)
