"""Tables with a curve for each load or camber, and friction in place of a force."""

import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

import mfjax
from mfjax.measurements.reader import reading
from mfjax.measurements.reader.charts.labels import EXAMPLE
from mfjax.measurements.reader.options import ReadOptions
from tests.measurements.charts import (
    KGF,
    LBF,
    SLIPS,
    assert_rows,
    expected,
    grip,
    paired,
    text,
    wide,
)
from tests.messages import refused, remarked


@pytest.mark.parametrize(
    "head",
    [
        "Slip angle [deg];2000 N;4000 N",
        "SA (deg);Fz=2000;Fz=4000",
        "SA (deg);2 kN;4kN",
        "SA (deg);2,0 kN;4,0 kN",
        "SA (deg);2,000 N;4 000 N",
        "SA (deg);2000.0 [N];4e3 (N)",
        "SA (deg);Fy @ 2000N;Fy @ 4000N",
        "SA (deg);Fy_2kN;Fy_4kN",
        "SA (deg);FY2000N;FY4000N",
        "SA (deg);Fy-2000N;Fy - 4000 N",
        "SA (deg);Fy_Fz2000;Fy_Fz_4000",
        "SA (deg);Fy (Fz=2000 N);Fy (Fz=4000 N)",
        "SA (deg);Fy(2kN);Fy [4 kN]",
        "SA (deg);Fy (N, Fz: 2 kN);Fy (N, Fz: 4 kN)",
        "SA (deg);Fz1 = 2000;Fz2 = 4000",
        "SA (deg);Fz [kN] = 2;Fz [kN] = 4",
        "SA (deg);Lateral force at 2 kN load;Lateral force at a load of 4 kN",
        "SA (deg);Load 1: 2 kN;Load 2 (4 kN)",
        "SA (deg);Force @ 2 kN;Force @ 4 kN",
        "SA (deg);Fy 2 kN;4 kN",
        "SA (deg);Fz = 2 kN;4",
        "SA (deg);2 kN (450 lbf);4 kN (900 lbf)",
        "My tire\nSA (deg);2 kN;4 kN",
        "Schräglaufwinkel [°];Seitenkraft bei 2 kN;Seitenkraft bei 4 kN",
        "Slip [deg];2 kN;4 kN",
        "SA [deg] \\ Fz [kN];2;4",
        "SA [deg] / Load [N];2000;4000",
        ";Fz [kN];\nSA [deg];2;4",
        "SA [deg];Load [kN];\n;2;4",
        "Fz [kN];2;4\nSA [deg];Fy [N];Fy [N]",
        "SA [deg];Fy;Fy\nFz [kN];2;4",
        "SA;2 kN;4 kN\ndeg;N;N",
        "SA [deg];2 kN;4 kN\n-;-;-",
        "SA;2000;4000\n[deg];[N];[N]",
        "SA;Lateral force;\n[deg];2 kN;4 kN",
        ";2 kN;4 kN\nSA;Fy;Fy\ndeg;N;N",
        "Tire A, 205/55 R16, max. load 615 kg\n\nSA (deg);2 kN;4 kN",
    ],
)
def test_each_spelling_of_the_loads(read_text, head):
    assert_rows(read_text(wide(head)), expected())


@pytest.mark.parametrize(
    ("head", "loads", "unit"),
    [
        ("Fy [N] (Fz = 450 lbf);Fy [N] (Fz = 900 lbf)", (450 * LBF, 900 * LBF), 1),
        ("Fy [lbf] 450 lb;Fy [lbf] 900 lb", (450 * LBF, 900 * LBF), LBF),
        ("200 kg;400 kg", (200 * KGF, 400 * KGF), 1),
        ("Fy @ 2500N [kN];Fy @ 4 kN", (2500, 4000), 1e3),
        ("Fy_kN_2.5kN;Fy_kN_4kN", (2500, 4000), 1e3),
        ("Force [kN];\n;2,5 kN;4 kN", (2500, 4000), 1e3),
        ("mu 2 kN;mu 4 kN", (2000, 4000), None),
        ("Fy/Fz (Fz=2kN);Fy/Fz (Fz=4kN)", (2000, 4000), None),
        ("2 kN;4 kN\n;[-];[-]", (2000, 4000), None),
    ],
)
def test_the_units_of_loads_and_curves(read_text, head, loads, unit):
    assert_rows(read_text(wide(f"SA [deg];{head}", loads, unit)), expected(loads))


