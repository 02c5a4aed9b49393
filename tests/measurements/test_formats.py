import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import loadmat, savemat

import mfjax
from mfjax.measurements.reader import formats
from tests.measurements import writers
from tests.measurements.writers import assert_same, frame, iso_test
from tests.shared_data import shared


def test_ttc_channels_arrive_in_si_units_and_iso_axes():
    path = shared("rig/fsae-obscured/drivebrake.mat")
    raw = {k: v.ravel().astype(float) for k, v in loadmat(path).items() if k.isupper()}
    expected = {
        "fz": -raw["FZ"],
        "kappa": raw["SL"],
        "alpha": -np.radians(raw["SA"]),
        "gamma": np.radians(raw["IA"]),
        "pressure": raw["P"] * 1e3,
        "vx": raw["V"] / 3.6,
        "fx": raw["FX"],
        "fy": -raw["FY"],
        "mz": -raw["MZ"],
        "mx": raw["MX"],
    }
    with pytest.warns(mfjax.Remark, match="SAE axes"):
        data = mfjax.read(path)
    for name, values in expected.items():
        np.testing.assert_allclose(getattr(data, name), values, rtol=1e-12, err_msg=name)


def test_foreign_and_cut_off_mat_files_are_refused(tmp_path):
    path = tmp_path / "run.mat"
    savemat(path, {"x": np.arange(1000.0)})
    for content in (path.read_bytes(), path.read_bytes()[:300]):
        path.write_bytes(content)
        with pytest.raises(mfjax.InputError, match=r"run\.mat"):
            mfjax.read(path)


@pytest.mark.parametrize("system", ["metric", "us"])
@pytest.mark.parametrize("write", [writers.ttc_dat, writers.ttc_mat])
def test_ttc_files_in_both_unit_systems(tmp_path, write, system):
    path = tmp_path / f"run.{write.__name__[-3:]}"
    assert_same(mfjax.read(write(path, iso_test(), system)), iso_test())


def test_a_ttc_export_that_lost_its_first_line(tmp_path, read_text):
    text = writers.ttc_dat(tmp_path / "run.dat", iso_test(), "us").read_text()
    assert_same(read_text(text.partition("\n")[2].replace("\t", ",")), iso_test())


def test_without_sl_the_rigs_sr_serves_only_if_fx_follows_it(tmp_path, read_text):
    text = writers.ttc_dat(tmp_path / "run.dat", iso_test()).read_text()
    without = text.replace("\tSR", "\tX").replace("\tSL", "\tSR")
    with pytest.raises(mfjax.InputError, match=r"loaded radius.*'kappa': 'SR'"):
        read_text(without)
    assert_same(read_text(without, columns={"kappa": "SR"}), iso_test())
    assert not read_text(text.replace("\tSL", "\tX")).kappa.any()


def test_plain_vectors_in_a_mat_file(tmp_path):
    savemat(tmp_path / "flat.mat", iso_test() | {"vx": 11.0})
    savemat(tmp_path / "nested.mat", {"data": iso_test()})
    for name in ("flat.mat", "nested.mat"):
        assert_same(mfjax.read(tmp_path / name), iso_test())


