import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mfjax
from mfjax import vehicle
from mfjax.vehicle import Controls, SingleTrack, TwoTrack, manoeuvres
from tests.models.classics import MODELS, classic

TIRE, CAR = mfjax.example_tire(), vehicle.example_car().replace(drag=0.0)
MODEL, PLAIN = TwoTrack(TIRE, CAR), TwoTrack(classic("pac89"), CAR)


def test_slips_through_standstill_and_reverse():
    assert vehicle.slip_ratio(20.0, 22.0) == pytest.approx(0.1)
    speeds = jnp.array([-1, 0, 1e-6, 1])
    for slip in (vehicle.slip_ratio, vehicle.slip_angle):
        assert np.isfinite(jax.vmap(jax.hessian(lambda v, slip=slip: slip(v, 0.1)))(speeds)).all()
    alpha = vehicle.slip_angle(speeds, 0.1)
    assert (TIRE.forces(4000.0, alpha=alpha, vx=speeds).fy < 0).all()
    assert TIRE.forces(4000.0, vehicle.slip_ratio(-5.0, 0.0), vx=-5.0).fx > 0
    assert vehicle.to_body(1.0, 0.0, np.pi / 6) == pytest.approx((np.sqrt(0.75), 0.5))
    assert vehicle.relaxation_rate(0.0, 0.1, -20.0, 0.5) == pytest.approx(4)


@pytest.mark.slow
@pytest.mark.parametrize("road", [1.0, 0.3])
def test_abs_stops_near_the_limit_and_the_car_stays_at_rest(road):
    runs = [
        manoeuvres.brake(MODEL, mu_scale=road, anti_lock=on, duration=16.0) for on in (True, False)
    ]
    limit = 30**2 / (2 * 9.80665 * road * mfjax.peak(TIRE, CAR.mass * 9.80665 / 4, "fx", -1).mu)
    assert 0.95 * limit < runs[0].x[-1] < 1.1 * limit < runs[1].x[-1]
    for run in runs:
        assert np.abs(run.vx[-100:]).max() < 1e-4 and np.abs(run.fx[-100:]).max() < 1
        assert run.vx.min() > -1e-3 and np.abs(run.y).max() < 1e-3


def test_split_friction_pulls_towards_the_grip():
    road = np.array([1, 0.3, 1, 0.3])
    assert manoeuvres.brake(PLAIN, mu_scale=road, anti_lock=True, duration=0.5).yaw_rate[-1] > 0.1


@pytest.mark.slow
def test_traction_control_launches_faster_both_ways():
    free, held = (manoeuvres.launch(PLAIN, mu_scale=0.5, traction_control=on) for on in (0, 1))
    assert held.vx[-1] > 1.1 * free.vx[-1] > 0 and held.kappa[50:].max() < 0.15
    run = vehicle.simulate(PLAIN, PLAIN.init(), Controls(steer=0.3, drive=-400.0), duration=5.0)
    assert run.vx[-1] < -3 and run.yaw_rate[-1] == pytest.approx(
        float(run.vx[-1]) * 0.31 / 2.7, 0.1
    )


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_any_model_of_tire_steers_and_stops(model):
    car = SingleTrack(classic(model))
    run = vehicle.simulate(car, car.init(5.0), Controls(steer=0.1, brake=2000.0), duration=3.0)
    assert run.yaw[-1] == pytest.approx(np.hypot(run.x[-1], run.y[-1]) * 0.1 / 2.7, rel=0.15)
    assert abs(run.vx[-1]) < 1e-3


@pytest.mark.slow
def test_tires_and_cars_are_mapped_over():
    def gain(tire, car):
        return manoeuvres.step_steer(SingleTrack(tire, car), duration=2.0).yaw_rate[-1]

    tires, cars = PLAIN.tire.replace(a3=np.array([600, 1200])), [CAR, CAR.replace(lf=1.0)]
    found = jax.vmap(gain)(tires, jax.tree.map(lambda *x: np.array(x), *cars))
    np.testing.assert_allclose(found[1], gain(PLAIN.tire.replace(a3=1200), cars[1]), 1e-4)
    assert abs(found[0] / found[1] - 1) > 0.05


def test_a_right_hand_tire_is_mirrored_for_the_left_wheels_also_under_jit():
    def shifts(tire):
        model = SingleTrack(tire, rear_tire=tire)
        return model.tire.PHY1, model.rear_tire.PHY1

    for tires in (TIRE.mirrored(), mfjax.stack([TIRE, TIRE.mirrored()])):
        np.testing.assert_allclose([shifts(tires), jax.jit(shifts)(tires)], TIRE.PHY1, 1e-6)
    assert SingleTrack(TIRE.mirrored().mirrored()).tire.PHY1 == TIRE.PHY1
    assert SingleTrack(TIRE).tire is TIRE


def test_four_torques_are_one_for_each_wheel():
    controls = Controls(brake=[500.0, 0, 0, 0])
    run = vehicle.simulate(PLAIN, PLAIN.init(20.0), controls, duration=0.5)
    assert (run.brake == np.array([500, 0, 0, 0])).all() and run.yaw_rate[-1] > 0.005
    assert PLAIN.rates(PLAIN.init(20.0), controls, mu_scale=[1, 1, 0.5, 0.5]).spin[0] < -300


def test_a_softer_road_needs_more_slip():
    model = SingleTrack(PLAIN.tire)
    usual, soft = (manoeuvres.step_steer(model, steer=0.005, stiffness_scale=x) for x in (1, 0.5))
    slips = [run.alpha[-1, 2:].mean() / run.ay[-1] for run in (usual, soft)]
    assert slips[1] / slips[0] == pytest.approx(2, rel=0.02)


