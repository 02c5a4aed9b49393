"""The observer, on a car whose tires and integrator are not mfjax's."""

import jax
import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

import mfjax
from experiments import observed_roads
from mfjax import vehicle
from tests.messages import refused, remarked
from tests.vehicle.drives import CAR, MU, drive

MODEL = vehicle.SingleTrack(mfjax.example_tire(), CAR)
OBSERVER = vehicle.Observer(MODEL, 0.01)


def sensors(true, seed=0):
    """With bias and noise."""
    random, ay = np.random.default_rng(seed), np.gradient(true.vy, 0.01) + true.vx * true.yaw_rate
    errors = {"steer": (0.003, 3e-4), "yaw_rate": (0.003, 0.004), "ay": (0.1, 0.1), "vx": (0, 0.03)}
    exact = true.assign(ay=ay)
    return {n: exact[n].to_numpy() + random.normal(*x, len(true)) for n, x in errors.items()}


def sideslip_error(track, true):
    return np.degrees(np.sqrt(np.nanmean((track.sideslip - np.arctan(true.vy / true.vx)) ** 2)))


@pytest.mark.parametrize("amplitude", [0.01, 0.05, 0.09, 0.13])
def test_the_interval_holds_and_is_narrow_only_near_the_limit(amplitude):
    track = OBSERVER.run(**sensors(true := drive(amplitude)))
    assert np.mean((track.low <= MU[0]) & (MU[0] <= track.high)) > 0.9 and track.explained.all()
    assert sideslip_error(track, true) < 0.4
    if amplitude < 0.06:
        assert not track.excited.any()
    elif amplitude > 0.1:
        assert track.excited.mean() > 0.8 and np.median(track.mu) == pytest.approx(MU[0], rel=0.1)


@pytest.mark.parametrize(("amplitude", "bank"), [(0.007, 0.06), (0.009, 0.07)])
def test_a_banked_motorway_is_not_taken_for_ice(amplitude, bank):
    true = drive(amplitude, seconds=100, speed=33, bank=bank)
    signals = sensors(true)
    signals["ay"] += true.ay.to_numpy() - np.gradient(true.vy, 0.01) - true.vx * true.yaw_rate
    track = OBSERVER.run(**signals)
    assert not track.excited.any() and sideslip_error(track, true) < 0.8


@pytest.mark.parametrize("every", [1, 10])
@pytest.mark.parametrize("sensors", observed_roads.SENSORS)
def test_everyday_driving_on_a_rough_dry_road_is_not_taken_for_ice(sensors, every):
    log, true = jax.tree.map(lambda x: x[:, ::every], observed_roads.drives(12, 7, "everyday"))
    track = observed_roads.observed(log, sensors, 0.01 * every)
    assert not track.excited.any() and np.all(track.low < true["mu"])


def test_signals_that_are_filtered_and_rounded_are_not_taken_for_ice():
    log, _ = observed_roads.drives(12, 7, "everyday")
    steps = {"steer": 0.0017, "yaw_rate": 0.0044, "ax": 0.1, "ay": 0.1}
    for name, x in log.items():
        step = steps.get(name, 0.028)
        log[name] = step * np.round(uniform_filter1d(x, 8, origin=3, mode="nearest") / step)
    assert observed_roads.observed(log, "wheel speeds").excited.mean() < 0.01


def test_a_slow_logger_finds_the_friction_of_a_fast_one():
    track = vehicle.Observer(MODEL, 0.1).run(
        **{n: x[::10] for n, x in sensors(drive(0.13)).items()}
    )
    assert np.mean((track.low <= MU[0]) & (MU[0] <= track.high)) > 0.9
    assert track.excited[-1] and np.median(track.mu) == pytest.approx(MU[0], rel=0.1)


def test_one_lost_sample_of_the_speed_changes_nothing():
    signals = sensors(drive())
    clean = OBSERVER.run(**signals)
    signals["vx"][1500] = 0.0
    assert np.degrees(np.abs(OBSERVER.run(**signals).sideslip - clean.sideslip)).max() < 0.1


def test_a_wet_road_is_noticed_once_the_car_slides():
    track = OBSERVER.run(**sensors(drive(0.13, later_mu=0.4)))
    assert track.low[1000] > 0.6 and track.excited[3200:].all()
    assert (track.low[2200:] < 0.4 * MU[0]).mean() > 0.98
    assert (track.low[3200:] < 0.4 * MU[0]).all() and (track.high[3200:] > 0.4 * MU[0]).all()


