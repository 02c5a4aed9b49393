import io
from pathlib import Path

import matplotlib.image
import numpy as np
import pandas as pd
import pytest

import mfjax
from mfjax.vehicle.steady import tracks
from tests.measurements import writers
from tests.measurements.test_sweeps import raw_run
from tests.models.references import SYNTHETIC
from tests.shared_data import shared

FILES = Path(__file__).parents[1] / "data" / "files"


def test_the_measured_runs_are_described(command):
    ran = command("inspect", shared("rig/fsae-obscured/cornering.mat"))
    for words in ("48 sweeps", "SAE axes", "held at 0, 1.6, 3.2 deg", "kPa", "Dropped  no row"):
        assert words in ran.out
    assert "108 conditions" in command("inspect", shared("rig/fsae-obscured/drivebrake.mat")).out


def test_cleaned_data_read_back_unchanged_and_are_drawn(command, tmp_path):
    raw_run(4500, 0).to_csv("raw $1$.csv", index=False)
    flags = ["--select", "gamma=0,2deg", "--select", "time=:5min", "--set", "pressure=2.2bar"]
    ran = command("inspect", "raw $1$.csv", "-o", "clean.csv", "--plot", "p.png", *flags)
    for words in ("of warm-up", "at standstill", "outside the selection", "8 sweeps", "220 kPa"):
        assert words in ran.out
    assert ran.err.count("note:") == 1 and "--select keeps" in ran.err
    expected = mfjax.read("raw $1$.csv", conditions={"pressure": "2.2bar"})
    expected = expected.select(gamma=[0, 0.035], time=(None, 300))
    writers.assert_same(mfjax.read("clean.csv"), expected.columns(), rtol=0)
    assert (tmp_path / "clean.csv").read_text().startswith("fz [N],kappa [-],alpha [rad]")
    assert matplotlib.image.imread("p.png").std() > 0.05


@pytest.mark.parametrize(("slip", "side"), [("kappa", 1), ("kappa", -1), ("alpha [rad]", 1)])
def test_a_cleaned_table_keeps_a_load_assumed(command, slip, side):
    x = side * np.linspace(0, 0.3, 31)
    pd.DataFrame({slip: x, "mu": 0.9 * np.tanh(20 * x)}).to_csv("mu.csv", index=False)
    assert command("inspect", "mu.csv", "-o", "clean.csv").status == 0
    with pytest.warns(mfjax.Remark):
        original, cleaned = mfjax.read("mu.csv"), mfjax.read("clean.csv")
    assert cleaned.assumed_load
    writers.assert_same(cleaned, original.columns(), rtol=1e-15)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o run.csv", "overwritten"),
        ("-o out.png", "--plot"),
        ("--plot out.txt", "must end in"),
        ("--select fz=9kN -o out.csv", "no level near"),
        ("--axes sae", "contradicts"),
        ("--set fz=4", "add its unit"),
    ],
)
def test_bad_flags_print_one_message_and_write_nothing(command, tmp_path, flags, message):
    writers.frame(writers.iso_test()).to_csv("run.csv")
    ran = command("inspect", "run.csv", *flags.split())
    assert (ran.status, ran.out) == (1, "") and message in ran.err
    assert [path.name for path in tmp_path.iterdir()] == ["run.csv"]


def test_eval_takes_a_rig_file_in_its_own_axes(command, tmp_path):
    iso = writers.iso_test()
    writers.ttc_dat(tmp_path / "run.dat", iso, "us")
    ran = command("eval", SYNTHETIC / "allterms_61.tir", "run.dat")
    points = pd.read_csv(io.StringIO(ran.out))
    np.testing.assert_allclose([points.fz, points.alpha], [iso["fz"], iso["alpha"]], atol=1e-9)


def test_a_cleaned_table_reads_back_with_a_sign_that_was_vouched_for(command):
    fz, gamma, alpha = np.meshgrid([2e3, 4e3], [0, 0.04, 0.08], np.linspace(-0.2, 0.2, 41))
    fy = mfjax.example_tire().forces(fz, alpha=alpha, gamma=-gamma).fy
    data = mfjax.Measurements(fz=fz, gamma=gamma, alpha=alpha, fy=fy)
    pd.DataFrame(data.columns()).to_csv("run.csv", index=False)
    assert command("inspect", "run.csv", "--column", "gamma=+gamma", "-o", "clean.csv").status == 0
    back = mfjax.read("clean.csv")
    assert all(np.array_equal(x, getattr(back, name)) for name, x in data.columns().items())


def test_the_flag_that_a_message_names_reads_the_table(command):
    refused = command("inspect", FILES / "zh_part_gbk.csv")
    assert refused.status == 1 and "--encoding gbk" in refused.err
    read = command("inspect", FILES / "zh_part_gbk.csv", "--encoding", "gbk")
    assert read.status == 0 and "胎压(kPa)" in read.out and "200, 250 kPa" in read.out


def test_a_tire_and_its_points_in_a_code_page(command):
    Path("old.tir").write_bytes(f"! 轮胎试验\n{(FILES / 'mirrored.tir').read_text()}".encode("gbk"))
    assert "--encoding gbk" in command("check", "old.tir").err
    assert "garbled" not in command("convert", "old.tir", "-o", "new.tir", "--encoding", "gbk").err
    assert mfjax.load("new.tir").info["comments"] == ["轮胎试验"]
    Path("points.csv").write_bytes("载荷(千牛)\n4\n".encode("gbk"))
    for tire in ("old.tir", "new.tir"):
        header, row = command("eval", tire, "points.csv", "--encoding", "gbk").out.split()
        assert round(float(row.split(",")[header.split(",").index("fy")])) == -160


def test_a_track_in_a_code_page(tmp_path):
    points = 50 * np.exp(2j * np.pi * np.arange(100) / 100)
    rows = "".join(f"{x.real},{x.imag}\n" for x in points)
    (tmp_path / "track.csv").write_bytes(f"X坐标(米),Y坐标(米)\n{rows}".encode("gbk"))
    curvature, _ = tracks.read_track(tmp_path / "track.csv", 2.7, "gbk")
    np.testing.assert_allclose(curvature, 1 / 50, rtol=1e-3)
