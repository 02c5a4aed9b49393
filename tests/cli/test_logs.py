from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mfjax
from tests.vehicle.drives import MU, drive, measured


@pytest.fixture
def files(command):
    Path("car.toml").write_text("mass = 1200\ninertia = 1900\nlf = 1.1\nlr = 1.5\n")
    measured(drive()).to_csv("hard.csv", index=False)
    measured(drive(0.02)).to_csv("gentle.csv", index=False)
    measured(drive()).drop(columns="vy").to_csv("no_vy.csv", index=False)
    measured(drive()).drop(columns="yaw_rate").to_csv("no_yaw.csv", index=False)


def test_identify_writes_both_tires_and_a_plot(command, files):
    ran = command(
        "identify", "hard.csv", "--car", "car.toml", "-o", "kart.json", "--free", "inertia"
    )
    assert ran.status == 0 and "inertia = " in ran.out and Path("kart_axles.png").exists()
    front = mfjax.load("kart_front.json")
    assert float(mfjax.peak(front, front.FNOMIN).mu) == pytest.approx(MU[0], rel=0.05)
    ran = command("identify", "gentle.csv", "--car", "car.toml")
    assert ran.out.count("not tested") == 2 and "at least" in ran.out
    assert "a guess" in Path("gentle_rear.json").read_text()


@pytest.mark.slow
def test_a_production_cars_log_gives_tires_and_the_sideslip(command, files):
    assert command("identify", "no_vy.csv", "--car", "car.toml").status == 0
    assert Path("no_vy_axles.png").exists()
    assert command("friction", "no_vy.csv", "--car", "car.toml", "-o", "road.csv").status == 0
    true = np.arctan(drive().vy / drive().vx)
    assert np.std(pd.read_csv("road.csv").sideslip - true) < 0.4 * np.std(true)


@pytest.mark.slow
def test_friction_follows_a_fall_along_a_driving_log(command, files):
    measured(drive(later_mu=0.4)).drop(range(700, 800)).to_csv("fall.csv", index=False)
    assert command("friction", "fall.csv", "--car", "car.toml", "-o", "track.csv").status == 0
    track = pd.read_csv("track.csv")
    assert len(track) == 3900 and np.isfinite(track.to_numpy()).all()
    for (start, end), mu in (((10, 19.5), MU[0]), ((24, 40), 0.4 * MU[0])):
        part = track[track.time.between(start, end)]
        assert ((part.low <= mu) & (mu <= part.high)).mean() > 0.9
        assert part.mu.median() == pytest.approx(mu, rel=0.12) and part.excited.mean() > 0.5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("identify no_yaw.csv --car car.toml", "no_yaw.csv: the log lacks yaw_rate"),
        ("friction no_vy.csv --car car.toml --method ekf", "leave out method"),
        ("identify hard.csv --car car.toml --dt 0.02", "but dt is 0.02 s"),
        ("identify hard.csv --car car.toml --free mass", "--free takes"),
        ("identify hard.csv --car car.toml -o tires.tir", "tires_front.tir"),
        ("friction hard.csv", "give --car"),
    ],
)
def test_bad_input_prints_one_message_and_writes_nothing(command, files, words, message):
    before, ran = set(Path().iterdir()), command(*words.split())
    assert (
        (ran.status, ran.out) == (1, "") and message in ran.err and set(Path().iterdir()) == before
    )