@pytest.mark.parametrize("steer", [0.015, 0.03])
def test_a_long_bend_is_no_sign_of_the_peak(steer):
    run = vehicle.manoeuvres.step_steer(MODEL, steer=steer, duration=30.0)
    track = OBSERVER.run(steer=run.steer, yaw_rate=run.yaw_rate, ay=run.ay, vx=run.vx)
    assert not track.excited.any() and track.high.min() > 1
    assert np.degrees(np.abs(track.sideslip - run.vy / run.vx)).max() < 0.5


def test_gaps_slow_signals_and_nonsense_leave_no_trace():
    log = sensors(true := drive(0.13))
    log["vx"][np.arange(len(true)) % 10 > 0] = np.nan
    log["steer"][1000:1100], log["ay"][1500], log["yaw_rate"][2000] = np.nan, 1e30, np.inf
    track = OBSERVER.run(**log)
    assert np.isnan(track.vy[1030:1100]).all() and np.isfinite(track.vy[1100:]).all()
    assert np.isfinite([track.low, track.high]).all() and sideslip_error(track, true) < 0.5
    assert track.low[-1] < MU[0] < track.high[-1] and track.excited[-1]


def test_a_car_at_rest_shows_nothing():
    track = OBSERVER.run(steer=np.linspace(-0.5, 0.5, 500), yaw_rate=0.0, ay=0.8, vx=0.0)
    assert not track.excited.any() and not track.sideslip.any()


@pytest.mark.parametrize(("name", "factor"), [("steer", -1), ("ay", -1), ("ay", 0.1), ("vx", 3.6)])
def test_a_wrong_sign_or_unit_is_not_explained(name, factor):
    log = sensors(drive(0.09))
    with remarked("no road explains the signals"):
        track = OBSERVER.run(**log | {name: factor * log[name]})
    assert track.excited.mean() < 0.1


@pytest.mark.slow
def test_updates_runs_and_batches_agree():
    logs = [{n: x[:300] for n, x in sensors(drive(0.13), seed).items()} for seed in range(2)]
    both = jax.vmap(lambda log: OBSERVER.run(**log))(jax.tree.map(lambda *x: np.stack(x), *logs))
    state = OBSERVER.init()
    for row in range(300):
        state, last = OBSERVER.update(state, **{name: x[row] for name, x in logs[1].items()})
    for name in ("vy", "mu", "low"):
        alone = getattr(OBSERVER.run(**logs[1]), name)[-1]
        assert [getattr(last, name), getattr(both, name)[1, -1]] == pytest.approx([alone] * 2, 0.02)


@pytest.mark.slow
def test_it_follows_the_time_of_a_run_and_learns_from_braking():
    plant = vehicle.TwoTrack(mfjax.example_tire())
    observer = vehicle.Observer(plant, dt=0.1)

    def controller(memory, now, controls):
        treads = plant.car.wheel_radius * now.spin.reshape(2, 2).mean(axis=1)
        given = {name: getattr(now, name) for name in ("steer", "yaw_rate", "ax", "ay")}
        state, seen = observer.update(memory, front_speed=treads[0], rear_speed=treads[1], **given)
        # The steering reports the estimate, by too little to turn the car.
        return state, controls.replace(steer=1e-6 * seen.mu * seen.excited)

    brake = 6000 * np.sin(np.arange(400) / 40).clip(0)
    options = {"mu_scale": 0.4, "anti_lock": True, "controller": controller}
    controls = vehicle.Controls(brake=brake)
    run = vehicle.simulate(plant, plant.init(30.0), controls, memory=observer.init(), **options)
    assert 1e6 * run.steer[330] == pytest.approx(0.4, rel=0.15)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vehicle.Observer(CAR, 0.01), "one SingleTrack"),
        (lambda: vehicle.Observer(MODEL, 10), "dt is a number from"),
        (lambda: OBSERVER.run(steer=np.zeros(9), vx=9.0), "needs yaw_rate"),
        (lambda: OBSERVER.run(steer=np.zeros(9), yaw_rate=0.0), "needs vx"),
        (lambda: OBSERVER.run(steer=np.zeros(9), yaw_rate=np.zeros(8), vx=9.0), "one length"),
        (lambda: OBSERVER.run(steer=np.full(9, 20.0), yaw_rate=0.0, vx=9.0), "radians"),
        (lambda: OBSERVER.run(steer=np.zeros(9), yaw_rate=0.0, speed=9.0), "unknown signal"),
        (lambda: OBSERVER.update(None, steer=np.zeros(9), yaw_rate=0.0, vx=9.0), "one sample"),
    ],
)
def test_misuse_is_refused(call, message):
    with refused(message):
        call()


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "cars"), [("winding", [49, 170]), ("braking", [129])])
def test_it_does_not_run_away_on_wheel_speeds_in_gentle_driving(kind, cars):
    """These cars take the tires' radii to their bounds, as nothing tells them from the speed."""
    signals, true = jax.tree.map(lambda x: x[cars], observed_roads.drives(200, 2027, kind))
    track = observed_roads.observed(signals, "wheel speeds")
    assert np.abs(track.vx / true["vx"] - 1).max() < 0.08
    assert np.degrees(np.abs(track.sideslip - true["vy"] / true["vx"])).max() < 3


