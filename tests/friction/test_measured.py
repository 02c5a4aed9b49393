from pathlib import Path

import numpy as np
import pytest

import mfjax
from tests.shared_data import shared


@pytest.fixture
def study(monkeypatch):
    shared("logs")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "experiments")
    import measured_friction

    return measured_friction


def test_the_ferraris_front_axle(study):
    low, high = np.quantile(study.ferrari()[0], [0.05, 0.95])
    assert low >= 0.98 and high <= 1.2


@pytest.mark.slow
def test_the_scale_cars_two_tire_sets(study):
    A, D = (np.median(study.scale_car(files)[0]) for files in study.TIRE_SETS.values())
    assert 1.3 <= A / D <= 1.65


@pytest.mark.slow
def test_combined_slip_with_a_swinging_load_and_aligning_moment(study):
    tire = mfjax.load(shared("tires/tir/tno_205_62.tir"))
    scores = study.with_a_tire(
        mfjax.FrictionEstimator(tire, study.DT), tire, "fx fy mz", 0.9, 12, 0.4
    )
    assert scores["error [%]"] <= 5 and scores["coverage [%]"] >= 90
