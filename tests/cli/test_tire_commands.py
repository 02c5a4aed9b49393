import pandas as pd
import pytest

import mfjax
from tests.fitting.test_classic_fits import measured
from tests.models.classics import classic, widespread


@pytest.fixture
def tires(command):
    mfjax.save(mfjax.example_tire(), "good.tir")
    mfjax.save(widespread(), "bad.json")


def test_check_fails_only_on_an_error(command, tires, tmp_path):
    (tmp_path / "p.csv").write_text("fz [kN]\n12\n")
    good, bad = command("check", "good.tir", "--points", "p.csv"), command("check", "bad.json")
    assert (good.status, bad.status) == (0, 1)
    assert "warning: 1 of 1 values of fz" in good.out and "error: the stiffness" in bad.out


def test_the_advice_on_points_without_a_load_can_be_followed(command, tires, tmp_path):
    (tmp_path / "p.csv").write_text("slip angle [deg];camber [deg]\n2,5;0\n")
    refused = command("check", "good.tir", "--points", "p.csv")
    assert refused.status == 1 and "--set fz=4000N" in refused.err
    followed = command("check", "good.tir", "--points", "p.csv", "--set", "fz=12kN")
    assert followed.status == 0 and "1 of 1 values of fz" in followed.out


@pytest.mark.parametrize(
    ("flags", "magic"),
    [
        ("-o p.png --at gamma=0,3deg", b"\x89PNG"),
        ("-o p.pdf --kind ellipse", b"%PDF"),
        ("-o p.svg --kind stiffness", b"<?xml"),
    ],
)
def test_plot_writes_each_kind_and_format(command, tires, tmp_path, flags, magic):
    assert command("plot", "good.tir", "bad.json", *flags.split()).status == 0
    assert (tmp_path / flags.split()[1]).read_bytes().startswith(magic)


def test_convert_changes_model_side_and_format(command, tires):
    ran = command(
        "convert", "good.tir", "-o", "small.json", "--model", "simple", "--range", "fz=2:6kN"
    )
    assert "Worst" in ran.out and mfjax.load("small.json").TESTED_FZ_LOW == 2000
    command("convert", "good.tir", "-o", "right.mat", "--mirror", "--combining", "ellipse")
    right = mfjax.load("right.mat")
    assert (right.PHY1, right.combining) == (-mfjax.example_tire().PHY1, "ellipse")


def test_fit_writes_any_model_with_its_name(command, tmp_path):
    pd.DataFrame(measured(classic("simple")).columns()).to_csv("run.csv")
    command(
        "fit", "run.csv", "-o", "t.json", "--model", "simple", "--name", "Slick", "--rim", "7 in"
    )
    assert mfjax.load("t.json").info.items() >= {"name": "Slick", "rim": "7 in"}.items()
    assert command("fit", "--each", "run.csv", "-o", "all", "--model", "simple").status == 0
    assert mfjax.load("all/run.json").model == "simple"
    assert "ISO axes" in (tmp_path / "all/summary.csv").read_text("utf-8-sig")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit --example -o t.tir --model simple", "save it as .json"),
        ("convert good.tir -o t.tir --model pac90", "unknown model"),
        ("convert good.tir -o t.json --model simple --range fz=4kN", "LOW:HIGH"),
        ("plot good.tir -o p.png --at fz=2,4kN --at gamma=0,2deg", "only one condition"),
        ("plot bad.json -o p.png --over pressure", "does not depend on pressure"),
    ],
)
def test_bad_flags_print_one_message(command, tires, arguments, message):
    ran = command(*arguments.split())
    assert (ran.status, ran.out) == (1, "") and message in ran.err