@pytest.mark.parametrize(
    ("head", "options"),
    [
        ("IA 0°;IA -2°", {"conditions": {"fz": "4kN"}}),
        ("camber=0deg;camber=-2deg", {"conditions": {"fz": "4kN"}}),
        ("IA = 0°;IA = - 2°", {"conditions": {"fz": "4kN"}}),
        ("0°;−2°", {"conditions": {"fz": "4kN"}}),
        ("0;-2", {"conditions": {"fz": "4kN"}, "units": {"gamma": "deg"}}),
        ("Fy 4kN IA 0°;Fy 4kN IA -2°", {}),
        ("Fy (Fz=4000 N, γ=0°);Fy (Fz=4000 N, γ=-2°)", {}),
        ("0° camber, 4 kN;-2° camber, 4 kN", {}),
        ("4kN/0deg;4kN/-2deg", {}),
        ("Fy_Fz4000_IA0deg;Fy_Fz4000_IA-2deg", {}),
        ("4 kN;4 kN IA -2°", {}),
        ("4 kN;\n;IA 0°;IA -2°", {}),
    ],
)
def test_each_spelling_of_the_cambers(read_text, head, options):
    data = read_text(wide(f"SA [deg];{head}", (4000, 4000)), **options)
    assert_rows(data, expected((4000, 4000), gamma=(0, -2)))


@pytest.mark.parametrize("labels", ["2 kN;4 kN", "Fy 2 kN;Fy 4 kN"])
@pytest.mark.parametrize("title", ["Fig. 3: Lateral force of tire A in lbf", "All forces in lbf"])
def test_a_title_in_prose_gives_the_unit(read_text, title, labels):
    assert_rows(read_text(wide(f"{title}\nSA [deg];{labels}", unit=LBF)), expected())
    assert_rows(read_text(wide(f"{title}\nSA [deg];Fy [N] 2 kN;Fy [N] 4 kN")), expected())


def test_a_title_in_prose_gives_the_channel_but_no_condition(read_text):
    with remarked("took no condition from the title 'Aligning torque"):
        data = read_text(wide("Aligning torque of tire A at 12 psi\nSA [deg];2 kN;4 kN", unit=9))
    assert data.channels == ("mz",) and "pressure" not in data.columns()


@pytest.mark.parametrize(("head", "unit"), [("2 kN;4 kN", 1), ("mu 2 kN;mu 4 kN", None)])
def test_a_header_tells_of_braking(read_text, head, unit):
    data = read_text(wide(f"Brake slip [%];{head}", unit=unit))
    assert_rows(data, expected(force="fx", slips=-SLIPS))


def test_merged_headers_cross_loads_with_cambers_and_pressures(read_text):
    loads = (2000, 4000) * 2
    head = "Lateral force [kN] vs. slip angle, 2.2 bar\n;IA 0°;;IA 1°;\nSA [°];2 kN;4 kN;2 kN;4 kN"
    rows = expected(loads, gamma=(0, 0, 1, 1), pressure=[2.2e5] * 4)
    assert_rows(read_text(wide(head, loads, 1e3)), rows)


