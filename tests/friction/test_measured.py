from pathlib import Path

import numpy as np
import pytest

import mfjax
from mfjax import vehicle
from tests.shared_data import shared


@pytest.fixture
def study(monkeypatch):
    shared("logs")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "experiments")
    import measured_friction

    return measured_friction


@pytest.mark.parametrize("stated", [True, False])
def test_the_ferraris_front_axle(study, stated):
    log = vehicle.read_log(study.LOGS / "revs_ferrari_250lm", study.FERRARI)
    car = {name: getattr(study.FERRARI, name) for name in ("mass", "inertia", "lf", "lr")}
    front = vars(vehicle.axle_signals(dt=log.dt, **log.signals(), **car)[0])
    load, shape = front["fz"][0], {"By": 18 / 1.65, "Cy": 1.65, "Dy1": 1.0, "Ey": 0.45}
    tire = mfjax.Tire.from_coefficients("simple", shape | {"FNOMIN": load})
    noise = {"force_noise": 0.2 * load, "slip_noise": 0.02, "slip_offset": 0}
    estimator = mfjax.FrictionEstimator(tire, log.dt, **noise if stated else {})
    found = (estimator if stated else estimator.with_noise_of(**front)).run(**front)
    low, high = np.quantile(found.mu[3000:] if stated else found.mu[found.excited], [0.05, 0.95])
    assert low >= (0.98 if stated else 0.9) and high <= 1.2 and np.mean(found.high < 1.0) <= 0.05


@pytest.mark.slow
def test_no_real_log_contradicts_its_own_interval(study):
    scores = {name: study.along(name)[0] for name in study.DRIVES}
    for name, own in scores.items():
        assert own["high below it [%]"] <= 5, name
        excited = own["excited in corners [%]"]
        assert excited == 0 if "gentle" in name else excited > 80, name
    assert (
        1.3 <= scores["Scale car, set A"]["median"] / scores["Scale car, set D"]["median"] <= 1.65
    )


@pytest.mark.slow
def test_the_ferraris_sideslip_is_found_without_vy(study):
    assert study.ferrari_sideslip(knows_vy=True) < 0.45
    assert study.ferrari_sideslip(knows_vy=False) < 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["DART, gentle", "DART, fast", "Scale car, set A", "Scale car, set A again"]
)
def test_the_observer_allows_what_a_log_proves(study, name):
    assert study.along(name, with_vy=False)[0]["high below it [%]"] == 0


@pytest.mark.slow
def test_combined_slip_with_a_swinging_load_and_aligning_moment(study):
    tire = mfjax.load(shared("tires/tir/tno_205_62.tir"))
    scores = study.with_a_tire(
        mfjax.FrictionEstimator(tire, study.DT), tire, "fx fy mz", 0.9, 12, 0.4
    )
    assert scores["error [%]"] <= 5 and scores["coverage [%]"] >= 90
