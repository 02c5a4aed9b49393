"""Relaxation lengths come from a lag, and from nothing else."""

from functools import partial

import numpy as np
import pytest

import mfjax
from mfjax.fitting.carcass.lag import Record
from mfjax.fitting.carcass.lag import relaxation_lengths as lengths
from mfjax.models.quantities import Inputs
from tests.carcass.runs import TRUTH, lagging, run, sine, steps, triangle, true_length

LOADS = np.array([2000.0, 4000.0, 6000.0])
SLOW = triangle(12, 4)
LAGS = {
    "fast sweeps": ("fy", [triangle(12, 30)], {}),
    "sweeps at two rates": ("fy", [SLOW, triangle(12, 16)], {}),
    "sines": ("fy", [SLOW, sine(2, 1.0)], {"speed": 16.7, "noise": 0.01}),
    "slow sweeps at two rates": ("fy", [triangle(12, 2), triangle(12, 8)], {"noise": 0.002}),
    "a small sine beside a sweep": ("fy", [SLOW, sine(1, 1.0, 10)], {"noise": 0.002}),
    "steps": ("fy", [steps(0, 1, 0, -2, 4, -6, 9, -12, 0)], {"speed": 5.0}),
    "steering at rest": ("fy", [steps(a, dwell=3) for a in (1, -1, 4, -4, 8)], {"speed": 0.9}),
    "steps of slip ratio": ("fx", [steps(0, 1, 0, -2, 3, -6, 9, -12, 0)], {"speed": 5.0}),
}


def fitted_lengths(tire, force):
    return lengths(tire, force, Inputs(LOADS))


@pytest.mark.parametrize("name", LAGS)
def test_a_lag_gives_the_lengths_and_the_steady_curve(name):
    force, moves, options = LAGS[name]
    result = mfjax.fit(run(moves, lagging(partial(true_length, force)), force, **options))
    assert fitted_lengths(result.tire, force) == pytest.approx(true_length(force, LOADS), rel=0.03)
    assert f"relaxation of {force.capitalize()}" in result.carcass
    figure = "cornering_stiffness" if force == "fy" else "slip_stiffness"
    own, true = (getattr(tire.properties(LOADS), figure) for tire in (result.tire, TRUTH))
    assert np.asarray(own) == pytest.approx(np.asarray(true), rel=0.03)
    assert result.rmse[force] < 0.012 * result.scores[force].peak


@pytest.mark.parametrize(
    ("model", "length"), [("mf61", lambda fz: 0.5 + 0 * fz), ("mf52", partial(true_length, "fy"))]
)
def test_another_law_of_load_is_followed_and_stays_sound(model, length):
    data = run([SLOW, sine(2, 1.5)], lagging(length))
    result = mfjax.fit(data, model=model)
    tire = result.tire
    assert fitted_lengths(tire, "fy") == pytest.approx(length(LOADS), rel=0.1)
    in_use = lengths(tire, "fy", Inputs(np.linspace(tire.FZMIN, tire.FZMAX, 200)))
    assert in_use.min() > 0 and in_use.max() < 1.5
    assert not {"LATERAL_STIFFNESS", "PTY1"} & tire.info["estimated"].keys()
    assert np.max(mfjax.validate(result, data).sweeps["fy"]) < 1.2 * result.rmse["fy"]


def with_jump(slip, step, fz):
    return slip - np.radians(0.36) * np.sign(np.gradient(slip))


def with_play(slip, step, fz):
    seen, state, width = np.empty(len(slip)), 0.0, np.radians(0.5)
    for i, x in enumerate(slip):
        seen[i] = state = min(max(state, x - width), x + width)
    return seen


@pytest.mark.parametrize("follow", [with_jump, with_play, lambda slip, *_: slip])
@pytest.mark.parametrize("moves", [[SLOW], [SLOW, triangle(12, 16)], [SLOW, sine(2, 1.0)]])
def test_hysteresis_gives_no_length(follow, moves):
    result = mfjax.fit(run(moves, follow))
    assert "LATERAL_STIFFNESS" in result.tire.info["estimated"]
    assert "relaxation of Fy" not in result.carcass


def test_hysteresis_beside_a_lag_does_not_change_its_length():
    lag = lagging(partial(true_length, "fy"))

    def follow(slip, step, fz):
        return lag(slip, step, fz) - np.radians(0.2) * np.sign(np.gradient(slip))

    tire = mfjax.fit(run([SLOW, triangle(12, 16)], follow)).tire
    assert fitted_lengths(tire, "fy") == pytest.approx(true_length("fy", LOADS), rel=0.04)


def with_dahl(slip, step, fz):
    seen, state, last = np.empty(len(slip)), 0.0, 0.0
    for i, x in enumerate(slip):
        seen[i] = state = x + (state - x) * np.exp(-abs(x - last) / np.radians(0.7))
        last = x
    return seen


def test_smooth_hysteresis_is_no_lag_and_a_loop_that_could_be_either_is_remarked_on():
    for moves in ([SLOW], [SLOW, triangle(12, 30)]):
        assert "relaxation of Fy" not in mfjax.fit(run(moves, with_dahl)).carcass
    assert any(
        "taken for relaxation" in x for x in mfjax.fit(run([triangle(12, 30)], with_dahl)).remarks
    )


def test_a_coarse_clock_still_shows_the_lag():
    data = run([SLOW, sine(2, 1.5)], lagging(partial(true_length, "fy")))
    data.time[:] = np.floor(data.time * 25 + 1e-6) / 25
    assert fitted_lengths(mfjax.fit(data).tire, "fy") == pytest.approx(
        true_length("fy", LOADS), 0.05
    )


def test_the_doubling_scans_equal_plain_loops():
    random = np.random.default_rng(1)
    slip, distance = random.normal(size=300).cumsum(), random.uniform(0.01, 0.2, 300)
    distance[[0, 170]] = np.inf
    record, lagged, stuck = Record(distance), [], []
    for i, x in enumerate(slip):
        if np.isinf(distance[i]):
            state, held = 7.0, x
        else:
            for between in np.linspace(slip[i - 1], x, 401)[1::2]:
                state += (between - state) * -np.expm1(-distance[i] / 200 / 0.6)
            held = np.clip(held, x - 2, x + 2)
        lagged.append(state)
        stuck.append(held)
    np.testing.assert_allclose(record.lagged(slip, 0.6, np.full(2, 7.0)), lagged, atol=3e-3)
    np.testing.assert_allclose(record.with_play(slip, 2.0), stuck)
