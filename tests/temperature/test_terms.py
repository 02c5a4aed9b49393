"""The temperature terms in evaluation, analysis, files and exports."""

import ctypes
import shutil
import subprocess

import jax
import numpy as np
import pytest
from grip_fade import CELSIUS, TIRE

import mfjax
from mfjax import export, sensitivity
from mfjax.models.evaluation import on_host
from mfjax.models.quantities import CHANNELS, Inputs
from tests.messages import refused, remarked

PLAIN, HOT = mfjax.example_tire(), CELSIUS + 85
POINT = {"fz": 5000.0, "kappa": 0.04, "alpha": -0.06, "gamma": 0.03}


def outputs(tire, **inputs):
    return np.array(list(vars(on_host(tire, Inputs(**POINT | inputs), "capped")).values()))


def test_each_term_scales_the_figure_that_it_names(x64):
    hot, usual = (TIRE.properties(5000.0, temperature=x) for x in (HOT, None))
    for name, stem in (
        ("mu_x", "MUX"),
        ("mu_y", "MUY"),
        ("slip_stiffness", "KX"),
        ("trail", "TRAIL"),
    ):
        factor = 1 + 25 * getattr(TIRE, f"TEMP_{stem}1") + 625 * getattr(TIRE, f"TEMP_{stem}2")
        assert getattr(hot, name) / getattr(usual, name) == pytest.approx(factor, rel=1e-12)
    stiffest = TIRE.FNOMIN * TIRE.PKY2 * (1 + 25 * TIRE.TEMP_FZY1)
    slope = TIRE.PKY1 * TIRE.FNOMIN * np.sin(TIRE.PKY4 * np.arctan(5000 / stiffest))
    assert hot.cornering_stiffness == pytest.approx(slope * (1 + 25 * TIRE.TEMP_KY1), rel=1e-12)


def test_a_tire_without_terms_ignores_it_exactly():
    alpha, warmth = np.linspace(-0.2, 0.2, 7), np.linspace(280, 400, 7)
    usual = PLAIN.forces(4000.0, 0.05, alpha)
    for same in (
        PLAIN.forces(4000.0, 0.05, alpha, temperature=warmth),
        TIRE.forces(4000.0, 0.05, alpha),
    ):
        jax.tree.map(np.testing.assert_array_equal, same, usual)
    np.testing.assert_array_equal(outputs(PLAIN, temperature=np.nan), outputs(PLAIN))
    np.testing.assert_array_equal(outputs(TIRE, temperature=TIRE.TEMP_REF), outputs(PLAIN))
    simple = mfjax.Tire.from_coefficients("simple", {"By": -10, "Cy": 1.3, "Dy1": 1, "FNOMIN": 4e3})
    assert simple.forces(4000.0, temperature=warmth).fy.shape == (7,)
    assert simple.at_temperature(HOT) is simple


def test_the_effect_levels_off_without_a_kink():
    def fy(temperature):
        return outputs(TIRE, temperature=np.asarray(temperature))[1]

    edge, step = TIRE.TEMP_Y_HIGH, 0.01
    below, above = (np.diff(fy(edge + side * step * np.arange(3)), n=2) for side in (-1, 1))
    assert above == pytest.approx(below, rel=0.05)
    assert fy(edge + step) - fy(edge) == pytest.approx(fy(edge) - fy(edge - step), rel=1e-3)
    slope = (fy(edge) - fy(edge - step)) / step
    assert fy(1e4) - fy(edge) == pytest.approx(7 * slope, rel=0.25)  # a tenth of the range further
    assert fy(1e4) == pytest.approx(fy(500.0), rel=1e-3)


def test_each_axis_levels_off_at_its_own_range():
    narrow = TIRE.replace(TEMP_Y_LOW=CELSIUS + 70, TEMP_Y_HIGH=CELSIUS + 75)
    hot, hotter = (outputs(narrow, temperature=HOT + x) for x in (0, 10))
    assert hotter[1] == pytest.approx(hot[1], rel=1e-4) and hotter[0] < 0.97 * hot[0]
    np.testing.assert_array_equal(outputs(narrow, temperature=TIRE.TEMP_REF), outputs(PLAIN))


def test_slopes_match_differences_inside_at_the_edge_and_beyond(x64):
    warmth = CELSIUS + np.array([20.0, 30, 60, 100, 104])
    trend = sensitivity.trend(TIRE, 4000.0, over="temperature", temperature=warmth)
    up, down = (
        sensitivity.trend(TIRE, 4000.0, over="temperature", temperature=warmth + x)
        for x in (1e-4, -1e-4)
    )
    np.testing.assert_allclose(trend.d_mu, (up.mu - down.mu) / 2e-4, rtol=1e-5)
    np.testing.assert_allclose(trend.d_stiffness, (up.stiffness - down.stiffness) / 2e-4, rtol=1e-5)
    assert trend.tested.tolist() == [False, True, True, True, False]


