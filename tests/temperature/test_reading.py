"""The tread's temperature as people record it. A fault in it never costs the forces."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat, savemat

import mfjax
from mfjax.measurements.writing import write_csv
from tests.messages import refused, remarked
from tests.shared_data import shared

ALPHA = np.tile(np.linspace(-10, 10, 21), 3)
CELSIUS = np.repeat([40.0, 60.0, 80.0], 21)
KELVIN, FAHRENHEIT = CELSIUS + 273.15, CELSIUS * 1.8 + 32


def read(tmp_path, more, **options):
    table = {"Fz [N]": 4000, "alpha [deg]": ALPHA, "Fy [N]": -4000 * np.tanh(ALPHA / 4)} | more
    pd.DataFrame(table).to_csv(tmp_path / "run.csv", index=False)
    return mfjax.read(tmp_path / "run.csv", **options)


@pytest.mark.parametrize(
    "header, values",
    [
        ("Temperature [°C]", CELSIUS),
        ("Tread temp (deg F)", FAHRENHEIT),
        ("tyre_temperature_K", KELVIN),
        ("Temp °F", FAHRENHEIT),
        ("T [℃]", CELSIUS),
        ("Surface temperature [ºC]", CELSIUS),
        ("temperature", KELVIN),
        ("temperature", [f"{x} °C" for x in CELSIUS]),
    ],
)
def test_any_unit_gives_kelvin(tmp_path, header, values):
    data = read(tmp_path, {header: values, "Ambient temp [C]": 20})
    np.testing.assert_allclose(data.temperature, KELVIN)


def test_it_can_be_named_stated_and_selected(tmp_path):
    data = read(
        tmp_path, {"IR 2": FAHRENHEIT}, columns={"temperature": "IR 2"}, units={"temperature": "F"}
    )
    np.testing.assert_allclose(data.levels("temperature"), [313.15, 333.15, 353.15])
    assert len(np.unique(data.sweep)) == 3
    assert len(data.select(temperature="61C")) == len(data.select(temperature=("170F", None))) == 21
    with refused("no level near 50 °C.*40, 60, 80 °C"):
        data.select(temperature="50C")
    with refused("add its unit"):
        data.select(temperature=60)
    assert read(tmp_path, {}, conditions={"temperature": "0C"}).temperature[0] == 273.15
    write_csv(data, tmp_path / "clean.csv")
    np.testing.assert_array_equal(mfjax.read(tmp_path / "clean.csv").temperature, data.temperature)


@pytest.mark.parametrize(
    "more, words",
    [
        ({"Temp": CELSIUS}, "Temp is about 60.*--unit temperature=C"),
        ({"Temp [K]": CELSIUS}, "which no tread is in K"),
        ({"Temp [V]": CELSIUS}, "not a unit of temperature"),
        ({"Temp [C]": 0 * CELSIUS}, "zero throughout"),
        ({"Temp [C]": CELSIUS, "Tread temp [C]": CELSIUS + 9}, "several columns"),
        ({"Temp": "warm"}, "holds text"),
    ],
)
def test_a_doubtful_column_is_left_out_and_the_rest_is_read(tmp_path, more, words):
    with remarked(words):
        data = read(tmp_path, more)
    assert data.temperature is None and len(data) == len(ALPHA)


def test_a_column_that_the_user_names_must_be_sound(tmp_path):
    with refused("state its true unit"):
        read(tmp_path, {"IR": CELSIUS}, columns={"temperature": "IR"})


def test_gaps_and_a_loggers_marks_cost_no_row(tmp_path):
    warmth = CELSIUS.copy()
    warmth[:40], warmth[50] = np.nan, -999
    data = read(tmp_path, {"Temp [C]": warmth})
    assert len(data) == len(ALPHA) and np.isnan(data.temperature).sum() == 41
    assert len(data.select(fz=4000, temperature=("70C", "90C"))) == 20
    (tmp_path / "run.csv").rename(tmp_path / "first.csv")
    read(tmp_path, {})
    assert np.isnan(mfjax.read(tmp_path).temperature[len(ALPHA) :]).all()


def test_a_bare_t_is_still_a_time_and_a_stray_variable_is_no_channel(tmp_path):
    data = read(tmp_path, {"T": np.arange(len(ALPHA)) / 10})
    assert data.time is not None and data.temperature is None
    savemat(tmp_path / "a.mat", {"fz": data.fz, "alpha": data.alpha, "fy": data.fy, "temp": [1, 2]})
    assert mfjax.read(tmp_path / "a.mat").temperature is None


@pytest.mark.parametrize("dead", [0 * CELSIUS, 0 * CELSIUS - 999, np.where(CELSIUS > 50, 22, 40)])
def test_a_dead_sensor_is_not_in_the_mean(tmp_path, dead):
    with remarked("TSTC .* left out"):
        data = read(tmp_path, {"TSTI [C]": CELSIUS + 2, "TSTC [C]": dead, "TSTO [C]": CELSIUS - 2})
    np.testing.assert_allclose(data.temperature, KELVIN)


def test_a_dropout_to_zero_is_no_reading_but_a_set_zero_is(tmp_path):
    drifting = np.where(CELSIUS > 50, CELSIUS + ALPHA / 7, 0)
    with remarked("21 reading"):
        assert np.isnan(read(tmp_path, {"Temp [C]": drifting}).temperature).sum() == 21
    np.testing.assert_allclose(read(tmp_path, {"Temp [C]": CELSIUS - 40}).temperature, KELVIN - 40)


def test_the_advice_on_a_wrong_unit_works(tmp_path):
    with remarked("--unit temperature=K"):
        read(tmp_path, {"Temp [C]": KELVIN})
    data = read(tmp_path, {"Temp [C]": KELVIN}, units={"temperature": "K"})
    np.testing.assert_allclose(data.temperature, KELVIN)


@pytest.mark.parametrize("constant", [True, False])
def test_tydex_has_it_as_a_channel_or_a_constant(tmp_path, constant):
    def line(keyword, unit, value="1"):
        return f"{keyword:10}{'':30}{unit:10}{value}"

    tread = line("TRDTEMP", "deg C", "60" if constant else "1")
    lines = ["**HEADER", "**CONSTANTS", line("AMBITEMP", "deg C", "25"), *[tread] * constant]
    lines += ["**MEASURCHANNELS", line("FZW", "N"), line("SLIPANGL", "deg"), line("FYW", "N")]
    lines += [*[tread] * (not constant), "**MEASURDATA"]
    lines += [f"4000 {a} {-4000 * np.tanh(a / 4):.1f}" + " 60" * (not constant) for a in ALPHA]
    (tmp_path / "run.tdx").write_text("\n".join([*lines, "**END"]))
    np.testing.assert_allclose(mfjax.read(tmp_path / "run.tdx").temperature, 333.15)


def test_a_rig_gives_the_mean_of_its_three_sensors_or_the_named_one():
    path = shared("rig/fsae-obscured/cornering.mat")
    raw, data = loadmat(path, squeeze_me=True), mfjax.read(path)
    mean = (raw["TSTI"] + raw["TSTC"] + raw["TSTO"]) / 3
    np.testing.assert_allclose(data.temperature - 273.15, mean)
    assert "TSTI" not in data.info["files"][0]["ignored"] and len(np.unique(data.sweep)) == 48
    centre = mfjax.read(path, columns={"temperature": "TSTC"})
    np.testing.assert_allclose(centre.temperature - 273.15, raw["TSTC"])
