import numpy as np
import pytest
from scipy.io import loadmat, savemat

import mfjax
from tests.fitting.cases import cornering
from tests.shared_data import shared


def write(path, **columns):
    table = np.column_stack(list(columns.values()))
    np.savetxt(path, table, "%.17g", ",", header=",".join(columns), comments="")
    return path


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
    with pytest.warns(mfjax.Remark, match="sae"):
        data = mfjax.read(path)
    for name, values in expected.items():
        np.testing.assert_allclose(getattr(data, name), values, rtol=1e-12, err_msg=name)


def test_the_cornering_run_has_48_sweeps():
    assert len(np.unique(mfjax.read(shared("rig/fsae-obscured/cornering.mat")).sweep)) == 48


def test_units_in_headers_and_in_flags_give_the_same_data(tmp_path):
    d = cornering(points=10)
    kilo, degrees = d.fz / 1e3, np.degrees(d.alpha)
    headed = write(tmp_path / "a.csv", **{"Fz [kN]": kilo, "alpha_deg": degrees, "Fy (N)": d.fy})
    bare = write(tmp_path / "b.csv", fz=kilo, alpha=degrees, Side=d.fy)
    hints = {"units": {"fz": "kN", "alpha": "deg"}, "columns": {"fy": "Side"}}
    for data in (mfjax.read(headed), mfjax.read(bare, **hints)):
        np.testing.assert_allclose([data.fz, data.alpha, data.fy], [d.fz, d.alpha, d.fy])


@pytest.mark.parametrize(
    "signs", [(1, 1, 1), (-1, -1, -1), (1, 1, -1)], ids=["iso", "sae", "adapted"]
)
def test_the_same_test_in_other_axes_gives_the_same_data(tmp_path, signs):
    d = cornering(points=10)
    fz, alpha, fy = np.array(signs)[:, None] * [d.fz, d.alpha, d.fy]
    data = mfjax.read(write(tmp_path / "a.csv", fz=fz, alpha=alpha, gamma=d.gamma, fy=fy))
    for name in ("fz", "alpha", "gamma", "fy"):
        np.testing.assert_array_equal(getattr(data, name), getattr(d, name))


def test_data_that_contradict_the_stated_axes_are_refused(tmp_path):
    d = cornering(points=10)
    path = write(tmp_path / "a.csv", fz=d.fz, alpha=d.alpha, fy=-d.fy)
    with pytest.raises(mfjax.InputError, match="contradicts iso"):
        mfjax.read(path, axes="iso")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"fz,alpha,fy\n", "no rows"),
        (b"a,b\n1,2\n", "fz=NAME"),
        (b"fz,alpha\n4000,0.1\n", "fy=NAME"),
        (b"fz,alpha,fy\nnan,0.1,5\n", "no row has a number"),
        (b"fz,alpha,fy\n4000,8,-3000\n", "alpha=deg"),
        (b"fz [bar],alpha,fy\n4000,0.1,-3000\n", "not a unit of fz"),
        (b"fz,load,fy\n4000,4000,-3000\n", "several columns"),
    ],
)
def test_a_bad_table_is_refused_by_name(tmp_path, content, message):
    (tmp_path / "run.csv").write_bytes(content)
    with pytest.raises(mfjax.InputError, match=f"run.csv: .*{message}"):
        mfjax.read(tmp_path / "run.csv")


def test_foreign_and_cut_off_mat_files_are_refused(tmp_path):
    path = tmp_path / "run.mat"
    savemat(path, {"x": np.arange(1000.0)})
    for content in (path.read_bytes(), path.read_bytes()[:300]):
        path.write_bytes(content)
        with pytest.raises(mfjax.InputError, match=r"run\.mat"):
            mfjax.read(path)


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(mfjax.InputError, match="differ in length"):
        mfjax.Measurements(fz=np.ones(3), fy=np.ones(4))
    with pytest.raises(mfjax.InputError, match="one value per row"):
        mfjax.Measurements(fz=np.ones((3, 1)), fy=np.ones(3))


def test_a_run_at_one_slip_angle_takes_the_axes_of_the_others(tmp_path):
    d = cornering(points=10)
    swept = write(tmp_path / "a.csv", fz=d.fz, alpha=d.alpha, fy=-d.fy)
    held = write(tmp_path / "b.csv", fz=[4000], alpha=[0.07], kappa=[0.05], fy=[2500])
    assert mfjax.read([held, swept]).fy[0] == -2500
