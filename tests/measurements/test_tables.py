"""Tables as people save them."""

import csv
import io

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.measurements.writers import assert_same
from tests.messages import refused, remarked

HEADER = "Fz [N],SA [deg],Fy [N]\n"
ROWS = "4000,-2.5,1500.25\n4000,0,0\n4500,3.125,-2000.5\n"
CLEAN = HEADER + ROWS
EXPECTED = {
    "fz": [4000, 4000, 4500],
    "alpha": np.radians([-2.5, 0, 3.125]),
    "fy": [1500.25, 0, -2000.5],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "content",
    [
        GERMAN.replace("[deg]", "[°]").encode("cp1252"),
        GERMAN.replace("4000", "4.000").replace("4500", "4.500").replace("1500", "1.500"),
        GERMAN.replace("1500", "1\u00a0500").replace("-", "−"),
        "sep=;\n" + GERMAN,
        CLEAN.replace(",", "\t").replace("SA", "α").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("1500.25", '"1,500.25"').replace("4500", '"4,500"'),
        CLEAN.replace("-2000.5", "(2000.5)"),
        CLEAN.replace("\n", ",,\n\n,,,,\n"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " | "),
        CLEAN.rstrip() + "\n4500,3",
        CLEAN + "End of test\n",
        "n,Fz [N],SA [deg],Fy [N]\n#0,1,2,3\n" + "".join(f"1,{row}\n" for row in ROWS.split()),
        "# " + CLEAN,
        'Rig 2, 7" rim\nLoad,4000\nPressure,2.2,bar\n\n' + CLEAN,
        "Load,Slip angle,Side force\nFZ,SA,FY\n(N),(deg),(N)\n" + ROWS,
        '"Fz\n[N]","SA\n[deg]","Fy\n[N]"\n' + ROWS,
        "N,deg,N\nFz,SA,Fy\n" + ROWS,
        HEADER + "-----,-----,-----\n" + ROWS,
        HEADER + ROWS.replace("4500", HEADER + "4500"),
        "Fz,SA,Fy\n4 kN,-2.5°,1500.25\n4 kN,0,0\n4.5 kN,3.125°,-2000.5\n",
        "Who,"
        + HEADER
        + "".join(f'"Doe, J",{row}\n' for row in ROWS.split())
        + "Mean,4167,0.2,-166\n",
        "T [Nm],P [kW],Speed [rpm],Fy/Fz,"
        + HEADER
        + "".join(f"60,3,900,0.4,{r}\n" for r in ROWS.split()),
    ],
)
def test_each_way_of_saving_gives_the_clean_result(read_text, content):
    data = read_text(content)
    assert_same(data, EXPECTED)
    assert set(data.columns()) == {"fz", "kappa", "alpha", "gamma", "fy", "sweep"}


@pytest.mark.parametrize(
    "header",
    [
        "load,slip angle (deg),lateral force",
        "FZ_N,alpha_deg,FY_N",
        "Vertical load Fz [N],Slip Angle (SA) [deg],Fy (lateral force)",
        "Fz / N,α in °,Fy in N",
        "NormalForce,Slip [deg],F_y",
        "tire load {N},SA°,CORNERING FORCE (newtons)",
    ],
)
def test_common_names(read_text, header):
    assert_same(read_text(f"{header}\n{ROWS}"), EXPECTED)


