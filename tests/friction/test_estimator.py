from contextlib import nullcontext

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mfjax
from experiments import road_friction as study
from tests.messages import refused, remarked
from tests.models.classics import classic

GRID = mfjax.FrictionEstimator(study.NOMINAL, study.DT)
RUNS = 16


@pytest.mark.parametrize(
    ("truth", "most"), [("whole curve", 3.5), ("peak only", 3.5), ("Burckhardt", 10)]
)
def test_high_utilisation_gives_a_close_and_honest_estimate(truth, most):
    scores = study.steady(GRID, truth, 0.9, RUNS)
    assert (
        scores["error [%]"] <= most and scores["coverage [%]"] >= 90 and scores["high/low"] <= 1.5
    )


def test_low_utilisation_is_admitted():
    scores = study.steady(GRID, "peak only", 0.3, RUNS)
    assert scores["high/low"] > 2 and scores["low holds [%]"] >= 95


@pytest.mark.parametrize(("down", "most"), [(True, 0.3), (False, 1.0)])
def test_jumps_are_followed_both_ways(down, most):
    assert study.jump(GRID, "peak only", RUNS, down=down)[0]["delay [s]"] <= most


def log(mu=0.6, amplitude=0.06, offset=0.0, count=1000):
    random = np.random.default_rng(0)
    slip = amplitude * study.wave(random, 1, count * study.DT)[0]
    fx = study.LOAD * study.formula(slip, study.STIFFNESS / mu / 1.65, 1.65, mu, 0.45)
    return study.noisy(random, fz=study.LOAD + 0 * slip, kappa=slip + offset, fx=fx)


@pytest.mark.parametrize("fault", study.FAULTS[1:])
def test_faulty_sensors_do_not_mislead_in_gentle_driving(fault):
    scores = study.gentle(GRID, fault, 9)
    assert scores["low too high [%]"] <= 5 and scores["high too low [%]"] <= 5


@pytest.mark.parametrize(("mu", "amplitude"), [(3.0, 0.3), (2.05, 0.3), (0.03, 0.02)])
def test_a_road_beyond_the_grid_is_never_excited(mu, amplitude):
    with remarked("no road explains") if mu > 1 else nullcontext():
        found = GRID.run(**log(mu, amplitude))
    assert not found.excited[200:].any()
    assert found.low[-1] <= mu <= found.high[-1]


@pytest.mark.parametrize("own_noise", [False, True])
@pytest.mark.parametrize("fault", ["reversed", "unrelated"])
def test_data_that_no_road_explains_are_told(fault, own_noise):
    signals = log()
    signals["fx"] = -signals["fx"] if fault == "reversed" else 2000 * np.sin(np.arange(1000) / 77)
    with remarked("no road explains"):
        found = (GRID.with_noise_of(**signals) if own_noise else GRID).run(**signals)
    assert not found.excited[200:].any()


def test_a_tire_far_lighter_than_its_nominal_load():
    signals = {name: x if name == "kappa" else x / 400 for name, x in log().items()}
    with refused("far below the tire's nominal 4000 N"):
        GRID.run(**signals)
    assert float(GRID.with_noise_of(**signals).run(**signals).mu[-1]) == pytest.approx(
        0.6, rel=0.05
    )


def test_correlated_noise_counts_for_more_than_its_size():
    signals = log(count=6000)
    signals["fx"] += 200 * study.wander(np.random.default_rng(0), (1, 6000), 0.5)[0]
    assert GRID.with_noise_of(**signals).noise["force_noise"] > 400


def test_a_minute_without_excitation_narrows_nothing():
    found = GRID.run(**log(amplitude=0, offset=0.002, count=6000))
    width = found.high / found.low
    assert width.min() > 0.9 * width[0] and not found.excited.any()


def test_the_offset_the_scales_and_the_utilisation():
    signals = log(offset=0.003)
    found = GRID.run(**signals)
    assert found.kappa_offset[-1] == pytest.approx(0.003, abs=6e-4) and found.excited[-1]
    assert (found.mu_scale[-1], found.stiffness_scale[-1]) == pytest.approx((0.6, 1), rel=0.1)
    np.testing.assert_allclose(
        found.utilisation, np.abs(signals["fx"]) / (study.LOAD * found.mu), 1e-4
    )