@pytest.mark.parametrize(
    ("head", "options"),
    [
        ("2 kN;;4 kN;\nSA [deg];Fy [N];SA [deg];Fy [N]", {}),
        (";2 kN;;4 kN\nSA;Fy;SA;Fy\n°;N;°;N", {}),
        ("SA [deg];Fy;SA [deg];Fy\n2 kN;2 kN;4 kN;4 kN", {}),
        ("SA [deg];Fy 2 kN;SA [deg];Fy 4 kN", {}),
        ("SA [deg];2 kN;SA;4 kN", {}),
        ("SA_deg_2kN;Fy_2kN;SA_deg_4kN;Fy_4kN", {}),
        ("SA [deg] 2 kN;Fy;SA [deg] 4 kN;Fy", {}),
        ("Fz [kN];2;Fz [kN];4\nSA [deg];Fy;SA [deg];Fy", {}),
        ("2 kN;;4 kN;\nX [deg];Y;X [deg];Y", {}),
        ("Fz=2000;;Fz=4000;\nX;Y;X;Y", {"units": {"alpha": "deg"}}),
        ("Fy 2kN;;Fy 4kN;\nX;Y;X;Y", {"units": {"alpha": "deg"}}),
        ("2000;;4000;\nX;Y;X;Y", {"units": {"alpha": "deg", "fz": "N"}}),
        ("2000 N;;4000 N;", {"units": {"alpha": "deg"}}),
        ("2kN;;4kN;\nX;Y;X;Y", {"units": {"alpha": "deg"}, "columns": {"alpha": "X", "fy": "Y"}}),
    ],
)
def test_a_pair_of_columns_for_each_curve(read_text, head, options):
    data = read_text(paired(head), **options)
    assert_rows(data, expected(pairs=True))
    assert not data.info["files"][0]["dropped"]


def test_the_headers_that_the_messages_offer(read_text):
    first, second = re.findall(r"'([^']*=[^']*)'", EXAMPLE)
    data = read_text(paired(f"{first};;{first}, {second};\nX [deg];Y;X [deg];Y", (2500, 2500)))
    assert_rows(data, expected((2500, 2500), pairs=True, gamma=(0, -2)))


def test_pairs_in_other_orders_and_with_ragged_rows(read_text):
    rows = expected(pairs=True)
    assert_rows(read_text(paired(";2 kN;;4 kN\nFy;SA [deg];Fy;SA [deg]", order=-1)), rows)
    data = read_text("SA [deg],2 kN,SA [deg],4 kN\n1,500,1,900\n2,1000,3,2500\n4,1700")
    np.testing.assert_array_equal(data.fy, [-500, -1000, -1700, -900, -2500])


def test_the_slip_tells_the_force(read_text):
    assert_rows(read_text(wide("Slip ratio [%];2 kN;4 kN")), expected(force="fx"))
    data = read_text(wide("SR [%];Fx 4kN SA=0°;Fx 4kN SA=2°", (4000, 4000)))
    assert_rows(data, expected((4000, 4000), "fx", alpha=(0, 2)))


def test_several_channels_and_slips_side_by_side(read_text):
    head = "SA [deg];Fy 2kN;Mz 2kN;Fy 4kN;Mz 4kN;SR [%];Fx 4kN\n"
    data = read_text(head + "1;-500;10;-900;25;2;1500\n3;-1300;14;-2400;48;5;3100\n")
    nan = np.nan
    np.testing.assert_array_equal(data.fz, [2000, 2000, 4000, 4000, 4000, 4000])
    np.testing.assert_array_equal(data.mz, [10, 14, 25, 48, nan, nan])
    np.testing.assert_array_equal(data.fx, [nan, nan, nan, nan, 1500, 3100])
    np.testing.assert_allclose(data.kappa, [0, 0, 0, 0, 0.02, 0.05])
    np.testing.assert_allclose(np.degrees(data.alpha), [1, 3, 1, 3, 0, 0])


def test_loads_down_the_rows_and_slips_across(read_text):
    rows = [[load, *grip(SLIPS, n) * load] for n, load in enumerate((2000, 4000))]
    data = read_text(text([["Fz [N] \\ SA [deg]", *SLIPS], *rows]))
    assert_rows(data[np.lexsort((data.alpha, data.fz))], expected())


@pytest.mark.parametrize("separator", [",", "\t", "|", "  "])
def test_other_separators(read_text, separator):
    assert_rows(read_text(wide("SA[deg];2kN;4kN").replace(";", separator)), expected())


def test_decimal_commas(read_text):
    content = wide("SA [°];Fz = 2.5 kN;Fz = 4.25 kN", (2500, 4250)).replace(".", ",")
    assert_rows(read_text(content.encode("cp1252")), expected((2500, 4250)))
    content = wide("SA [°];2'000 N;4'000 N").replace(".", ",").replace("'", ".")
    assert_rows(read_text(content), expected())


