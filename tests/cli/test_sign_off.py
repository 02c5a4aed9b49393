"""`fit --config`, `--report`, `--json` and `--bootstrap`."""

import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

import mfjax
from tests.fitting.cases import TRUTH, cornering

HOSTILE = "<script>alert(1)</script>{{ 7*7 }}"


@pytest.fixture
def run(command):
    pd.DataFrame(cornering().columns()).to_csv("run.csv", index=False)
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
