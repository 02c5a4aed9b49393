"""Saving keeps everything, and never leaves half a file."""

import errno
import os
from pathlib import Path

import jax
import numpy as np
import pytest

import mfjax
from mfjax.models.quantities import RANGES
from mfjax.tirefiles import tir_syntax
from tests.models.references import TIRES, tir_path, tire_named
from tests.tirefiles.samples import SMALL

EXTRAS = """\
[SHAPE]
{radial width}
 1.0 0.0
 0.9 1.0
[SUPPLIER]
Compound = 'soft, $5 = cheap!'
OWNER = "O'Neil"
BATCH = 17
NOTE =
[UNITS]
TEMPERATURE = 'kelvin'
"""


def kept(info):
    return {
        (section, key, value)
        for section, keys in info["keys"].items()
        for key, value in keys.items()
    }


@pytest.mark.parametrize("name", TIRES)
def test_round_trip_is_exact(name, load_text, saved_text):
    tire = tire_named(name)
    text = saved_text(tire)
    again = load_text(text)
    assert (again.model, again.coefficients()) == (tire.model, tire.coefficients())
    for part in ("tables", "comments", "source"):
        assert again.info[part] == tire.info[part]
    lost = {(key.upper(), value) for _, key, value in kept(tire.info) if value is not None}
    assert lost <= {(key.upper(), value) for _, key, value in kept(again.info)}
    assert saved_text(again) == text


@pytest.mark.parametrize("name", TIRES)
def test_every_stated_number_reaches_the_saved_file(name, load_text, saved_text):
    def keys(text, *neutral):
        entries = tir_syntax.parse(text).entries
        return {entry.key.upper() for entry in entries if entry.value not in (None, *neutral)}

    original = keys(tir_path(name).read_text(encoding="latin-1"), 0, 1)
    # These may be left out where they hold their default: PKY4 in MF 5.2, pascals in [UNITS].
    assert original - keys(saved_text(tire_named(name))) <= {"PKY4", "PRESSURE"}


def test_unknown_keys_and_tables_survive_replace(load_text, saved_text):
    tire = load_text((SMALL + EXTRAS).replace("\n", "\r\n")).replace(PDY1=0.9)
    info = load_text(saved_text(tire)).info
    assert info["tables"] == [
        {"section": "SHAPE", "heading": "radial width", "rows": [[1.0, 0.0], [0.9, 1.0]]}
    ]
    supplier = {"Compound": "soft, $5 = cheap!", "OWNER": "O'Neil", "BATCH": 17, "NOTE": None}
    assert info["keys"]["SUPPLIER"] == supplier
    assert info["keys"]["UNITS"] == {"TEMPERATURE": "kelvin"}


@pytest.mark.parametrize("name", ["allterms_52", "allterms_62"])
def test_every_digit_of_every_coefficient_survives(name, load_text, saved_text):
    rng = np.random.default_rng(0)
    tire = tire_named(name)
    values = {key: 10 ** rng.uniform(-30, 11) for key in tire.coefficients()}
    tire = tire.replace(**values | {"INFLPRES": values["NOMPRES"] * rng.uniform(0.5, 2)})
    kelvins = "TEMP_X_LOW TEMP_Y_LOW TEMP_REF HEAT_REST TEMP_X_HIGH TEMP_Y_HIGH".split()
    tire = tire.replace(**dict(zip(kelvins, np.sort(rng.uniform(300, 400, 6)), strict=True)))
    loads = "CORR_X_LOW CORR_Y_LOW CORR_X_HIGH CORR_Y_HIGH".split()
    tire = tire.replace(**dict(zip(loads, np.sort(rng.uniform(0.1, 3, 4)), strict=True)))
    assert load_text(saved_text(tire)).coefficients() == tire.coefficients()


@pytest.mark.parametrize("change", [{"NOMPRES": 2e5}, {"FZMIN": -1e12}, {"FZMAX": 9e11}])
def test_values_that_resemble_absent_ones_survive(change, load_text, saved_text):
    tire = load_text(SMALL).replace(**change)
    assert load_text(saved_text(tire)).coefficients() == tire.coefficients()


def test_like_restores_what_a_transformation_dropped(load_text, saved_text):
    original = load_text(SMALL + EXTRAS)
    trained = jax.jit(lambda tire: tire)(original)
    assert "[SHAPE]" not in saved_text(trained)
    text = saved_text(trained, like=original)
    assert "[SHAPE]" in text
    assert not any(name in text for pair in RANGES.values() for name in pair)


def test_like_never_changes_the_version(load_text, saved_text):
    text = saved_text(mfjax.example_tire(), like=tire_named("allterms_52"))
    assert load_text(text).model == "mf61"


@pytest.mark.parametrize("comment", ["20 °C", "é", "Ünal", "轮胎 205/55", "Шина", "µ ≈ 1 — dry"])
def test_comments_outside_ascii_survive(comment, load_text, saved_text):
    tire = load_text(f"! {comment}\n{SMALL}")
    assert load_text(saved_text(tire)).info["comments"] == [comment]


@pytest.mark.parametrize(
    ("tire", "name", "message"),
    [
        (mfjax.example_tire(), "tire.txt", "must end in .tir"),
        (mfjax.example_tire(), "nowhere/tire.tir", "does not exist"),
        (mfjax.example_tire(), "x" * 300 + ".tir", "too long"),
        (mfjax.stack([mfjax.example_tire()] * 2), "old.tir", "not a batch"),
        (jax.tree.map(lambda x: x * np.nan, mfjax.example_tire()), "old.tir", "must be finite"),
        (mfjax.example_tire().replace(FNOMIN=0), "old.tir", "FNOMIN must be positive"),
    ],
    ids=["suffix", "folder", "name", "batch", "nan", "unloadable"],
)
def test_refusal_leaves_the_folder_as_it_was(tire, name, message, tmp_path):
    (tmp_path / "old.tir").write_text("old")
    with pytest.raises(mfjax.InputError, match=message):
        mfjax.save(tire, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_up(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "old.tir").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(mfjax.InputError, match="No space left"):
        mfjax.save(mfjax.example_tire(), tmp_path / "old.tir")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and POSIX permissions")
def test_overwriting_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "target.tir", tmp_path / "link.tir"
    target.touch(mode=0o600)
    link.symlink_to(target)
    mfjax.save(mfjax.example_tire(), link)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert mfjax.load(target).PDY1 == 1.0
