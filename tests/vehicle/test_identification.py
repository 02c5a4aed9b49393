import ast
import re
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest

import mfjax
from experiments import log_identification as study
from experiments import log_intervals
from mfjax import vehicle
from mfjax.vehicle.identification import identify, kernel, replay, rollouts, unknowns
from tests.messages import refused, remarked
from tests.shared_data import shared
from tests.vehicle.drives import CAR, LOADS, MU, STIFFNESS, drive, measured


def axles(found):
    return found.front_axle, found.rear_axle


def test_hard_driving_shows_the_brush_tires():
    found = vehicle.identify(measured(drive()), CAR)
    assert found.front_axle.tested and found.front_axle.mu_high < 1.25 * found.front_axle.mu_low
    for axle, mu, stiffness in zip(axles(found), MU, STIFFNESS * LOADS, strict=True):
        assert axle.mu_low <= mu <= axle.mu_high
        assert axle.stiffness_low <= stiffness <= axle.stiffness_high < 1.5 * axle.stiffness_low
    assert float(mfjax.peak(found.front, LOADS[0] / 2).mu) == pytest.approx(
        found.front_axle.mu, 1e-3
    )
    true = drive()
    slip = np.arctan((true.vy + CAR.lf * true.yaw_rate) / true.vx) - true.steer
    assert pytest.approx(slip.max(), rel=0.15) == found.front.TESTED_ALPHA_HIGH
    assert f"Front: peak friction {found.front_axle.mu:.3g} (" in repr(found)
    assert found.car == CAR and found.errors(true)["yaw_rate"] < 0.02


@pytest.mark.parametrize("amplitude", [0.07, 0.1, 0.13, 0.18])
def test_an_exact_log_does_not_make_the_formula_certain(amplitude):
    found = vehicle.identify(drive(amplitude), CAR)
    for axle, mu in zip(axles(found), MU, strict=True):
        assert axle.mu_low <= mu <= axle.mu_high


@pytest.mark.parametrize("amplitude", [0.004, 0.02, -0.035])
def test_gentle_driving_gives_a_lower_bound_and_no_absurd_tire(amplitude):
    with remarked("does not show the front axle's peak friction: it is at least"):
        found = vehicle.identify(measured(drive(amplitude)), CAR)
    for axle, tire, mu in zip(axles(found), (found.front, found.rear), MU, strict=True):
        assert not axle.tested and 0.9 * axle.used < axle.mu_low < mu and axle.mu_high == np.inf
        assert not mfjax.peak(tire, tire.FNOMIN).tested and axle.mu > 0.85


def test_a_road_that_changes_is_told_and_both_are_held():
    with remarked("the grip changes along the log"):
        found = vehicle.identify(measured(drive(0.1, later_mu=0.5)), CAR)
    assert found.front_axle.mu_low < 0.5 * MU[0] and found.front_axle.mu_high > MU[0]
    assert found.front_axle.stiffness_high > STIFFNESS[0] * LOADS[0]


