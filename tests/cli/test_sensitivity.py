from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mfjax
from tests.models.classics import widespread
from tests.quality.test_load_law import DATA, LOADS, REACH, TIRE


def test_tables_and_figures_with_a_band(command, tmp_path):
    for name, a1 in (("a", -22.1), ("b", -20.1), ("c", -24.1)):
        mfjax.save(widespread().replace(a1=a1), f"{name}.json")
    ran = command(*"sensitivity a.json b.json c.json --at fz=1,3,5kN --of peak_mu -o out".split())
    assert ran.status == 0 and "-0.0221" in ran.out
    table = pd.read_csv("out/friction.csv")
    np.testing.assert_allclose(table["mu"], [0.9889, 0.9447, 0.9005])
    np.testing.assert_allclose(table["d mu [1/kN] lowest"], -0.0241)
    for name in ("coefficients", "sobol"):
        assert pd.read_csv(f"out/{name}.csv").coefficient.tolist() == ["a2", "a1"]
    assert len(list((tmp_path / "out").glob("*.png"))) == 3


def test_a_test_at_one_load_and_on_one_side_gives_one_row_without_slopes(command):
    mfjax.save(widespread().replace(FZMIN=4000, FZMAX=4000, ALPMIN=-0.1, ALPMAX=0), "a.json")
    ran = command("sensitivity", "a.json", "-o", "out")
    (row,) = pd.read_csv("out/friction.csv").to_dict("records")
    assert "at negative slip" in ran.out and "slopes are left out" in ran.err
    assert row["grip"] < row["mu"] and np.isnan(row["d grip [1/kN]"]) and "nan" not in ran.out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--at fz=0N", "above zero"),
        ("--range a22=0:1", "did you mean"),
        ("--range a2=1:1", "empty"),
        ("-o a.json", "folder"),
    ],
)
def test_bad_flags_print_one_message(command, flags, message):
    mfjax.save(widespread(), "a.json")
    ran = command("sensitivity", "a.json", *flags.split())
    assert (ran.status, ran.out) == (1, "") and message in ran.err


def test_by_default_it_gives_friction_with_bands_at_every_tested_load(command):
    pd.DataFrame(DATA.columns()).to_csv("run.csv", index=False)
    assert "standard tire" in command("fit", "run.csv", "-o", "t.tir").out
    ran = command("sensitivity", "t.tir", "-o", "out")
    assert "90 % confidence" in ran.out and "Sobol" not in ran.out and "PDY1" not in ran.out
    assert max(map(len, ran.out.splitlines())) <= 110
    table = pd.read_csv("out/friction.csv")
    np.testing.assert_allclose(table["fz [N]"], LOADS)
    fz = LOADS[:, None] * [0.99, 1.01]
    alpha = np.linspace(0, REACH, 2001)[:, None, None]
    true = np.max(-TIRE.forces(fz, alpha=alpha, mu_scale=(fz / 4000) ** -0.2).fy / fz, axis=0)
    slope = 1e3 * np.diff(true)[:, 0] / np.diff(fz)[:, 0]
    np.testing.assert_allclose(table["d grip [1/kN]"], slope, rtol=0.15)
    assert (table["d grip [1/kN] 5%"] < table["d grip [1/kN]"]).all()
    assert "--bootstrap" in command("sensitivity", "t.tir", "--at", "gamma=2deg").out


@pytest.mark.slow
def test_a_car_is_studied_on_a_track(command):
    mfjax.save(mfjax.example_tire(), "front.tir")
    Path("car.toml").write_text("mass = 1500\ninertia = 2600\nlf = 1.2\nlr = 1.5\n")
    angle = np.linspace(0, 2 * np.pi, 200)
    pd.DataFrame({"x": 46 * np.cos(angle), "y": 46 * np.sin(angle)}).to_csv("ring.csv", index=False)
    command("sensitivity", "front.tir", "--car", "car.toml", "--track", "ring.csv", "-o", "study")
    table = pd.read_csv("study/car.csv").set_index(["setting", "steps"])
    limit, time = table["limit [m/s²]"], table["lap [s]"]
    np.testing.assert_allclose(time, 2 * np.pi * np.sqrt(46 / limit), rtol=5e-3)
    assert limit["load sensitivity"].is_monotonic_decreasing
    assert table["balance [deg]"]["front roll stiffness"].is_monotonic_increasing
