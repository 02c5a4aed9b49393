"""Columns of unknown name: a condition is asked for, and a harmless one is ignored."""

import numpy as np
import pandas as pd
import pytest

import mfjax
from tests.messages import refused
from tests.shared_data import shared


def brush(header, levels, effect, noise=0.01, points=25):
    """Sweeps of a brush tire at two loads, and at the levels of one more column."""
    grid = np.meshgrid(levels, [2000, 4000], np.linspace(-10, 10, points), indexing="ij")
    level, fz, alpha = (x.ravel() for x in grid)
    step = (level - min(levels)) / np.ptp(levels)
    slip = np.clip(alpha / 9 * (1 + 0.3 * step * (effect == "stiffness")), -1, 1)
    grip = np.sign(slip) * (1 - (1 - abs(slip)) ** 3) + 0.06 * step * (effect == "thrust")
    grip += np.random.default_rng(0).normal(0, noise, len(grip))
    return pd.DataFrame({"Fz [N]": fz, "SA [deg]": alpha, "Fy [N]": -grip * fz, header: level})


@pytest.mark.parametrize(("noise", "points"), [(0, 7), (0.01, 25), (0.03, 200)])
@pytest.mark.parametrize(
    ("header", "levels", "effect", "name"),
    [
        ("Tilt [deg]", [0, 2, 4], "thrust", "gamma"),
        ("lean_deg", [-2, 2], "thrust", "gamma"),
        ("Tilt", [0, 0.03, 0.07], "thrust", "gamma"),
        ("Tilt", [-0.02, 0, 0.02], "thrust", "gamma"),
        ("Air [bar]", [1.8, 2.2, 2.6], "stiffness", "pressure"),
        ("Drum (km/h)", [30, 90], "stiffness", "vx"),
        ("Spin-up [%]", [0, 5], "stiffness", "kappa"),
    ],
)
def test_a_condition_is_refused_with_both_remedies(header, levels, effect, name, noise, points):
    table = brush(header, levels, effect, noise, points)
    with refused("would be pooled") as error:
        mfjax.read(table)
    naming, *_, ignoring = (remedy.value for remedy in error.value.remedies)
    assert naming == {name: header} and ignoring == {name: "none"}
    named = mfjax.read(table, columns=naming, units={"gamma": "rad"})
    assert len(named.levels(name)) == len(levels)
    assert len(mfjax.read(table, columns=ignoring)) == len(table)


def test_in_a_file_with_a_row_of_units_and_in_a_file_for_each_level(read_text):
    table = brush("Tilt [deg]", [0, 2, 4], "thrust")
    rows = table.to_csv(sep=";", decimal=",", header=False, index=False)
    with refused("gamma=Tilt"):
        read_text(f"Fz;SA;Fy;Tilt\nN;deg;N;deg\n\n{rows}")
    with refused("gamma=Tilt"):
        mfjax.read([part for _, part in table.groupby("Tilt [deg]")])


@pytest.mark.parametrize("header", ["Tilt [deg]", "Tilt"])
@pytest.mark.parametrize("cell", ["{}°", "{} deg", "{}"])
@pytest.mark.parametrize("levels", [[0, 2, 4], [0, 1, 2], [-1, 0, 1]])
def test_however_its_levels_are_written(header, cell, levels, read_text):
    table = brush(header, levels, "thrust")
    table[header] = table[header].map(cell.format)
    with refused("gamma=Tilt"):
        read_text(table.to_csv(index=False))


@pytest.mark.parametrize("header", ["Run", "Date", "Serial no.", "test_id"])
def test_repeats_that_differ_are_pooled(header):
    assert len(mfjax.read(brush(header, [12, 15], "stiffness"))) == 100


def test_a_load_beside_friction():
    table = brush("Burden [kN]", [2, 4, 6], "stiffness")
    table["mu"] = table.pop("Fy [N]") / table.pop("Fz [N]")
    with refused("fz=Burden"):
        mfjax.read(table)


def test_levels_in_words():
    table = brush("Camber", [0, 2], "thrust")
    table["Camber"] = table["Camber"].map({0: "upright", 2: "leaning"})
    with refused("'leaning' and 'upright'.*gamma=none"):
        mfjax.read(table)
    assert not mfjax.read(table, columns={"gamma": "none"}).gamma.any()


def with_harmless_columns(table, alpha, fy):
    ramp = np.linspace(0, 1, len(table))
    extra = {
        "Row": np.arange(len(table)),
        "Steering angle [deg]": alpha + 2e-4 * fy,
        "Rim angle [deg]": np.random.default_rng(1).uniform(0, 360, len(table)),
        "Belt position [deg]": 50 * ramp,
        "Ambient [degC]": 20 + 3 * ramp,
        "Barometer [kPa]": 101 + 0.3 * ramp,
        "Humidity [%]": 40 + 9 * ramp,
        "Filtered [N]": fy,
        "Operator": "A. Smith",
    }
    return table.assign(**extra)


@pytest.mark.parametrize(
    ("header", "levels", "effect"), [("Tilt [deg]", [0, 2], None), ("Repeat", [1, 2], "thrust")]
)
@pytest.mark.parametrize("points", [5, 50])
def test_harmless_columns_are_ignored(header, levels, effect, points):
    table = brush(header, levels, effect, points=points)
    if not effect:
        table = with_harmless_columns(table, table["SA [deg]"], table["Fy [N]"])
    np.testing.assert_array_equal(mfjax.read(table).fy, table["Fy [N]"])


def test_on_a_measured_run():
    data = mfjax.read(shared("rig/fsae-obscured/cornering.mat")).select(pressure="83kPa")
    table = pd.DataFrame({"fz": data.fz, "alpha": data.alpha, "fy": data.fy})
    table = with_harmless_columns(table, np.degrees(data.alpha), data.fy)
    assert len(mfjax.read(table[abs(data.gamma) < 0.005]))
    with refused("gamma=Tilt"):
        mfjax.read(table.iloc[:, :3].assign(**{"Tilt [deg]": np.degrees(data.gamma)}))
