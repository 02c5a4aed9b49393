"""The steady states, against closed forms, simulated runs and differences."""

import copy

import jax
import numpy as np
import pytest
from scipy.optimize import brentq

import mfjax
from experiments import grip_fade
from mfjax import vehicle
from mfjax.models.example import random_tire
from mfjax.vehicle.car import GRAVITY as G
from mfjax.vehicle.steady.tracks import example_track, read_track

TIRE = mfjax.example_tire()
CAR = vehicle.example_car().replace(
    front_camber=-0.03, rear_toe=0.002, front_camber_gain=0.004, front_compliance=0.001
)
MODEL = vehicle.TwoTrack(TIRE, CAR)
MASS, LF, LR, MU, SLOPES = 1200.0, 1.1, 1.5, 0.9, np.array([12 * 1.4 * 0.9, 16 * 1.4 * 1.1])
OVAL = np.tile(np.repeat([0.0, 1 / 80], [249, 251]), 2)
STADIUM = np.tile(np.repeat([0.0, 1 / 50], [343, 157]), 2)


def paper(**fields):
    """Its front axle is the weaker one, and neither load nor size changes a friction."""
    return vehicle.SingleTrack.from_axles(
        **dict(mass=MASS, inertia=1900.0, lf=LF, lr=LR, peak="mu"),
        front=(12, 1.4, MU),
        rear=(16, 1.4, 1.1),
        **{"max_drive": 1e5, "max_brake": 1e5, "max_power": 1e7} | fields,
    )


def at_speed(speed, steer, state):
    return vehicle.Controls(steer=steer, drive=1e4 * (speed - jax.numpy.hypot(state.vx, state.vy)))


def most_ay_of_a_run(speed):
    def driver(time, state):
        return at_speed(speed, 0.05 + time / 1e3, state)

    run = vehicle.simulate(MODEL, MODEL.init(speed), driver, duration=200.0, dt=0.02)
    return float(np.max((np.hypot(run.vx, run.vy) * run.yaw_rate)[500:]))


@pytest.mark.parametrize("compliance", [0.0, 0.002])
def test_a_trim_follows_linear_theory(compliance):
    speed, ay = np.array([[8.0], [20.0], [40.0]]), np.array([-0.2, 0.0, 0.2])
    found = vehicle.trim(paper(front_compliance=compliance), speed, ay)
    gradient = (1 / SLOPES[0] - 1 / SLOPES[1]) / G + compliance
    steer, sideslip = (LF + LR) / speed**2 + gradient, LR / speed**2 - 1 / (SLOPES[1] * G)
    assert found.ok.all() and found.fz.shape == (3, 3, 4)
    np.testing.assert_allclose(found.steer, steer * ay, rtol=2e-3, atol=1e-7)
    np.testing.assert_allclose(found.sideslip, sideslip * ay, rtol=2e-3, atol=1e-7)


def test_a_car_that_is_driven_into_a_turn_settles_at_its_trim():
    found = vehicle.trim(MODEL, 20.0, [3.0, 7.5])
    for i in range(2):
        controls = jax.tree.map(lambda x, i=i: x[i], found.controls)
        start = MODEL.init(20.0)
        run = vehicle.simulate(MODEL, start, controls, duration=400.0, dt=0.1, substeps=10)
        for name in ("vx", "vy", "yaw_rate", "fz", "alpha", "fy"):
            np.testing.assert_allclose(getattr(run, name)[-1], getattr(found, name)[i], rtol=0.01)


@pytest.mark.slow
def test_a_trim_holds_a_car_whose_treads_heat_until_they_warm():
    model = vehicle.TwoTrack(grip_fade.TIRE, CAR, heating=True)
    found = vehicle.trim(model, 20.0, 6.0)
    run = vehicle.simulate(model, found, found.controls, duration=0.2)
    assert found.ok and run.yaw_rate[-1] == pytest.approx(0.3, rel=0.01)


def test_a_trim_speeds_the_car_up_as_asked():
    found = vehicle.trim(MODEL, 20.0, [0.0, 0.0, 4.0], [3.0, -6.0, 2.0])
    for i, ax in enumerate((3.0, -6.0, 2.0)):
        one = jax.tree.map(lambda x, i=i: x[i], found)
        run = vehicle.simulate(MODEL, one, one.controls, duration=0.1)
        assert (np.hypot(run.vx, run.vy)[-1] - 20) / 0.1 == pytest.approx(ax, rel=0.01)


