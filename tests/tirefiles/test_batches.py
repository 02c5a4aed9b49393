import json

import jax
import numpy as np
import pytest

import mfjax
from mfjax import tirefiles
from mfjax.models import marks
from mfjax.models.mf import factors
from mfjax.models.tire import has_corrections
from tests.tirefiles.test_every_format import RELEASED

pytestmark = pytest.mark.filterwarnings("ignore::mfjax.Remark")


def batch_of(shape):
    random = np.random.default_rng(0)
    return mfjax.example_tire().replace(PDY1=1 + random.random(shape) / 3, PHY1=-0.0)


def assert_comes_back(batch, path):
    mfjax.save(batch, path)
    loaded = mfjax.load(path)
    assert (loaded.shape, loaded._structure) == (batch.shape, batch._structure)
    assert loaded._values.tobytes() == np.asarray(batch._values, float).tobytes()
    return loaded


@pytest.mark.parametrize("name", ["b.json", "b.mat"])
@pytest.mark.parametrize("shape", [(1,), (3,), (1, 1), (2, 3), (3, 1, 2)])
def test_a_batch_of_any_shape_comes_back_exactly(shape, name, tmp_path):
    batch = batch_of(shape)
    batch.info["names"] = ["007", "Größe"]
    assert assert_comes_back(batch, tmp_path / name).info == batch.info


@pytest.mark.parametrize("name", ["b.json", "b.mat"])
def test_each_tire_keeps_its_marks_and_corrections(name, tmp_path):
    tire = mfjax.example_tire()
    marked = tire._marked({marks.OWN_TEST: 1.0, "WIDTH": float(tire.WIDTH)})
    low, high, *_ = factors.SPANS["Y"]
    corrected = tire.replace(**{factors.TERMS["Y"][0]: 0.02, low: 0.5, high: 1.5})
    batch = mfjax.stack([tire.mirrored(), marked, corrected])
    right, estimated, last = assert_comes_back(batch, tmp_path / name)
    assert right.info["side"] == "right" and "WIDTH" in estimated.info["estimated"]
    assert has_corrections(last) and not has_corrections(right)
    assert_comes_back(jax.tree.map(lambda x: x.astype(np.float32), batch), tmp_path / name)
    assert_comes_back(batch[:0], tmp_path / name)


@pytest.mark.parametrize("name", ["b.json", "b.mat"])
@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.json")), ids=lambda path: path.stem)
def test_a_batch_of_every_model_comes_back(path, name, tmp_path):
    tire = mfjax.load(path).with_combining("ellipse")
    assert_comes_back(mfjax.stack([tire, tire.mirrored()]), tmp_path / name)


def test_a_batch_that_would_not_load_is_not_written(tmp_path, monkeypatch):
    batch = batch_of((2, 2))
    monkeypatch.setattr(tirefiles, "BATCH_LIMIT", 1000)
    for refused, name, words in (
        (batch, "b.tir", "save the batch as .json or .mat"),
        (batch, "b.json", "larger than the limit.*in parts"),
        (batch.replace(FNOMIN=np.array([4e3, 0])), "b.json", r"tire \[0, 1\]: FNOMIN must be"),
        (jax.tree.map(lambda x: x * np.nan, batch), "b.mat", r"tire \[0, 0\]: .* finite"),
    ):
        with pytest.raises(mfjax.InputError, match=words):
            mfjax.save(refused, tmp_path / name)
    monkeypatch.setattr(tirefiles.batches, "MOST_TIRES", 3)
    with pytest.raises(mfjax.InputError, match="at most 3 tires"):
        mfjax.save(batch, tmp_path / "b.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"shape": [3, 2]}, "PDY1 has the shape"),
        ({"shape": [10**9]}, "at most 100,000"),
        ({"shape": [-1]}, "whole numbers"),
        ({"shape": None}, "shape must be"),
        ({"version": 2}, "upgrade"),
        ({"model": 61}, "as text"),
        ({"marks": []}, "by name"),
        ({"marks": {"left": [[1], [1, 2]]}}, "left must be"),
        ({"coefficients": {"PDY9": 1}}, "no 'PDY9'"),
        ({"coefficients": {"PDY1": "high"}}, "PDY1 must be"),
        ({"colour": "red"}, "unknown field"),
    ],
)
def test_a_damaged_batch_is_refused(change, words, tmp_path):
    mfjax.save(batch_of((2, 3)), path := tmp_path / "b.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(mfjax.InputError, match=words):
        mfjax.load(path)
