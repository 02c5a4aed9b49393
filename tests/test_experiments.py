"""Each study runs with arguments that keep it short, and must show what the manual says of it.

The tests of friction, logs and temperature run the parts of the other scripts.
"""

import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.shared_data import shared

FOLDER = Path(__file__).parents[1] / "experiments"
STUDIES = {}


def study(arguments="", index=None):
    """Registers a function that has a script's name, and asserts the finding in its table."""

    def register(finding):
        STUDIES[finding.__name__] = arguments.split(), index, finding
        return finding

    return register


@study("4")
def awkward_tests(table):
    assert (table["outcome"] == "fitted").all()


@study("200")
def verdicts(table):
    determined = table[table["determines"]]
    assert ((table["grade"] == "good") & (table["error"] > 0.1)).mean() <= 0.01
    assert (determined["grade"] == "good").mean() >= 0.9
    assert determined["force"].mean() >= 0.85 and determined["stiffness"].mean() >= 0.85


@study("kidney")
def contouring(table):
    """The controller keeps to the track, and IPOPT's lap is a little faster."""
    driven, best = (row for _, row in table.iterrows())
    assert 1 < driven["time [s]"] / best["time [s]"] < 1.05
    assert driven["largest offset [m]"] < 4 and driven["largest slip angle [rad]"] < 0.2


@study("4", ["force", "left out"])
def extrapolation(table):
    """On average the default predicts better than the data alone, and most of all for camber."""
    for alone in table.filter(like="data alone"):
        assert table[alone.replace("data alone", "default")].mean() < table[alone].mean()
    alone, default = table.filter(like="invented").loc["Fy", "greatest camber"]
    assert default < 0.7 * alone


@study("3 0")
def few_sweeps(table):
    slow = table[table["noise"] != "white"]
    assert slow["mean [%]"].mean() > 85 and table["mean [%]"].min() > 60


@study()
def grip_fade(table):
    change = table.diff().dropna()
    assert (change[["braking [m/s²]", "cornering [m/s²]"]] < -0.02).all(axis=None)
    assert table["braking without heating [m/s²]"].std() < 0.01


@study("10 19", "study")
def interval_coverage(table):
    assert table.mean(axis=None) >= 80 and table.min(axis=None) >= 60


@study()
def ipopt_lane_change(table):
    """Less friction takes more time, and JAX replays each solution."""
    assert (table["time [s]"].diff().dropna() > 0.2).all()
    assert table["JAX differs by [m]"].max() < 0.1


@study("20", "law")
def load_law(table):
    curved = table.drop("Magic Formula")
    assert curved["slope held"].mean() >= 0.85 and curved["corrected"].mean() > 0.6
    assert curved.iloc[:, -2].mean() < 0.5 * curved.iloc[:, -1].mean()
    assert table.loc["Magic Formula", "corrected"].mean() <= 0.05


@study()
def load_sensitivity(table):
    """The band holds the true friction and its slope, and shows that the slope is negative."""
    assert table["true mu"].between(table["mu low"], table["mu high"]).all()
    low, high = table["slope low [1/kN]"], table["slope high [1/kN]"]
    assert table["true slope [1/kN]"].between(low, high).all() and (high < low / 2).all()


@study("8", ["case", "weights"])
def load_weighting(table):
    ratio = table.xs("load", level="weights") / table.xs("none", level="weights")
    assert (ratio.loc["the same noise at every load", ["800 N", "7200 N"]] > 1.2).all()
    assert ratio.loc["noise in proportion to load", "800 N"] < 0.8
    misfit = ratio.loc["friction that the model cannot follow"]
    assert misfit["800 N"] < 0.5 and misfit["7200 N"] > 5


@study("3000", "reach [deg]")
def monte_carlo(table):
    assert 0.9 < table.loc[12, "deviation"] / table.loc[12, "predicted deviation"] < 1.1


@study(index=["study", "controller"])
def mpc(table):
    sideslip = table["sideslip [deg]"]
    assert (sideslip.loc[["Magic Formula", "friction falls, estimated"]] < 3).all()
    assert (sideslip.loc[["linear tires", "friction falls, unknown"]] > 5).all()


@study(index=0)
def neural_residual(table):
    assert table.loc["both", "RMSE among the loads [N]"] < 45
    assert table["RMSE above the loads [N]"].idxmin() == "both"
    off_the_path = table["off the path at 10 m/s² [cm]"]
    assert off_the_path["both"] < 0.8 * off_the_path["Magic Formula"]


@study("64", index=0)
def racing_car(table):
    shares = table[table.index.str.startswith("share")]
    assert shares.sum().between(0.7, 1.6).all()
    assert table.loc["half the fit's 90 % band [%]"].between(0.1, 30).all()


@study("24", index="kind")
def early_stop(table):
    together = table.loc["together"]
    assert together["default"] >= together["all 64"] - 0.03 and together["starts"] < 60


@study(index="controller")
def online_refit(table):
    wet = table["worst offset, wet [m]"]
    assert wet["with refit"] < 2 < wet["without"] and table["worst offset, dry [m]"].max() < 1


@study()
def optimal_braking(table):
    assert (table["slip"] / table["the peak's slip"]).between(0.99, 1.01).all()


@study("kidney")
def optimal_lap(table):
    assert table["iterations"].max() < 60


@study("2000", "plan")
def plan_a_test(table):
    error = table["refitted [1/kN]"]
    assert error["planned"] < 0.8 * error["even grid"]


@study("1", 0)
def random_tires(table):
    assert (table.loc[["mfjax, 1 start", "mfjax, defaults"], "all three"] == 1).all()


@study(index="car")
def stability_control(table):
    sideslip = table["most sideslip [deg]"]
    assert sideslip["with control"] < 5 and sideslip["without control"] > 20


@study(index=["driving", "sensors"])
def observed_roads(table):
    assert table.filter(like="misses from").max().max() <= 10
    assert table["median delay [s]"].max() <= 0.5
    assert table.loc["everyday", "misses from 0 % [%]"].max() < 1
    assert table.loc["drying", "misses after it [%]"].max() <= 10
    assert table["sideslip [°]"].drop("locking").max() < 0.4
    assert table["speed 2 m/s off [%]"].max() < 6
    assert table.loc["winding", "error from 80 % [%]"].max() <= 12


@study("2", "controller")
def wet_road(table):
    assert table["max"]["with the friction"] < 2.5 < table["min"]["without the friction"]


@study("1", "loss")
def wild_points(table):
    growth = table.filter(like="[% more]")
    assert growth.loc[["tukey", "cauchy"]].max(axis=None) < 20
    assert growth.loc["huber", "one-sided [% more]"] > 50 and growth.loc["squared"].min() > 1000


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
def test_an_experiment_shows_its_finding(name, tmp_path, monkeypatch):
    if name in ("contouring", "ipopt_lane_change", "optimal_braking", "optimal_lap"):
        pytest.importorskip("casadi")
    if name == "racing_car":
        monkeypatch.setenv("MFJAX_SHARED", str(shared("rig").parent))
    arguments, index, finding = STUDIES[name]
    copy = tmp_path / f"{name}.py"
    copy.write_bytes((FOLDER / copy.name).read_bytes())
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(copy), run_name="__main__")
    table = pd.read_csv(tmp_path / "out" / f"{name}.csv", index_col=index)
    assert (tmp_path / "out" / f"{name}.png").stat().st_size > 5000 and len(table) > 1
    finding(table)
