"""Compressed text, Parquet, MATLAB's tables and struct arrays, and charts that lack a cell."""

import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import mfjax
from mfjax.measurements.reader import formats

FILES = Path(__file__).parents[1] / "data" / "files"
PLAIN = pd.read_csv(FILES / "a.csv.gz")


def assert_same(source, other, **options):
    data, expected = mfjax.read(source, **options).columns(), mfjax.read(other).columns()
    assert data.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(data[name], values, rtol=1e-14, err_msg=name)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_text_is_read_within_the_limit(tmp_path, monkeypatch, suffix):
    PLAIN.to_csv(path := tmp_path / f"run.csv.{suffix}", index=False)
    assert_same(path, PLAIN)
    assert_same(tmp_path, FILES / "a.csv.gz")
    monkeypatch.setattr(formats, "SIZE_LIMIT", 10_000)
    with pytest.raises(mfjax.InputError, match="unpacked, it is larger than the limit"):
        mfjax.read(path)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(mfjax.InputError, match="cannot unpack"):
        mfjax.read(path)


def test_an_archive_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "runs.zip", "w") as archive:
        for name in ("a.csv", "b.csv"):
            archive.writestr(name, PLAIN.to_csv())
    with pytest.raises(mfjax.InputError, match=r"2 files.*unpack it"):
        mfjax.read(tmp_path / "runs.zip")


