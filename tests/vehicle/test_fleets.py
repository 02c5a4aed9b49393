import numpy as np
import pytest

import mfjax
from mfjax import vehicle
from mfjax.fitting.lsq import devices
from mfjax.vehicle.identification import kernel
from tests.messages import refused, remarked
from tests.vehicle.drives import CAR, drive, measured

LOGS = [
    measured(drive()),
    measured(drive(0.04, seconds=25, dt=0.02)),
    measured(drive(0.1)).drop(columns="vy"),
]
CARS = [CAR, CAR.replace(mass=1300.0), CAR.replace(lf=1.12)]


def figures(found):
    return [*vars(found.front_axle).values(), *vars(found.rear_axle).values(), found.steer_delay]


def test_each_log_gets_the_result_that_it_gets_alone():
    for found, log, car in zip(vehicle.identify_many(LOGS, CARS), LOGS, CARS, strict=True):
        assert figures(found) == figures(vehicle.identify(log, car))


def test_the_cars_may_be_one_or_a_batch():
    batch = CAR.replace(mass=np.array([1200.0, 2400.0]), inertia=np.array([1900.0, 3800.0]))
    light, heavy = vehicle.identify_many([LOGS[0]] * 2, batch)
    assert heavy.front_axle.stiffness == pytest.approx(2 * light.front_axle.stiffness, 1e-3)
    assert figures(vehicle.identify_many(iter(LOGS[:1]), CAR)[0]) == figures(light)
    assert vehicle.identify_many([], CAR) == []


def test_a_remark_of_the_reader_names_its_log():
    with remarked("^log 1: vy is left out"):
        vehicle.identify_many([LOGS[0], LOGS[0].assign(vy=0.0)], CAR)


def test_a_bad_log_ends_no_other():
    logs = [LOGS[0].drop(columns="steer"), LOGS[0], LOGS[0][:50]]
    with remarked("log 2: it cannot be used: the log has no stretch"):
        lacking, found, short = vehicle.identify_many(logs, CAR)
    assert isinstance(lacking, mfjax.InputError) and isinstance(short, mfjax.InputError)
    assert "lacks steer" in str(lacking) and found.front_axle.tested


@pytest.mark.parametrize(
    ("logs", "cars", "message"),
    [(LOGS, CARS[:2], "3 logs and 2 cars"), (LOGS[0], CAR, "list of logs"), ("a.csv", CAR, "list")],
)
def test_misuse_is_refused(logs, cars, message):
    with refused(message):
        vehicle.identify_many(logs, cars)


@pytest.mark.slow
def test_an_accelerators_layout_gives_the_same(monkeypatch):
    alone = vehicle.identify_many(LOGS[:2], CARS[:2], starts=3)
    monkeypatch.setattr(devices, "on_cpu", lambda: False)
    monkeypatch.setattr(kernel, "_LANES", (4,))
    for ours, theirs in zip(
        vehicle.identify_many(LOGS[:2], CARS[:2], starts=3), alone, strict=True
    ):
        assert figures(ours) == pytest.approx(figures(theirs), rel=0.02, abs=1e-3)
