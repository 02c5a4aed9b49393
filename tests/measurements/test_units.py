import re

import numpy as np
import pandas as pd
import pytest

import mfjax
from mfjax.cli.wording import as_flags
from tests.measurements.writers import SYSTEMS, assert_same, frame, in_units, iso_test


@pytest.mark.parametrize("system", SYSTEMS)
def test_every_unit_system_gives_the_same_rows(system):
    assert_same(mfjax.read(frame(iso_test(), system)), iso_test())


def refusal(table, **options):
    with pytest.raises(mfjax.InputError) as error:
        mfjax.read(table, **options)
    (remedy,) = error.value.remedies
    assert remedy.name == "units" and f"units={remedy.value}" in str(error.value)
    assert dict(re.findall(r"--unit (\w+)=(\S+)", as_flags(error.value))) == remedy.value
    return remedy.value


@pytest.mark.parametrize(
    "names",
    [
        "fz",
        "fy",
        "fx",
        "alpha",
        "gamma",
        "kappa",
        "pressure",
        "mz",
        "fz fx fy mz mx alpha gamma kappa",
    ],
)
def test_unlabelled_units_are_refused_with_the_flags_that_mend_them(names):
    kilo = in_units(iso_test(), "kilo")
    table = pd.DataFrame(iso_test() | {name: kilo[name] for name in names.split()})
    assert_same(mfjax.read(table, units=refusal(table)), iso_test())


def test_a_few_degrees_are_not_taken_for_radians():
    alpha = np.linspace(-1.2, 1.2, 50)
    fy = np.asarray(mfjax.example_tire().forces(4000.0, alpha=np.radians(alpha)).fy)
    assert refusal(pd.DataFrame({"fz": 4000, "alpha": alpha, "fy": fy})) == {"alpha": "deg"}
    table = pd.DataFrame({"fz": 4000, "alpha [deg]": alpha, "camber": 1.0, "fy": fy})
    assert refusal(table) == {"gamma": "deg"}


@pytest.mark.parametrize(("column", "label"), [("SA [rad]", "SA [deg]"), ("SL [-]", "SL [%]")])
def test_si_slips_under_a_customary_label_are_refused(column, label):
    wrong = frame(iso_test(), "si").rename(columns={column: label})
    assert_same(mfjax.read(wrong, units=refusal(wrong)), iso_test())


def test_wide_slips_ice_and_model_tires_are_believed():
    alpha = np.linspace(-1.2, 1.2, 200)
    fy = np.asarray(mfjax.example_tire().forces(4000.0, alpha=alpha, mu_scale=0.05).fy)
    assert_same(mfjax.read(pd.DataFrame({"fz": 4000, "alpha": alpha, "fy": fy})), {"fy": fy})
    assert mfjax.read(pd.DataFrame({"fz [N]": 10, "alpha": alpha, "fy": fy / 20})).fz[0] == 10


def test_a_flag_yields_to_a_files_own_unit_unless_that_cannot_be_true():
    with pytest.warns(mfjax.Remark, match="own unit for fz"):
        assert_same(mfjax.read(frame(iso_test()), units={"fz": "kN"}), iso_test())
    wrong = frame(iso_test()).rename(columns={"SA [deg]": "SA [rad]"})
    assert_same(mfjax.read(wrong, units=refusal(wrong)), iso_test())


@pytest.mark.parametrize(
    "conditions",
    [{"fz": "4"}, {"gamma": 2}, {"fz": "4bar"}, {"fz": "4,5kN"}, {"fy": 1}, {"vx": None}],
)
def test_a_doubtful_stated_condition_is_refused(conditions):
    with pytest.raises(mfjax.InputError):
        mfjax.read(frame(iso_test()), conditions=conditions)


def test_all_that_is_assumed_is_told():
    bare = pd.DataFrame(iso_test())[["fz", "alpha", "fy"]].assign(cambre=1)
    with pytest.warns(mfjax.Remark) as remarks:
        mfjax.read([frame(iso_test()), bare])
    told = " ".join(str(remark.message) for remark in remarks)
    for words in ("so took SI", "no kappa or gamma", "columns cambre", "no pressure", "ISO axes"):
        assert words in told
