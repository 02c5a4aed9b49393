"""The radii: from files to the coefficients of the vertical spring."""

from unittest.mock import ANY

import numpy as np
import pandas as pd
import pytest

import mfjax
from mfjax.fitting.carcass import spring
from mfjax.fitting.planning.options import Options
from mfjax.measurements import tire_size
from mfjax.measurements.synthetic import simulate
from tests.measurements import writers
from tests.messages import refused, remarked

TRUTH = mfjax.example_tire().replace(PFZ1=0.7, DREFF=0.35, FREFF=0.02)
NOMINAL = {"FNOMIN": 4000.0, "NOMPRES": 220e3}


def with_radii(data, tire=TRUTH, noise=2e-4):
    p = tire.properties(data.fz, pressure=data.pressure, vx=data.vx)
    random = np.random.default_rng(0)
    radii = {
        name: np.asarray(getattr(p, name)) + random.normal(0, noise, len(data))
        for name in ("loaded_radius", "effective_radius")
    }
    return mfjax.Measurements(**data.columns() | radii)


@pytest.fixture(scope="module")
def data():
    return with_radii(simulate(TRUTH, kappa=0, points=60))


def test_the_radii_give_the_spring_and_the_moments_need_no_flag(data):
    tire = mfjax.fit(data).tire
    assert "mz" in tire.channels and pytest.approx(0.315, abs=1e-3) == tire.UNLOADED_RADIUS
    assert pytest.approx((220e3, 0.7), rel=0.02) == (tire.VERTICAL_STIFFNESS, tire.PFZ1)
    at = {"fz": np.linspace(1000, 8000, 8)[:, None], "pressure": np.array([180e3, 260e3])}
    for name in ("loaded_radius", "effective_radius"):
        own, true = (getattr(t.properties(**at), name) for t in (tire, TRUTH))
        np.testing.assert_allclose(own, true, atol=5e-4)
    assert not {"UNLOADED_RADIUS", "VERTICAL_STIFFNESS", "DREFF"} & tire.info["estimated"].keys()


@pytest.mark.parametrize("model", ["mf61", "mf52", "pac89"])
def test_a_linear_spring_with_wild_rows_is_found_for_any_model(model, data):
    radius = 0.26 - data.fz / (150e3 * data.pressure / 220e3)
    radius[::40] += 0.03
    rows = mfjax.Measurements(
        **data.columns() | {"loaded_radius": radius, "effective_radius": None}
    )
    values = spring.fit(rows, model, {"FNOMIN": 4000.0, "INFLPRES": 220e3}).values
    assert values["UNLOADED_RADIUS"] == pytest.approx(0.26, abs=2e-4)
    assert values["VERTICAL_STIFFNESS"] == pytest.approx(150e3, rel=0.005)


def test_a_stated_radius_stays_and_the_measured_one_is_still_followed(data):
    values = spring.fit(data, "mf61", NOMINAL | {"UNLOADED_RADIUS": 0.32}).values
    assert values["UNLOADED_RADIUS"] == 0.32
    assert 0.32 * values["Q_RE0"] == pytest.approx(0.315, abs=1e-3)


@pytest.mark.parametrize("lost", [{"loaded_radius": None}, {}])
def test_without_a_spring_rate_the_radius_is_an_estimate(lost, data):
    rows = data if lost else data.select(fz=4000)
    found = spring.fit(mfjax.Measurements(**rows.columns() | lost), "mf61", NOMINAL)
    assert found.estimated == ("UNLOADED_RADIUS",) and "VERTICAL_STIFFNESS" not in found.values
    assert found.values["UNLOADED_RADIUS"] == pytest.approx(0.315, rel=0.01)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"loaded_radius": 0.3, "effective_radius": None}, "does not fall with the load"),
        ({"effective_radius": 0.4}, "does not lie between"),
    ],
)
def test_radii_that_no_tire_has_are_not_used(change, said, data):
    found = spring.fit(mfjax.Measurements(**data.columns() | change), "mf61", NOMINAL)
    assert said in found.remarks[0] and "DREFF" not in found.values


def test_a_standing_test_in_its_own_file_gives_the_spring_of_a_test_at_one_load(tmp_path, data):
    one = data.select(fz=4000)
    forces = {"Fz [N]": one.fz, "SA [rad]": one.alpha, "IA [rad]": one.gamma, "Fy [N]": one.fy}
    pd.DataFrame(forces).to_csv(tmp_path / "cornering.csv", index=False)
    fz = np.linspace(500, 7000, 14)
    table = {"Load [kN]": fz / 1e3, "Loaded radius [mm]": 315 - fz / 200}
    pd.DataFrame(table).to_csv(tmp_path / "vertical.csv", index=False)
    read = mfjax.read(tmp_path)
    assert len(read) == len(one)
    assert spring.fit(read, "mf52", NOMINAL).values["VERTICAL_STIFFNESS"] == pytest.approx(
        200e3, 1e-3
    )