def test_wheels_that_lock_or_spin_on_ice_do_not_take_the_speed_with_them():
    signals, true = observed_roads.drives(30, 3, "locking")
    has_spun = np.abs(true["yaw"]).max(axis=1) > 0.5
    icy = np.argsort(true["mu"][:, 0] + has_spun)[:3]
    signals, true = jax.tree.map(lambda x: x[icy], (signals, true))
    track = observed_roads.observed(signals, "wheel speeds")
    is_locked = np.maximum(signals["front_speed"], signals["rear_speed"]) < 0.5
    assert true["mu"].max() < 0.15 and is_locked.sum(axis=1).min() > 400
    assert np.abs(track.vx / true["vx"] - 1).max() < 0.2
    assert np.mean(((track.low < true["mu"]) & (true["mu"] < track.high))[is_locked]) > 0.9


def straight(ax, rolling, **others):
    """The true speed and the track of 30 s from 25 m/s, in which something happens from 5 s on."""
    time, random = 0.01 * np.arange(3072), np.random.default_rng(0)
    ax = ax * (time >= 5)
    vx = 25 + 0.01 * np.cumsum(ax)
    treads = vx * np.interp(time, [5, 5.5], [1, rolling])
    exact = {"ax": ax, "front_speed": treads, "rear_speed": treads, "ay": 0} | others
    log = {n: x + random.normal(0, 0.04, len(time)) for n, x in exact.items()}
    return vx, vehicle.Observer(observed_roads.MODEL, 0.01).run(steer=0.0, yaw_rate=0.0, **log)


def test_a_long_slide_keeps_its_speed_but_is_not_vouched_for():
    vx, track = straight(-0.8, 0.0)
    assert np.abs(track.vx - vx)[:2500].max() < 3 and not track.explained[1500:].any()


def test_treads_do_not_pass_for_sliding_if_the_accelerometer_is_dead():
    treads = np.interp(np.arange(3072), [500, 700], [25, 12])
    _, track = straight(0.0, 1.0, front_speed=treads, rear_speed=treads)
    assert np.abs(track.vx - treads).max() < 2.5


@pytest.mark.slow
def test_treads_alone_prove_no_friction_as_they_lock():
    treads = np.interp(np.arange(3072), [500, 600, 700, 800], [25, 8, 8, 23])
    log = {"steer": 0.0, "yaw_rate": 0.0, "ay": 0.0, "front_speed": treads, "rear_speed": treads}
    assert vehicle.Observer(observed_roads.MODEL, 0.01).run(**log).low.max() < 0.1


@pytest.mark.parametrize(("seconds", "rolling"), [(1.5, 0.9), (0.3, 0.0), (1.5, 0.0)])
def test_the_speed_returns_to_that_of_the_wheels_after_braking(seconds, rolling):
    time, random = 0.01 * np.arange(4096), np.random.default_rng(0)
    ax = -7.5 * ((time >= 5) & (time < 5 + seconds))
    vx, moments = 25 + 0.01 * np.cumsum(ax), [5, 5.1, 5 + seconds, 5.2 + seconds]
    treads = vx * np.interp(time, moments, [1, rolling, rolling, 1])
    exact = {"steer": 0, "yaw_rate": 0, "ay": 0, "ax": ax, "front_speed": treads}
    noises = zip(
        (exact | {"rear_speed": treads}).items(), (5e-4, 4e-3, 0.15, 0.15, 0.04, 0.04), strict=True
    )
    log = {name: x + random.normal(0, noise, len(time)) for (name, x), noise in noises}
    track = vehicle.Observer(observed_roads.MODEL, 0.01).run(**log)
    assert np.abs(track.vx - vx).max() < 2 and np.abs(track.vx - vx)[1000:].max() < 1
    assert np.degrees(np.abs(track.sideslip[1000:])).max() < 1


def test_an_observer_keeps_the_model_that_it_was_made_with():
    observer = vehicle.Observer(model := vehicle.SingleTrack(mfjax.example_tire(), CAR), 0.01)
    model.car = observer.model.car = CAR.replace(lr=1.0)
    assert observer.model.car.lr == CAR.lr