def test_formats_units_and_axes_mix_and_give_the_same_rows(tmp_path):
    whole = iso_test()
    parts = [
        {name: x[first : first + 180] for name, x in whole.items()} for first in range(0, 1080, 180)
    ]
    frame(parts[3], "kilo", "adapted-sae").to_excel(tmp_path / "d.xlsx", index=False)
    frame(parts[4], "us", "sae").to_csv(tmp_path / "e.tsv", sep="\t")
    sources = [
        writers.tydex_folder(tmp_path / "a", parts[0]),
        writers.ttc_dat(tmp_path / "b.dat", parts[1], "us"),
        str(writers.ttc_mat(tmp_path / "c.mat", parts[2])),
        tmp_path / "d.xlsx",
        tmp_path / "e.tsv",
        frame(parts[5], "si"),
    ]
    data = mfjax.read(sources)
    assert_same(data, whole)
    np.testing.assert_array_equal(data.sweep, np.arange(1080) // 15)


def test_a_folder_passes_over_other_files_and_says_so(tmp_path):
    folder = writers.tydex_folder(tmp_path / "tire", iso_test())
    (folder / "README.txt").write_text("Measured on a Monday.\n")
    (folder / "plan.csv").write_text("load,camber\n4000,0\n")
    (folder / "photo.jpg").write_bytes(b"\xff\xd8")
    with pytest.warns(mfjax.Remark) as remarks:
        assert_same(mfjax.read(folder), iso_test())
    assert len(remarks) == 2 and "README.txt, photo.jpg" in str(remarks[0].message)
    with pytest.raises(mfjax.InputError, match=r"no measurement file .* tire/"):
        mfjax.read(tmp_path)


def test_dataframes_as_people_hold_them():
    table = frame(iso_test())
    before = table.copy()
    levels = table.set_axis(pd.MultiIndex.from_tuples([c.split() for c in table]), axis=1)
    titled = pd.DataFrame([["A test", *[None] * 9], list(table), *table.to_numpy().tolist()])
    clock = pd.date_range("2020-01-01", periods=len(table), freq="10ms", name="time")
    for each in (
        table.convert_dtypes(),
        levels,
        titled,
        table.astype(str),
        table.set_index("SA [deg]"),
    ):
        assert_same(mfjax.read(each), iso_test())
    np.testing.assert_allclose(np.diff(mfjax.read(table.set_index(clock)).time), 0.01)
    pd.testing.assert_frame_equal(table, before)


def test_a_workbook_with_a_cover_titles_and_percent_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Load", 4000])
    for title, fz in (("light", 2000), ("heavy", 6000)):
        sheet = book.create_sheet(title)
        for row in (["Test 12"], [], [None, "Fz", "slip ratio [%]", "Fx"], [None, "N", None, "N"]):
            sheet.append(row)
        for kappa in (-0.05, 0.0, 0.1):
            sheet.append([None, fz, kappa, f"{fz * kappa * 8:.0f}"])
            sheet.cell(sheet.max_row, 3).number_format = "0.0%"
        sheet.append(["Average", fz, 0.016, 300])
    book.save(tmp_path / "run.xlsx")
    data = mfjax.read(tmp_path / "run.xlsx")
    assert_same(data, {"kappa": [-0.05, 0, 0.1] * 2, "fx": [-800, 0, 1600, -2400, 0, 4800]})
    assert set(mfjax.read(tmp_path / "run.xlsx", sheet="Heavy").fz) == {6000}
    with pytest.raises(mfjax.InputError, match="one of Sheet, light, heavy"):
        mfjax.read(tmp_path / "run.xlsx", sheet="other")


def test_merged_cells_hold_for_all_their_rows(tmp_path):
    frame(iso_test()).set_index(["IA [deg]", "FZ [N]", "SA [deg]"]).to_excel(tmp_path / "run.xlsx")
    assert_same(mfjax.read(tmp_path / "run.xlsx"), iso_test())


def test_input_beyond_the_limits_is_refused(tmp_path, monkeypatch, read_text):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(formats.SIZE_LIMIT + 1)
    with pytest.raises(mfjax.InputError, match="limit of 1024 MiB"):
        mfjax.read(tmp_path / "huge.csv")
    with pytest.raises(mfjax.InputError, match="limit of 4,096 columns"):
        read_text("fz,fy" + ",x" * 5000 + "\n1,2\n")
    monkeypatch.setattr(formats, "SIZE_LIMIT", 2**20)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(2**21))
    with pytest.raises(mfjax.InputError, match="unpacked"):
        mfjax.read(tmp_path / "packed.xlsx")


@pytest.mark.parametrize("source", [[], 5, None, np.ones((3, 3)), {"fz": [1]}, pd.DataFrame()])
def test_what_is_no_source_is_refused(source):
    with pytest.raises(mfjax.InputError):
        mfjax.read(source)