def test_the_standstill_of_a_raw_run_shows_the_spring_at_rest():
    truth = TRUTH.replace(Q_V1=0.001, Q_V2=0.05)
    rolling = simulate(truth, kappa=0, cambers=[0], pressures=[1], loads=[0.5, 1, 1.5])
    fz = np.concatenate([np.linspace(500, 7000, 200), rolling.fz])
    alpha, fy = (np.concatenate([np.zeros(200), x]) for x in (rolling.alpha, rolling.fy))
    vx = np.repeat([0, 16.7], [200, len(rolling)])
    radius = truth.properties(fz, vx=vx).loaded_radius
    table = {"ET [s]": np.arange(len(fz)) / 50, "V [m/s]": vx, "FZ [N]": fz, "SA [rad]": alpha}
    read = mfjax.read(pd.DataFrame(table | {"FY [N]": fy, "RL [in]": radius / 0.0254}), axes="iso")
    values = spring.fit(read, "mf61", NOMINAL | {"LONGVL": 16.7}).values
    assert read.vx.min() > 0
    assert values["VERTICAL_STIFFNESS"] == pytest.approx(220e3, rel=0.005)
    assert values["Q_V2"] == pytest.approx(0.05, rel=0.1)


def test_tydex_has_the_height_of_the_wheel_its_spin_and_the_size(tmp_path, monkeypatch):
    channels = {
        "loaded_radius": ("DSTGRWHC", "Height of the wheel centre", "mm", 1),
        "spin": ("WHROTSPD", "Wheel rotation speed", "rad/s", 1),
    }
    monkeypatch.setattr(writers, "TYDEX", writers.TYDEX | channels)
    monkeypatch.setattr(writers, "SIZES", writers.SIZES | {"mm": 1e-3, "rad/s": 1.0})
    columns = writers.iso_test()
    loaded, effective = 0.3 - columns["fz"] / 2e5, 0.3 - columns["fz"] / 6e5
    text = writers.tydex_text(columns | {"loaded_radius": loaded, "spin": 11.0 / effective})
    size = (("NOMWIDTH", "mm", 195), ("ASPRATIO", "%", 60), ("RIMDIAME", "inch", 14))
    lines = "".join(f"{key:40}{unit:10}{value}\n" for key, unit, value in size)
    text = text.replace("**CONSTANTS\n", "**CONSTANTS\n" + lines)
    (tmp_path / "a.tdx").write_text(text, encoding="latin-1")
    read = mfjax.read(tmp_path / "a.tdx")
    np.testing.assert_allclose([read.loaded_radius, read.effective_radius], [loaded, effective])
    assert spring.dimensions(Options(), read[::2], 0.3)[0]["WIDTH"] == 0.195
    assert spring.dimensions(Options(), read, 0.2) == ({"UNLOADED_RADIUS": 0.2}, ANY)


def test_a_radius_without_its_unit_is_left_out_with_the_remedy(data):
    table = {"Fz": data.fz, "SA [rad]": data.alpha, "Fy": data.fy, "RL": 1e3 * data.loaded_radius}
    with remarked("no tire's loaded radius.*--unit loaded_radius=mm"):
        assert mfjax.read(pd.DataFrame(table)).loaded_radius is None
    read = mfjax.read(pd.DataFrame(table), units={"loaded_radius": "mm"})
    np.testing.assert_allclose(read.loaded_radius, data.loaded_radius)


@pytest.mark.parametrize(
    ("size", "radius", "width", "rim"),
    [
        ("205/55R16", 0.316, 0.205, 16),
        ("P225/45 ZR 17 91W", 0.317, 0.225, 17),
        ("315/80R22.5", 0.538, 0.315, 22.5),
        ("16x7.5-10", 0.2032, 0.1905, 10),
        ("20.5 × 7.0 - 13", 0.260, 0.178, 13),
        ("6.0/18.0-10", 0.2286, 0.152, 10),
        ("50/100-17", 0.266, 0.05, 17),
        ("7.1/11.0-5", 0.1397, 0.1803, 5),
        ("245/640R18", 0.32, 0.245, 18),
        ("30/68-18", 0.34, 0.3, 18),
    ],
)
def test_a_size_gives_the_dimensions(size, radius, width, rim):
    found = tire_size.dimensions(size)
    own = found["UNLOADED_RADIUS"], found["WIDTH"], found["RIM_RADIUS"]
    assert own == pytest.approx((radius, width, rim * 0.0127), abs=6e-4)


@pytest.mark.parametrize("size", ["205", "large", "205/55", "10x7-16", 16])
def test_other_text_is_no_size(size):
    with refused("not a tire size"):
        tire_size.dimensions(size)
