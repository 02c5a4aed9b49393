import io

import numpy as np
import pandas as pd
import pytest

import mfjax
from mfjax import files
from tests.models.references import CHANNELS, INPUTS, SYNTHETIC

TIRE = SYNTHETIC / "allterms_61.tir"


def test_output_is_the_inputs_then_the_reference_forces(command):
    ran = command("eval", TIRE, SYNTHETIC / "allterms_61.csv", "--mode", "plain")
    ours = pd.read_csv(io.StringIO(ran.out))
    theirs = pd.read_csv(SYNTHETIC / "allterms_61.csv")
    assert list(ours) == [*INPUTS, *CHANNELS]
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-6 * theirs[name].abs().max())


def test_units_are_converted_and_every_digit_is_printed(command, tmp_path, x64):
    (tmp_path / "p.csv").write_text("Fz [kN],alpha\n4,3\n")
    row = command("eval", TIRE, "p.csv", "--unit", "alpha=deg").out.splitlines()[1].split(",")
    exact = mfjax.load(TIRE).forces(np.array([4000.0]), alpha=np.radians([3.0]))
    assert float(row[3]) == pytest.approx(float(exact.fy[0]), rel=1e-14)


@pytest.mark.parametrize(
    ("table", "flags", "message"),
    [
        ("fz,alpha\n4000,0.1\n4000,\n", [], "row 2"),
        ("alpha\n0.1\n", [], "fz=NAME"),
        ("fz\n4000\n", ["--mode", "fast"], "unknown mode"),
    ],
)
def test_bad_points_print_one_message_and_no_table(command, tmp_path, table, flags, message):
    (tmp_path / "p.csv").write_text(table)
    ran = command("eval", TIRE, "p.csv", *flags)
    assert (ran.status, ran.out) == (1, "")
    assert message in ran.err


def test_a_cut_off_tire_is_refused(command, tmp_path):
    text = TIRE.read_text()
    (tmp_path / "cut.tir").write_text(text[: text.index("PKY1")])
    ran = command("eval", "cut.tir", SYNTHETIC / "allterms_61.csv")
    assert ran.status == 1 and "cut off" in ran.err


def test_a_misspelt_column_is_not_ignored_silently(command, tmp_path):
    (tmp_path / "p.csv").write_text("fz,alpah\n4000,0.1\n")
    assert "ignored the columns alpah" in command("eval", TIRE, "p.csv").err


def test_tables_are_written_as_pandas_writes_them():
    numbers = np.random.default_rng(0).normal(size=6) * 10.0 ** np.array([-20, -5, 0, 3, 15, 22])
    table = {
        "a, b": numbers,
        "single": np.array([0.1, 0.1, np.nan, np.inf, 0, 3], np.float32),
        "constant": 2.0,
        "count": np.arange(6),
        "flag": numbers > 0,
        "text": ["x", 'say "so"', "a,b", "two\nlines", None, "1.0"],
    }
    assert files.as_csv(table) == pd.DataFrame(table).to_csv(index=False, lineterminator="\n")
