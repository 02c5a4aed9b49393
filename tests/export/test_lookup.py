import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import mfjax
from mfjax import export

TIRE = mfjax.example_tire()


def test_the_errors_are_those_of_a_dense_sweep(x64):
    knots, dense = np.linspace(-0.2, 0.2, 11), np.linspace(-np.pi / 3, np.pi / 3, 20_001)
    table = export.to_table(TIRE, {"alpha": knots, "fz": 3000})
    error = np.abs(
        np.interp(dense, knots, table.values["fy"]) - TIRE.forces(3000.0, alpha=dense).fy
    )
    inside = np.abs(dense) <= 0.2
    assert table.interpolation_error["fy"] == pytest.approx(error[inside].max(), rel=1e-3)
    assert table.edge_error["alpha"]["fy"] == pytest.approx(error[~inside].max(), rel=1e-3)


def test_both_files_hold_the_tires_values(tmp_path, x64):
    table = export.to_table(TIRE, {"alpha": [-0.1, 0, 0.1], "fz": [2000, 4000], "gamma": 0.02})
    table.save(tmp_path / "t.csv")
    table.save(tmp_path / "t.mat")
    rows, mat = pd.read_csv(tmp_path / "t.csv"), loadmat(tmp_path / "t.mat", simplify_cells=True)
    expected = TIRE.forces(mat["fz"][:, None], alpha=mat["alpha"], gamma=0.02).mz
    np.testing.assert_allclose(mat["mz"], expected, rtol=1e-10)
    np.testing.assert_allclose(rows.mz, np.ravel(expected), rtol=1e-10)
    assert rows.fz.tolist() == [2000] * 3 + [4000] * 3 and list(mat["dimensions"]) == [
        "fz",
        "alpha",
    ]
    assert mat["interpolation_error"] == table.interpolation_error


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"slip": [0, 1]}, "any of"),
        ({"alpha": [0, 12]}, "radians"),
        ({"fz": [2, 1]}, "rise"),
        ({"mu_scale": [-1, 1]}, "from 0 up"),
        ({"fz": [1, np.nan]}, "finite"),
        ({"fz": 4000}, "from 2"),
        (dict.fromkeys(("fz", "kappa", "alpha"), np.linspace(0, 1, 200)), "8,000,000"),
    ],
)
def test_bad_grids_are_refused(grid, message):
    with pytest.raises(mfjax.InputError, match=message):
        export.to_table(TIRE, grid)