def test_a_trim_exists_within_the_envelope_alone():
    limits = vehicle.envelope(MODEL, 25.0)
    coasting = -CAR.drag / CAR.mass * 25**2
    for share, holds in ((0.995, True), (1.005, False)):
        ax, ay = coasting + share * (limits.ax - coasting), share * limits.ay
        found = vehicle.trim(MODEL, 25.0, np.append(ay, share * limits.ay_max), np.append(ax, 0))
        assert (found.ok == holds).all() and (np.isfinite(found.steer) == holds).all()


def test_the_envelope_agrees_with_runs_at_the_limit():
    limits = vehicle.envelope(MODEL, 20.0)
    run = vehicle.manoeuvres.launch(MODEL, speed=10.0, traction_control=True)
    assert np.interp(20, run.vx, run.ax) == pytest.approx(limits.ax_max, rel=0.01)
    assert most_ay_of_a_run(20.0) == pytest.approx(limits.ay_max, rel=0.01)


def test_the_envelope_follows_closed_forms():
    height, wheelbase = 0.5, LF + LR
    limits = vehicle.envelope(paper(cg_height=height), 30.0)
    assert limits.ok and limits.ax.shape == (65,)
    assert limits.ax_max == pytest.approx(1.1 * G * LF / (wheelbase - 1.1 * height), rel=0.01)
    braking = G * (MU * LR + 1.1 * LF) / (wheelbase + (1.1 - MU) * height)
    assert limits.ax_min == pytest.approx(-braking, rel=0.01)
    # The steered axle's force leans back by its slip angle, and the drive makes up for that.
    slips = np.linspace(0, 0.3, 1000)
    turning = np.max(MU * np.sin(1.4 * np.arctan(12 * slips)) * np.cos(slips))
    assert vehicle.envelope(paper(cg_height=0.0), 60.0).ay_max == pytest.approx(
        G * turning, rel=0.01
    )
    weak = vehicle.envelope(paper(cg_height=0.0, max_power=9e4, drag=0.5), np.array([30.0, 60.0]))
    np.testing.assert_allclose(weak.ax_max * MASS, [3000 - 450, 1500 - 1800], rtol=0.01)
    assert weak.ok.all() and weak.ay_max[1] == 0


def test_a_tall_car_tips_over_first():
    tall = vehicle.envelope(vehicle.TwoTrack(TIRE, CAR.replace(cg_height=1.2)), 20.0)
    assert 0.8 < np.nanmax(tall.ay) / (G * CAR.track / 2 / 1.2) < 1.01


def test_the_yaw_moment_follows_linear_theory_and_vanishes_at_a_trim():
    stiffness = SLOPES * MASS * G * np.array([LR, LF]) / (LF + LR)
    sideslip, steer, speed, levers = -0.001, 0.002, 15.0, np.array([LF, -LR])
    free = stiffness * (np.array([steer, 0]) - sideslip)
    ay = free.sum() / (MASS + stiffness @ levers / speed**2)
    found = vehicle.yaw_moments(paper(), speed, sideslip, steer)
    moment = levers @ (free - stiffness * levers * ay / speed**2)
    assert (found.ay, found.yaw_moment) == pytest.approx((ay, moment), rel=0.01)
    turn = vehicle.trim(MODEL, 20.0, [-5.0, 0.0, 8.0])
    found = vehicle.yaw_moments(MODEL, 20.0, turn.sideslip, turn.steer)
    np.testing.assert_allclose([found.ay, found.yaw_moment / 1e3], [[-5, 0, 8], [0] * 3], atol=2e-3)
    angles = np.radians(np.linspace(-15, 15, 11))
    assert vehicle.yaw_moments(MODEL, [[[8.0]], [[40.0]]], angles[:, None], angles).ok.mean() > 0.99