def test_a_plain_tire_for_one_temperature_is_the_same_tire(x64):
    for warmth in (HOT, CELSIUS - 10):
        plain = TIRE.at_temperature(warmth)
        np.testing.assert_allclose(outputs(plain), outputs(TIRE, temperature=warmth), rtol=1e-12)
    assert not plain.TEMP_REF and not plain.HEAT_GAIN
    assert TIRE.at_temperature([300.0, 350.0]).shape == (2,)
    hot = mfjax.peak(TIRE, 4000.0, temperature=HOT).mu
    assert hot == pytest.approx(float(mfjax.peak(TIRE.at_temperature(HOT), 4000.0).mu), rel=1e-12)


@pytest.mark.slow
def test_the_studies_take_it(x64):
    plain = TIRE.at_temperature(HOT)
    axle = sensitivity.axle(TIRE, 4000.0, 1500.0, temperature=HOT)
    assert axle.force == pytest.approx(sensitivity.axle(plain, 4000.0, 1500.0).force)
    local = sensitivity.local(TIRE, "mu_y", temperature=HOT)
    assert local.derivative["TEMP_MUY1"] == pytest.approx(25 * TIRE.PDY1)
    box = {"temperature": (310.0, 370.0), "PDY2": (-0.2, -0.1)}
    assert sensitivity.sobol(TIRE, "mu_y", box, samples=256).first["temperature"] > 0.9


def test_degrees_celsius_are_not_taken_for_kelvin():
    for use in (
        lambda: TIRE.forces(4000.0, temperature=60),
        lambda: TIRE.properties(4000.0, temperature=[60.0, 70.0]),
        lambda: mfjax.peak(TIRE, 4000.0, temperature=60.0),
        lambda: sensitivity.trend(TIRE, 4000.0, temperature=60.0),
        lambda: TIRE.at_temperature(jax.numpy.array(60.0)),
        lambda: TIRE.forces(4000.0, temperature="60C"),
        lambda: export.to_table(TIRE, {"temperature": [40, 60]}),
    ):
        with refused("in kelvin"):
            use()


@pytest.mark.parametrize(
    "changes, words",
    [
        ({"TEMP_REF": 0}, "TEMP_REF .* missing"),
        ({"TEMP_REF": 60}, "TEMP_REF .* kelvin"),
        ({"TEMP_Y_HIGH": 0}, "TEMP_Y_HIGH"),
        ({"TEMP_X_LOW": 400}, "below"),
        ({"HEAT_SURFACE": -1}, "negative"),
    ],
)
def test_terms_without_their_frame_are_refused(changes, words):
    with refused(words):
        mfjax.Tire.from_coefficients("mf61", TIRE.coefficients() | changes)


@pytest.mark.parametrize("suffix", [".tir", ".json", ".mat"])
def test_files_keep_the_terms_and_a_plain_tire_has_no_trace_of_them(tmp_path, suffix):
    mfjax.save(TIRE, path := tmp_path / f"warm{suffix}")
    assert mfjax.load(path).coefficients() == TIRE.coefficients()
    mfjax.save(TIRE.at_temperature(HOT), path)
    assert b"TEMP" not in path.read_bytes() and b"HEAT" not in path.read_bytes()


def test_another_programs_key_of_the_same_name_is_only_kept(tmp_path):
    mfjax.save(PLAIN, path := tmp_path / "a.tir")
    path.write_bytes(
        path.read_bytes().replace(b"[MODEL]", b"[THERMAL]\r\nTEMP_REF = 25\r\n[MODEL]")
    )
    mfjax.save(mfjax.load(path), path)
    tire = mfjax.load(path)
    assert not tire.TEMP_REF and tire.info["keys"]["THERMAL"] == {"TEMP_REF": 25}


def test_the_user_hears_what_other_programs_will_see(tmp_path):
    with remarked("other programs .* at 60 °C.*convert --temperature"):
        mfjax.save(TIRE, tmp_path / "a.tir")
    with remarked("MFeval has no temperature terms, so this is the tire at 60 °C"):
        mfjax.save(TIRE, tmp_path / "b.tir", target="mfeval")
    assert b"TEMP" not in (tmp_path / "b.tir").read_bytes()


def test_check_knows_the_range_and_finds_a_collapse():
    assert any(
        "temperature are an extrapolation" in x.message for x in mfjax.check(TIRE, temperature=400)
    )
    assert mfjax.check(TIRE) == mfjax.check(PLAIN)
    melting = TIRE.replace(TEMP_MUY1=-0.02)
    assert any(
        "Fy collapses above" in x.message and "°C" in x.message for x in mfjax.check(melting)
    )