def test_a_stuck_accelerometer_proves_no_friction():
    true = drive(0.035)
    ay = np.gradient(true.vy, 0.01) + true.vx * true.yaw_rate
    found = vehicle.identify(measured(true).assign(ay=ay.mask(true.time // 1 == 20, 15.0)), CAR)
    assert found.front_axle.mu_low < 0.5


def test_an_inertia_in_other_units_is_refused():
    with pytest.raises(mfjax.InputError, match=r"inertia is 0\.00096 times"):
        vehicle.identify(drive(), CAR.replace(inertia=1.9))


def test_a_late_steering_and_a_wrong_ratio_are_found():
    log = measured(drive())
    late = vehicle.identify(log.assign(steer=log.steer.shift(-8)), CAR)
    assert late.steer_delay == pytest.approx(0.08, abs=0.015) and late.steer_gain == 1
    wrong = drive().assign(steer=1.3 * drive().steer.shift(-8))
    with remarked("left out is predicted better with steer_gain at 0.[78].*so that was fitted"):
        found = vehicle.identify(wrong, CAR)
    assert found.steer_delay == pytest.approx(0.08, abs=0.015)
    early = vehicle.identify(log.assign(steer=log.steer.shift(6)), CAR)
    assert early.steer_delay == pytest.approx(-0.06, abs=0.015) and early.model.car.steer_delay == 0
    assert found.model.car.steer_gain == pytest.approx(1 / 1.3, abs=0.08)


def test_a_wrong_inertia_is_told_and_the_advice_works():
    log = measured(drive(speed=28, amplitude=0.05))
    log = log.assign(vy=log.vy - 0.1)
    with remarked("predicted better with inertia at.*--free inertia") as heard:
        vehicle.identify(log, CAR.replace(inertia=4500.0))
    (advice,) = [x for w in heard for x in re.findall(r"free=(\[.*inertia.*\])", str(w.message))]
    found = vehicle.identify(log, CAR.replace(inertia=4500.0), free=ast.literal_eval(advice))
    assert found.car.inertia == pytest.approx(CAR.inertia, rel=0.2)


@pytest.mark.parametrize("function", [vehicle.identify, mfjax.estimate_friction])
def test_advice_on_reading_names_the_function_that_takes_it(function):
    source = drive().assign(steer=np.degrees(drive().steer))
    with refused("--unit steer=deg") as error:
        function(source, CAR)
    advice = re.search(r"log=(vehicle.read_log\(.*?\))", str(error.value))[1]
    log = eval(advice, {"vehicle": vehicle, "source": source, "car": CAR})
    np.testing.assert_allclose(log.steer, drive().steer, atol=1e-9)


def test_other_lengths_and_rates_compile_nothing(caplog):
    vehicle.identify(measured(drive()), CAR)
    with jax.log_compiles():
        for log in (drive()[:1234], pd.concat([drive()] * 3), drive(dt=0.04), drive(dt=0.002)):
            found = vehicle.identify(measured(log), CAR, starts=2)
            assert found.front_axle.mu_low <= MU[0] <= found.front_axle.mu_high
    assert "Compiling" not in caplog.text


@pytest.mark.parametrize("kind", ["wheel speeds", "no wheel speeds", "no vy", "downforce"])
def test_the_fit_and_its_derivatives_are_those_of_the_vehicle(kind):
    log = measured(drive()).assign(ay=lambda t: t.vx * t.yaw_rate)
    if kind == "wheel speeds":
        log["rear_speed"] = log.vx * (1 + 0.03 * np.sin(log.time) ** 9)
    log = vehicle.read_log(log.drop(columns="vy") if kind == "no vy" else log, CAR)
    rows, car = np.arange(100, 3300, 50), CAR.replace(downforce=8.0 * (kind == "downforce"))
    pieces, step = rollouts.windows(log, 0.05 * np.sin(log.time), car, rows, 1.0)
    point = unknowns.USUAL + np.random.default_rng(0).uniform(0.01, 0.04, len(unknowns.NAMES))
    point[unknowns.among("steer_delay", "transfer")] = 0.6, 0.4
    point[unknowns.among("softening")] = 0.4 * (kind == "downforce")
    point[unknowns.among("banking")] = unknowns.USUAL[unknowns.among("banking")]

    def linearised(point):
        values, body = (np.float32(x) for x in (unknowns.values_at(point), unknowns.of_car(car)))
        return jax.jit(kernel.linearised)(values, body, pieces, step)

    # The derivatives leave out the integrator's matrix, which shows more in a change of vy, and
    # with stiffer tires.
    (columns, states), share = linearised(point), 0.1 if kind in ("no vy", "downforce") else 0.05
    scale = 1 / states.std(axis=(0, 2))[:, None] / (columns[0].size * 20) ** 0.5
    acting = np.flatnonzero(unknowns.acting(pieces))
    for slope, index in zip(columns, acting, strict=False):
        move = 2e-3 * np.eye(len(point))[index]
        ahead, behind = (linearised(point + x)[0][-1] for x in (move, -move))
        difference = scale * (ahead - behind) / 4e-3
        slope = scale * slope * unknowns.slopes_at(point)[index]
        assert np.linalg.norm(slope - difference) <= share * np.linalg.norm(difference) + 1e-5
    found = replace(identify._identification(point, car, None), signals=tuple(log.signals()))
    ends = replay.ends(found.model, pieces, step)
    # The two have different integrators.
    gaps = np.sqrt(np.mean((ends - states[-1, :2]) ** 2, axis=1))
    assert (gaps < 0.01 * ends.std(axis=1)).all()


def test_downforce_need_not_stiffen_the_tires():
    car = CAR.replace(downforce=2e-3 * LOADS.sum(), front_downforce=LOADS[0] / LOADS.sum())
    found = vehicle.identify(measured(drive(0.2, air=2e-3)), car)
    for axle, mu, own in zip(
        (found.front_axle, found.rear_axle), MU, STIFFNESS * LOADS, strict=True
    ):
        assert axle.mu_low <= mu <= axle.mu_high
        assert axle.stiffness_low <= own <= axle.stiffness_high
        assert axle.stiffness == pytest.approx(own, rel=0.2)


@pytest.mark.parametrize("delay", [0.05, 0.1])
def test_a_late_accelerometer_does_not_pass_for_soft_tires(delay):
    true = drive()
    ay = np.gradient(true.vy, 0.01) + true.vx * true.yaw_rate
    log = measured(true).drop(columns="vy").assign(ay=np.interp(true.time - delay, true.time, ay))
    found = vehicle.identify(log, CAR)
    for axle, own in zip((found.front_axle, found.rear_axle), STIFFNESS * LOADS, strict=True):
        assert axle.stiffness_low <= own <= axle.stiffness_high


def test_a_log_without_vy_gives_the_tires_with_wider_intervals():
    true = drive()
    log = measured(true).assign(ay=1.06 * (np.gradient(true.vy, 0.01) + true.vx * true.yaw_rate))
    known = vehicle.identify(log, CAR)
    for lacking in (["vy"], ["vy", "ay"]):
        found = vehicle.identify(log.drop(columns=lacking), CAR)
        for axle, mu, stiffness in zip(axles(found), MU, STIFFNESS * LOADS, strict=True):
            assert axle.mu_low <= mu <= axle.mu_high
            assert axle.stiffness_low <= stiffness <= axle.stiffness_high
        assert found.front_axle.tested and found.errors(true)["yaw_rate"] < 0.02
        assert found.errors(log.drop(columns=lacking)).keys() == {"yaw_rate"}
    assert (
        found.rear_axle.mu_high / found.rear_axle.mu_low
        > known.rear_axle.mu_high / known.rear_axle.mu_low
    )


@pytest.mark.parametrize("columns", [9, 5])
def test_braking_in_turns_is_no_falling_curve(columns):
    log = pd.read_csv(shared("cases/logs/trail.csv")).iloc[:, :columns]
    found = vehicle.identify(log, vehicle.load_car(shared("cases/logs/saloon.toml")))
    # Without wheel speeds the peaks depend on the brake balance, which this car does not state.
    within = 0.04 if columns == 9 else 0.09
    assert [x.mu for x in axles(found)] == pytest.approx([1.0, 1.1], abs=within)
    assert -found.front.forces(1.0, alpha=np.radians(20)).fy > 0.9 * axles(found)[0].mu
    assert found.model.wheel_slip == (columns == 9)


@pytest.mark.slow
def test_the_model_drives_as_the_logged_car_did():
    tire = mfjax.Tire.from_coefficients(
        "simple", dict(By=9, Cy=1.4, Dy1=0.9, Bx=13, Cx=1.4, Dx1=0.9)
    )
    car = CAR.replace(steer_delay=0.1, front_offset=0.01, rear_offset=-0.005, cg_height=0.4)
    true = vehicle.SingleTrack(tire, car, rear_tire=tire.replace(By=13), wheel_slip=True)

    def run(model, pace):
        time = np.arange(0, 30, 0.01)
        torque = 900 * np.sin(0.8 * pace * time + 1.5)
        steer = 0.09 * np.sin(1.7 * pace * time) * np.sin(0.3 * time)
        controls = vehicle.Controls(steer=steer, drive=torque.clip(0), brake=(-torque).clip(0))
        return vehicle.simulate(model, model.init(15.0), controls)

    logged = run(true, 1.0)
    log = {name: getattr(logged, name) for name in ("time", "vx", "vy", "yaw_rate", "steer", "ax")}
    log |= dict(zip(("front_speed", "rear_speed"), 0.3 * logged.spin[:, ::2].T, strict=True))
    model = vehicle.identify(log, CAR).model
    # `simulate` holds each control for a step, which delays it by half of one more.
    assert model.car.steer_delay == pytest.approx(0.1 + 0.01 / 2, abs=0.005)
    assert model.car.cg_height == pytest.approx(0.4, rel=0.2)
    assert pytest.approx(13 * 1.4 * 0.9, rel=0.15) == model.rear_tire.properties(1.0).slip_stiffness
    ours, theirs = run(model, 1.3), run(true, 1.3)
    assert np.std(ours.yaw_rate - theirs.yaw_rate) < 0.03 * np.std(theirs.yaw_rate)
    state, controls = jax.tree.map(lambda x: x[777], ours.state), (0.05, 300.0, 0.0)
    rates = model.rates(state, vehicle.Controls(steer=controls[0], drive=controls[1])).to_vector()
    exported = mfjax.export.to_casadi(model)(np.asarray(state.to_vector()), controls, 1, 1)
    np.testing.assert_allclose(np.ravel(exported), rates, rtol=1e-3, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gentle", "fast", "ferrari"])
def test_real_logs_say_what_they_show_whatever_the_seed(name):
    shared("logs")
    fits = [study.ferrari(s) if name == "ferrari" else study.dart(name, s) for s in range(3)]
    for found, _ in fits:
        for i, (axle, tire) in enumerate(zip(axles(found), (found.front, found.rear), strict=True)):
            assert all(
                axle.mu_low <= axles(other)[i].mu * 1.001 < 1.002 * axle.mu_high
                for other, _ in fits
            )
            assert name == "ferrari" or axle.mu_low <= 0.87 <= axle.mu_high
            if name == "gentle":
                assert not axle.tested and not mfjax.peak(tire, tire.FNOMIN).tested
            else:
                assert 0.85 * axle.mu < axle.mu_low and axle.mu_high < 1.15 * axle.mu


@pytest.mark.slow
def test_the_intervals_hold_on_two_track_cars():
    table = log_intervals.scores(30)
    assert table["mu holds"].mean() >= 0.85 and table["stiffness holds"].mean() >= 0.85
    assert table.tested[table.use > 0.9].mean() > 0.5 and not table.tested[table.use < 0.5].any()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("log", "most"),
    [("ferrari", (0.24, 0.031)), ("scale_car", (0.135, 0.29)), ("other_scale_car", (0.13, 0.267))],
)
def test_held_out_driving_is_predicted(log, most):
    shared("logs")
    found, held_out = getattr(study, log)()
    errors = found.errors(held_out, dt=study.DT)
    assert errors["vy"] <= most[0] and errors["yaw_rate"] <= most[1]


@pytest.mark.slow
def test_known_tires_are_recovered():
    front = mfjax.Tire.from_coefficients("simple", {"By": 9, "Cy": 1.4, "Dy1": 0.9})
    car, time = vehicle.example_car().replace(cg_height=0.0), np.arange(0, 30, 0.02)
    model = vehicle.SingleTrack(front, car, rear_tire=front.replace(By=13, Dy1=1.1))
    controls = vehicle.Controls(steer=0.15 * np.sin(2 * time) * np.sin(0.3 * time), drive=130.0)
    run = vehicle.simulate(model, model.init(20.0), controls, dt=0.02)
    log = {name: np.array(getattr(run, name)) for name in ("vx", "vy", "yaw_rate", "steer")}
    log["vy"][700] = np.nan
    found = vehicle.identify(log, car, dt=0.02, horizon=0.5, starts=2, free="steer_delay")
    assert found.errors(run, dt=0.02)["yaw_rate"] < 0.02
    alpha = np.linspace(0, 0.08, 9)
    for ours, true in ((found.front, front), (found.rear, model.rear_tire)):
        slips = alpha if true is front else alpha / 2
        np.testing.assert_allclose(*(x.forces(4e3, alpha=slips).fy for x in (ours, true)), atol=80)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steer": 10 * np.arange(300)}, "radians"),
        ({"vx": np.full(300, 5.0), "vy": np.zeros(300), "yaw_rate": np.zeros(300)}, "vary"),
        ({"vx": [1]}, "one length"),
    ],
)
def test_a_bad_log_is_refused(change, message):
    log = dict.fromkeys(("vx", "vy", "yaw_rate", "steer"), np.linspace(0, 1, 300))
    with pytest.raises(mfjax.InputError, match=message):
        vehicle.identify(log | change, vehicle.example_car(), dt=0.01)