@pytest.mark.slow
@pytest.mark.parametrize(("yaw_rate", "steer"), [(0.2, 0.0), (0.4, 0.12), (-0.05, 0.06)])
def test_the_yaw_moment_is_that_of_a_run_whose_yaw_rate_is_held(yaw_rate, steer):
    with jax.enable_x64(True):
        held, start = copy.copy(MODEL), MODEL.init(20.0)
        held.car = CAR.replace(inertia=1e10)
        start, driver = start.replace(yaw_rate=yaw_rate), lambda _, x: at_speed(20, steer, x)
        run = jax.device_get(vehicle.simulate(held, start, driver, duration=10.0))
    speed, sideslip = np.hypot(run.vx, run.vy)[-1], np.arctan2(run.vy, run.vx)[-1]
    found = vehicle.yaw_moments(MODEL, speed, sideslip, steer)
    moment = 1e10 * np.diff(run.yaw_rate)[-1] / 0.01
    assert (found.ay, found.yaw_moment) == pytest.approx((speed * yaw_rate, moment), rel=0.01)


@pytest.mark.slow
def test_a_lap_has_the_speeds_of_runs_in_its_bend_and_on_its_straight():
    track = np.repeat([0.0, 1 / 50], [700, 300])
    speed = vehicle.lap(MODEL, track, 1.0).speed
    assert speed[850] ** 2 / 50 == pytest.approx(most_ay_of_a_run(speed[850]), rel=0.01)
    run = vehicle.manoeuvres.launch(MODEL, speed=speed[10], duration=20.0, traction_control=True)
    np.testing.assert_allclose(speed[10:450], np.interp(np.arange(440), run.x, run.vx), rtol=0.01)
    braking = vehicle.trim(MODEL, speed[640], 0.0, 0.995 * (speed[641] ** 2 - speed[640] ** 2) / 2)
    run = vehicle.simulate(MODEL, braking, braking.controls, duration=2.0)
    np.testing.assert_allclose(speed[640:680], np.interp(np.arange(40), run.x, run.vx), rtol=0.01)


def test_a_lap_follows_closed_forms():
    model, radius = paper(max_drive=1080.0, max_brake=2160.0), 80.0
    corner = brentq(lambda v: vehicle.envelope(model, v).ay_max - v * v / radius, 10, 40, xtol=1e-3)
    top = np.sqrt(corner**2 + 2 * 250 / (1 / 3 + 1 / 6))
    found = vehicle.lap(model, OVAL, 1.0)
    assert found.ok and found.speed.max() == pytest.approx(top, rel=0.01)
    assert found.time == pytest.approx(2 * (250 / corner + (top - corner) / 2), rel=0.01)
    np.testing.assert_allclose(
        vehicle.lap(model, 0 * OVAL - 1 / radius, 0.5).speed, corner, rtol=2e-3
    )
    # On a vast ring the power sets the speed, which no bend then fixes.
    ring = vehicle.lap(paper(max_power=9e4, drag=0.5), 0 * OVAL + 1e-5, 0.5)
    np.testing.assert_allclose(ring.speed, (9e4 / 0.5) ** (1 / 3), rtol=0.01)


def test_a_lap_depends_on_neither_its_start_nor_its_spacing():
    curvature, ds = example_track(2.7)
    found = vehicle.lap(MODEL, curvature, ds)
    moved = vehicle.lap(MODEL, -np.roll(curvature, 300), ds)
    np.testing.assert_allclose(moved.speed, np.roll(found.speed, 300), rtol=1e-3)
    coarse = vehicle.lap(
        MODEL, curvature[::4], np.diff([*range(0, len(curvature), 4), len(curvature)]) * ds
    )
    assert coarse.time == pytest.approx(found.time, rel=5e-3)
    # The car can do what the lap asks of it.
    ax = (np.roll(found.speed, -1) ** 2 - np.roll(found.speed, 1) ** 2) / (4 * ds)
    for share, least, most in ((0.97, 0.99, 1), (1.05, 0, 0.1)):
        held = vehicle.trim(MODEL, found.speed, share * found.speed**2 * curvature, share * ax).ok
        assert least <= held.mean() <= most
    assert not vehicle.lap(MODEL, 5 * curvature, ds / 5).ok


@pytest.mark.slow
def test_random_cars_all_have_a_lap():
    random, models = np.random.default_rng(1), []
    for tire in map(random_tire, range(1000, 1048)):
        spans = {"front_roll": (0.35, 0.75), "front_brake": (0.55, 0.8), "front_camber": (-0.05, 0)}
        fields = {name: random.uniform(*span) for name, span in spans.items()}
        car = vehicle.example_car(tire).replace(**fields, front_drive=random.choice([0, 0.4, 1]))
        models.append(vehicle.TwoTrack(tire, car))
    found = vehicle.lap(mfjax.stack(models), OVAL, 1.0, mu_scale=[[1.0], [0.3]])
    assert found.ok.all() and (found.time[1] > 1.3 * found.time[0]).all()
    assert found.time[0, 7] == pytest.approx(vehicle.lap(models[7], OVAL, 1.0).time, rel=1e-3)


