"""What a newcomer types first: floats, NumPy arrays, other units, and a file that lacks terms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import curve_fit, least_squares

import mfjax
from mfjax import export, sensitivity
from mfjax.models.example import random_tire
from mfjax.models.interface import MODES
from mfjax.models.tire import as_stored
from tests.messages import refused
from tests.models.classics import MODELS, classic
from tests.models.references import outputs, tire_named

TIRE = mfjax.example_tire()
ALPHA = np.linspace(-0.2, 0.2, 41)
CALLS = {
    "forces": lambda tire, fz, **x: tire.forces(fz, **{"alpha": 0.2} | x).fy,
    "properties": lambda tire, fz, **x: tire.properties(fz, **x).mu_y,
    "peak": lambda tire, fz, **x: mfjax.peak(tire, fz, **x).mu,
    "trend": lambda tire, fz, **x: sensitivity.trend(tire, fz, **x).grip,
    "axle": lambda tire, fz, **x: sensitivity.axle(tire, fz, 500.0, **x).mu,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_scipy_finds_a_coefficient_by_differences(call):
    wanted = call(TIRE.replace(PDY1=1.2), 4000.0)
    found = least_squares(lambda x: call(TIRE.replace(PDY1=x[0]), 4000.0) - wanted, [0.9])
    assert found.x[0] == pytest.approx(1.2, abs=1e-6) and type(wanted) is np.float64


def test_scipy_fits_the_bare_curve():
    truth = 11.0, 1.4, 3500.0, -0.5
    found, _ = curve_fit(mfjax.curve, ALPHA, mfjax.curve(ALPHA, *truth), (9, 1.3, 3000, -0.3))
    np.testing.assert_allclose(found, truth, 1e-5)


@pytest.mark.parametrize("size", [3, 40_000])
def test_the_precision_follows_the_inputs_at_any_size(size):
    fz = np.linspace(2000, 6000, size)
    wide, narrow = (TIRE.forces(x, alpha=0.05).fy for x in (fz, fz.astype(np.float32)))
    assert (type(wide), wide.dtype, narrow.dtype) == (np.ndarray, np.float64, np.float32)
    assert wide.flags.writeable and not jax.config.jax_enable_x64
    assert wide[-1] == pytest.approx(TIRE.forces(6000, alpha=0.05).fy, rel=1e-13)


def test_a_jax_array_gives_a_jax_array():
    fy = TIRE.forces(jnp.full(3, 4000.0), alpha=np.float64(0.05)).fy
    assert isinstance(fy, jax.Array) and fy.dtype == np.float32


def test_a_tire_from_jax_gives_floats_for_floats():
    tire = jax.device_put(TIRE)
    assert {type(call(tire, 4000.0)) for call in CALLS.values()} == {np.float64}


def test_small_calls_compile_nothing(caplog):
    with jax.log_compiles():
        for size in range(1, 30):
            for name in ("forces", "properties", "peak"):
                assert CALLS[name](TIRE, np.full(size, 4000)).shape == (size,)
            mfjax.curve(np.ones(size), 10, 1.3, 1, 0)
    assert not caplog.records


@pytest.mark.parametrize("model", MODELS)
def test_a_batch_in_numpy_equals_its_members(model):
    tire = TIRE if model.startswith("mf") else classic(model)
    pair = mfjax.stack([tire, tire.mirrored()])
    for member, one in enumerate(pair):
        whole = outputs(pair[:, None].forces(4000.0, 0.03, ALPHA, 0.02))[:, member]
        np.testing.assert_allclose(whole, outputs(one.forces(4000.0, 0.03, ALPHA, 0.02)), 1e-12)
        assert mfjax.peak(pair, 4000.0).mu[member] == pytest.approx(mfjax.peak(one, 4000.0).mu)


def test_a_masked_input_gives_nan():
    fy = TIRE.forces(4000.0, alpha=np.ma.masked_equal([0.1, -999], -999)).fy
    assert np.isnan(fy).tolist() == [False, True]


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"gamma": 2}, "gamma cannot be 2: .* radians"),
        ({"gamma": [0, np.nan, -3]}, "gamma cannot be -3"),
        ({"pressure": 220}, "pressure cannot be 220: .* pascals"),
        ({"pressure": np.array([2e5, 2.2])}, "pressure cannot be 2.2"),
        ({"temperature": [300, 60]}, "temperature cannot be 60: .* kelvin"),
        ({"gamma": 1e-20j}, "real numbers"),
    ],
)
def test_values_in_other_units_are_refused(call, given, message):
    with refused(message):
        call(TIRE, 4000.0, **given)


def test_degrees_are_refused_wherever_they_can_be_seen():
    for call in (
        lambda: TIRE.forces(4000.0, alpha=jnp.linspace(-12, 12, 5)),
        lambda: jax.jit(lambda tire: tire.forces(4000.0, alpha=4))(TIRE),
        lambda: sensitivity.local(TIRE, "fy", alpha=4),
        lambda: export.to_python(TIRE)(4000.0, alpha=4),
        lambda: export.to_table(TIRE, {"alpha": [0, 4, 8]}),
    ):
        with refused("alpha cannot be"):
            call()


def without(tire, *starts):
    return tire.replace(**{name: 0.0 for name in tire.coefficients() if name.startswith(starts)})


@pytest.mark.parametrize("lacking", [("RB", "RC", "RE", "RH", "RV"), ("RBY", "RV"), ("RCX",)])
@pytest.mark.parametrize("seed", range(4))
def test_a_tire_without_combined_terms_keeps_to_its_ellipse(seed, lacking):
    tire = without(random_tire(seed), *lacking)
    slip = np.concatenate([-np.geomspace(1, 0.003, 40), [0], np.geomspace(0.003, 1, 40)])
    f, plain = (tire.forces(tire.FNOMIN, slip[:, None], slip, mode=x) for x in ("capped", "plain"))
    np.testing.assert_allclose(f.fx[:, 40], plain.fx[:, 40], 1e-12)
    np.testing.assert_allclose(f.fy[40], plain.fy[40], 1e-12)
    along, across = abs(f.fx[:, 40]).max(), abs(f.fy[40]).max()
    # Where one force keeps its own terms, the limit is that of `check`.
    assert np.hypot(f.fx / along, f.fy / across).max() < (1.1 if "RB" in lacking else 1.15)
    assert abs(tire.forces(tire.FNOMIN, -1.0, 0.035).fy) < 0.12 * across


def test_a_fit_would_give_it_the_same_combined_slip():
    data = mfjax.example_measurements()
    fitted = mfjax.fit(data[(data.kappa == 0) | (data.alpha == 0)], starts=4).tire
    at = 4000.0, ALPHA[:, None], ALPHA
    assumed, found = without(fitted, "RB", "RC").forces(*at), fitted.forces(*at)
    assert fitted.RCX1 == 1
    assert max(abs(assumed.fx - found.fx).max(), abs(assumed.fy - found.fy).max()) < 0.04 * 4000


def test_other_programs_get_the_assumed_terms(tmp_path):
    tire = without(TIRE, "RB", "RC")
    mfjax.save(tire, tmp_path / "t.tir", target="mfeval")
    theirs = mfjax.load(tmp_path / "t.tir").forces(4000.0, -0.1, ALPHA, mode="plain")
    np.testing.assert_allclose(outputs(theirs), outputs(tire.forces(4000.0, -0.1, ALPHA)), 1e-9)
    on_jax = tire.forces(4000.0, -0.1, jnp.asarray(ALPHA))
    np.testing.assert_allclose(on_jax.fy, theirs.fy, atol=0.1)


def test_arrays_that_a_jitted_function_has_captured_still_give_float64():
    tire, fz = TIRE.replace(PDY1=1.1), np.linspace(2000, 6000, 40_000)
    held = jax.jit(lambda x: tire.forces(fz, alpha=x).fy)
    np.testing.assert_allclose(held(0.05), tire.forces(fz, alpha=0.05).fy, 1e-5)
    assert sensitivity.local(tire).derivative["PDY1"] == pytest.approx(1)


def test_a_column_of_objects_is_taken_if_it_holds_numbers():
    assert TIRE.forces(4000.0, alpha=ALPHA.astype(object)).fy.dtype == np.float64


@pytest.mark.parametrize("changes", [{"INFLPRES": 220}, {"NOMPRES": 2.2}, {"FNOMIN": 4}])
def test_a_tires_own_conditions_are_in_one_unit_but_a_saved_tire_opens(changes, tmp_path):
    whole = TIRE.replace(FZMIN=100)
    values = {name: float(x) for name, x in whole.coefficients().items()} | changes
    with refused("cannot both be in"):
        mfjax.Tire.from_coefficients("mf61", values)
    with refused("cannot both be in"):
        whole.replace(INFLPRES=220)
    for name in ("t.tir", "t.json", "t.mat"):
        mfjax.save(as_stored("mf61", values), tmp_path / name)
        assert "cannot both be" in mfjax.check(mfjax.load(tmp_path / name))[0].message


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("model", [*MODELS, "allterms_52", "allterms_62"])
def test_single_floats_give_what_arrays_give(model, mode):
    tire, random = (classic if model in MODELS else tire_named)(model), np.random.default_rng(0)
    slips = [-1, -0.1, 0, 1e-20, 0.03, 1.5]
    choices = [
        [-10, 0, 1e-6, 4e3, 5e4, 1e200, np.nan],
        slips,
        slips,
        [-1, 0, 0.05],
        [-9, 0, 0.3, 20],
    ]
    points = np.array([random.choice(values, 150) for values in choices])
    for call in (tire.forces, tire.properties):
        each = [vars(call(*x[:4], vx=x[4], mode=mode)) for x in points.T.tolist()]
        for name, whole in vars(call(*points[:4], vx=points[4], mode=mode)).items():
            np.testing.assert_allclose([x[name] for x in each], whole, 1e-9, 1e-9, err_msg=name)
