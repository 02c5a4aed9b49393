"""A log with one faulty signal gives the right tires, or a message that names the signal."""

import warnings

import numpy as np
import pandas as pd
import pytest

import mfjax
from mfjax import vehicle
from tests.messages import refused, remarked
from tests.shared_data import shared
from tests.vehicle.drives import CAR, LOADS, MU, STIFFNESS, drive, measured

TRUE = drive(0.06, speed=24)
NOISE = np.random.default_rng(1).normal(size=len(TRUE))
LOG = measured(TRUE).assign(ay=np.gradient(TRUE.vy, 0.01) + TRUE.vx * TRUE.yaw_rate + 0.1 * NOISE)
FAULTS = {
    "reversed": lambda x: -x,
    "dead": lambda x: 0.02 * x.std() * NOISE,
    "zero": lambda x: 0 * x,
    "doubled": lambda x: 2 * x,
    "stuck": lambda x: x.mask((x.index > 1500) & (x.index < 2500), x[1500]),
    "clipped": lambda x: x.clip(-(stop := x.abs().quantile(0.85)), stop),
    "clipped before its noise": lambda x: FAULTS["clipped"](x) + 0.01 * x.std() * NOISE,
}


def assert_holds(found, mu=MU, stiffness=STIFFNESS * LOADS):
    for axle, peak, slope in zip((found.front_axle, found.rear_axle), mu, stiffness, strict=True):
        assert axle.mu_low <= peak <= axle.mu_high
        assert axle.stiffness_low <= slope <= axle.stiffness_high


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("name", "word"), [("vy", "vy"), ("yaw_rate", "yaw.rate"), ("ay", "ay")])
def test_a_faulty_signal_is_named_and_misleads_no_interval(name, word, fault):
    try:
        with warnings.catch_warnings(record=True, action="always") as heard:
            assert_holds(vehicle.identify(LOG.assign(**{name: FAULTS[fault](LOG[name])}), CAR))
        texts = [str(warning.message) for warning in heard]
    except mfjax.InputError as error:
        texts = [str(error)]
    assert pd.Series(texts).str.contains(rf"\b{word}\b").any()


def test_a_sound_log_keeps_its_signals_and_its_rows():
    found = vehicle.identify(LOG, CAR)
    assert found.signals == ("vx", "vy", "yaw_rate", "steer", "ay")
    assert "Fitted to vx, vy, yaw_rate, steer, ay, without ax, front_speed" in repr(found)
    # A sensor's coarse steps and a step of the steering give flat tops too.
    model = vehicle.SingleTrack(mfjax.example_tire(), CAR)
    step = vehicle.manoeuvres.step_steer(model, steer=0.02)
    for log in (LOG.assign(yaw_rate=LOG.yaw_rate.round(2)), TRUE.round(3), step):
        assert np.isfinite(vehicle.read_log(log, CAR).yaw_rate).all()


@pytest.mark.parametrize("columns", [["ay"], []])
def test_speeds_in_the_tracks_axes_leave_vy_out(columns):
    turned = (LOG.vx + 1j * LOG.vy) * np.exp(0.5j * (TRUE.yaw - TRUE.yaw.mean()))
    log = LOG.assign(vx=np.real(turned), vy=np.imag(turned)).drop(columns=columns)
    with remarked("vy is left out"):
        found = vehicle.identify(log, CAR)
    assert "vy" not in found.signals
    assert_holds(found)


@pytest.mark.parametrize("amplitude", [0.04, 0.13])
def test_speeds_in_mph_are_refused_without_an_accelerometer(amplitude):
    log = measured(drive(amplitude))
    log = log.assign(vx=log.vx / 0.44704, vy=log.vy / 0.44704)
    with refused("vx=mph.*vx=km/h|vx=km/h.*vx=mph"):
        vehicle.identify(log, CAR)
    assert_holds(
        vehicle.identify(vehicle.read_log(log, CAR, units={"vx": "mph", "vy": "mph"}), CAR)
    )


@pytest.mark.parametrize("name", ["steer", "yaw_rate"])
def test_a_dead_signal_that_is_needed_is_named(name):
    with refused(f"^{name} does not follow"):
        vehicle.read_log(LOG.assign(**{name: FAULTS["dead"](LOG[name])}), CAR)


