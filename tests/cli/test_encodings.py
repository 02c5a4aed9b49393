"""`--encoding`, for tables, tracks and tire files."""

from pathlib import Path

import numpy as np

import mfjax
from mfjax.vehicle.steady import tracks

FILES = Path(__file__).parents[1] / "data" / "files"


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