@pytest.mark.slow
def test_derivatives_agree_with_differences():
    curvature, ds = example_track(2.7)

    def figures(model):
        limits, turn = vehicle.envelope(model, 25.0), vehicle.trim(model, 20.0, 5.0, -1.0)
        moment = vehicle.yaw_moments(model, 20.0, -0.02, 0.05).yaw_moment
        time = vehicle.lap(model, curvature, ds).time
        return jax.numpy.array([limits.ay_max, limits.ax_max, turn.steer, moment, time])

    model, names = paper(cg_height=0.5, drag=0.4, max_power=1.2e5), ["tire.Dy1", "car.mass"]
    study = mfjax.sensitivity.local(model, figures, names=names)
    with jax.enable_x64(True):
        for name, value in model._named(names).items():
            up, down = (figures(model._varied({name: value * x})) for x in (1.002, 0.998))
            expected = (up - down) / 0.004 / study.value
            np.testing.assert_allclose(study.elasticity[name], expected, rtol=0.02, atol=1e-3)


@pytest.mark.slow
def test_a_lap_has_a_gradient_by_every_coefficient():
    def time(tire):
        return vehicle.lap(vehicle.TwoTrack(tire, CAR), OVAL, 1.0).time

    slopes = jax.jit(jax.grad(time))(TIRE)
    assert np.isfinite(slopes._values).all()
    for name in ("PDY1", "PDY2", "PDX1"):
        up, down = (time(TIRE.replace(**{name: getattr(TIRE, name) + x})) for x in (0.01, -0.01))
        assert getattr(slopes, name) == pytest.approx((up - down) / 0.02, rel=0.03)


def test_extreme_cars_have_their_limits_or_say_so():
    def limits(speed=20.0, mu_scale=1.0, **fields):
        return vehicle.envelope(
            vehicle.TwoTrack(TIRE, CAR.replace(**fields)), speed, mu_scale=mu_scale
        )

    wheelie = limits(
        lf=1.9, lr=0.8, cg_height=0.8, track=1.9, max_drive=9e3, max_power=6e5, drag=0.0
    )
    assert wheelie.ax_max == pytest.approx(G, rel=0.015)
    assert limits(120.0).ok and limits(120.0).ay_max == 0
    assert not limits(mu_scale=0.1, front_toe=0.02).ok
    assert vehicle.trim(MODEL, 0.5, 0.25 / np.array([5, 30, 1e9])).ok.all()
    assert vehicle.lap(vehicle.TwoTrack(TIRE, CAR.replace(drag=0.0)), OVAL / 8, 8.0).ok


@pytest.mark.parametrize(("gap", "noise"), [(1, 0.1), (5, 0.3), (10, 0), (60, 0)])
def test_noise_and_overlap_make_no_bends(gap, noise, tmp_path):
    angle = np.arange(0, 2 * np.pi + gap / 200, gap / 200)
    points = np.random.default_rng(0).normal([200 * np.cos(angle), 200 * np.sin(angle)], noise)
    np.savetxt(path := tmp_path / "ring.csv", points.T, delimiter=",", header="x,y", comments="")
    curvature, ds = read_track(path, 2.7)
    np.testing.assert_allclose(curvature, 1 / 200, rtol=0.05)
    assert len(curvature) * ds == pytest.approx(400 * np.pi, rel=2e-3)


def _stadium(step):
    along = np.arange(0, 1000, step) % 500
    straight, turn = np.minimum(along, 343), np.maximum(along - 343, 0) * np.pi / 157
    half = straight - 171.5 - 50j * np.exp(1j * turn)
    return np.where(np.arange(len(half)) * step < 500, half, -half)


def _noise(count, memory=1):
    white = np.random.default_rng(0).normal(size=(count + memory - 1, 2)) @ [1, 1j]
    return np.convolve(white, np.ones(memory) / memory**0.5, "valid")


