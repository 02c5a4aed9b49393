"""A command replaces only its own earlier output, and what it writes names no folder."""

import json
import re
import tomllib
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from scipy.io import savemat

import mfjax
from tests.fitting.cases import TRUTH, changed, cornering

QUICK = [
    "inspect run.csv -o out.csv",
    "inspect run.csv --plot out.png",
    "fit run.csv -o out.tir",
    "fit run.csv -o out.mat",
    "convert t.tir -o out.json",
    "export t.tir -o out.c",
    "export t.tir -o out.csv --grid fz=2,4kN",
    "export t.tir -o out.tir --for mfeval",
    "plot t.tir -o out.svg --channel fy",
    "compare t.tir -o out.csv",
]
SLOW = [
    "fit run.csv -o t2.tir --report out.html",
    "fit --example -o out.tir",
    "export t.tir -o out.fmu",
    "simulate t.tir brake -o out.csv",
    "simulate t.tir brake --plot out.png",
    "friction run.csv --tire t.tir --dt 0.01 -o out.csv",
    "identify run.csv --car car.toml --plot out.png",
    "tune t.tir -o out.tir",
]


def write(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(data.columns()).to_csv(name, index=False)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def output_of(line):
    return Path(re.search(r"out\.\w+", line)[0])


@pytest.fixture
def run(command):
    mfjax.save(TRUTH, "t.tir")
    write("run.csv", cornering())
    return lambda line: command(*line.split())


@pytest.mark.parametrize("line", QUICK + SLOW)
def test_a_foreign_file_is_spared_before_any_work(run, line):
    output_of(line).write_text("precious")
    before, done = contents(), run(line)
    assert (done.status, done.out) == (1, "") and "--force" in done.err and contents() == before


@pytest.mark.parametrize("line", QUICK)
def test_its_own_output_is_replaced_until_someone_changes_it(run, line):
    output = output_of(line)
    assert run(line).status == run(line).status == 0
    output.write_bytes(edited := output.read_bytes() + b" ")
    assert "was changed after" in run(line).err and output.read_bytes() == edited
    assert run(line + " --force").status == 0 and output.read_bytes() != edited
    assert run(line).status == 0


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("inspect run.csv -o out.csv", "compare t.tir -o out.csv"),
        ("inspect run.csv -o out.csv", "inspect out.csv --select gamma=0 -o out.csv"),
        ("inspect run.csv -o out.csv", "inspect . -o out.csv"),
        ("fit run.csv -o synthetic-example.tir", "fit --example"),
        ("export t.tir -o out.mat", "export t.tir -o out.mat --grid fz=2,4kN"),
        ("export t.tir -o out.tir", "export out.tir -o out.tir --for chrono"),
        ("check t.tir", "convert t.tir -o t.tir --model pac89"),
        ("convert t.tir -o t.tir --set LMUY=0.9", "convert run.json -o t.tir"),
    ],
)
def test_inputs_and_outputs_of_another_kind_are_spared(run, first, second):
    mfjax.save(TRUTH, "run.json")
    assert run(first).status == 0
    before = contents()
    assert "--force" in run(second).err and contents() == before


def test_a_glob_after_the_flag_loses_no_run(run):
    for name in ("a.mat", "b.mat"):
        savemat(name, cornering().columns())
    before = contents()
    assert run("fit -o a.mat b.mat").status == 1 and contents() == before


def test_an_unnamed_header_a_copy_and_a_link_are_spared(run):
    run("convert t.tir -o out.json")
    Path("copy.json").write_bytes(Path("out.json").read_bytes())
    Path("link.json").symlink_to("copy.json")
    Path("out.h").write_text("precious")
    before = contents()
    for output in ("copy.json", "link.json", "out.c"):
        assert run(f"{'export' if output == 'out.c' else 'convert'} t.tir -o {output}").status == 1
    assert contents() == before


def test_an_empty_file_holds_nothing_to_lose(run):
    Path("out.json").touch()
    assert run("convert t.tir -o out.json").status == 0


def test_without_a_state_folder_files_are_written_and_then_spared(run, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("t.tir").resolve()))
    assert [run("convert t.tir -o out.json").status for _ in range(2)] == [0, 1]


@pytest.mark.slow
def test_a_plot_that_was_not_asked_for_gives_way(run):
    run("inspect run.csv --plot out.png")
    before, done = Path("out.png").read_bytes(), run("simulate t.tir brake -o out.csv")
    assert done.status == 0 and "no plot" in done.err and Path("out.png").read_bytes() == before


