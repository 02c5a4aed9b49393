"""`--encoding` holds for every text file that a command reads."""

from pathlib import Path

import pytest

import mfjax


@pytest.fixture
def text(tmp_path):
    """A tire's file with a Chinese comment, which is also saved in GBK."""
    mfjax.save(mfjax.example_tire(), path := tmp_path / "轮胎.tir")
    text = "! 乘用车轮胎\r\n" + path.read_bytes().decode()
    path.write_bytes(text.encode("gbk"))
    return text


def test_the_check_for_a_program(command, text):
    Path("wide.tir").write_bytes(text.encode("utf-16-le"))
    assert "FITTYP" not in command(*"check wide.tir --for mfeval --encoding utf-16-le".split()).out


def test_the_settings_of_a_fit_and_its_initial_tire(command, text):
    Path("fit.toml").write_bytes('initial = "轮胎.tir"'.encode("gbk"))
    result = command(*"fit absent.csv -o t.tir --config fit.toml --encoding gbk".split())
    assert result.err.startswith("error: absent.csv")


def test_the_study_of_a_tire_and_the_track_of_a_car(command, text):
    Path("car.toml").write_bytes("mass=1500 # 质量\ninertia=2500\nlf=1.2\nlr=1.5".encode("gbk"))
    Path("track.csv").write_bytes("X坐标(米),高度\n1,2\n".encode("gbk"))
    for flags, error in (
        ("--data absent.csv -o out", "error: absent.csv"),
        ("--car car.toml --track track.csv", "error: track.csv: a track has the columns"),
    ):
        result = command(*f"sensitivity 轮胎.tir {flags} --encoding gbk".split())
        assert error in result.err and "garbled" not in result.err
