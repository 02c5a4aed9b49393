import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest

FOLDER = Path(__file__).parents[1] / "experiments"
# With arguments that keep them short. tests/friction and tests/vehicle run the parts of the rest.
SCRIPTS = {
    "awkward_tests": "4",
    "extrapolation": "2",
    "few_sweeps": "3 0",
    "grip_fade": "",
    "interval_coverage": "5 19",
    "ipopt_lane_change": "",
    "load_sensitivity": "",
    "load_weighting": "1",
    "monte_carlo": "3000",
    "mpc": "",
    "neural_residual": "",
    "online_refit": "",
    "optimal_braking": "",
    "plan_a_test": "2000",
    "random_tires": "1",
    "stability_control": "",
    "wild_points": "1",
}
HOLDS = {
    "grip_fade": lambda t: (
        (t.diff().iloc[1:, 2:4] < -0.02).all(axis=None) and t.iloc[:, 4].std() < 0.01
    ),
    "ipopt_lane_change": lambda t: (t.diff().iloc[1:, 1] > 0.2).all() and t.iloc[:, 3].max() < 0.1,
    "online_refit": lambda t: t.iloc[0, 3] < 2 < t.iloc[1, 3] and t.iloc[:, 2].max() < 1,
    "monte_carlo": lambda t: 0.9 < (t["deviation"] / t["predicted deviation"])[1] < 1.1,
    "plan_a_test": lambda t: t.iloc[1, 2] < 0.8 * t.iloc[0, 2],
    "mpc": lambda t: (t.iloc[::2, 4] < 3).all() and (t.iloc[1::2, 4] > 5).all(),
    "neural_residual": lambda t: t.iloc[2, 1] < 45 and t.iloc[:, 2].idxmin() == 2,
    "optimal_braking": lambda t: (t["slip"] / t["the peak's slip"]).between(0.99, 1.01).all(),
    "stability_control": lambda t: t.iloc[1, 1] < 5 < 20 < t.iloc[0, 1],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SCRIPTS)
def test_an_experiment_writes_its_figure_and_table(name, tmp_path, monkeypatch):
    if name in ("ipopt_lane_change", "optimal_braking"):
        pytest.importorskip("casadi")
    copy = tmp_path / f"{name}.py"
    copy.write_bytes((FOLDER / copy.name).read_bytes())
    monkeypatch.setattr(sys, "argv", [name, *SCRIPTS[name].split()])
    runpy.run_path(str(copy), run_name="__main__")
    table = pd.read_csv(tmp_path / "out" / f"{name}.csv")
    assert (tmp_path / "out" / f"{name}.png").stat().st_size > 5000 and len(table) > 1
    assert name not in HOLDS or HOLDS[name](table)