def test_spinning_wheels_take_no_more_than_the_power():
    run = manoeuvres.launch(PLAIN, mu_scale=0.3)
    assert (run.drive * run.spin).sum(1).max() == pytest.approx(CAR.max_power, rel=1e-3)


@pytest.mark.slow
def test_the_circle_gives_one_gradient_or_says_why_not():
    model = SingleTrack(PLAIN.tire)
    usual, slow = (manoeuvres.steady_circle(model, duration=x) for x in (60.0, 600.0))
    assert slow.understeer_gradient == pytest.approx(float(usual.understeer_gradient), rel=0.05)
    for radius in (8.2, 300.0):
        found = manoeuvres.steady_circle(model, radius=radius).understeer_gradient
        assert found == pytest.approx(float(usual.understeer_gradient), rel=0.05)
    traced = jax.vmap(lambda x: manoeuvres.steady_circle(model, radius=x).understeer_gradient)
    assert np.isnan(traced(np.array([5.0, 50.0, 1000.0]))).tolist() == [True, False, True]


@pytest.mark.slow
def test_the_driver_follows_its_paths():
    model = SingleTrack(PLAIN.tire)
    run = manoeuvres.double_lane_change(model)
    assert np.abs(run.y - manoeuvres.lane_change_path(run.x)).max() < 0.25 and run.x[-1] > 130
    assert manoeuvres.slalom(model).y[600:].max() == pytest.approx(0.8, abs=0.15)
    sweep = manoeuvres.sine_sweep(model)
    assert sweep.yaw_rate[-100:].max() < 0.7 * sweep.yaw_rate[:500].max()
    drop = manoeuvres.friction_drop(model)
    assert drop.ay[299] > 3 > 0.2 * 1.3 * 9.81 > np.abs(drop.ay[300:]).max()


def test_the_default_car_suits_each_tire_however_it_is_called():
    small = TIRE.replace(FNOMIN=1100.0, UNLOADED_RADIUS=0.23)
    assert TwoTrack(small).car == vehicle.example_car(small)
    assert TwoTrack(TIRE).car == vehicle.example_car()

    def mass(tire):
        return TwoTrack(tire).car.mass

    both = mfjax.stack([small, TIRE])
    for function in (mass, jax.jit(mass), jax.vmap(mass)):
        np.testing.assert_allclose(function(both), [4 * 1100 / 9.80665, 1500], 1e-6)
    assert jax.grad(mass)(small).FNOMIN == 0


def test_a_car_without_a_height_transfers_load_only_on_two_tracks(tmp_path):
    def loads(kind, more=""):
        (tmp_path / "car.toml").write_text(f"mass=1500\ninertia=2600\nlf=1.35\nlr=1.35\n{more}")

        def fz(car):
            model = kind(PLAIN.tire, SingleTrack(PLAIN.tire, car).car)
            return model.signals(model.init().replace(lagged_ax=-5.0), Controls()).fz

        car = vehicle.load_car(tmp_path / "car.toml")
        np.testing.assert_allclose(fz(car), jax.jit(fz)(car), 1e-6)
        return fz(car)[0] - fz(car)[2]

    assert loads(TwoTrack) == pytest.approx(1500 * 5 * (1.55 / 3) / 2.7, rel=1e-4)
    assert loads(TwoTrack, "cg_height=0") == loads(SingleTrack) == pytest.approx(0, abs=0.01)


def test_a_car_from_toml(tmp_path):
    text = "mass = 300\ninertia = 120.5\nlf = 0.8\nlr = 0.75\n"
    (tmp_path / "car.toml").write_text(text, "utf-8-sig")
    assert vehicle.load_car(tmp_path / "car.toml").inertia == 120.5
    for bad, message in {
        text + "wheel_radius = 228": "SI units",
        text + "trak = 1": "try track",
        text + "track = '1.2 m'": "takes a number",
        "mass = 1": "inertia, lf, lr must",
    }.items():
        (tmp_path / "car.toml").write_text(bad)
        with pytest.raises(mfjax.InputError, match=message):
            vehicle.load_car(tmp_path / "car.toml")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TwoTrack(TIRE.replace(PDX1=0, PKX1=0)), "no Fx"),
        (lambda: TwoTrack(PLAIN.tire, relaxation=True), "relaxation length"),
        (lambda: manoeuvres.brake(SingleTrack(TIRE), anti_lock=True), "two-track"),
        (lambda: manoeuvres.launch(MODEL, duration=1e9), "limited"),
        (lambda: vehicle.simulate(MODEL, MODEL.init(), Controls()), "give a duration"),
        (lambda: MODEL.rates(MODEL.init(), Controls(), mu_scale=np.ones(2)), "each wheel"),
        (lambda: MODEL.rates(SingleTrack(TIRE).init(), Controls()), "model's `init`"),
        (lambda: TwoTrack(TIRE, relaxation=True).rates(MODEL.init(), Controls()), "kind of model"),
        (lambda: manoeuvres.launch(MODEL, mu_scale=-1), "at least 0"),
        (lambda: manoeuvres.step_steer(MODEL, steer=5), "radians"),
        (lambda: manoeuvres.steady_circle(MODEL, radius=-50), "wheelbase"),
        (lambda: manoeuvres.steady_circle(MODEL, radius=9), "at least 5 wheelbases"),
        (lambda: manoeuvres.steady_circle(MODEL, radius=1e3, duration=60), "needs 400 s"),
        (lambda: vehicle.simulate(MODEL, MODEL.init(), Controls(brake=-1), duration=1), "least 0"),
        (
            lambda: vehicle.simulate(
                MODEL, MODEL.init(), Controls(steer=np.ones(4), drive=np.ones(4))
            ),
            "by wheel or by row",
        ),
    ],
)
def test_misuse_is_refused(call, message):
    with pytest.raises(mfjax.InputError, match=message):
        call()
