"""The keys of other programs, and a tire's file in a code page."""

import json
import re
from pathlib import Path

import pytest

import mfjax

FILES = Path(__file__).parents[1] / "data" / "files"
MIRRORED = (FILES / "mirrored.tir").read_text()
PLAIN = MIRRORED.replace("-13", "14")


@pytest.mark.parametrize("side", ["", "TYRESIDE = 'RIGHT'\n"])
@pytest.mark.parametrize("suffix", [".tir", ".json", ".mat"])
def test_a_negative_use_mode_mirrors_once(load_text, tmp_path, side, suffix):
    plain = load_text(PLAIN.replace("VXLOW", side + "VXLOW"))
    with pytest.warns(mfjax.Remark, match="mirror image"):
        tire = load_text(MIRRORED.replace("VXLOW", side + "VXLOW"))
    assert tire.forces(fz=4000.0).fy == pytest.approx(-160)
    assert tire.coefficients() == plain.mirrored().coefficients()
    assert tire.info.get("side") == plain.info.get("side")
    mfjax.save(tire, tmp_path / f"again{suffix}")
    again = mfjax.load(tmp_path / f"again{suffix}")
    assert again.PVY1 == -0.04 and again.info["keys"]["MODEL"]["USE_MODE"] == 13


def test_a_negative_use_mode_mirrors_a_batch_too(load_text, tmp_path):
    tire, path = load_text(PLAIN), tmp_path / "pair.json"
    mfjax.save(mfjax.stack([tire, mfjax.edit(tire, PVY1=0.02, side="right")]), path, like=tire)
    path.write_text(path.read_text().replace('"USE_MODE": 14', '"USE_MODE": -14'))
    pair = mfjax.load(path)
    assert list(pair.PVY1) == [-0.04, -0.02] and pair[1].info["side"] == "right"
    assert pair.info["keys"]["MODEL"]["USE_MODE"] == 14


REFITTED = "refitted by mfjax (64 starts, seed 0) to wet.csv, starting from dry.tir"


def negated(path):
    return re.sub(rb'(USE_MODE"?\s*[=:]) 14', rb"\1-14", path.read_bytes())


def test_an_old_fit_that_inherited_a_negative_use_mode_keeps_its_forces(load_text, tmp_path):
    tire = load_text(PLAIN)
    tire.info["source"] = "SOURCE"
    for path in (tmp_path / "wet.json", tmp_path / "wet.tir"):
        mfjax.save(tire, path)
        path.write_bytes(negated(path).replace(b"SOURCE", REFITTED.encode()))
        with pytest.warns(mfjax.Remark, match="the sign is dropped"):
            again = mfjax.load(path)
        assert again.PVY1 == 0.04 and again.info["keys"]["MODEL"]["USE_MODE"] == 14


@pytest.mark.parametrize("suffix", [".tir", ".json", ".mat"])
def test_a_use_mode_made_negative_in_a_new_fit_mirrors_it(load_text, tmp_path, suffix):
    tire, path = load_text(PLAIN), tmp_path / f"wet{suffix}"
    tire.info["source"] = REFITTED
    mfjax.save(tire, path)
    assert "USE_MODE mirrors" not in repr(mfjax.load(path).info)
    path.write_bytes(negated(path))
    with pytest.warns(mfjax.Remark, match="so that is loaded"):
        assert mfjax.load(path).PVY1 == -0.04


def test_an_edit_cannot_mirror_the_file_alone():
    with pytest.raises(mfjax.InputError, match=r"negative USE_MODE.*tire\.mirrored"):
        mfjax.edit(mfjax.example_tire(), USE_MODE=-4)


def test_a_file_for_chrono_loads_as_the_true_tire_and_stays_reversed_when_saved(tmp_path):
    tire, path = mfjax.edit(mfjax.example_tire(), side="left"), tmp_path / "a.tir"
    mfjax.save(tire, path, target="chrono")
    with pytest.warns(mfjax.Remark, match="for Chrono, so it may have lost its terms for camber"):
        again = mfjax.load(path)
    assert again.info["side"] == "left"
    assert again.forces(4e3, alpha=0.05).mx == pytest.approx(tire.forces(4e3, alpha=0.05).mx, 0.05)
    mfjax.save(again, path)
    assert re.search(r"(?s)TYRESIDE *= 'RIGHT'.*LMX *= -1", path.read_text())
    with pytest.raises(mfjax.InputError, match="without camber, which MFeval uses"):
        mfjax.save(again, tmp_path / "b.tir", target="mfeval")
    assert not (tmp_path / "b.tir").exists()


def test_a_quoted_use_mode_mirrors_too(load_text):
    assert load_text(MIRRORED.replace("-13", "'-13'")).forces(4000.0).fy == pytest.approx(-160)


def test_json_keeps_standard_keys_and_refuses_mistyped_ones(tmp_path):
    tire = mfjax.load(FILES / "gyro_key.json")
    assert tire.LGAY == 0.8
    mfjax.save(tire, tmp_path / "out.tir")
    assert mfjax.load(tmp_path / "out.tir").info["keys"]["SCALING_COEFFICIENTS"] == {"LGYR": 1}
    record = json.loads((FILES / "gyro_key.json").read_text())
    record["coefficients"] |= {"pdxp1": 0.4, "USE_MODE": -4, "PVY1": 0.1, "TYRESIDE": "RIGHT"}
    (tmp_path / "more.json").write_text(json.dumps(record))
    more = mfjax.load(tmp_path / "more.json")
    assert more.info["keys"]["TURNSLIP_COEFFICIENTS"] == {"PDXP1": 0.4}
    assert (more.PVY1, more.info["side"]) == (-0.1, "right")
    (tmp_path / "typo.json").write_text(json.dumps(record).replace("LGYR", "LGYA"))
    with pytest.raises(mfjax.InputError, match="LGYA"):
        mfjax.load(tmp_path / "typo.json")


@pytest.mark.parametrize(
    ("mode", "lines", "listed"),
    [
        (14, "[SCALING]\nLCZ = 1\nLMUV = 0\n[TURNSLIP]\nPDXP1 = 0\nMBELT = 5", None),
        (4, "[VERTICAL]\nVERTICAL_DAMPING = 50\n[MODEL]\nFE_METHOD = 'NO'", None),
        (14, "[SCALING]\nLCZ = 0.4\nLMUV = 1\n[X_COEFFICIENTS]\nXN = 2", "LCZ, LMUV, XN"),
        (15, "[TURNSLIP]\nPDXP1 = 0.4\nqcrp1 = 0.2", "USE_MODE, PDXP1, QCRP1"),
        (13, "[MODEL]\nFE_METHOD = 'YES'", "USE_MODE, FE_METHOD"),
        (2, "", "USE_MODE"),
    ],
)
def test_check_lists_the_keys_that_act_only_elsewhere(load_text, mode, lines, listed):
    text = MIRRORED.replace("-13", str(mode)) + f"{lines}\n"
    notes = [x.message for x in mfjax.check(load_text(text)) if x.severity == "note"]
    assert [note.rpartition(": ")[2] for note in notes] == ([listed] if listed else [])


def test_comments_in_a_code_page(tmp_path):
    (path := tmp_path / "tire.tir").write_bytes(f"! 乘用车轮胎\n{PLAIN}".encode("gbk"))
    with pytest.warns(mfjax.Remark, match="garbled.*encoding='gbk'"):
        assert mfjax.load(path).PVY1 == 0.04
    mfjax.save(mfjax.load(path, encoding="gbk"), path)
    assert mfjax.load(path, encoding="gbk").info["comments"] == ["乘用车轮胎"]
