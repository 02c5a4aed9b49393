import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mfjax
from tests.models.classics import MODELS, classic, widespread

EXAMPLE = mfjax.example_tire()


def table(tire, channel, fz):
    rows = pd.read_csv("out.csv").query("tire == @tire and channel == @channel")
    return rows[rows["fz [N]"] == fz].set_index("figure")


def test_tires_of_every_model_stand_side_by_side(command):
    tires = {f"{name}.json": classic(name) for name in MODELS} | {"=a.tir": EXAMPLE}
    for name, tire in (tires | {"book.json": widespread()}).items():
        mfjax.save(tire, name)
    flags = "--at fz=3,5kN --within alpha=30deg -o out.csv --plot out.svg".split()
    ran = command("compare", "book.json", *tires, *flags)
    assert ran.status == 0 and Path("out.svg").exists()
    assert re.findall(r"^F[xy] at .*", ran.out, re.M) == [
        f"{force} at {load} N" for force in ("Fy", "Fx") for load in (3000, 5000)
    ]
    # Pacejka '89 gives D = a1·Fz² + a2·Fz, BCD = a3·sin(2·atan(Fz/a4)) and a shift of a8·γ.
    book, stiffness = table("book.json", "fy", 5000).value, 1078 * np.sin(2 * np.arctan(5 / 1.82))
    assert book["Grip"] == pytest.approx(1.011 - 0.0221 * 5, rel=1e-5)
    assert book["Change of grip with load"] == pytest.approx(-0.0221, rel=1e-3)
    assert book["Stiffness"] == pytest.approx(stiffness, rel=1e-6)
    assert abs(book["Camber stiffness"]) == pytest.approx(0.707 * stiffness, rel=0.01)
    peaks = mfjax.peak(EXAMPLE, 3000.0, "fx", np.array([1, -1]))
    own = table("'=a.tir", "fx", 3000).value
    assert own["Peak friction"] == pytest.approx(float(peaks.mu.mean()), rel=1e-5)
    assert own["Slip at the peak"] == pytest.approx(100 * np.abs(peaks.slip).mean(), rel=2e-3)


def test_the_grip_is_within_the_slip_that_all_were_tested_to_and_the_rest_is_marked(command):
    mfjax.save(EXAMPLE, "wide.tir")
    mfjax.save(EXAMPLE.replace(ALPMIN=-0.07, ALPMAX=0.07, FZMAX=4500), "short.tir")
    ran = command("compare", "wide.tir", "short.tir", "--at", "fz=4,6kN", "-o", "out.csv")
    assert re.search(r"Grip within 4° +(\S+) +\1 ", ran.out)
    assert re.search(r"Peak friction +(\S+) +\1\*", ran.out) and "* marks" in ran.out
    near, far = (table("short.tir", "fy", fz).extrapolated for fz in (4000, 6000))
    assert set(near.index[near]) == {"Peak friction", "Slip at the peak"} and far.all()
    assert not table("wide.tir", "fy", 6000).extrapolated.any()


def test_ranges_that_a_file_only_states_give_no_absurd_best_values(command):
    wide = EXAMPLE.replace(PRESMIN=1e4, PRESMAX=1e6, CAMMIN=-1, CAMMAX=1, PDY3=-5)
    mfjax.save(wide, "wide.tir")
    ran = command("compare", "wide.tir", "--at", "fz=4kN", "-o", "out.csv")
    figures = table("wide.tir", "fy", 4000).value
    assert "Best pressure" not in figures and figures["Best camber into the turn"] == 6
    assert "no test is on record" in ran.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--at fz=0N", "above zero"),
        ("--at gamma=0,2deg", "only fz"),
        ("--within alpha=80deg", "60°"),
        ("--plot a.doc", ".png"),
        ("-o a.json", ".csv"),
    ],
)
def test_bad_flags_print_one_message(command, flags, message):
    mfjax.save(widespread(), "a.json")
    ran = command("compare", "a.json", *flags.split())
    assert (ran.status, ran.out) == (1, "") and message in ran.err