@pytest.mark.slow
def test_parquet_and_feather(tmp_path):
    pytest.importorskip("pyarrow")
    assert_same(FILES / "a.parquet", PLAIN)
    PLAIN.to_feather(tmp_path / "a.feather")
    PLAIN.set_index("Fz [N]").to_parquet(tmp_path / "indexed.parquet")
    for path in tmp_path.iterdir():
        assert_same(path, PLAIN)
    (tmp_path / "cut.parquet").write_bytes((FILES / "a.parquet").read_bytes()[:5000])
    with pytest.raises(mfjax.InputError, match="cannot read it as a Parquet file"):
        mfjax.read(tmp_path / "cut.parquet")


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.parquet", "pyarrow", "parquet"), ("table.mat", "matio", "matlab")],
)
def test_a_missing_extra_is_named(monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(mfjax.InputError, match=rf"mfjax\[{extra}\]"):
        mfjax.read(FILES / name)


def sweeps():
    """A struct array with a member for each load, whose slips and forces are vectors."""
    table = pd.read_csv(FILES / "table_same.csv")
    members = [(x.SA.to_numpy(), np.array([fz]), x.Fy.to_numpy()) for fz, x in table.groupby("Fz")]
    return np.array(members, [(name, object) for name in ("SA", "Fz", "Fy")])


def test_struct_arrays_of_rows_and_of_sweeps(tmp_path):
    assert_same(FILES / "struct_array.mat", FILES / "table_same.csv")
    savemat(tmp_path / "a.mat", {"test": {"runs": sweeps(), "settings": {"load": 1.0}}})
    assert_same(tmp_path / "a.mat", FILES / "table_same.csv")
    vectors = pd.read_csv(FILES / "table_same.csv").to_dict("list")
    savemat(tmp_path / "a.mat", {"test": vectors | {"peak": {"Fy": 1.0}}})
    assert_same(tmp_path / "a.mat", FILES / "table_same.csv")
    savemat(tmp_path / "b.mat", {"dry": sweeps()[:1], "wet": sweeps()})
    with pytest.raises(mfjax.InputError, match=r"several tables, dry, wet.*sheet='dry'"):
        mfjax.read(tmp_path / "b.mat")
    assert_same(tmp_path / "b.mat", FILES / "table_same.csv", sheet="wet")


def test_a_matrix_of_structs(tmp_path):
    table = pd.read_csv(FILES / "table_same.csv")
    rows = table.to_records(index=False).astype([(name, object) for name in table])
    savemat(tmp_path / "a.mat", {"runs": rows.reshape(2, 15)})
    assert_same(tmp_path / "a.mat", table)


def test_a_known_variable_that_is_no_vector_of_the_table_is_named(tmp_path):
    vectors = pd.read_csv(FILES / "table_same.csv").to_dict("list")
    savemat(tmp_path / "a.mat", {"IA": 0.05, "data": vectors | {"Mz": np.ones((30, 2))}})
    with pytest.warns(mfjax.Remark, match="left out Mz, IA,"):
        mfjax.read(tmp_path / "a.mat")
    with pytest.warns(mfjax.Remark, match="left out Mz, which"):
        mfjax.read(tmp_path / "a.mat", conditions={"gamma": 0.05})


@pytest.mark.slow
@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_matlab_objects_and_version_7_3(tmp_path, version):
    assert_same(FILES / "table.mat", FILES / "table_same.csv")
    matio = pytest.importorskip("matio")
    clock = pd.to_timedelta(np.arange(360), unit="s").rename("Time")
    plain = pd.read_csv(FILES / "table_same.csv")
    for number, (variables, expected) in enumerate(
        [
            ({"data": PLAIN}, PLAIN),
            ({"test": {"data": PLAIN}}, PLAIN),
            ({"data": PLAIN.set_index(clock)}, PLAIN.assign(time=np.arange(360))),
            ({name: x.to_numpy() for name, x in plain.items()}, plain),
            ({"runs": sweeps()}, plain),
            ({"cells": np.array([{x: one[x] for x in plain} for one in sweeps()])}, plain),
            ({"chart": pd.read_csv(chart := FILES / "chart_empty_first_slip.csv")}, chart),
        ]
    ):
        matio.save_to_mat(tmp_path / f"{number}.mat", variables, version=version)
        assert_same(tmp_path / f"{number}.mat", expected)
    tire = mfjax.example_tire()
    fields = {name: np.array(float(x)) for name, x in tire.coefficients().items()}
    matio.save_to_mat(tmp_path / "tire.mat", {"tire": fields | {"model": tire.model}}, version)
    assert mfjax.load(tmp_path / "tire.mat").coefficients() == tire.coefficients()


@pytest.mark.slow
def test_the_units_and_ids_of_a_matlab_table(tmp_path, monkeypatch):
    tables = pytest.importorskip("matio.utils.converters.mattables")
    properties = tables.make_table_props()  # mat-io itself writes no units
    units = np.empty((1, 7), object)
    units[0] = [np.array([x]) for x in ("deg", "N", "N", "deg", "Nm", "kPa", "")]
    properties["VariableUnits"][0, 0] = units
    monkeypatch.setattr(tables, "make_table_props", lambda: properties)
    table = PLAIN.rename(columns=lambda header: header.split()[0]).assign(Tire=["A", "B"] * 180)
    sys.modules["matio"].save_to_mat(tmp_path / "a.mat", {"data": table}, version="v7")
    assert_same(tmp_path / "a.mat", PLAIN, columns={"tire": "none"})
    with pytest.raises(mfjax.InputError, match="Tire"):
        mfjax.read(tmp_path / "a.mat")


@pytest.mark.slow
def test_reading_a_matlab_table_changes_no_option_of_pandas():
    script = (
        "import sys, mfjax, pandas as pd; pd.options.future.infer_string = False;"
        "mfjax.read(sys.argv[1]); assert not pd.options.future.infer_string"
    )
    assert subprocess.run([sys.executable, "-c", script, FILES / "table.mat"]).returncode == 0


def test_the_advice_for_a_carpet_table_works(read_text):
    corner = r"SA [deg] \ Fz [N]"
    with pytest.raises(mfjax.InputError) as error:
        mfjax.read(FILES / "carpet.csv")
    assert corner in str(error.value)
    data = read_text(corner + (FILES / "carpet.csv").read_text()[1:])
    assert len(data) == 56 and data.fy[data.fz == 4000].min() == -3998.9


@pytest.mark.parametrize(
    "header",
    [
        "Slip angle [deg],2000 N,4000 N,6000 N",
        "SA,Fy 2 kN,Fy 4 kN,Fy 6 kN\ndeg,N,N,N",
        r"SA [deg] \ Fz [N],2000,4000,6000",
    ],
)
@pytest.mark.parametrize("cell", ["", "n/a", "#DIV/0!"])
def test_a_first_row_without_its_slip_is_dropped(read_text, header, cell):
    rows = (FILES / "chart_empty_first_slip.csv").read_text().partition("\n")[2]
    data = read_text(f"{header}\n{cell}{rows}")
    assert len(data) == 18 and set(data.fz) == {2000, 4000, 6000} and data.fy[0] == -880.5


def test_a_plain_table_whose_first_cell_is_empty(read_text):
    data = read_text("SA [deg],Fz [N],Fy [N]\n,4000,0\n1,4000,-900\n2,4000,-1700\n")
    assert list(data.fy) == [-900, -1700]


@pytest.mark.parametrize("known", ["SA,Fz", "A,B"])
def test_a_message_lists_every_column(read_text, known):
    header = ",".join([known, *(f"Channel {n}" for n in range(300)), "Side"])
    with pytest.raises(mfjax.InputError, match="Channel 299, Side"):
        read_text(f"{header}\n" + f"0.1,4000{',1' * 301}\n" * 3)
