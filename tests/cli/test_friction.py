import pandas as pd
import pytest

import mfjax
from experiments import road_friction as study
from tests.friction.test_estimator import log
from tests.shared_data import shared


@pytest.fixture
def files(command):
    mfjax.save(study.NOMINAL, "tire.json")
    table = pd.DataFrame(log()).assign(time=lambda rows: 5 + 0.01 * rows.index)
    table.loc[100:110, "kappa"] = None
    table.assign(fz=-table.fz).drop(range(300, 320)).to_csv("log.csv", index=False)
    table.drop(columns="fx").to_csv("no_force.csv", index=False)
    table.drop(columns="time").to_csv("untimed.csv", index=False)


def test_a_log_with_gaps_gives_a_track_and_a_plot(command, files, tmp_path):
    ran = command("friction", "log.csv", "--tire", "tire.json", "-o", "track.csv")
    track = pd.read_csv("track.csv")
    assert ran.status == 0 and "noise per sample" in ran.err and (tmp_path / "track.png").exists()
    assert len(track) == 980 and track.time.iloc[-1] == pytest.approx(14.99)
    assert track.low.iloc[-1] < 0.6 < track.high.iloc[-1] < 0.75


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("untimed.csv", "--dt"),
        ("log.csv --dt 0.02", "0.01 s apart, but dt is 0.02 s"),
        ("no_force.csv", "no Fx, Fy"),
        ("log.csv -o log.csv", "overwritten"),
        ("log.csv --noise f=1", "--noise takes"),
    ],
)
def test_bad_flags_print_one_message(command, files, flags, message):
    ran = command("friction", "--tire", "tire.json", *flags.split())
    assert (ran.status, ran.out) == (1, "") and message in ran.err


@pytest.mark.parametrize(
    ("name", "tire", "mu"),
    [("gentle_bias_only", "car", 1.0), ("high_grip_log", "low_grip", 0.95), ("rc_log", "rc", 0.57)],
)
def test_a_bias_a_slippery_reference_and_a_light_tire(command, name, tire, mu):
    given = shared(f"cases/{name}.csv"), "--tire", shared(f"cases/{tire}.json")
    assert command("friction", *given, "-o", "track.csv").status == 0
    track = pd.read_csv("track.csv")
    assert ((track.low <= mu) & (mu <= track.high))[track.time > 1].all()
    if name == "gentle_bias_only":
        assert not track.excited.any() and track.low.iloc[-1] > 0.25
    else:
        assert track.excited.iloc[-1] and track.mu.iloc[-1] == pytest.approx(mu, rel=0.03)