def test_an_unsound_fit_fails_says_so_in_its_file_and_spares_a_sound_one(run):
    data = cornering(cambers=[0])
    write("bad.csv", changed(data, fy=data.fy - 0.5 * data.fz))
    for name in ("out.tir", "out.json"):
        assert run(f"fit bad.csv -o {name}").status == 1
        assert "at zero slip" in mfjax.load(name).info["unsound"]
    assert run("fit run.csv -o out.tir").status == 0 and "unsound" not in mfjax.load("out.tir").info
    before, done = contents(), run("fit bad.csv -o out.tir")
    assert done.status == 1 and "Not written" in done.out and contents() == before
    assert run("fit bad.csv -o out.tir --force").status == 1 and contents() != before


def test_no_output_names_a_folder_or_holds_a_comment(command, tmp_path):
    home = tmp_path / "alice" / "secret project"
    write(home / "day" / "run.csv", cornering())
    (home / "day" / "bad.csv").write_text("a,b\n1,2\n")
    for folder in ("a", "b"):
        (home / folder).mkdir()
        mfjax.save(TRUTH, home / folder / "t.tir")
    settings = f"# a secret\ninitial = '{home}/a/t.tir'\nfree = ['PDY1']\nbounds.PDY1 = [0.5, 2]\n"
    (home / "fit.toml").write_text(settings)
    flags = f"--output={home}/t.tir", "--config", home / "fit.toml", "--report", home / "r.html"
    done = command("fit", home / "day" / "run.csv", *flags, "--json", "--unit", "alpha=rad")
    told = json.loads(done.out)["provenance"]
    assert told["command"] == (
        "mfjax fit run.csv --output=t.tir --config fit.toml --report r.html --json --unit alpha=rad"
    )
    assert tomllib.loads(told["config"]) == tomllib.loads(settings) | {"initial": "t.tir"}
    command("fit", "--each", *(home / "day").iterdir(), home / "gone.csv", home / "a", "-o", home)
    command("compare", *home.glob("?/t.tir"), "-o", home / "c.csv", "--plot", home / "c.svg")
    written = ["t.tir", "r.html", "summary.csv", "run.tir", "c.csv", "c.svg"]
    for text in (done.out, *((home / name).read_text("utf-8") for name in written)):
        assert "secret" not in text and "alice" not in text


@pytest.mark.slow
@pytest.mark.parametrize("name", ["out.pt2", "out.fmu"])
def test_no_archive_names_a_folder(run, name, tmp_path):
    pytest.importorskip("torch")
    assert run(f"export {tmp_path}/t.tir -o {tmp_path}/{name}").status == 0
    with zipfile.ZipFile(name) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    for folder in (tmp_path, Path(mfjax.__file__).parent, Path(pd.__file__).parents[1]):
        assert bytes(folder) not in content


def test_a_protected_file_is_spared(run):
    run("convert t.tir -o out.json")
    Path("out.json").chmod(0o444)
    assert "write-protected" in run("convert t.tir -o out.json").err


@pytest.mark.slow
def test_samples_stay_with_their_own_tire(run):
    data = cornering(cambers=[0])
    write("bad.csv", changed(data, fy=data.fy - 0.5 * data.fz))
    run("fit run.csv -o out.tir")
    before = contents()
    assert run("fit bad.csv -o out.tir --bootstrap 3").status == 1 and contents() == before
    assert run("fit run.csv -o out.tir --bootstrap 3").status == 0
    assert "--force" in run("fit run.csv -o out.json --bootstrap 3").err
    Path("out-samples").rename("boot")
    assert "mu lowest" in run("sensitivity out.tir boot").out
    assert "of another fit" in run("sensitivity t.tir boot").err


def test_a_campaign_keeps_the_row_of_a_tire_that_an_unsound_fit_spares(run):
    run("fit --each run.csv -o tires")
    data = cornering(cambers=[0])
    write("run.csv", changed(data, fy=data.fy - 0.5 * data.fz))
    assert run("fit --each run.csv -o tires").status == 1
    assert pd.read_csv("tires/summary.csv").status.tolist() == ["kept", "failed"]
    Path("tires").rename("moved")
    done = run("fit --each run.csv -o moved")
    assert "move or delete it" in done.err and "--force" not in done.err
