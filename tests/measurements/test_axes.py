import numpy as np
import pandas as pd
import pytest

import mfjax
from mfjax.measurements.synthetic import simulate
from mfjax.models.example import random_tire
from tests.measurements import writers
from tests.measurements.writers import FROM_SAE, assert_same, frame, in_axes, iso_test
from tests.messages import refused, remarked
from tests.shared_data import shared


@pytest.mark.parametrize("seed", range(8))
def test_any_tire_in_any_axes_gives_the_same_rows(seed):
    plan = {"kappa": 0.2 * (seed % 2), "alpha": 0.25 * (seed != 3), "noise": 0.02, "seed": seed}
    iso = simulate(random_tire(seed), points=20, **plan).columns()
    for axes in FROM_SAE:
        stored = pd.DataFrame(in_axes(iso, axes))
        assert_same(mfjax.read(stored), iso)
        assert_same(mfjax.read(stored, axes=axes), iso)


@pytest.mark.parametrize(
    ("axes", "words"),
    [
        ("iso", "ISO axes, as Fy falls"),
        ("sae", "SAE axes, as the load"),
        ("adapted-sae", "--axes adapted-iso"),
    ],
)
def test_the_choice_is_told_in_one_line(axes, words):
    with remarked(words) as remarks:
        mfjax.read(frame(iso_test(), axes=axes))
    assert len(remarks) == 1


@pytest.mark.parametrize("stated", FROM_SAE)
@pytest.mark.parametrize("true", FROM_SAE)
def test_data_that_contradict_the_stated_axes_are_refused(true, stated):
    table = frame(iso_test(), axes=true)
    if true == stated:
        assert_same(mfjax.read(table, axes=stated), iso_test())
    elif true.startswith("adapted") and stated.startswith("adapted"):
        np.testing.assert_allclose(mfjax.read(table, axes=stated).gamma, -iso_test()["gamma"])
    else:
        with refused("contradicts"):
            mfjax.read(table, axes=stated)


def half_converted(columns):
    return pd.DataFrame(in_axes(columns, "sae") | {"fz": columns["fz"]})


def test_sae_with_the_load_made_positive_is_found_by_its_camber_thrust():
    table = half_converted(iso_test())
    with remarked("load made positive"):
        assert_same(mfjax.read(table), iso_test())
    assert_same(mfjax.read([part for _, part in table.groupby(table.index // 15)]), iso_test())
    assert_same(mfjax.read(table, axes="sae", columns={"fz": "-fz"}), iso_test())
    with refused("rises with inclination"):
        mfjax.read(table, axes="iso")
    assert_same(mfjax.read(table, columns={"gamma": "+gamma"}), table)


@pytest.mark.parametrize("name", ["cornering", "drivebrake"])
def test_measured_runs_show_their_axes_too(name):
    iso = mfjax.read(shared(f"rig/fsae-obscured/{name}.mat")).columns()
    for table in (
        half_converted(iso),
        pd.DataFrame(in_axes(iso, "adapted-sae")),
        pd.DataFrame(iso),
    ):
        assert_same(mfjax.read(table), iso)


def test_a_stated_load_has_no_sign():
    rows = iso_test()["fz"] == 4000
    iso = {name: x[rows] for name, x in iso_test().items()}
    for axes in ("sae", None):
        table = pd.DataFrame(in_axes(iso, "sae")).drop(columns="fz")
        assert_same(mfjax.read(table, conditions={"fz": "4000N"}, axes=axes), iso)


def test_a_run_without_slip_angle_takes_the_axes_of_the_others():
    straight = pd.DataFrame({"fz": 4000, "kappa": [0.0, 0.05], "fx": [0, 3000], "fy": 25})
    straight["pressure"] = 2.2e5
    assert mfjax.read([straight, frame(iso_test(), axes="adapted-sae")]).fy[0] == -25


def test_signs_that_fit_no_axes_are_refused():
    for name in ("fz", "kappa"):
        stored = in_axes(iso_test(), "adapted-sae")
        table = pd.DataFrame(stored | {name: -stored[name]})
        with refused(f"none of the four.*{name}=-"):
            mfjax.read(table)
        assert_same(mfjax.read(table, columns={name: f"-{name}"}), iso_test())


def test_a_reversed_mz_is_told():
    iso = simulate(mfjax.example_tire(), kappa=0).columns()
    table = pd.DataFrame(iso | {"mz": -iso["mz"]})
    with remarked("mz=-mz"):
        mfjax.read(table)
    with refused("mz=-mz"):
        mfjax.read(table, axes="iso")


def test_the_fitted_tire_is_the_same_camber_thrust_included(tmp_path):
    iso = {name: x[:270] for name, x in iso_test().items() if name not in ("fx", "mz", "mx")}
    sources = [
        writers.ttc_dat(tmp_path / "run.dat", iso, "us"),
        writers.tydex_folder(tmp_path / "tydex", iso),
        frame(iso, "kilo", "adapted-sae"),
    ]
    point = {"fz": 4000.0, "alpha": np.array([-0.1, 0, 0.1]), "gamma": 0.07}
    forces = [mfjax.fit(mfjax.read(source)).tire.forces(**point).fy for source in sources]
    np.testing.assert_allclose(forces[1:], [forces[0]] * 2, atol=0.1)
    np.testing.assert_allclose(forces[0], mfjax.example_tire().forces(**point).fy, atol=80)


def test_camber_thrust_against_the_evident_axes_is_refused():
    stored = in_axes(iso_test(), "adapted-sae")
    table = pd.DataFrame(stored | {"gamma": -stored["gamma"]})
    with refused("falls with inclination.*gamma=-gamma"):
        mfjax.read(table)
    assert_same(mfjax.read(table, columns={"gamma": "-gamma"}), iso_test())


def test_weak_evidence_reverses_no_force():
    alpha = np.linspace(-0.01, 0.01, 400)
    fy = 2e4 * alpha + np.random.default_rng(0).normal(0, 300, 400)
    table = pd.DataFrame({"fz": 4000, "alpha": alpha, "fy": fy})
    with refused("is weak.*--axes iso or --axes adapted-sae"):
        mfjax.read(table)
    assert_same(mfjax.read(table, axes="iso"), table)
    clear = pd.DataFrame(iso_test())[["fz", "alpha", "gamma", "kappa", "fy"]]
    assert_same(mfjax.read([table, clear])[:400], table)
