"""The form for each program, against that program's own rules."""

import numpy as np
import pytest

import mfjax
from mfjax.models import estimated, ranges
from mfjax.models.evaluation import on_host, properties_on_host
from mfjax.models.quantities import CHANNELS, Inputs
from mfjax.simulators import rules
from tests.messages import refused, remarked
from tests.shared_data import shared
from tests.simulators.readers import CHRONO, as_mfeval_4_0, entries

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


def test_mfeval_gets_a_spring_that_it_can_solve_in_mf52(tmp_path):
    path = tmp_path / "t.tir"
    with remarked("useMode 111 or 211"):
        mfjax.save(mfjax.load(CHRONO / "invented.tir"), path, target="mfeval")
    assert as_mfeval_4_0(path)["Q_FZ2"] == 1e-4 and not errors(path, "mfeval")
    path.write_bytes(path.read_bytes().replace(b"= 0.0001 ", b"= 0 "))
    assert "Q_FZ2 = 0" in errors(path, "mfeval")[0]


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


@pytest.mark.parametrize("target", ["adams", "mf-tyre", "mfeval"])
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
