"""The options that steer a fit."""

import jax.numpy as jnp
import numpy as np
import optax
import pytest

import mfjax
from mfjax.fitting.search.covariance import undetermined
from tests.fitting.cases import TRUTH, changed, cornering, distance, predicted, rms
from tests.models.classics import classic

DATA = cornering(pressures=[1.0])


def differing(a, b):
    return {name for name, x in a.coefficients().items() if x != getattr(b, name)}


def test_a_new_surface_changes_only_the_scaling_factors():
    old = TRUTH.replace(LFZO=1.1, PKY4=1.8, LEY=0.9)
    data = changed(cornering(old.replace(LMUY=0.45, LKY=0.8), pressures=[1.0]), pressure=None)
    result = mfjax.fit(data, initial=old, free=["lmu*", "LKY"])
    assert differing(result.tire, old) == set(result.stderr) == {"LMUY", "LKY"}
    assert abs(result.tire.LMUY - 0.45) < 3 * result.stderr["LMUY"] < 0.005
    assert abs(result.tire.LKY - 0.8) < 0.02 and result.tire.info["name"] == old.info["name"]


def test_of_two_that_do_the_same_one_is_frozen_and_explained():
    result = mfjax.fit(cornering(loads=[1], cambers=[0]), initial=TRUTH, free=["LKY", "PKY1"])
    assert result.frozen["LKY"] == "the data cannot tell it from PKY1" and result.tire.LKY == 1


def test_undetermined_columns_are_found_in_a_plain_regression():
    x = np.linspace(-1, 1, 1000)
    columns = np.array([x, x**2, 2 * x - x**2, 1e-9 * x**3, x**3])
    found = undetermined(columns @ columns.T / 1000, "abcde", 0.01, 1000)
    assert found == {"c": "the data cannot tell it from a and b", "d": found["d"]}
    assert "no effect" in found["d"]


@pytest.mark.parametrize(("model", "name"), [("pac94", "a2"), ("per-load", "Dy2")])
def test_classic_tires_are_refitted_in_their_own_axes(model, name):
    truth = classic(model)
    at = {"fz": np.array([[2000.0], [3500], [6000]]), "alpha": np.linspace(-0.25, 0.25, 60)}
    data = mfjax.Measurements(**at, fy=truth.forces(**at, mode="plain").fy)
    start = truth.replace(**{name: 0.8 * getattr(truth, name)})
    tire = mfjax.fit(data, initial=start, free=name).tire
    assert differing(tire, start) == {name} and tire.axes == truth.axes
    assert getattr(tire, name) == pytest.approx(getattr(truth, name), rel=1e-3)


def test_fixed_values_nominals_and_stages():
    data = changed(DATA, mz=DATA.fy)
    fixed = {"PCY1": 1.45, "PV*": 0}
    result = mfjax.fit(data, fixed=fixed, stages="fy", nominal_load=3000, nominal_pressure=2e5)
    tire = result.tire
    assert (tire.PCY1, tire.PVY3, tire.FNOMIN, tire.NOMPRES) == (1.45, 0, 3000, 2e5)
    assert result.frozen["PCY1"] == "fixed as asked" and tire.channels == ("fy",)
    assert distance(tire, TRUTH, DATA, "fy") < 0.01 and not result.remarks


def test_bounds_and_peaks_out_of_reach_are_named():
    result = mfjax.fit(cornering(alpha=0.15), bounds={"PCY1": (1.7, 1.9)})
    assert "PCY1" in result.at_bound
    assert 6400 in result.peak_not_reached["fy"] and 1600 not in result.peak_not_reached["fy"]


def test_plausibility_can_be_lifted():
    data = cornering(TRUTH.replace(PEY1=1.1, PEY2=0, PEY3=0, PEY4=0), cambers=[0], noise=1e-3)
    assert mfjax.fit(data, bounds={"PEY1": (0, 2)}, plausible=False).tire.PEY1 > 1.05


