"""One table of many tires, in Python and on the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mfjax
from tests.measurements.test_ids import rows, table

pytestmark = pytest.mark.filterwarnings("ignore::mfjax.Remark")
BY = ("fit", "--by", "tire_id", "--starts", 4, "-o", "tires")


def summary():
    return pd.read_csv("tires/summary.csv", dtype={"tire_id": str}).set_index("tire_id")


def with_faults(*names):
    """The tire "unread" has no loads, and "short" has three rows."""
    faulty = rows(0, "unread").assign(**{"Fz [N]": np.nan}), rows(0, "short")[:3]
    return pd.concat([table(*names), *faulty])


def test_each_tire_is_that_of_its_rows_alone_and_a_bad_one_fails_alone(tmp_path):
    frame = with_faults("007", "7").rename(columns={"Fy [N]": "Side"})
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    stated = {"columns": {"fy": "Side"}, "units": {"fy": "N"}}
    radii = {7: 0.3, "007": 0.25, "unread": None, "short": None, "other": 1.0}
    with pytest.warns(mfjax.Remark, match="2 of 4 fits failed; the first is tire unread: "):
        results = mfjax.fit_many(path, by="tire_id", radius=radii, starts=4, **stated)
    assert [x.id["tire_id"] for x in results] == ["007", "7", "unread", "short"]
    for seed, (result, radius) in enumerate(zip(results, (0.25, 0.3), strict=False)):
        alone = mfjax.fit(mfjax.read(rows(seed, "x")), radius=radius, starts=4)
        assert result.tire.coefficients() == pytest.approx(alone.tire.coefficients(), abs=1e-9)
        assert result.tire.info["name"] == result.id["tire_id"]
    found = mfjax.summary(results)
    assert (found.index.name, list(found.index)) == ("tire_id", ["007", "7", "unread", "short"])
    assert found.status.tolist() == ["fitted", "fitted", "failed", "failed"]
    assert "too few" in found.message["short"] and "Fz" in found.message["unread"]
    assert found.PDY1["7"] == results[1].tire.PDY1 and np.isnan(found.PDY1["short"])
    assert found["rmse_fy [N]"]["7"] == results[1].rmse["fy"] and "ISO axes" in found.remarks["7"]
    assert "PDX1" not in found and found.ok.tolist() == [True, True, False, False]


def test_the_index_of_the_summary_has_the_ids_as_the_table_has_them():
    frame = table(2, 1).assign(status="worn")
    radii = pd.Series({(1, "worn"): 0.3, (2, "worn"): 0.25})
    results = mfjax.fit_many(frame, by=["tire_id", "status"], radius=radii, starts=4)
    assert [x.tire.UNLOADED_RADIUS for x in results] == [0.25, 0.3]
    index = mfjax.summary(results).index
    assert (index.names, list(index)) == (["tire_id", "status (id)"], [(2, "worn"), (1, "worn")])
    plain = mfjax.summary(mfjax.fit_many([mfjax.read(rows(0, "x"))], starts=4))
    assert list(plain.index) == [0] and mfjax.summary([]).empty


def test_a_mistaken_call_names_its_remedy():
    frame = table("A", "B")
    for arguments, keywords, words in (
        (frame, {}, "a table with by='tire_id'"),
        ([], {"units": {"alpha": "deg"}}, "units= is for a table"),
        ([], {"radius": {"A": 0.3}}, "radii by id"),
        (frame, {"by": "tire_id", "radius": {"A": 0.3}}, "no radius is given for B"),
        (frame, {"by": "tire_id", "radius": [0.3]}, "one for each"),
    ):
        with pytest.raises(mfjax.InputError, match=words):
            mfjax.fit_many(arguments, **keywords)
    with pytest.raises(mfjax.InputError, match="results of fit_many"):
        mfjax.summary(frame)


def test_the_command_writes_each_tire_and_the_summary_of_python(command):
    with_faults("007", "7").to_csv("t.csv", index=False)
    assert "--by tire_id" in command("fit", "t.csv", "-o", "t.tir").err
    run = command(*BY, "t.csv")
    assert run.status == 1 and "failed: short: " in run.err and "2 fitted" in run.out
    written, found = summary(), mfjax.summary(mfjax.fit_many("t.csv", by="tire_id", starts=4))
    assert written.tire.tolist()[:2] == ["007.tir", "7.tir"]
    shared = list(written)[2:]
    assert list(found)[: len(shared)] == shared and found.status.tolist() == written.status.tolist()
    np.testing.assert_allclose(found["B_fy [1/rad]"], written["B_fy [1/rad]"])
    assert mfjax.load("tires/007.tir").info["name"] == "007"


def test_only_the_tires_whose_rows_changed_are_fitted_again(command):
    table("A", "B").to_csv("t.csv", index=False)
    command(*BY, "t.csv")
    pd.concat([rows(2, "C"), rows(0, "A"), rows(3, "B")]).to_csv("t.csv", index=False)
    assert command(*BY, "t.csv").status == 0
    assert summary().status.to_dict() == {"C": "fitted", "A": "kept", "B": "fitted"}
    before = Path("tires/A.tir").read_bytes()
    Path("tires/D.tir").write_text("mine")
    table("D", "A").to_csv("other.csv", index=False)
    assert "--force" in command(*BY, "other.csv").err
    assert list(summary().index) == ["A", "B", "C", "D", "A"]
    assert summary().status.tolist()[3:] == ["failed", "fitted"]
    assert (Path("tires/A.tir").read_bytes(), Path("tires/D.tir").read_text()) == (before, "mine")


def test_any_id_makes_a_safe_file_of_its_own(command):
    names = ["a", "A", "../up", "x/y", "x\\y", "=1+1", "NUL", "é" * 300, "two\nlines"]
    pd.concat(rows(0, id) for id in names).to_csv("t.csv", index=False)
    assert command(*BY, "t.csv").status == 0
    files = summary().tire
    assert files.str.casefold().is_unique and sorted(x.name for x in Path().iterdir()) == [
        "t.csv",
        "tires",
    ]
    assert files["'=1+1"] == "_1+1.tir" and files["NUL"] == "_NUL.tir"
    assert [mfjax.load(Path("tires", x)).info["campaign"]["id"]["tire_id"] for x in files] == names
    assert f"{len(names)} kept" in command(*BY, "t.csv").out


def test_a_batch_gives_a_band_and_is_refused_where_one_tire_is_needed(command):
    mfjax.save(mfjax.example_tire().replace(PDY1=np.linspace(0.9, 1, 4).reshape(2, 2)), "b.json")
    assert "100 % of the tires" in command("sensitivity", "b.json").out
    for words in (
        ["check"],
        ["convert", "-o", "t.tir"],
        ["export", "-o", "t.c"],
        ["plot", "-o", "t.png"],
    ):
        assert "batch of shape (2, 2)" in command(words[0], "b.json", *words[1:]).err