def _track_of(points, folder, unit="m", size=1.0):
    rows, header = np.c_[points.real, points.imag] / size, f"x [{unit}],y [{unit}]"
    np.savetxt(path := folder / "track.csv", rows, delimiter=",", header=header, comments="")
    return read_track(path, 2.7)


@pytest.mark.parametrize(
    "points",
    [
        _stadium(1).round(),
        _stadium(2) + 0.3 * _noise(500) * (np.arange(500) < 125),
        np.interp(np.arange(1000), np.arange(0, 1001, 10), np.resize(_stadium(10), 101)),
        _stadium(20),
    ],
    ids=["rounded", "noisy in part", "joined by lines", "sparse"],
)
def test_rough_points_of_any_kind_give_the_lap(points, tmp_path):
    time = vehicle.lap(MODEL, *_track_of(points, tmp_path, "ft", 0.3048)).time
    assert time == pytest.approx(vehicle.lap(MODEL, STADIUM, 1.0).time, rel=0.04)


def test_a_closely_sampled_slalom_is_kept_or_refused(tmp_path):
    def slalom(period):
        x = _stadium(1).real
        return _stadium(1) + 0.7j * (1 - np.cos(2 * np.pi * x / period)) * (np.abs(x) < 2 * period)

    curvature, _ = _track_of(slalom(30), tmp_path)
    assert np.abs(curvature).max() == pytest.approx(0.7 * (np.pi / 15) ** 2, rel=0.1)
    for points in (slalom(15), slalom(30) + _noise(1000), _stadium(1) + 0.3 * _noise(1000, 8)):
        with pytest.raises(mfjax.InputError, match="bends or noise"):
            _track_of(points, tmp_path)


@pytest.mark.parametrize("scale", [0.15, 0.3, 0.6])
def test_a_clean_hairpin_keeps_its_radius(scale, tmp_path):
    points = scale * _stadium(0.5)
    points += np.clip(points.real, -171.5 * scale, 171.5 * scale) * 1.5
    assert 1 / np.abs(_track_of(points, tmp_path)[0]).max() == pytest.approx(50 * scale, rel=0.1)


def test_a_stray_point_is_named(tmp_path):
    with pytest.raises(mfjax.InputError, match=r"stray point near x = -1\d\.\d m"):
        _track_of(_stadium(2) + 3j * (np.arange(500) == 80), tmp_path)


@pytest.mark.parametrize(
    ("fields", "radius", "road"),
    [
        ({"max_drive": 400.0}, 400, 1.0),
        ({"max_drive": 150.0}, 400, 1.0),
        ({"max_power": 2e4}, 400, 1.0),
        ({"drag": 0.8, "front_drive": 1.0}, 2000, 0.15),
    ],
)
def test_a_car_that_its_drive_holds_back_laps_a_circle_at_its_top_speed(fields, radius, road):
    model, ds = vehicle.TwoTrack(TIRE, CAR.replace(**fields)), 2e-3 * np.pi * radius
    speed = vehicle.lap(model, np.full(1000, 1 / radius), ds, mu_scale=road).speed.mean()
    near = speed * (1 + np.array([-1, 1]) * (0.01 if road == 1 else 0.03))
    assert vehicle.trim(model, near, near**2 / radius, mu_scale=road).ok.tolist() == [True, False]


def test_a_track_of_a_few_long_pieces_gives_the_same_lap():
    found = vehicle.lap(MODEL, [0, 0, 0.02, 0.02] * 2, [342, 1, 156, 1] * 2)
    fine = vehicle.lap(MODEL, STADIUM, 1.0)
    assert found.time == pytest.approx(fine.time, rel=1e-3)
    assert found.speed[:4] == pytest.approx(fine.speed[[0, 342, 343, 499]], rel=1e-3)