def test_a_late_yaw_rate_is_no_stiffer_tire():
    log = LOG.drop(columns="vy").assign(yaw_rate=LOG.yaw_rate.shift(10))
    with remarked(r"ay \+0.\d+ s ahead of the yaw rate"):
        assert_holds(vehicle.identify(log, CAR))


def test_short_manoeuvres_steady_turns_and_hills_are_sound():
    time, noise = LOG.time.to_numpy(), np.random.default_rng(2).normal(size=(4, len(LOG)))
    for turn in (
        np.sin(2 * time) * (abs(time - 2 * np.pi) < np.pi / 2),
        time.clip(0, 1),
        time > 30,
    ):
        speed = 22 + 2 * np.sin(0.25 * time)
        log = {"vx": speed, "yaw_rate": 6 * turn / speed + 0.003 * noise[0]}
        log |= {"steer": turn * (16 / speed**2 + 0.015) + 3e-4 * noise[1]}
        log |= {"ay": 6 * turn + 0.08 * noise[2], "ax": 0.1 * np.cos(0.25 * time) + 0.08 * noise[3]}
        read = vehicle.read_log(log, CAR, dt=0.01)
        assert read.columns.keys() == log.keys() and np.isfinite(read.vx).all()


def test_a_loggers_steering_angle_may_be_the_wheels():
    log = LOG.drop(columns="steer").assign(**{"Steered Angle [deg]": 15 * np.degrees(LOG.steer)})
    with remarked("for the steering wheel's angle"):
        np.testing.assert_allclose(vehicle.read_log(log, CAR).steer, LOG.steer, atol=1e-9)
    with refused("steering_wheel=.*with the car's steering_ratio"):
        vehicle.read_log(log, CAR.replace(steering_ratio=0.0))


def test_a_poor_fit_states_no_closed_interval():
    with remarked("the rollouts miss"):
        found = vehicle.identify(LOG.assign(steer=np.roll(LOG.steer, 80)), CAR)
    for axle in (found.front_axle, found.rear_axle):
        assert axle.mu_high == axle.stiffness_high == np.inf and axle.mu >= 0.8


@pytest.mark.parametrize(("amplitude", "bank"), [(0.04, 0.07), (0.14, 0.25)])
@pytest.mark.parametrize("lacking", [[], ["vy"]])
def test_banked_bends_are_no_better_tires(amplitude, bank, lacking):
    true = drive(amplitude, bank=bank)
    log = measured(true).assign(ay=true.ay + 0.1 * NOISE + 0.05).drop(columns=lacking)
    with remarked("banked by"):
        found = vehicle.identify(log, CAR)
    assert_holds(found)
    if not lacking:
        flat = vehicle.identify(measured(drive(amplitude)), CAR)
        assert found.rear_axle.stiffness == pytest.approx(flat.rear_axle.stiffness, rel=0.06)
        assert found.errors(log)["yaw_rate"] < 0.01


@pytest.mark.parametrize(
    ("name", "words", "used"),
    [
        ("ay_small", "ay is left out", 0.88),
        ("vy_filter", "vy is left out", 0.88),
        ("no_vy", "no unit", 0.88),
        ("control", "no unit", 0.88),
    ],
)
def test_the_saloons_logs(name, words, used):
    with remarked(words):
        found = vehicle.identify(
            shared(f"cases/logs/{name}.csv"), vehicle.load_car(shared("cases/logs/saloon.toml"))
        )
    assert_holds(found, (1.0, 1.05), (90e3, 110e3))
    assert found.rear_axle.stiffness == pytest.approx(110e3, rel=0.03)
    assert found.front_axle.used == pytest.approx(used, abs=0.02)


def test_a_clipped_gyro_and_a_lap_of_changing_grip():
    folder = shared("cases/logs")
    with remarked("yaw_rate is clipped at 0.28"):
        found = vehicle.identify(
            folder / "yaw_clipped.csv", vehicle.load_car(folder / "yaw_clipped.toml")
        )
    assert found.front_axle.mu_low < 0.9 < found.front_axle.mu_high and not found.rear_axle.tested
    found = vehicle.identify(folder / "lap.csv", vehicle.load_car(folder / "saloon.toml"))
    assert all(axle.mu > 0.995 * axle.used for axle in (found.front_axle, found.rear_axle))
