"""The imitation of Chrono against that program's outputs, and our files in the imitation."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mfjax
from mfjax.models.evaluation import on_host, properties_on_host
from mfjax.models.mf.coefficients import TABLE
from mfjax.models.quantities import Inputs
from mfjax.simulators import chrono, rules
from tests.messages import refused, remarked
from tests.shared_data import shared
from tests.simulators.readers import CHRONO, entries

OUTPUTS = ("fx", "fy", "mz", "mx")
INVENTED = mfjax.load(CHRONO / "invented.tir")
SHARES = np.random.default_rng(0).uniform([0.4, -1, -1], [1.6, 1, 1], (500, 3)).T


def in_chrono(path, wheel):
    return chrono.Pac02Tire(Path(path).read_text("utf-8"), wheel)


def differences(path, tire, side):
    """By output, on both wheels and before the clamps: Chrono's value less the tire's."""
    found = {name: [] for name in OUTPUTS}
    for wheel in ("left", "right"):
        model, fz = in_chrono(path, wheel), SHARES[0] * tire.FNOMIN * tire.LFZO
        clamps = model.clamps(fz)
        slips = np.minimum([clamps["kappa"], clamps["alpha"]], 0.5) * SHARES[1:]
        slips *= [["fx" in tire.channels], ["fy" in tire.channels]]
        true = on_host(tire if wheel == side else tire.mirrored(), Inputs(fz, *slips), "capped")
        for name, seen in model.forces(fz, *slips).items():
            found[name].append(seen - getattr(true, name))
    return {name: np.abs(x) for name, x in found.items()}


def slips_of(rows):
    """The slips that Chrono found for the prescribed motions.

    Each motion gives the recorded slips on an upright wheel. Chrono takes an inclined wheel's depth
    along its plane, and the outputs show that it takes cos γ of its speeds. It adds 0.1 m/s to the
    speed, and its rolling radius is the free one less a third of the depth.
    """
    radius, cos, vx = INVENTED.UNLOADED_RADIUS, np.cos(rows.gamma), rows.vx
    depth = rows.fz / INVENTED.VERTICAL_STIFFNESS
    upright_depth = (depth + radius * (1 - cos)) / cos
    spin = (vx + rows.kappa * (vx + 0.1)) / (radius - upright_depth / 3)
    kappa = (spin * (radius - depth / 3) - vx * cos) / (vx * cos + 0.1)
    alpha = np.arctan(np.tan(rows.alpha) * (vx + 0.1) * cos / (vx * cos + 0.1))
    return kappa.to_numpy(), alpha.to_numpy()


def test_the_imitation_gives_chronos_own_outputs():
    recorded, text = pd.read_csv(CHRONO / "invented.csv"), (CHRONO / "invented.tir").read_text()
    clamped = 0
    for (side, wheel), rows in recorded.groupby(["tyreside", "wheel"]):
        model = chrono.Pac02Tire(text.replace("'LEFT'", f"'{side}'"), wheel)
        (fz, road), (kappa, alpha) = rows[["fz", "road_friction"]].to_numpy().T, slips_of(rows)
        for name, seen in model.forces(fz, kappa, alpha, chrono.grip_of(road, 0.8)).items():
            np.testing.assert_allclose(seen, rows[name], rtol=0, atol=1e-3, err_msg=name)
        clamps = model.clamps(fz)
        clamped += np.sum((abs(kappa) > clamps["kappa"]) & (abs(alpha) > clamps["alpha"]))
    assert clamped > 50 and recorded.gamma.any() and not recorded.my.any()


@pytest.mark.parametrize("side", ["left", "right", "unknown"])
def test_an_mf52_tire_acts_on_either_wheel_as_it_does_here(side, tmp_path):
    pressure = {name: 0.3 for name in TABLE if name.startswith("PP")}
    factors = {"LMUY": 0.65, "LKY": 0.9, "LFZO": 0.8, "LMX": 1.2, "Q_RE0": 1.03, "PFZ1": 0.7}
    tire = INVENTED.replace(NOMPRES=220e3, QSY4=1e-4, **pressure, **factors)
    tire = mfjax.edit(tire, side=side, USE_MODE=3)
    mfjax.save(tire, path := tmp_path / "t.tir", target="chrono", pressure=180e3)
    own = "right" if side == "right" else "left"
    for name, sizes in differences(path, tire.replace(INFLPRES=180e3), own).items():
        assert sizes.max() < 0.1, name
    written = entries(path)
    assert (written["MODEL"]["FE_METHOD"], written["MODEL"]["USE_MODE"]) == ("'NO'", "4")
    assert written["DIMENSION"]["UNLOADED_RADIUS"] == "0.32445"
    assert written["ROLLING_COEFFICIENTS"]["QSY4"] == "0"


@pytest.mark.parametrize(
    "name", ["audi_pac02", "bus_pac02", "fsae_obf_52", "mfeval_52", "truck_40psi_50", "tum_car_52"]
)
def test_other_peoples_files_keep_their_forces(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tire = mfjax.load(shared(f"tires/tir/{name}.tir"))
    mfjax.save(tire, "t.tir", target="chrono")
    side = "right" if tire.info.get("side") == "right" else "left"
    for output, sizes in differences("t.tir", tire, side).items():
        assert sizes.max() < 0.1, output
    found = rules.findings(Path("t.tir").read_text("utf-8"), mfjax.load("t.tir"), "chrono")
    assert [finding.severity for finding in found] == ["warning"]


@pytest.mark.slow
def test_a_converted_tire_has_the_printed_errors_at_the_stated_pressure(command, tmp_path):
    truth = mfjax.edit(mfjax.example_tire(), LMUY=0.8, PFZ1=0.7, Q_RE0=0.98, VERTICAL_DAMPING=120)
    mfjax.save(truth, "in.tir")
    ran = command("export", "in.tir", "-o", "out.tir", "--for", "chrono", "--pressure", "2.6bar")
    assert ran.status == 0 and "at 260 kPa" in ran.out and "ignores camber" in ran.out
    assert command("check", "out.tir", "--for", "chrono").status == 0
    inflated, seen = truth.replace(INFLPRES=260e3), mfjax.load("out.tir")
    for name, sizes in differences("out.tir", inflated, "left").items():
        assert sizes.max() < 0.1, name
    assert seen.REX1 and seen.FZMAX <= truth.FZMAX and seen.CAMMAX <= truth.CAMMAX
    assert entries(tmp_path / "out.tir")["VERTICAL"]["VERTICAL_DAMPING"] == "120"
    height = properties_on_host(inflated, Inputs(4000.0), "capped").loaded_radius
    assert pytest.approx(height, abs=1e-4) == seen.UNLOADED_RADIUS - 4000 / seen.VERTICAL_STIFFNESS

    fz = np.linspace(*mfjax.models.ranges.tested(truth, "fz"), 50)
    locked = in_chrono("out.tir", "left").forces(fz, -1.0, 0.0)["fx"]
    worst = np.abs(locked - on_host(inflated, Inputs(fz, -1.0), "capped").fx).max()
    printed = re.search(r"Locked wheel +Fx \(N\) +\S+ +(\S+)", ran.out)[1]
    assert float(printed) == pytest.approx(worst, rel=0.01) and worst > 1000


@pytest.mark.parametrize("lacking", ["PDX1", "PDY1"])
def test_a_tire_with_one_force_gets_its_errors(lacking, tmp_path):
    tire = INVENTED.replace(**{lacking: 0.0, lacking[:-1] + "2": 0.0})
    with remarked(r"RMSE in Chrono.*before the clamps\), is f. 0\.0\d+ \(worst 0\.0"):
        mfjax.save(tire, tmp_path / "t.tir", target="chrono")


def test_a_file_for_chrono_is_known_as_such_and_is_exported_anew_as_the_tire(command):
    mfjax.save(INVENTED, "plain.tir")
    assert "mirror image" in command("check", "plain.tir", "--for", "chrono").out
    mfjax.save(INVENTED, "once.tir", target="chrono")
    assert "mirror image" not in command("check", "once.tir", "--for", "chrono").out
    ran = command("check", "once.tir", "--for", "adams")
    assert ran.status == 1 and "reversed for Chrono" in ran.out
    mfjax.save(mfjax.load("once.tir"), "twice.tir", target="chrono")
    assert all(x.max() < 0.1 for x in differences("twice.tir", INVENTED, "left").values())
    mfjax.save(mfjax.load("once.tir"), "adams.tir", target="adams")
    back = mfjax.load("adams.tir")
    assert (back.LMX, back.info["side"]) == (1, "left")
    assert command("check", "adams.tir", "--for", "adams").status == 0


def test_the_wrapper_has_what_chrono_needs_and_replaces_only_itself(command):
    mfjax.save(mfjax.edit(INVENTED, MASS=11, IYY=0.9), "t.json")
    export = ("export", "t.json", "-o", "t.tir", "--for", "chrono")
    for _ in range(2):
        assert "estimate of the tire's inertia" in " ".join(command(*export).out.split())
    wrapper = Path("t.chrono.json")
    content = json.loads(wrapper.read_text())
    assert (content["Type"], content["Template"], content["Mass"]) == ("Tire", "Pac02Tire", 11)
    assert content["Inertia"] == pytest.approx([0.49, 0.9, 0.49], abs=0.01)
    assert (content["Coefficient of Friction"], content["TIR Specification File"]) == (0.8, "t.tir")

    wrapper.write_text('{"Mass": 12}')
    Path("t.tir").unlink()
    assert command(*export).status != 0
    with refused("no export of mfjax"):
        mfjax.save(INVENTED, "t.tir", target="chrono")
    assert wrapper.read_text() == '{"Mass": 12}' and not Path("t.tir").exists()
    assert command(*export, "--force").status == 0 and "Pac02Tire" in wrapper.read_text()