@pytest.mark.parametrize("header", [0, [0, 1], None])
def test_dataframes(header):
    content = paired("2 kN;;4 kN;\nSA [deg];Fy;SA [deg];Fy")
    frame = pd.read_csv(io.StringIO(content), sep=";", header=header)
    assert_rows(mfjax.read(frame), expected(pairs=True))


def workbook(sheets, merged=()):
    def value(cell):
        try:
            return float(cell)
        except ValueError:
            return cell or None

    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, content in sheets.items():
        sheet = book.create_sheet(title)
        for line in content.splitlines():
            sheet.append([value(cell) for cell in line.split(";")])
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(file)
    return file.getvalue()


def test_merged_cells_in_a_workbook(read_text):
    head = "Supplier's data\n\nSA [deg];Load [kN];\n;2;4"
    sheets = {"Notes": "Tested by;us", "Data": wide(head)}
    assert_rows(read_text(workbook(sheets, ["A3:A4", "B3:C3"]), "a.xlsx"), expected())
    sheets = {"Data": paired("Fz = 2 kN;;Fz = 4 kN;\nSA [deg];Fy;SA [deg];Fy")}
    assert_rows(read_text(workbook(sheets, ["A1:B1", "C1:D1"]), "a.xlsx"), expected(pairs=True))


@pytest.mark.parametrize(
    ("titles", "head", "options"),
    [
        (("2 kN", "4 kN"), "SA [deg];Fy [N]", {}),
        (("Run1_Fz2000", "Run2_Fz4000"), "SA [deg];Fy [N]", {}),
        (("2000", "4000"), "SA [deg];Fy [N]", {"units": {"fz": "N"}}),
        (("Fy 2000N", "Fy 4000N"), "X [deg];Y", {}),
        (("Sheet1", "Sheet2"), "Fz = {} N\nSA [deg];Fy [N]", {}),
        (("Sheet1", "Sheet2"), "Load:;{};N\n\nSA [deg];Fy [N]", {}),
    ],
)
def test_a_sheet_for_each_load(read_text, titles, head, options):
    sheets = {
        title: f"{head.format(load)}\n" + text(zip(SLIPS, grip(SLIPS, n) * load, strict=True))
        for n, (title, load) in enumerate(zip(titles, (2000, 4000), strict=True))
    }
    assert_rows(read_text(workbook(sheets), "a.xlsx", **options), expected())


def test_a_sheet_for_each_camber_or_channel(read_text):
    chart = wide("SA [deg];2 kN;4 kN")
    data = read_text(workbook({"IA 0°": chart, "IA -2°": chart}), "a.xlsx")
    np.testing.assert_allclose(np.degrees(data.gamma), np.repeat([0, -2], 14))
    data = read_text(workbook({"Fy": chart, "Mz": wide("SA [deg];2 kN;4 kN", unit=-50)}), "a.xlsx")
    np.testing.assert_allclose(data.mz[14:], -data.fy[:14] / 50)


def test_one_curve_is_picked_by_its_whole_header(read_text):
    content = wide("SA [deg];4000 N;6000 N", (4000, 6000))
    for conditions in ({}, {"fz": "4000N"}):
        with remarked("ignored the columns 6000 N"):
            data = read_text(content, columns={"fy": "4000 N"}, conditions=conditions)
        assert_rows(data, expected((4000,)))


