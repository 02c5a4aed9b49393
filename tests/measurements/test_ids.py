"""Tables that hold many tires."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import mfjax
from mfjax.measurements.reader import ids, reading
from mfjax.measurements.reader.options import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::mfjax.Remark")


def rows(seed, id):
    """Each seed has its own grip, loads and number of slips."""
    loads, slips = [2000.0 + 300 * seed, 5000.0], np.linspace(-10, 10, 11 + 2 * seed)
    fz, alpha = (x.ravel() for x in np.meshgrid(loads, slips, indexing="ij"))
    tire = mfjax.example_tire().replace(LMUY=1 - 0.03 * seed)
    fy = tire.forces(fz, alpha=np.radians(alpha)).fy
    return pd.DataFrame({"tire_id": id, "Fz [N]": fz, "SA [deg]": alpha, "Fy [N]": fy.round(2)})


def table(*names):
    """The tires' rows are interleaved."""
    parts = [rows(seed, id) for seed, id in enumerate(names)]
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def split(source, by="tire_id", **keywords):
    options = ReadOptions(**keywords, by=ids.headers(by))
    return {ids.name_of(x.id): reading.of_member(x, options) for x in ids.members(source, options)}


def assert_same(data, source):
    alone = mfjax.read(source).columns()
    assert data.columns().keys() == alone.keys()
    for name, values in data.columns().items():
        np.testing.assert_allclose(values, alone[name], rtol=1e-14)


def written(frame, path):
    if path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    else:
        frame.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("name", [None, "t.csv", "t.xlsx"])
def test_each_tire_is_read_as_if_it_stood_alone(name, tmp_path):
    names = ["7", "007", "7.0", "NA", "Max", "#1", "1e3", 'Größe, "B"', "Fz"]
    frame = table(*names)
    found = split(written(frame, tmp_path / name) if name else frame)
    assert list(found) == names
    for seed, data in enumerate(found.values()):
        assert_same(data, rows(seed, "x"))


def test_the_axes_are_judged_for_each_tire():
    iso, sae = rows(0, "iso"), rows(1, "sae")
    sae[["Fz [N]", "SA [deg]", "Fy [N]"]] *= -1
    assert_same(split(pd.concat([iso, sae]))["sae"], rows(1, "x"))


def test_numbers_as_ids_keep_every_digit(tmp_path):
    big = 2**60
    assert list(split(table(big + 1, big))) == [str(big + 1), str(big)]
    assert list(split(table(2.0, 1.5).set_index("tire_id"), "Tire_ID")) == ["2", "1.5"]
    frame = table(3, 1).rename(columns={"Fz [N]": "Fz", "SA [deg]": "SA", "Fy [N]": "Fy"})
    savemat(tmp_path / "t.mat", frame.to_dict("list"))
    assert list(split(tmp_path / "t.mat", units={"alpha": "deg", "fz": "N", "fy": "N"})) == [
        "3",
        "1",
    ]


def test_ids_and_headers_that_look_the_same_are_the_same():
    frame = table("Zoë 1", " Zoe\u0308\xa01\0").rename(columns={"tire_id": "Tire ID"})
    assert list(split(frame)) == ["Zoë 1"]


def test_several_columns_and_several_files_make_one_id(tmp_path):
    dry, wet = (table("A", "B").assign(road=road) for road in ("dry", "wet"))
    paths = [written(dry, tmp_path / "dry.csv"), written(wet, tmp_path / "wet.csv")]
    assert list(split(paths, ["tire_id", "road"])) == ["A, dry", "B, dry", "A, wet", "B, wet"]
    assert_same(split(paths)["B"], [rows(1, "x")] * 2)


def test_a_condition_may_be_the_id_and_is_still_read():
    found = split(table(200, 250).rename(columns={"tire_id": "P [kPa]"}), "P")
    assert [set(x.pressure) for x in found.values()] == [{2e5}, {2.5e5}]


def test_a_title_states_a_condition_for_every_tire(tmp_path):
    frame = table("A", "B")
    frame = frame[frame["Fz [N]"] == 5000].drop(columns="Fz [N]")
    (path := tmp_path / "t.csv").write_text("Fz = 5000 N\n" + frame.to_csv(index=False))
    assert [(len(x), set(x.fz)) for x in split(path).values()] == [(11, {5000}), (13, {5000})]
    with pytest.raises(mfjax.InputError, match="names 2 tires"):
        mfjax.read(path)


def test_headers_totals_and_blank_rows_are_no_tires(tmp_path):
    first, second = (rows(seed, id).to_csv(index=False) for seed, id in enumerate("AB"))
    (path := tmp_path / "t.csv").write_text(f"{first},,,\n{second}Total,1,2,3\nby the rig,,,\n")
    found = split(path)
    assert list(found) == ["A", "B"]
    assert_same(found["B"], rows(1, "x"))
    path.write_text(f"{first}{first}by the rig,,,\n")
    assert len(mfjax.read(path)) == 44
    path.write_text(first + second.replace("Fy [N]", "Fy [lbf]"))
    with pytest.raises(mfjax.InputError, match=r"a second header has 'Fy \[lbf\]'"):
        split(path)


@pytest.mark.parametrize("blank", [None, np.nan, "", " "])
def test_a_row_without_an_id_is_refused(blank, tmp_path):
    frame = table("A", "B")
    frame.loc[4, "tire_id"] = blank
    for source in (frame, written(frame, tmp_path / "t.csv")):
        with pytest.raises(mfjax.InputError, match="data row 5 has no tire_id"):
            split(source)


def test_the_column_of_the_ids_must_be_there():
    with pytest.raises(mfjax.InputError, match="no column 'tyre' among tire_id, Fz"):
        split(table("A", "B"), "tyre")
    for by in ([], "", 3):
        with pytest.raises(mfjax.InputError, match="by='tire_id'"):
            split(table("A", "B"), by)


@pytest.mark.parametrize("header", ["tire_id", "Tyre", "Tire No.", "Reifen-Nr", "specimen"])
def test_read_pools_several_tires_only_if_it_is_told_to(header, tmp_path):
    frame = table("7", "007").rename(columns={"tire_id": header})
    own = [written(x, tmp_path / f"{id}.csv") for id, x in frame.groupby(header)]
    for source in (frame, written(frame, tmp_path / "t.csv"), own):
        with pytest.raises(mfjax.InputError, match=f"names 2 tires.*by='{header}'"):
            mfjax.read(source)
        assert len(mfjax.read(source, columns={"tire": "none"})) == len(frame)
    assert len(mfjax.read(own[0])) == 26
