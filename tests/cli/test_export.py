from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mfjax
from tests.models.classics import classic

TIRE = classic("pac94")
ROW = [4000.0, 0.02, 0.05, 0.0, 0.0, 10.0, 0.7, 1.0]


@pytest.fixture
def run(command):
    mfjax.save(TIRE, "in.tir")
    return lambda *more: command("export", "in.tir", "-o", *more)


@pytest.fixture
def fy(x64):
    return pytest.approx(float(TIRE.forces(*ROW[:4], vx=10.0, mu_scale=0.7).fy), rel=1e-12)


def test_the_suffix_chooses_the_export(run):
    for name in ("a.tir", "a.json", "a.mat", "a.c", "a.fmu"):
        assert run(name).status == 0 and Path(name).stat().st_size
    assert Path("a.h").exists() and mfjax.load("a.mat").coefficients() == TIRE.coefficients()


def test_casadi_loads_its_file(run, fy):
    casadi = pytest.importorskip("casadi")
    assert run("a.casadi").status == 0
    assert float(casadi.Function.load("a.casadi")(*ROW)[1]) == fy


@pytest.mark.slow
def test_torch_loads_its_file(run, fy):
    torch = pytest.importorskip("torch")
    assert run("a.pt2", "--trainable", "a1,a2").status == 0
    module = torch.export.load("a.pt2").module()
    assert module(torch.tensor([ROW], dtype=torch.float64))[0, 1].item() == fy
    assert len(list(module.parameters())) == 2


def test_a_grid_takes_units_and_reports_errors(run):
    done = run(
        "t.csv", "--grid", "fz=2,4kN", "--grid", "alpha=-12:12deg:25", "--grid", "mu_scale=.5"
    )
    table = pd.read_csv("t.csv")
    assert "Linear interpolation" in done.out and "edge of alpha" in done.out
    np.testing.assert_allclose(np.degrees(table.alpha[:25]), np.arange(-12, 13), atol=1e-12)
    assert set(table.fz) == {2000, 4000} and set(table.mu_scale) == {0.5}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.xyz"], "must end in"),
        (["a.c", "--grid", "fz=1,2kN"], "--grid is for"),
        (["a.tir", "--mode", "plain"], "--mode is for"),
        (["a.csv", "--grid", "alpha=0:1"], "LOW:HIGH:COUNT"),
        (["a.csv", "--grid", "alpha=-12:12:9"], "add its unit"),
    ],
)
def test_bad_arguments_write_nothing(run, arguments, message):
    assert message in run(*arguments).err and not Path(arguments[0]).exists()
