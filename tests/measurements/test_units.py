import re

import numpy as np
import pandas as pd
import pytest
from scipy import constants

import mfjax
from mfjax.cli.wording import as_flags
from mfjax.measurements.reader.driving import Signals
from mfjax.measurements.reader.names import DRIVING_LOG
from mfjax.measurements.reader.options import ReadOptions
from tests.measurements.writers import SIZES, SYSTEMS, assert_same, frame, in_units, iso_test
from tests.messages import refused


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


def answered(table, true, units=None, **options):
    """The rows, once each unit that the reader asks for has been given."""
    given = dict(units or {})
    while True:
        try:
            return mfjax.read(table, units=given, **options)
        except mfjax.InputError as error:
            asked = {name: true[name] for name in error.remedies[0].value}
            assert asked.keys() - given.keys(), error
            given |= asked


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
    true = {n: SYSTEMS["kilo" if n in names.split() else "si"][n] for n in iso_test()}
    assert_same(answered(table, true, units=refusal(table)), iso_test())


def test_a_few_degrees_are_not_taken_for_radians():
    alpha = np.linspace(-1.2, 1.2, 50)
    fy = np.asarray(mfjax.example_tire().forces(4000.0, alpha=np.radians(alpha)).fy)
    assert refusal(pd.DataFrame({"fz": 4000, "alpha": alpha, "fy": fy})) == {"alpha": "deg"}
    table = pd.DataFrame({"fz": 4000, "alpha [deg]": alpha, "camber": 1.0, "fy": fy})
    with refused("camber has no unit.*--unit gamma=deg or --unit gamma=rad"):
        mfjax.read(table)


SIZE = SIZES | {"daN": 10, "daNm": 10, "kgf": constants.g, "kgfm": constants.g}


@pytest.mark.parametrize("system", ["N Nm", "kN kNm", "daN daNm", "kgf kgfm", "lb ft-lb"])
@pytest.mark.parametrize("bare", ["fz", "fy", "mz", "fz fy", "fx fy mz", "gamma", "alpha"])
@pytest.mark.parametrize("in_si", [False, True])
def test_a_bare_column_is_right_or_asked_for(system, bare, in_si):
    force, moment = system.split()
    true = dict.fromkeys(["fz", "fx", "fy"], force)
    true |= {"mz": moment, "alpha": "deg", "gamma": "deg", "kappa": "%"}
    true |= {name: SYSTEMS["si"][name] for name in bare.split() if in_si}
    rows = {name: iso_test()[name] for name in true}
    table = pd.DataFrame(
        {n if n in bare.split() else f"{n} [{x}]": rows[n] / SIZE[x] for n, x in true.items()}
    )
    assert_same(answered(table, true), rows)


@pytest.mark.parametrize(
    ("head", "options", "asked"),
    [
        ("Fz;SA [deg];Fy", {"units": {"fz": "lbf"}}, "fy=lbf"),
        ("X;SA [deg];Fy", {"conditions": {"fz": "900lbf"}}, "fy=lbf"),
        ("Fz;SA [deg];Fy;P [psi]", {}, "fz=lbf"),
        ("Fz [lbf];SA [deg];Fy [lbf];V", {}, "vx=mph"),
    ],
)
def test_a_unit_raises_the_question_wherever_it_is_stated(read_text, head, options, asked):
    last = ";25" * (head.count(";") - 2)
    with refused(f"--unit {asked}"):
        read_text(f"{head}\n900;1;-300{last}\n900;2;-550{last}\n900;6;-850{last}\n", **options)


def test_a_bare_column_that_can_only_be_in_si_is_read(read_text):
    data = read_text("Fz [kN];SA [deg];IA;Fy;Mz\n4;1;0;-1200;40\n4;4;0;-3400;70\n")
    assert_same(data, {"fz": 4000, "gamma": 0, "fy": [-1200, -3400], "mz": [40, 70]})


def test_a_bare_light_load_may_be_a_trucks(read_text):
    with refused("--unit fz=kN or --unit fz=N"):
        read_text("Fz;SA [deg];Fy\n40;1;-6\n40;4;-20\n")
    assert read_text("Fz;SA [deg];Fy [N]\n40;1;-6\n40;4;-20\n").fz[0] == 40


def test_a_bare_signal_of_a_log_beside_one_of_its_dimension():
    options = ReadOptions(vocabulary=DRIVING_LOG)
    signals = Signals({"vx [km/h]": [72.0, 72], "vy": [0.5, 1], "yaw_rate": [0.1, 0.2]}, options)
    assert signals.get("vx")[0] == pytest.approx(20) and signals.get("yaw_rate")[0] == 0.1
    with refused("--unit vy=km/h or --unit vy=m/s"):
        signals.get("vy")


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
        mfjax.read([frame(iso_test() | {"pressure": 0 * bare.fz + 2e5}), bare])
    told = " ".join(str(remark.message) for remark in remarks)
    for words in ("so took SI", "no kappa or gamma", "columns cambre", "no pressure", "ISO axes"):
        assert words in told


def test_a_file_has_no_place_among_the_others_without_their_condition():
    whole = frame(iso_test())
    part = whole.drop(columns="P [kPa]")
    with refused("DataFrame 2: it has no pressure.*--set pressure=VALUE"):
        mfjax.read([whole, part])
    assert mfjax.read([whole, part], conditions={"pressure": "2bar"}).pressure[-1] == 2e5
    friction = pd.DataFrame({"SA [deg]": [1, 4], "mu": [0.3, 0.9], "P [bar]": 2})
    with refused("DataFrame 2: it has no fz"):
        mfjax.read([whole, friction])