def test_weights_by_load_favour_the_lightest():
    data = changed(DATA, fy=DATA.fy * (DATA.fz / 4000) ** -0.3, weight=DATA.fz)
    results = (mfjax.fit(data, weights=w, corrections=False) for w in ("none", "load"))
    plain, weighted = (result.scores["fy"].by_load for result in results)
    assert weighted[0][1] < plain[0][1] and weighted[-1][1] > plain[-1][1]


def test_each_loss_has_its_own_minimum():
    data = changed(DATA, fy=DATA.fy + 2000 * (np.arange(len(DATA)) % 17 == 0))
    losses = ("tukey", "cauchy", "huber", "squared")
    tires = [mfjax.fit(data, loss=loss, starts=4).tire for loss in losses]
    shifts = [np.mean(predicted(t, data, "fy") - predicted(TRUTH, data, "fy")) for t in tires]
    assert shifts[0] < shifts[2] < 20 and abs(shifts[1]) < 10
    assert shifts[3] == pytest.approx(2000 / 17, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", [None, optax.lbfgs()], ids=["adam", "lbfgs"])
def test_a_quantile_loss_puts_that_share_of_the_rows_below_the_curve(optimizer):
    def pinball(predicted, measured):
        return jnp.maximum(0.9 * (measured - predicted), 0.1 * (predicted - measured))

    data = changed(DATA, fy=predicted(TRUTH, DATA, "fy") + 60 * np.sin(np.arange(len(DATA)) ** 2))
    tire = mfjax.fit(data, model="simple", loss=pinball, optimizer=optimizer, starts=8).tire
    errors = data.fy - predicted(tire, data, "fy")
    assert 0.83 < np.mean(errors < 0) < 0.93 and rms(errors) < 200


def test_a_loss_for_all_rows_fits_but_cannot_be_resampled():
    result = mfjax.fit(DATA, model="simple", loss=lambda a, b: jnp.mean((a - b) ** 2), starts=8)
    assert result.rmse["fy"] <= 1.01 * mfjax.fit(DATA, model="simple", starts=8).rmse["fy"]
    with pytest.raises(mfjax.InputError, match="for each row"):
        mfjax.bootstrap(result, DATA)
    with pytest.raises(mfjax.InputError, match="one field"):
        mfjax.band(result, lambda tire: tire.forces(4000.0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"free": ["PDY1"]}, "initial tire"),
        ({"initial": TRUTH, "free": ["PDY9"]}, "did you mean"),
        ({"initial": TRUTH, "free": ["FNOMIN"]}, "nothing that is fitted"),
        ({"initial": TRUTH, "free": []}, "nothing to fit"),
        ({"initial": TRUTH, "free": ["LMUX"]}, "inform none"),
        ({"initial": TRUTH, "model": "pac89"}, "convert"),
        ({"initial": TRUTH, "nominal_load": 3000}, "FNOMIN"),
        ({"initial": "car.tir"}, "mfjax.load"),
        ({"fixed": {"PCY1": np.nan}}, "finite"),
        ({"fixed": ["PCY1"], "bounds": {"PCY1": (1, 2)}}, "takes no bounds"),
        ({"stages": ["fz"]}, "no stage"),
        ({"nominal_pressure": 2.2}, "pascals"),
        ({"weights": np.ones(3)}, "Measurements"),
        ({"loss": "l2"}, "unknown loss"),
        ({"optimizer": optax.adam(0.1)}, "loss function"),
        ({"loss": lambda predicted, measured: 0 * predicted}, "grow"),
        ({"loss": lambda error: error**2}, "predicted, measured"),
        ({"loss": lambda a, b: np.abs(a - b)}, "jax.numpy"),
        ({"loss": lambda a, b: jnp.mean((a - b) ** 2), "weights": "load"}, "for each row"),
        ({"initial": TRUTH, "free": ["PDY1"], "bounds": {"PCY1": (1, 2)}}, "not among the free"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(mfjax.InputError, match=message):
        mfjax.fit(DATA, **options)