@pytest.mark.parametrize(
    "figure",
    [
        lambda ay: vehicle.trim(paper(), 20.0, ay).steer,
        lambda ds: vehicle.lap(paper(), OVAL, ds).time,
    ],
)
def test_second_derivatives_are_refused(figure):
    with pytest.raises(mfjax.InputError, match="only first derivatives"):
        jax.eval_shape(jax.hessian(figure), 1.0)


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: vehicle.trim(MODEL, 0.0, 1.0), "speed must be above 0"),
        (lambda: vehicle.trim(MODEL, 20.0, np.nan), "ay takes finite numbers"),
        (lambda: vehicle.trim(MODEL, [10.0, 20.0], [1.0, 2.0, 3.0]), "do not broadcast"),
        (lambda: vehicle.envelope(TIRE, 20.0), "SingleTrack or TwoTrack"),
        (lambda: vehicle.yaw_moments(MODEL, 20.0, 4.0, 0.0), "in radians"),
        (lambda: vehicle.lap(MODEL, np.zeros(10), 1.0), "needs a bend"),
        (lambda: vehicle.lap(MODEL, OVAL, np.ones(3)), "one number or as many"),
    ],
)
def test_bad_arguments_are_named(call, text):
    with pytest.raises(mfjax.InputError, match=text):
        call()


def test_a_study_takes_a_vehicle_and_its_names():
    def gradient(model):
        return vehicle.trim(model, 20.0, 0.1).steer / 0.1 - (LF + LR) / 400

    ranges = {
        "car.front_compliance": (0, 1e-3),
        "car.rear_compliance": (0, 2e-3),
        "car.mass": (1e3, 2e3),
    }
    study = mfjax.sensitivity.sobol(paper(), gradient, ranges)
    assert list(study.total.values()) == pytest.approx([0.8, 0.2, 0], abs=0.02)

    def stiffness(model):
        return model._properties(jax.numpy.full(4, 4e3)).cornering_stiffness[::2]

    shared = mfjax.sensitivity.local(MODEL, stiffness)
    rear = mfjax.sensitivity.local(MODEL, stiffness, names="rear_tire.PKY1")
    assert shared.elasticity["tire.PKY1"] == pytest.approx([1, 1]) and "car.mass" in shared.ranking
    assert rear.elasticity["rear_tire.PKY1"] == pytest.approx([0, 1])
    for names, text in (
        (["PKY1"], "tire.PDY2"),
        (["car.mas"], "mean mass"),
        (["tire.PKY1", "rear_tire.PKY1"], "twice"),
    ):
        with pytest.raises(mfjax.InputError, match=text):
            mfjax.sensitivity.local(MODEL, stiffness, names=names)


@pytest.mark.parametrize(
    ("subject", "output", "ranges"),
    [
        (MODEL, lambda model: model.car.mass, {"car.front_camber": (-2, 0)}),
        (MODEL, lambda model: model.car.mass, {"car.front_roll": (0.5, 1.5)}),
        (TIRE, "peak_mu", {"gamma": (0, 3)}),
        (TIRE, "peak_mu", {"pressure": (180, 250)}),
        (TIRE, "peak_mu", {"INFLPRES": (1.8, 2.5)}),
    ],
)
def test_a_study_refuses_a_range_in_other_units(subject, output, ranges):
    with pytest.raises(mfjax.InputError, match=next(iter(ranges)).removeprefix("car.")):
        mfjax.sensitivity.sobol(subject, output, ranges)


def test_camber_and_toe_act_as_their_signs_say():
    state = MODEL.init(20.0).replace(lagged_ay=5.0)
    car = vehicle.example_car().replace(front_camber=-0.03, rear_toe=0.01, rear_camber_gain=0.004)
    now = vehicle.TwoTrack(TIRE, car).signals(state, vehicle.Controls())
    np.testing.assert_allclose(now.gamma, [0.03, -0.03, 0.02, 0.02], atol=1e-6)
    np.testing.assert_allclose(now.alpha, [0, 0, 0.01, -0.01], atol=1e-6)
    # Wheels that lean or point inwards push towards the car's middle.
    assert (np.sign(now.fy) == [-1, 1, -1, 1]).all()
    left = TIRE.forces(now.fz[0], gamma=0.03, vx=20.0).fy
    assert float(now.fy[0]) == pytest.approx(float(left), rel=1e-4)


def test_the_loads_bear_the_roll_moment_after_a_wheel_lifts():
    car = CAR.replace(front_roll=0.9)
    fz = (
        vehicle.TwoTrack(TIRE, car)
        .signals(MODEL.init(20.0).replace(lagged_ay=11.0), vehicle.Controls())
        .fz
    )
    assert fz[0] == 0
    assert fz @ np.array([-1, 1, -1, 1]) * car.track / 2 == pytest.approx(
        car.mass * 11 * car.cg_height
    )
