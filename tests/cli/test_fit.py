import os
import subprocess
import sys

import pandas as pd
import pytest

import mfjax
from tests.fitting.cases import TRUTH, cornering, distance


def test_the_example_writes_a_tire_labelled_as_synthetic(command, tmp_path):
    ran = command("fit", "--example", "--details")
    tire = mfjax.load(tmp_path / "synthetic-example.tir")
    assert ran.status == 0
    assert "synthetic" in ran.err and "synthetic" in tire.info["source"]
    assert all(word in ran.out for word in ("Fy (N)", "slip-angle sweeps", "4000 N", "PKY4"))
    assert distance(tire, TRUTH, mfjax.example_measurements(), "mz") < 0.003
    brief = command("fit", "--example").out.splitlines()
    assert len(brief) <= 25


@pytest.mark.slow
def test_a_new_process_fits_a_table_and_keeps_its_compilations(tmp_path):
    data = cornering()
    pd.DataFrame(data.columns()).to_csv(tmp_path / "run.csv", index=False)
    arguments = ["fit", "run.csv", "-o", "t.tir", "--model", "mf62", "--bound", "pcy1=1.4:1.4"]
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    ran = subprocess.run(
        [sys.executable, "-m", "mfjax", *arguments],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert b"100%" in ran.stderr and b"100%" not in ran.stdout
    tire = mfjax.load(tmp_path / "t.tir")
    assert (tire.model, tire.PCY1) == ("mf62", 1.4)
    assert distance(tire, TRUTH, data, "fy") < 0.003
    assert any((tmp_path / "mfjax").iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv -o old.tir --force", "absent.csv: No such file"),
        ("empty.csv -o old.tir --force", "empty.csv: the file is empty"),
        ("short.csv -o old.tir --force", "too few rows"),
        ("short.csv", "-o tire.tir"),
        ("-o old.tir", "--example"),
        ("short.csv -o out.txt", "must end in"),
        ("short.csv -o nowhere/out.tir", "does not exist"),
        ("short.csv -o old.tir --radius 315", "in metres"),
        ("short.csv -o old.tir --bound PCY1=2", "LOW:HIGH"),
        ("short.csv -o old.tir --unit deg", "NAME=VALUE"),
    ],
)
def test_bad_input_gives_one_message_and_touches_no_file(command, tmp_path, arguments, message):
    files = {"old.tir": "old", "empty.csv": "", "short.csv": "fz,alpha,fy\n4000,0.1,-3000\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    ran = command("fit", *arguments.split())
    assert (ran.status, ran.out) == (1, "")
    assert message in ran.err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files
