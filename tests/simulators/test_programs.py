"""The form for each program, against that program's own rules."""

import numpy as np
import pytest

import mfjax
from mfjax.models import estimated, ranges
from mfjax.models.evaluation import on_host, properties_on_host
from mfjax.models.mf.coefficients import TABLE
from mfjax.models.quantities import CHANNELS, Inputs
from mfjax.simulators import rules
from mfjax.simulators.rules import PROGRAMS
from tests.messages import refused, remarked
from tests.shared_data import shared
from tests.simulators.readers import as_chrono, as_mfeval_4_0, entries

RANDOM = np.random.default_rng(0)
POINTS = Inputs(*RANDOM.uniform([2000, -0.3, -0.25, -0.05], [7000, 0.3, 0.25, 0.05], (500, 4)).T)


def errors(path, target):
    found = rules.findings(path.read_bytes().decode("latin-1"), mfjax.load(path), target)
    return [finding.message for finding in found if finding.severity == "error"]


def of_release_0_1(tire):
    """That release wrote the tested ranges into the range keys, and no carcass."""
    tested = {name: ranges.tested(tire, name) for name in ranges.RANGES}
    values = {n: x for n, x in tire.coefficients().items() if n[0] in "PQR" and n[-1].isdigit()}
    values |= {"FNOMIN": 4000, "NOMPRES": 220e3, "Q_FZ2": 0}
    for name, pair in tested.items():
        values |= dict(zip(ranges.RANGES[name], pair, strict=True))
    return mfjax.Tire.from_coefficients("mf61", values, info={"source": tire.info["source"]})


@pytest.mark.slow
def test_chrono_gets_the_tire_at_the_stated_pressure(command, tmp_path):
    truth = mfjax.edit(mfjax.example_tire(), LMUY=0.8, PFZ1=0.7, Q_RE0=0.98, VERTICAL_DAMPING=120)
    mfjax.save(truth, "in.tir")
    ran = command("export", "in.tir", "-o", "out.tir", "--for", "chrono", "--pressure", "2.6bar")
    assert ran.status == 0 and "Worst" in ran.out and "at 260 kPa" in ran.out
    assert command("check", "out.tir", "--for", "chrono").status == 0
    seen, model = as_chrono(tmp_path / "out.tir")
    assert (model["FE_METHOD"], model["USE_MODE"]) == ("'NO'", "4")
    assert entries(tmp_path / "out.tir")["VERTICAL"]["VERTICAL_DAMPING"] == "120"
    assert seen.FZMAX <= truth.FZMAX and seen.CAMMAX <= truth.CAMMAX
    inflated = truth.replace(INFLPRES=260e3)
    own, true = (on_host(tire, POINTS, "capped") for tire in (seen, inflated))
    for force in ("fx", "fy"):
        assert np.sqrt(np.mean((vars(own)[force] - vars(true)[force]) ** 2)) < 0.025 * 4000
    locked = (on_host(tire, Inputs(4000.0, -1.0), "capped").fx for tire in (seen, inflated))
    assert next(locked) == pytest.approx(next(locked), rel=0.02)
    height = properties_on_host(inflated, Inputs(4000.0), "capped").loaded_radius
    assert pytest.approx(height, abs=1e-4) == seen.UNLOADED_RADIUS - 4000 / seen.VERTICAL_STIFFNESS


