import json
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, savemat

import mfjax
from tests.models.classics import A_SET, MODELS, classic, widespread
from tests.models.references import SYNTHETIC, tire_named

RELEASED = Path(__file__).parents[1] / "data" / "version-1"
INFO = {"name": "Größe 'M' $1 !", "rim": "7 in", "source": "a test"}


def same(a, b):
    return (a._structure, a.coefficients()) == (b._structure, b.coefficients())


@pytest.mark.parametrize("suffix", [".json", ".mat", ".tir"])
@pytest.mark.parametrize("model", [*MODELS, "allterms_52", "allterms_62"])
def test_every_digit_the_rule_and_the_provenance_come_back(tmp_path, model, suffix):
    tire = classic(model) if model in MODELS else tire_named(model)
    tire = tire.with_combining("ellipse").replace(FZMAX=1e4 / 3, INFLPRES=2e5).mirrored()
    tire.info.update(INFO)
    path = tmp_path / f"tire{suffix}"
    if suffix == ".tir" and model in ("simple", "per-load"):
        with pytest.raises(mfjax.InputError, match="save it as"):
            mfjax.save(tire, path)
        return
    mfjax.save(tire, path)
    back = mfjax.load(path)
    assert same(back, tire) and back.info.items() >= (INFO | {"side": "right"}).items()
    assert suffix == ".tir" or back.info == tire.info


@pytest.mark.parametrize("model", MODELS)
def test_files_of_version_1_still_open(model):
    for path in RELEASED.glob(f"{model}.*"):
        assert same(mfjax.load(path), classic(model))
    assert (RELEASED / f"{model}.json").exists()


def test_structs_and_json_that_others_wrote(tmp_path):
    old = mfjax.example_tire()
    fields = old.coefficients() | {"FITTYP": 61, "MASS": 9.0, "TYRESIDE": "Right"}
    nested = {name: {"Value": value, "Description": "x"} for name, value in fields.items()}
    for variables in (fields, {"params": fields, "x": np.arange(3)}, {"p": nested}):
        savemat(tmp_path / "t.mat", variables)
        assert same(mfjax.load(tmp_path / "t.mat"), old)
    savemat(tmp_path / "t.mat", {"t": {"Model": "pac89", "a": A_SET, "name": "Sedan"}})
    assert mfjax.load(tmp_path / "t.mat").info["name"] == "Sedan"
    (tmp_path / "t.json").write_text(
        json.dumps({"model": "pac89", "coefficients": {"a": A_SET}}), "utf-16"
    )
    assert mfjax.load(tmp_path / "t.mat").a3 == mfjax.load(tmp_path / "t.json").a3 == 1078
    mfjax.save(old, tmp_path / "t.mat")
    assert loadmat(tmp_path / "t.mat", simplify_cells=True)["tire"]["PKY1"] == old.PKY1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (('"version": 1', '"version": 2'), "version is 2"),
        (('"a3"', '"a03"'), "did you mean a3"),
        (("1078.0", "NaN"), "a3 must be a finite"),
        (("1078.0", "1078,5"), "line .* not valid JSON"),
        (('"a4"', '"a3"'), "a3 is given twice"),
        (('"axes"', '"axis"'), "unknown field"),
        (('"pac89"', "[]"), "names no model"),
        (('"info": {}', '"info": {"comments": 5}'), "info is damaged"),
    ],
)
def test_damaged_json_is_refused(tmp_path, change, message):
    path = tmp_path / "t.json"
    mfjax.save(widespread(), path)
    path.write_text(path.read_text().replace(*change))
    with pytest.raises(mfjax.InputError, match=f"t.json: .*{message}"):
        mfjax.load(path)


@pytest.mark.parametrize(
    ("name", "key", "new", "message"),
    [
        ("pac89", "A3", "A3 = 1,350", "line .* must be a number"),
        ("pac89", "A3", "A3 =", "line .* has no value"),
        ("pac89", "A3", "A3 = 1\nA17 = 2", "ends at a13"),
        ("allterms_61", "PKY1", "PKY1 =", "line .* has no value"),
    ],
)
def test_a_needed_value_is_never_a_default(tmp_path, name, key, new, message):
    lines = (SYNTHETIC / f"{name}.tir").read_text().splitlines()
    (tmp_path / "t.tir").write_text(
        "\n".join(new if x.split()[:1] == [key] else x for x in [*lines, ""])
    )
    with pytest.raises(mfjax.InputError, match=message):
        mfjax.load(tmp_path / "t.tir")