def test_borrowed_grip_follows_the_temperature_too():
    whole = mfjax.borrow(TIRE.replace(PDX1=0, TEMP_MUX1=0, TEMP_KX1=0, TEMP_KX2=0), PLAIN)
    hot, usual = (whole.properties(4000.0, temperature=x) for x in (HOT, None))
    assert hot.mu_x / usual.mu_x == pytest.approx(hot.mu_y / usual.mu_y)


def test_casadi_and_tables_get_one_more_input_only_with_terms(tmp_path):
    pytest.importorskip("casadi")
    function = export.to_casadi(TIRE)
    assert function.name_in() == [*export.to_casadi(PLAIN).name_in(), "temperature"]
    for given in ({}, {"temperature": HOT}, {"temperature": 450.0}):
        found = function(**POINT, **given)
        np.testing.assert_allclose(
            [float(found[c]) for c in CHANNELS], outputs(TIRE, **given), 1e-9
        )
    table = export.to_table(TIRE, {n: [x] for n, x in POINT.items()} | {"temperature": [300, HOT]})
    assert table.values["fy"][1] == pytest.approx(outputs(TIRE, temperature=HOT)[1])
    export.to_table(PLAIN, {"fz": [1e3, 2e3]}).save(tmp_path / "plain.csv")
    assert "temperature" not in (tmp_path / "plain.csv").read_text()


def test_c_and_the_fmu_take_it(tmp_path):
    fmpy = pytest.importorskip("fmpy")
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    export.to_c(PLAIN, tmp_path / "plain.c")
    assert "[5][8]" in (text := (tmp_path / "plain.h").read_text()) and "temperature" not in text
    export.to_c(TIRE, tmp_path / "warm.c")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "warm.c", "-o", "warm.so", "-lm"], cwd=tmp_path, check=True
    )
    inputs = np.array([*POINT.values(), TIRE.NOMPRES, TIRE.LONGVL, 1, 1, HOT])
    found, slopes = np.zeros(5), np.zeros((5, 9))
    pointers = (x.ctypes.data_as(ctypes.c_void_p) for x in (inputs, found, slopes))
    ctypes.CDLL(str(tmp_path / "warm.so")).warm_jacobian(*pointers)
    np.testing.assert_allclose(found, outputs(TIRE, temperature=HOT), 1e-9)
    up, down = (outputs(TIRE, temperature=HOT + x) for x in (1e-3, -1e-3))
    np.testing.assert_allclose(slopes[:, 8], (up - down) / 2e-3, 1e-6, 1e-9)
    export.to_fmu(TIRE, tmp_path / "warm.fmu")
    start = POINT | {"temperature": HOT}
    run = fmpy.simulate_fmu(str(tmp_path / "warm.fmu"), start_values=start, stop_time=0.01)
    np.testing.assert_allclose([run[c][-1] for c in CHANNELS], found, 1e-9)


@pytest.mark.slow
def test_pytorch_takes_it_and_trains_a_term(tmp_path):
    torch = pytest.importorskip("torch")
    from mfjax.export.torch_module import archive

    module = export.to_torch(TIRE, trainable="TEMP_MUY1")
    (fy := module(**POINT, temperature=torch.tensor(HOT, dtype=torch.float64)).fy).backward()
    assert fy.item() == pytest.approx(outputs(TIRE, temperature=HOT)[1], rel=1e-9)
    assert module.coefficients["TEMP_MUY1"].grad.item() > 0
    (tmp_path / "a.pt2").write_bytes(archive(module))
    row = torch.tensor([[*POINT.values(), TIRE.NOMPRES, TIRE.LONGVL, 1, 1, HOT]] * 3)
    assert torch.export.load(tmp_path / "a.pt2").module()(row.double())[
        0, 1
    ].item() == pytest.approx(fy.item(), 1e-5)


def test_the_estimator_does_not_take_a_hot_tire_for_a_slippery_road():
    time = np.arange(600) / 100
    alpha, warmth = 0.15 * np.sin(2 * time), CELSIUS + 90 + time
    fy = on_host(TIRE, Inputs(4000.0, alpha=alpha, temperature=warmth), "capped").fy
    estimator = mfjax.FrictionEstimator(TIRE, 0.01)
    warmth[400:] = np.nan
    found = estimator.run(fz=4000.0, alpha=alpha, fy=fy, temperature=warmth)
    assert found.mu_scale[-1] == pytest.approx(1, abs=0.04) and found.utilisation[-50:].max() > 0.5
    true = (
        np.abs(
            on_host(
                TIRE,
                Inputs(4000.0, alpha=np.linspace(0, 1, 999), temperature=CELSIUS + 96),
                "capped",
            ).fy
        ).max()
        / 4000
    )
    assert found.low[-1] < true < found.high[-1] < 0.9 * TIRE.PDY1
