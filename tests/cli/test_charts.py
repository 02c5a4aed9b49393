"""Published charts, from the file to the verdict. Their tire is no Magic Formula."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from invented_tires import Tire

import mfjax

BRUSH = Tire("brush", 4000, 1.1, 17, 0.9, -0.1, -0.4, 0, 0, (0, 0))
ANGLES = np.array([0, 0.5, 1, 2, 3, 4, 5, 6, 8, 10, 12, 14])
SLIP = np.radians(ANGLES)


def chart(curves):
    pd.DataFrame({"Slip angle [deg]": ANGLES} | curves).to_csv("chart.csv", index=False)


def figures_of(command, *flags):
    return json.loads(command("fit", "chart.csv", "-o", "t.tir", "--json", *flags).out)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_chart_of_cambers_gives_the_best_one_however_it_signs_them(command, sign):
    def curve(lean):  # The grip is greatest at 2.5°.
        gain = 1 + 0.03 * lean - 0.006 * lean**2
        return gain * BRUSH.force(4000, SLIP + np.radians(0.1 * lean))

    chart({f"Camber {sign * lean} deg": curve(lean) for lean in (0, 2, 4)})
    ran = command("fit", "chart.csv", "-o", "t.tir", "--set", "fz=4kN")
    assert ("its sign is reversed" in ran.err) == (sign < 0)
    out = command("compare", "t.tir").out
    assert float(re.search(r"into the turn \[deg\] +(\S+)", out)[1]) == pytest.approx(2.5, abs=0.2)
    if sign < 0:
        kept = command("fit", "chart.csv", "-o", "t.tir", "--set=fz=4kN", "--column=gamma=+headers")
        assert "Reverse the" not in kept.err
        assert "opposes the lean" in command("compare", "t.tir").err


@pytest.mark.parametrize("gain", [1, 1.15, 1.5])
def test_a_light_load_is_judged_by_its_own_forces(command, gain):
    truth, gains = replace(BRUSH, grip_power=0), {500: gain, 2000: 1, 4000: 1, 6000: 1, 8000: 1}
    chart({f"{fz} N": x * truth.force(fz, SLIP) for fz, x in gains.items()})
    figures = figures_of(command, "--no-corrections")
    assert figures["grades"] == {"fy": "good"} or gain == 1.5
    assert ("°, 500 N; " in figures["trust"]["fy"]) == (gain > 1)
    assert figures["trust"]["fy"].startswith("good from 0 to 14°, 500 to") == (gain == 1)
    assert any("500 N; to make light" in text for text in figures["reservations"]) == (gain > 1)


def test_a_refit_shows_what_its_own_test_covers(command):
    mfjax.save(mfjax.example_tire(), "old.tir")
    Path("fit.toml").write_text('initial = "old.tir"\nfree = ["LMUY", "LKY"]\nstarts = 2')
    chart({"4 kN": np.where(ANGLES <= 4, BRUSH.force(4000, SLIP), np.nan)})
    key = figures_of(command, "--config", "fit.toml", "--report", "r.html")["key_figures"]
    assert key.keys() == {"at", "fy"} and not key["fy"]["peak_tested"]
    assert key["fy"]["within"] == pytest.approx(np.radians(4))


def test_a_load_that_was_assumed_is_not_called_tested(command):
    chart({"mu": BRUSH.force(4000, SLIP) / 4000})
    figures = figures_of(command)
    assert "the load is assumed" in figures["trust"]["fy"] and figures["verdict"] == "doubtful"
    assert figures["key_figures"]["fy"]["grip"] == pytest.approx(
        BRUSH.force(4000, SLIP).max() / 4000, rel=0.01
    )