def test_a_plain_table_is_not_taken_for_a_chart(read_text):
    head = "Max. load 6 kN\nIA 3°\nFz;SA [deg];Fy;Fy at 6 kN;mu\n"
    data = read_text(head + "4000;1;-900;-1100;0.8\n4000;2;-1700;-2100;0.8\n")
    assert_rows(data, {"fz": 4000, "alpha": np.radians([1, 2]), "fy": [-900, -1700]})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            wide("Fz = 2 kN\nSA [deg];Fy", [2000]) + wide("4 kN\nSA [deg];Fy", [4000]),
            "'4 kN' states",
        ),
        (wide("SA [deg];mu", [1], None) + wide("Fz = 2 kN", [1], None), "states a condition"),
        (wide("SA [deg];4 kN IA 0°;IA 2°"), "'IA 2°' states no fz"),
        (wide("SA [deg];Fy 2 kN;Fy 2 kN"), "several columns"),
        (wide(";2 kN;4 kN"), "no header names the slip"),
        (wide("SA [deg];4kN - 0°;4kN - 2°"), "may or may not be its sign"),
        (wide("SA [deg];Fy-0deg;Fy-2deg"), "may or may not be its sign"),
        (wide("SA [deg];Fy_2_5kN", [2500]), "conditions in its header"),
        (wide("SA [deg];Fz 50%;Fz 100%"), "conditions in its header"),
        (wide("SA [deg];Fx=2kN;Fx=4kN"), "conditions in its header"),
        (paired("Dataset 1;;Dataset 2;\nX;Y;X;Y"), "conditions in its header"),
        (wide("SA [deg];2,5 kN;4,5 kN").replace(";", ","), "a comma in quotes"),
    ],
)
def test_a_chart_that_no_option_mends_is_refused_by_name(read_text, content, message):
    with refused(message):
        read_text(content)


@pytest.mark.parametrize(
    ("head", "force"),
    [
        *(
            (f"Slip [%];{name}", "fx")
            for name in (
                "mu",
                "µ [-]",
                "mu_x",
                "Fx/Fz",
                "NFX",
                "Friction coefficient",
                "mu (Fx/Fz)",
            )
        ),
        *(
            (f"SA [deg];{name}", "fy")
            for name in ("μ", "mu_y", "Fy / Fz [-]", "NFY", "Normalized lateral force", "|Fy|/Fz")
        ),
        ("λ [%];Longitudinal friction coefficient", "fx"),
    ],
)
def test_friction_without_a_load(read_text, head, force):
    with remarked("no load is stated, so assumed 4000 N.*--set fz"):
        data = read_text(wide(head, [4000], None))
    assert_rows(data, expected([4000], force))
    assert data.info["files"][0]["channels"]["fz"]["source"] == "assumed"
    data = read_text(wide(head, [4000], None), conditions={"fz": "450N"})
    assert_rows(data, expected([450], force))


@pytest.mark.parametrize(("load", "sign"), [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_friction_beside_a_load_in_any_axes(read_text, load, sign):
    slips = np.append(-SLIPS[::-1], SLIPS)
    for head, force in (("SA [deg];NFY", "fy"), ("SL [%];NFX", "fx")):
        if (force, load, sign) == ("fx", 1, -1):
            continue
        rows = [[3 * load, slip, sign * grip(slip)] for slip in slips]
        # SAE axes have the slip angle reversed.
        own = slips * (load if force == "fy" else 1)
        assert_rows(read_text(f"Fz [kN];{head}\n" + text(rows)), expected([3000], force, slips=own))


@pytest.mark.parametrize("slips", [-SLIPS, np.append(-SLIPS[::-1], SLIPS)])
@pytest.mark.parametrize(
    ("head", "force", "scale"),
    [
        ("SL [%];mu", "fx", 1),
        ("SA [deg];mu", "fy", 1),
        ("SL [%];4 kN", "fx", 4000),
        ("SA [deg];4 kN", "fy", 4000),
    ],
)
def test_magnitudes_take_the_sign_of_their_slip(read_text, slips, head, force, scale):
    content = f"{head}\n" + text(zip(slips, np.abs(grip(slips)) * scale, strict=True))
    assert_rows(read_text(content), expected([4000], force, slips=slips))


def test_a_magnitude_suits_any_stated_axes_and_camber_thrust_is_no_magnitude(read_text):
    assert_rows(read_text(wide("SA [deg];mu", [4000], None), axes="iso"), expected([4000]))
    data = read_text("SA [deg];Fy/Fz 1 kN IA 40°\n-2;0.3\n-1;0.45\n0;0.6\n1;0.75\n2;0.88\n")
    np.testing.assert_allclose(data.fy, [-300, -450, -600, -750, -880])


def test_a_logs_friction_is_not_taken_for_its_force(tmp_path):
    (tmp_path / "log.csv").write_text("fz,kappa,mu\n4000,0.01,0.8\n4000,0.02,0.8\n")
    with refused("no Fx, Fy"):
        reading.log(tmp_path / "log.csv", ReadOptions())
