"""`fit --config`, `--report`, `--json` and `--bootstrap`, and where a tire can be trusted."""

import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mfjax
from tests.fitting.cases import TRUTH, changed, cornering
from tests.fitting.measures import forces

HOSTILE = "<script>alert(1)</script>{{ 7*7 }}"


def write(data):
    pd.DataFrame(data.columns()).to_csv("run.csv", index=False)


@pytest.fixture
def run(command):
    write(cornering())
    return lambda *more: command("fit", "run.csv", "-o", "out.tir", *more)


def test_the_report_and_the_json_tell_the_same(run, command):
    done = run("--report", "r.html", "--json", "--name", HOSTILE, "--bootstrap", 5)
    figures, tags, texts = json.loads(done.out), set(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.update([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed(Path("r.html").read_text("utf-8"))
    text = "".join(texts)
    assert "svg" in tags and not tags & {"script", "src", "link"} and HOSTILE in text
    assert figures["verdict"] == "sound" and "Good within" in text
    assert f"{figures['rmse']['fy']:.3g}" in text and "mfjax fit run.csv -o out.tir" in text
    assert figures["coefficients"] == mfjax.load("out.tir").coefficients()
    key = figures["key_figures"]["fy"]
    assert figures["grades"] == {"fy": "good"} and f"{key['D']:.0f} N" in text
    assert key["C"] == figures["coefficients"]["PCY1"] and "Shape factor C" in text
    mu = figures["bands"]["fy"]["mu"]
    assert mu["median"][4] == pytest.approx(float(mfjax.peak(TRUTH, 4000.0).mu), rel=0.01)
    assert mu["low"][4] < mu["high"][4] and len(list(Path("out-samples").iterdir())) == 5
    assert run("--bound", "PCY1=1.2:1.2").status == 0
    stale = command("sensitivity", "out.tir", "out-samples")
    assert stale.status == 1 and "of another fit" in stale.err
    Path("out-samples/sample-000009.tir").write_text("precious")
    assert "--force" in run("--bootstrap", 5).err


@pytest.mark.parametrize("source", ["runs", "runs/run.mat"])
def test_measurements_are_not_overwritten(command, source):
    Path("runs").mkdir()
    Path("runs/run.mat").write_text("precious")
    assert "overwritten" in command("fit", source, "-o", "runs/run.mat").err
    assert Path("runs/run.mat").read_text() == "precious"


def test_a_file_steers_the_fit_and_flags_win(run):
    Path("settings").mkdir()
    mfjax.save(TRUTH.replace(PDY1=0.7), "settings/old.tir")
    text = 'initial = "old.tir"\nfree = ["PDY1", "LMUX"]\nnominal_load = "4 kN"\nstarts = 2\n'
    Path("settings/fit.toml").write_text(text + "[bounds]\nPDY1 = [0.5, 0.8]", "utf-8-sig")
    said = run("--config", "settings/fit.toml", "--bound", "PDY1=0.5:2").out
    assert re.search(r"PDY1 +0.7 +(1|0.99)", said) and "LMUX: " in said and "PCY1" not in said
    tire = mfjax.load("out.tir")
    assert abs(tire.PDY1 - 1) < 0.005 and tire.PCY1 == TRUTH.PCY1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("los = 'huber'", "try loss"),
        ("starts = true", "whole number"),
        ("[bounds]\nPCY1 = [1, 2]\nloss = 'huber'", "above the table"),
        ('initial = "C:\\old.tir"', "single quotes"),
        ("[fixed]\nPCY1 = 'a'", "finite number"),
    ],
)
def test_a_bad_file_is_refused_before_any_work(run, text, message):
    Path("fit.toml").write_text(text)
    assert message in run("--config", "fit.toml").err and not Path("out.tir").exists()


def test_the_json_names_a_load_that_is_missed(command):
    rows = pd.DataFrame(cornering().columns())
    rows.loc[rows.fz == rows.fz.min(), "fy"] *= 1.25
    rows.to_csv("run.csv", index=False)
    figures = json.loads(command(*"fit run.csv -o out.tir --json --no-corrections".split()).out)
    load, share = figures["scores"]["fy"]["missed_loads"][0]
    assert load == pytest.approx(rows.fz.min()) and 0.05 < share < 0.26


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
