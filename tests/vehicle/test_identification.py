import numpy as np
import pytest

import mfjax
from experiments import log_identification as study
from mfjax import vehicle
from tests.shared_data import shared


@pytest.mark.slow
@pytest.mark.parametrize(
    ("log", "most"), [("ferrari", (0.24, 0.031)), ("scale_car", (0.135, 0.29))]
)
def test_held_out_driving_is_predicted(log, most):
    shared("logs")
    found, held_out = getattr(study, log)()
    errors = found.errors(held_out, dt=study.DT)
    assert errors["vy"] <= most[0] and errors["yaw_rate"] <= most[1]


@pytest.mark.slow
@pytest.mark.long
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
        ({"vy": np.zeros(300)}, "vary"),
        ({"vx": [1]}, "one length"),
    ],
)
def test_a_bad_log_is_refused(change, message):
    log = dict.fromkeys(("vx", "vy", "yaw_rate", "steer"), np.linspace(0, 1, 300))
    with pytest.raises(mfjax.InputError, match=message):
        vehicle.identify(log | change, vehicle.example_car(), dt=0.01)