@pytest.mark.parametrize(
    "fault", [{"fx": np.nan}, {"kappa": np.inf}, {"fz": 0}, {"fz": -50}, {"fx": 1e30}]
)
def test_bad_samples_are_skipped(fault):
    signals = log()
    for name, value in fault.items():
        signals[name][500:700] = signals[name][::37] = value
    found = GRID.run(**signals)
    assert all(np.isfinite(x).all() for x in vars(found).values())
    assert (found.mu[699], found.mu[-1]) == pytest.approx((0.6, 0.6), rel=0.06)
    assert not found.utilisation[500:700].any()


def test_update_over_wheels_equals_run_and_skips_standstill():
    signals = {name: x[:65] for name, x in log().items()}
    step = jax.jit(jax.vmap(lambda state, vx, now: GRID.update(state, vx=vx, **now), (0, 0, None)))
    state, history = jax.tree.map(lambda x: jnp.stack([x, x]), GRID.init()), []
    for row in range(65):
        state, now = step(
            state, np.array([20.0, 0.0]), {name: x[row] for name, x in signals.items()}
        )
        history.append(now.high)
    moving, resting = np.transpose(history)
    np.testing.assert_allclose(moving, GRID.run(**log()).high[:65], 1e-3)
    np.testing.assert_allclose(resting, resting[0], 1e-4)


@pytest.mark.slow
def test_inside_simulate_the_estimator_follows_the_time_of_the_run():
    model = mfjax.vehicle.SingleTrack(tire := classic("simple"))

    def estimates(dt):
        estimator = mfjax.FrictionEstimator(tire, dt)

        def watch(memory, seen, controls):
            front = {name: getattr(seen, name)[0] for name in ("fz", "alpha", "fy")}
            memory, road = estimator.update(memory, **front)
            return memory, controls.replace(brake=1e-3 * road.high)  # it carries the estimate out

        steer = mfjax.vehicle.Controls(steer=0.06 * np.sin(np.arange(200) / 30))
        options = {"controller": watch, "memory": estimator.init(), "mu_scale": 0.5}
        return mfjax.vehicle.simulate(model, model.init(20.0), steer, **options).brake.sum(1)

    matched = estimates(0.01)
    np.testing.assert_allclose(estimates(0.05), matched, 1e-3)
    assert matched[-1] < 0.5 * matched[0]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["ekf", "rls"])
def test_the_classical_estimators_where_the_whole_curve_scales(method):
    estimator = mfjax.FrictionEstimator(study.NOMINAL, study.DT, method=method)
    scores = study.steady(estimator, "whole curve", 0.9, RUNS)
    assert scores["error [%]"] < 8 and scores["coverage [%]"] > 80


def test_noise_is_estimated_from_the_log():
    noise = GRID.with_noise_of(**log(count=6000)).noise
    assert (noise["force_noise"], noise["slip_noise"]) == pytest.approx((80, 0.002), rel=0.35)


@pytest.mark.parametrize(
    "call",
    [
        lambda: mfjax.FrictionEstimator(study.NOMINAL, 0),
        lambda: mfjax.FrictionEstimator(study.NOMINAL, 0.01, method="ukf"),
        lambda: mfjax.FrictionEstimator(study.NOMINAL, 0.01, force_noise=0),
        lambda: mfjax.FrictionEstimator(classic("simple"), 0.01).run(fz=np.ones(3), kappa=0, fy=1),
        lambda: GRID.run(fz=np.ones(3), alpha=0, fy=1),
        lambda: GRID.run(fz=np.ones(3), kappa=np.ones(4), fx=1),
        lambda: GRID.run(fz=np.ones(3), kappa=0, fx=1, speed=3),
        lambda: GRID.update(GRID.init(), fz=np.ones(4), kappa=0, fx=1),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(mfjax.InputError):
        call()
