"""Follows the manual's links, and runs each page's code blocks in order and as they are written."""

import re
import shlex
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from grip_fade import TIRE
from scipy.io import savemat

import mfjax
from mfjax.models.evaluation import on_host
from mfjax.models.quantities import Inputs
from tests.vehicle.drives import drive, measured

ROOT = Path(__file__).parents[2]
ALL_PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
# The blocks of the generated pages are signatures. tests/test_reference.py runs their examples.
PAGES = [x for x in ALL_PAGES if x.stem not in ("api", "commands") and x.parent.name != "api"]
# These install the package or open a window.
NOT_RUN = ("python3 -m venv", "pip install", "mfjax tune")


def write_a_users_files(page):
    """The files that the page reads. It must write its outputs beside them without `--force`."""
    tire, data = mfjax.example_tire(), mfjax.example_measurements()
    for name in ("car.tir", "tire.tir"):
        mfjax.save(tire, name)
    columns = pd.DataFrame(data.columns())
    cornering = columns[columns.kappa == 0].drop(columns=["fx", "mz", "mx", "my"])
    savemat("cornering.mat", cornering.to_dict("list"))
    savemat(
        "drivebrake.mat",
        columns[columns.kappa != 0].drop(columns=["mz", "mx", "my"]).to_dict("list"),
    )
    cornering[:9].to_csv("points.csv", index=False)
    one_load = cornering[np.isclose(cornering.fz, 4000, rtol=0.1)]
    one_load.assign(alpha=np.degrees(one_load.alpha)).drop(columns="fz").to_csv(
        "run.csv", index=False
    )
    time, fz = np.arange(120) / 10, np.array([[2000.0], [4000], [6000]]).repeat(2, axis=0)
    first = 310.0 + 25 * (np.arange(6)[:, None] % 2)
    run = mfjax.Measurements(
        fz=fz, alpha=0.2 * np.sin(time / 2), vx=15, time=time, temperature=first
    )
    warming = pd.DataFrame(run.columns()).assign(temperature=mfjax.tread_temperature(TIRE, run))
    forces = on_host(
        TIRE, Inputs(run.fz, alpha=run.alpha, temperature=warming.temperature.values), "capped"
    )
    warming.assign(fy=forces.fy).to_csv("warming.csv", index=False)
    kappa = 0.05 * np.sin(np.arange(500) / 30)
    log = {"time": np.arange(500) / 100, "fz": 4000, "kappa": kappa}
    pd.DataFrame(log | {"fx": tire.forces(4000.0, kappa).fx}).to_csv("log.csv", index=False)
    measured(drive()).to_csv("drive.csv", index=False)
    Path("car.toml").write_text("mass = 1200\ninertia = 1900\nlf = 1.1\nlr = 1.5\ncg_height = 0\n")
    for name in ("run.csv", "tire.tir"):
        if f"-o {name}" in page:
            Path(name).unlink()


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def anchors(text):
    """GitHub drops a heading's punctuation, and numbers the headings that then repeat."""
    headings = re.findall("^#+ (.*)", text, re.M)
    names = [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]
    return [f"{x}-{n}" if (n := names[:i].count(x)) else x for i, x in enumerate(names)]


def test_anchors_follow_the_rule_of_github():
    text = "# GPUs, and a car's log\n## `Tire.at_temperature`\n## Look-up\n### Look-up"
    assert anchors(text) == ["gpus-and-a-cars-log", "tireat_temperature", "look-up", "look-up-1"]


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: page.stem)
def test_the_links_of_the_page_arrive(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(prose(linked)), f"{target}#{anchor}"


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_page_works_as_written(page, command):
    text, names = page.read_text("utf-8"), {}
    if page.stem == "export":
        for extra in ("casadi", "torch"):
            pytest.importorskip(extra)
    write_a_users_files(text)
    for language, block in re.findall(r"```(\w*)\n(.*?)```", text, re.S):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language == "json":
            Path("shown.json").write_text(block)
            assert mfjax.load("shown.json").channels
        elif language in ("toml", "c"):
            Path(block.split()[1]).write_text(block)
        else:
            for line in (x for x in block.splitlines() if not x.startswith(NOT_RUN)):
                program, *arguments = shlex.split(line.split(" > ")[0], comments=True)
                if program == "mfjax":
                    done = command(*arguments)
                    assert done.status == 0, done.err
                elif shutil.which(program):
                    subprocess.run([program, *arguments], check=True)


def test_the_version_is_the_installed_one(command):
    done = command("--version")
    assert done.status == 0 and done.out.startswith(f"mfjax {metadata.version('mfjax')},")
