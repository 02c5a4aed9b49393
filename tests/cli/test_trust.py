"""The commands say where a tire can be trusted."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mfjax
from tests.fitting.cases import TRUTH, changed, cornering
from tests.fitting.measures import forces


def write(data):
    pd.DataFrame(data.columns()).to_csv("run.csv", index=False)


def test_a_fit_ends_with_a_line_for_each_channel_and_shows_errors_over_the_load(command):
    write(cornering(TRUTH.replace(PDY3=30), alpha=0.1, pressures=[1]))
    out = command("fit", "run.csv", "-o", "t.tir").out
    assert re.search(
        r"Fy: good to ±5.7°, 1,600 to 6,400 N, 0 to 4° of camber, 220 kPa only; RMSE \S+ N \(\S+ "
        r"% of peak\); its peak is an extrapolation Next, for Fy: test larger slips, "
        r"as the peak friction is not determined More: ",
        " ".join(out.split()),
    )
    assert re.search(r"Peak friction +\S+\*", out) and "over the load" not in out
    out = command("fit", "run.csv", "-o", "t.tir", "--details").out
    assert not re.search("PCX1|QBZ1|QSX1", out)
    assert re.search(r"Fy collapses beyond 8\.\d° of camber", out)
    assert re.search(r"over the load +3\.\d% +\d\.\d% +1\.\d% ", out)


@pytest.mark.parametrize("model", ["mf61", "simple"])
def test_a_fit_prints_the_factors_of_the_curve_that_it_was_given(command, model):
    alpha = np.radians([-12, -8, -4, -2, 0, 1, 2, 4, 6, 9, 12, 16])
    fy = -3800 * np.sin(1.4 * np.arctan(12 * alpha + 0.5 * (12 * alpha - np.arctan(12 * alpha))))
    write(mfjax.Measurements(fz=4000, alpha=alpha, fy=fy))
    out = command("fit", "run.csv", "-o", "t.json", "--model", model).out
    shown = {name: float(x) for name, x in re.findall(r"^  ([BCDE]) +(\S+)", out, re.M)}
    assert shown == pytest.approx({"B": 12, "C": 1.4, "D": 3800, "E": -0.5}, rel=0.02)


def test_a_fit_reports_the_errors_of_check(command):
    data = cornering(cambers=[0])
    write(changed(data, fy=data.fy - 0.5 * data.fz))
    ran = command("fit", "run.csv", "-o", "t.tir")
    assert re.search("Unsound: Fy is .* at zero slip", ran.out) and "\nFy: unsound" in ran.out
    assert mfjax.fit(mfjax.read("run.csv")).trust["fy"].startswith("unsound")
    assert command("fit", "--each", "run.csv", "-o", "tires").status == 1
    assert pd.read_csv("tires/summary.csv").status[0] == "unsound"
    assert "fails its check" in Path("tires/summary.csv").read_text(encoding="utf-8-sig")


def test_weights_and_the_sliding_ratio_are_flags(command):
    data = cornering(alpha=0.12, pressures=[1])
    write(data)
    command("fit", "run.csv", "-o", "t.json", "--weights", "load", "--sliding-ratio", 0.7)
    expected = mfjax.fit(mfjax.read("run.csv"), weights="load", sliding_ratio=0.7).tire
    assert forces(mfjax.load("t.json"), alpha=1.0).fy == pytest.approx(
        forces(expected, alpha=1.0).fy
    )
    assert "own, none, load" in command("fit", "run.csv", "-o", "t.tir", "--weights", "x").err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "safe", "unsafe", "words"),
    [
        (
            {"PPX2": -5},
            "eval t.tir near.csv",
            "eval t.tir far.csv",
            "350 kPa it is gone",
        ),
        ({"PCX1": 1}, "eval t.tir near.csv", "eval t.tir far.csv", "locked wheel grips best"),
        ({"RBY3": 0.1}, "eval t.tir near.csv", "eval t.tir far.csv", "lopsided"),
        ({"PDY3": 30}, "plot t.tir -o a.png", "plot t.tir -o a.png --at gamma=0,9deg", "9 deg"),
        (
            {"RBX1": 0.1, "RBY1": 0.1},
            "plot t.tir -o a.png",
            "plot t.tir -o a.png --kind ellipse",
            "square",
        ),
        ({"PDY2": -0.3}, "sensitivity t.tir", "sensitivity t.tir --at fz=4,13kN", "13000 N"),
        ({"PCX1": 1}, "simulate t.tir step-steer", "simulate t.tir brake", "locked wheel"),
    ],
)
def test_commands_remark_only_where_they_go_astray(command, changes, safe, unsafe, words):
    mfjax.save(TRUTH.replace(**changes), "t.tir")
    Path("near.csv").write_text("fz,kappa,alpha,pressure\n4000,0.1,0,220e3\n-5,0,0.1,220e3\n")
    Path("far.csv").write_text("fz,kappa,alpha,pressure\n4000,-1,0.1,350e3\n")
    quiet, told = (command(*line.split()) for line in (safe, unsafe))
    assert (quiet.status, told.status) == (0, 0)
    assert "unsound" not in quiet.err and re.search(f"t.tir is unsound here: .*{words}", told.err)
