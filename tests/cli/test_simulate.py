from pathlib import Path

import pandas as pd
import pytest

import mfjax
from tests.models.classics import classic


@pytest.fixture
def run(command):
    mfjax.save(classic("pac89"), "in.tir")
    return lambda *more: command("simulate", "in.tir", *more, "-o", "run.csv")


@pytest.mark.slow
def test_braking_writes_a_table_and_a_plot(run):
    done = run("brake", "--speed", 20, "--abs", "--mu-scale", 0.5)
    table = pd.read_csv("run.csv")
    assert list(table)[:6] == ["time", "x", "y", "vx", "vy", "yaw_rate"] and "fx_rl" in table
    assert table.vx[0] == 20 and abs(table.vx.iloc[-1]) < 1e-3 and table.kappa_fl[50] > -0.2
    assert f"stops in {table.x.iloc[-1]:.1f} m" in done.out and Path("run.png").exists()


def test_a_right_hand_tire_is_mirrored_for_the_left_wheels(run):
    tire, tables = classic("pac89").replace(a10=0.3), []
    for one in (tire, tire.mirrored()):
        mfjax.save(one, "in.tir")
        assert not run("step-steer", "--single-track").err
        tables.append(pd.read_csv("run.csv"))
    pd.testing.assert_frame_equal(*tables)
    assert abs(tables[0].fy_fl[0]) > 10


def test_a_tire_without_fx_gets_the_single_track(run):
    mfjax.save(classic("pac89").replace(b0=0), "in.tir")
    done = run("step-steer", "--steer", "-2deg")
    assert "single-track" in done.err and pd.read_csv("run.csv").yaw_rate.iloc[-1] < -0.1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["drift"], "choose from"),
        (["brake", "--steer", "0.1"], "takes no --steer"),
        (["step-steer", "--steer", "3"], "2deg"),
        (["brake", "--mu-scale", "nan"], "must be from"),
        (["steady-circle", "--duration", "5"], "needs 30 s; raise or leave out --duration"),
        (["brake", "--car", "none.toml"], "none.toml"),
    ],
)
def test_bad_arguments_write_nothing(run, arguments, message):
    assert message in run(*arguments).err and not Path("run.csv").exists()


@pytest.mark.parametrize(
    ("diagram", "text"), [("handling", "understeer"), ("yaw-moment", "moment"), ("g-g", "braking")]
)
def test_the_steady_state_is_drawn(command, diagram, text):
    mfjax.save(mfjax.example_tire(), "in.tir")
    done = command("simulate", "in.tir", diagram, "-o", "run.csv")
    assert text in done.out and Path("run.png").exists()
    assert 8 < pd.read_csv("run.csv").ay.max() < 9.5 and pd.read_csv("run.csv").notna().all(
        axis=None
    )


def test_a_step_steer_has_a_response_time(run):
    done = run("step-steer", "--steer", 0.01, "--single-track")
    rate = pd.read_csv("run.csv").set_index("time").yaw_rate
    seconds = float(done.out.split("responds in ")[1].split()[0])
    assert (rate / rate.iloc[-1] >= 0.9).idxmax() - 0.5 == pytest.approx(seconds, abs=0.011)
    assert f"overshoots by {100 * (rate.max() / rate.iloc[-1] - 1):.1f} %" in done.out
    assert "does not settle" in run("step-steer", "--single-track", "--duration", 0.6).out
