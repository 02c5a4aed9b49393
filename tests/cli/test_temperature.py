import io

import pandas as pd
import pytest
from grip_fade import TIRE
from temperature import simulated_test

import mfjax
from mfjax.measurements.writing import write_csv


def test_from_a_table_to_a_plain_tire_at_a_chosen_temperature(command, tmp_path):
    write_csv(simulated_test(TIRE, 0), tmp_path / "run.csv")
    shown = command("inspect", "run.csv", "--select", "temperature=50:70C").out
    assert "varies from 50 to 70 °C" in shown
    done = command("fit", "run.csv", "-o", "warm.tir", "--temperature", "--report", "a.html")
    assert "Temperature in Fy" in done.out and "other programs ignore" in done.err
    assert "Temperature [°C]" in (tmp_path / "a.html").read_text("utf-8")
    assert command("convert", "warm.tir", "-o", "hot.tir", "--temperature", "185F").status == 0
    (tmp_path / "at.csv").write_text("fz,alpha,temperature [C]\n4000,0.1,85\n")
    warm, hot = (command("eval", name, "at.csv") for name in ("warm.tir", "hot.tir"))
    assert "temperature is ignored" in hot.err and "temperature" not in hot.out
    warm, hot = (pd.read_csv(io.StringIO(x.out)).fy[0] for x in (warm, hot))
    assert warm == pytest.approx(hot, rel=1e-9)
    assert hot == pytest.approx(
        float(TIRE.forces(4000.0, alpha=0.1, temperature=358.15).fy), rel=0.005
    )
    drawn = command("plot", "warm.tir", "-o", "a.svg", "--over", "temperature", "--data", "run.csv")
    assert drawn.status == 0 and "°C" in (tmp_path / "a.svg").read_text("utf-8")


def test_a_temperature_needs_its_unit_its_terms_and_its_test(command):
    mfjax.save(TIRE, "warm.json")
    mfjax.save(mfjax.example_tire(), "plain.json")
    for tire, value, words in (
        ("warm.json", "60", "add its unit"),
        ("plain.json", "60C", "no temperature terms"),
        ("warm.json", "140C", "extrapolation"),
    ):
        assert words in command("export", tire, "-o", "a.tir", "--temperature", value).err


@pytest.mark.slow
def test_a_simulation_tells_when_it_leaves_the_tested_temperatures(command):
    mfjax.save(TIRE, "warm.json")
    done = command("simulate", "warm.json", "brake", "--heating", "-o", "run.csv")
    assert "hottest tread reaches" in done.out and "temperature are an extrapolation" in done.err
    assert pd.read_csv("run.csv").temperature_fl.max() > TIRE.TESTED_TEMPERATURE_HIGH