@settings(
    max_examples=120, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
@given(
    separator=st.sampled_from(",;\t|"),
    comma=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1250"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    titles=st.lists(st.lists(st.text('abcé 12,;:"', max_size=12), max_size=2), max_size=3),
    case=st.sampled_from([str, str.upper, str.lower]),
    units_row=st.booleans(),
    trailing=st.integers(0, 2),
    order=st.permutations(range(4)),
    seed=st.integers(0, 99),
)
def test_any_mix_of_habits_keeps_every_digit(
    read_text,
    separator,
    comma,
    encoding,
    ending,
    quoting,
    titles,
    case,
    units_row,
    trailing,
    order,
    seed,
):
    random = np.random.default_rng(seed)
    fz, alpha = random.uniform(1e3, 8e3, 20), random.uniform(-5, 5, 20)
    names, units = ["Fz", "Slip angle", "Fy", "Remark"], ["N", "°", "N", ""]
    rows = (
        [names, units] if units_row else [[f"{n} ({u})" for n, u in zip(names, units, strict=True)]]
    )
    for row in np.column_stack([fz, alpha, -0.15 * fz * alpha]).tolist():
        rows.append([*(repr(x).replace(".", "," if comma else ".") for x in row), "wet; 3,5 mm"])
    rows = [[case(row[at]) for at in order] + [""] * trailing for row in rows]
    rows.insert(int(random.integers(len(rows))), [])
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(
        titles + rows
    )
    data = read_text(text.getvalue().encode(encoding))
    np.testing.assert_array_equal([data.fz, data.fy], [fz, -0.15 * fz * alpha])
    np.testing.assert_allclose(data.alpha, np.radians(alpha), 1e-15)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        (ROWS, "no header"),
        ("a,b\n1,2\n", "'a, b'.*fz=NAME"),
        ("alpha,fy\n0.1,-2\n", "--set fz=4000N"),
        ("fz,alpha\n4000,0.1\n", "fy=NAME"),
        ("fz,alpha,fy\nheavy,0.1,5\n", "no load .* 'heavy'"),
        ("fz [bar],alpha,fy\n4000,0.1,-3000\n", "not a unit of fz"),
        ("fz [N],alpha,fy\nkN,rad,N\n4000,0.1,-3000\n", "both kN and N"),
        ("fz,load,fy\n4000,4100,-3000\n", "several columns"),
        ("fz,slip,fx,fy\n4000,0.1,1,-3000\n", "kappa=slip or"),
        ("fz;alpha;fy\n4.000;0;-1.500\n", "--decimal"),
        ("fz\talpha\tfy\n4,000\t0\t-1,500\n", "--decimal"),
        (HEADER + ROWS.replace(".", ","), "more cells"),
        (CLEAN + ROWS * 99 + "1,2,3,4,5,6\n", "line 302 has more cells"),
        (CLEAN + "SA [deg],Fz [N],Fy [N]\n1,4000,-900\n", "second header"),
        (CLEAN + "Fz [kN],SA [deg],Fy [N]\n4,1,-900\n", "second header"),
        (CLEAN + "Camber = 2 deg\n" + CLEAN, "states a condition"),
        (CLEAN.encode("utf-16-le"), "byte-order mark"),
        (CLEAN + '4000,"1,5\n', "never closed"),
        ("fz sa[deg] fy\n4000 1 -900\n4000 -900\n4000 2 -1700\n", "lacks a cell"),
        (HEADER + "4000,1,-900\n,2,-1700\n,3,-2300\n", "no number in 2 of 3 rows"),
    ],
)
def test_a_bad_or_ambiguous_table_is_refused_by_name(read_text, content, message):
    with refused(f"run.csv: .*{message}"):
        read_text(content)


def test_flags_settle_what_the_table_leaves_open(read_text):
    assert read_text("fz;alpha;fy\n4.000;0;-1.500\n", decimal=",").fy[0] == -1500
    hints = {"units": {"alpha": "deg"}, "columns": {"fy": "-side"}}
    data = read_text("alpha,Side [kN]\n2,1.5\n", conditions={"fz": "4kN", "vx": 20}, **hints)
    assert_same(data, {"fz": 4000, "alpha": np.radians(2), "fy": -1500, "vx": 20})
    with refused("no 'Sied' for fy"):
        read_text(CLEAN, columns={"fy": "Sied"})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_large_table_is_read_like_a_small_one(read_text, encoding):
    header, rows = GERMAN.replace("[deg]", "[°]").split("\n", 1)
    text = f'"Rig; 2"\n\n{header}\n{rows * 200_000}4000;1'.replace("\n", "\r\n")
    data = read_text(text.encode(encoding))
    assert_same(data, {name: np.tile(x, 200_000) for name, x in EXPECTED.items()})


def test_every_dropped_row_is_counted_with_its_reason(read_text):
    with remarked("1 without a number in alpha"):
        data = read_text(CLEAN + HEADER + "4000,#DIV/0!,5\n4000,1,\n,,\n" + ROWS)
    record = data.info["files"][0]
    assert (record["rows"], record["kept"], sum(record["dropped"].values())) == (10, 6, 4)
    assert len(record["dropped"]) == 4


def test_averages_between_blocks_and_a_loggers_marks_are_left_out(read_text):
    block = "".join(f"a,{row}\n" for row in ROWS.split() * 20) + "Average,4167,0.2,-166\n"
    data = read_text(f"id,{HEADER}{block}a,-9999,1,1\na,4000,-999,1\n{block}")
    assert_same(data, {name: np.tile(x, 40) for name, x in EXPECTED.items()})
    assert sorted(data.info["files"][0]["dropped"].values()) == [1, 1, 2]
