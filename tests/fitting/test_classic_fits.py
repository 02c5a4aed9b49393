import numpy as np
import pytest

import mfjax
from mfjax.models.evaluation import on_host, properties_on_host
from mfjax.models.quantities import Inputs
from tests.models.classics import MODELS, classic
from tests.shared_data import shared


def measured(tire, loads=(2000, 3500, 6000), cambers=(-0.03, 0, 0.06), noise=0.01):
    ramp = np.linspace(-0.25, 0.25, 81)
    sweeps = [
        np.broadcast_arrays(fz, *slips, g)
        for slips in ((0, ramp), (ramp, 0))
        for fz in loads
        for g in cambers
    ]
    point = np.concatenate(sweeps, axis=1)
    exact, random = on_host(tire, Inputs(*point), "plain"), np.random.default_rng(0)
    clean = {name: getattr(exact, name) for name in ("fx", "fy", "mz")}
    noisy = {n: x + random.normal(0, noise * np.abs(x).max(), len(x)) for n, x in clean.items()}
    return mfjax.Measurements(
        **dict(zip(("fz", "kappa", "alpha", "gamma"), point, strict=True)), **noisy
    )


@pytest.mark.parametrize("model", MODELS)
def test_each_model_recovers_its_own_tire(model):
    truth = classic(model)
    result = mfjax.fit(measured(truth), model=model, trail=model == "per-load")
    assert (result.tire.model, result.tire.channels) == (model, ("fx", "fy", "mz"))
    assert result.stderr.keys() | result.frozen.keys() <= result.tire.coefficients().keys()
    ours, theirs = (
        measured(tire, (2000, 2800, 4500, 6000), noise=0) for tire in (result.tire, truth)
    )
    for name in ours.channels:
        error = getattr(ours, name) - getattr(theirs, name)
        assert error.std() < 0.003 * np.abs(getattr(theirs, name)).max()
    assert not [finding for finding in mfjax.check(result.tire) if finding.severity == "error"]


def test_pac89_on_the_measured_run_for_ten_seeds():
    data = mfjax.read(shared("rig/fsae-obscured/cornering.mat")).select(pressure="83kPa")
    for seed in range(10):
        rmse = mfjax.fit(data, model="pac89", seed=seed).rmse
        assert rmse["fy"] <= 67.5 and rmse["mz"] <= 4.9


def test_bounds_choose_the_load_law_and_one_load_freezes_it():
    truth = classic("simple").replace(By=12, By1=0, Byp=0.5, FNOMIN=3500)
    bounds = {"byp": (0, 1), "By1": (0, 0), "By2": (0, 0)}
    assert mfjax.fit(measured(truth), model="simple", bounds=bounds).tire.Byp == pytest.approx(
        0.5, abs=0.03
    )
    results = mfjax.fit_many([measured(truth, [3000], [0])], model="simple")
    assert "one load" in results[0].frozen["Dy2"] and results[0].rmse["fy"] < 40


def test_a_tutorials_table_of_eleven_points():
    alpha = np.radians([-2, 0, 1, 2, 4, 6, 8, 10, 12, 15, 20])
    fy = -np.array([-700, 0, 350, 680, 1250, 1700, 2000, 2160, 2200, 2180, 2100])
    assert (
        mfjax.fit(mfjax.Measurements(fz=2500, alpha=alpha, fy=fy), model="simple").rmse["fy"] < 12.5
    )


def test_scattered_combined_slips():
    point = np.random.default_rng(0).uniform((2000, -0.2, -0.2), (6000, 0.2, 0.2), (3000, 3)).T
    f = on_host(classic("simple"), Inputs(*point), "plain")
    data = mfjax.Measurements(fz=point[0], kappa=point[1], alpha=point[2], fx=f.fx, fy=f.fy)
    assert max(mfjax.fit(data, model="simple").rmse.values()) < 150


def test_conversion_reports_its_true_error_and_keeps_the_rest():
    old = mfjax.example_tire()
    result = mfjax.convert(old, "simple", ranges={"gamma": (0, 0), "fz": (2000, 6000)})
    new, point = (
        result.tire,
        Inputs(np.linspace(2000, 6000, 50)[:, None], alpha=np.linspace(-0.3, 0.3, 99)),
    )
    error = on_host(new, point, "capped").fy - on_host(old, point, "capped").fy
    assert np.abs(error).max() == pytest.approx(result.scores["fy"].worst, 0.1)
    assert result.scores["fy"].worst < 0.01 * result.scores["fy"].peak
    assert (new.info["name"], new.TESTED_FZ_HIGH) == (old.info["name"], 6000)
    plain = mfjax.convert(
        old, "simple", ranges={"gamma": (0, 0), "fz": (2000, 6000)}, combining="equivalent-slip"
    )
    assert result.rmse["fy_combined"] < plain.rmse["fy_combined"]
    lengths = [properties_on_host(t, Inputs(4000.0), "plain").relaxation_y for t in (old, new)]
    assert lengths[0] == pytest.approx(lengths[1])


def test_a_model_without_pressure_terms_takes_the_pressure_asked_for():
    old = mfjax.example_tire()
    new = mfjax.convert(old, "simple", ranges={"pressure": (1.7e5, 1.8e5), "gamma": (0, 0)}).tire
    forces = [
        on_host(t, Inputs(4000.0, alpha=0.02, pressure=1.75e5), "capped").fy for t in (old, new)
    ]
    assert new.INFLPRES == 1.75e5 and forces[1] == pytest.approx(forces[0], 0.02)


def test_a_classic_tire_becomes_a_full_one():
    result = mfjax.convert(classic("pac89"), "mf61", radius=0.3, starts=16)
    for key, share in (("fy", 0.02), ("mz", 0.04), ("fx", 0.03), ("fy_combined", 0.04)):
        assert result.rmse[key] < share * result.scores[key].peak
