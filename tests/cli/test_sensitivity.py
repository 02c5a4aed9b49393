import numpy as np
import pandas as pd
import pytest

import mfjax
from tests.models.classics import widespread


def test_tables_and_figures_with_a_band(command, tmp_path):
    for name, a1 in (("a", -22.1), ("b", -20.1), ("c", -24.1)):
        mfjax.save(widespread().replace(a1=a1), f"{name}.json")
    ran = command("sensitivity", "a.json", "b.json", "c.json", "--at", "fz=1,3,5kN", "-o", "out")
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