def test_an_mf52_tire_is_not_refitted_and_chrono_sees_its_factors(tmp_path):
    terms = {
        n: x for n, x in mfjax.example_tire().coefficients().items() if "mf52" in TABLE[n].versions
    }
    terms |= dict.fromkeys(PROGRAMS["chrono"].unread, 0) | {"LMUY": 0.65, "LKY": 0.9}
    terms |= {"UNLOADED_RADIUS": 0.3, "Q_RE0": 1.03, "VERTICAL_STIFFNESS": 2e5}
    tire = mfjax.Tire.from_coefficients("mf52", terms)
    with remarked("estimated, not measured: .*WIDTH"):
        mfjax.save(tire, tmp_path / "t.tir", target="chrono")
    seen, _ = as_chrono(tmp_path / "t.tir")
    assert seen.UNLOADED_RADIUS == 0.309
    own, true = (vars(on_host(x, POINTS, "capped")) for x in (seen, tire))
    for channel in CHANNELS:
        np.testing.assert_allclose(own[channel], true[channel], rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("target", ["mfeval", "mf-tyre"])
def test_a_file_of_release_0_1_is_found_wanting_and_is_mended(target, fitted, command, tmp_path):
    old, path = of_release_0_1(fitted.tire), tmp_path / "old.tir"
    mfjax.save(old, path)
    path.write_bytes(path.read_bytes().replace(b"\r", b""))
    ran = command("check", path, "--for", target)
    assert ran.status == 1 and "To mend it: mfjax export" in ran.out
    wanted = ["WIDTH", "camber thrust of one sign", "no Fy in one direction"]
    assert all(text in ran.out for text in wanted + ["CRLF", "Q_FZ2"] * (target == "mfeval"))
    assert "Estimated" in command("export", path, "-o", "new.tir", "--for", target).out
    assert not errors(tmp_path / "new.tir", target)
    new = mfjax.load("new.tir")
    assert ranges.tested(new, "gamma") == (0, 0.07)
    np.testing.assert_array_equal(
        on_host(new, POINTS, "limited").fy, on_host(old, POINTS, "capped").fy
    )
    assert as_mfeval_4_0(tmp_path / "new.tir")["FNOMIN"] == 4000


@pytest.mark.parametrize("target", PROGRAMS)
def test_other_peoples_files_keep_their_forces_in_each_form(target, tmp_path):
    names = ["audi_pac02", "bus_pac02", "fsae_obf_52", "mfeval_52", "truck_40psi_50", "tum_car_52"]
    names += ["carsim_225_62", "fsae_obf_61", "mfeval_61", "book_defaults_61"] * (
        target[:2] == "mf"
    )
    for name in names:
        tire = mfjax.load(shared(f"tires/tir/{name}.tir"))
        mfjax.save(tire, path := tmp_path / "t.tir", target=target)
        assert not errors(path, target), name
        at = Inputs(POINTS.fz * tire.FNOMIN / 4000, POINTS.kappa, POINTS.alpha, POINTS.gamma)
        own, true = (vars(on_host(x, at, "capped")) for x in (mfjax.load(path), tire))
        for channel in CHANNELS:
            np.testing.assert_allclose(own[channel], true[channel], 1e-5, 1e-3, err_msg=name)
        assert properties_on_host(mfjax.load(path), at, "capped").loaded_radius.min() > 0.1, name
        if target == "adams":
            model = entries(path)["MODEL"]
            assert model["PROPERTY_FILE_FORMAT"] == "'PAC2002'" and 10 < int(model["USE_MODE"]) < 30


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("audi_pac02", "chrono"),
        ("van_185_pac02", "adams"),
        ("tno_205_62", "mf-tyre"),
        ("tno_205_62", "adams"),
    ],
)
def test_a_programs_own_files_pass_its_check(name, target):
    assert not errors(shared(f"tires/tir/{name}.tir"), target)


def test_a_filled_range_claims_no_test(tmp_path):
    tire = mfjax.Tire.from_coefficients(
        "mf61", {"FNOMIN": 900, "PCY1": 1.3, "PDY1": 2, "PKY1": -30, "PKY2": 2}
    )
    mfjax.save(tire, tmp_path / "t.tir", target="MFeval")
    saved = mfjax.load(tmp_path / "t.tir")
    assert not rules.findings((tmp_path / "t.tir").read_bytes().decode(), saved, "mfeval")
    assert "FZMAX" in estimated.of(saved) and ranges.tested(saved, "fz") is None
    assert ranges.nominal_pressure(saved) is None and not tire.info


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("t.tir", {"target": "carsim"}, "choose from chrono"),
        ("t.json", {"target": "adams"}, "takes a .tir"),
        ("t.tir", {"pressure": 2e5}, "--for"),
        ("t.tir", {"target": "chrono", "pressure": 4e5}, "only from 170 to 280 kPa"),
        ("t.tir", {"target": "mfeval", "pressure": 2.2}, "in pascals"),
    ],
)
def test_misuse_writes_nothing(name, options, message, tmp_path):
    with refused(message):
        mfjax.save(mfjax.example_tire(), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
