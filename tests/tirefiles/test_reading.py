"""What the .tir reader accepts, and what it makes of it."""

import math

import pytest

import mfjax
from tests.models.references import tire_named
from tests.tirefiles.samples import FULL, SMALL


@pytest.mark.parametrize(
    "line",
    [
        "PCY1 = 0.13E+01 $a=b",
        "PCY1 = 1.3\n!PCY1=9\n$PCY1=9",
        "PCY1 = 1.3 ! shape",
        "PCY1 = 0.13D+01",
        "PCY1 = 13d-001",
        "PCY1 = +.13e1",
        "\t pcy1\t=\t1.3 \t",
        "PCY1 = '1.3'",
        "PCY1 = 1.30\nPCY1 = 1.3",
        "PCY1 = 1.3\nPCY1 =",
    ],
)
def test_spellings_of_one_value(line, load_text):
    assert load_text(SMALL.replace("PCY1 = 1.3", line)).PCY1 == 1.3


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings_and_line_ends(encoding, ending, load_text):
    comment = "Prüfstand, 20 °C, µ = 1"
    text = f"! {comment}\n{FULL}".replace("\n", ending)
    tire = load_text(text.encode(encoding))
    assert tire.coefficients() == tire_named("allterms_61").coefficients()
    assert tire.info["comments"][0] == comment


def test_comments_may_hold_any_bytes(load_text):
    assert load_text(b"$ \x81\x8d\xff\x85 PDY2 = 9\n" + SMALL.encode()).PDY2 == 0


def test_final_line_break_is_optional(load_text):
    assert load_text(FULL.rstrip()).coefficients() == tire_named("allterms_61").coefficients()


def test_keys_count_before_any_section_and_sections_may_be_empty(load_text):
    assert load_text("FNOMIN = 800\n" + SMALL.replace("FNOMIN = 4000\n", "")).FNOMIN == 800


def test_empty_value_is_absent(load_text):
    assert load_text(SMALL + "LMUY =  $ none\n").LMUY == 1


@pytest.mark.parametrize(
    ("version", "model"),
    [
        ("FITTYP = 5", "mf52"),
        ("FITTYP = 6", "mf52"),
        ("FITTYP = 21", "mf52"),
        ("FITTYP = 52\nPHY3 = 0", "mf52"),
        ("PROPERTY_FILE_FORMAT = 'PAC2002'", "mf52"),
        ("PROPERTY_FILE_FORMAT = 'MF_05'", "mf52"),
        ("FITTYP = 61\nPROPERTY_FILE_FORMAT = 'PAC2002'", "mf61"),
        ("FITTYP = 62", "mf62"),
    ],
)
def test_version(version, model, load_text):
    assert load_text(SMALL.replace("FITTYP = 61", version)).model == model


def test_old_version_ignores_pressure(load_text):
    tire = load_text(SMALL.replace("61", "6") + "PPY3 = 0.5\n")
    soft, hard = tire.forces(4000.0, alpha=0.1, pressure=[1e5, 3e5]).fy
    assert soft == hard < -1000


def test_adams_spellings(load_text):
    tire = load_text(SMALL + "IP = 2e5\nIP_NOM = 3e5\nQPZ1 = 0.1\nQPZ2 = 0.2\nQPX1 = 0.3\n")
    assert (tire.INFLPRES, tire.NOMPRES) == (2e5, 3e5)
    assert (tire.PPZ1, tire.PPZ2, tire.PPMX1) == (0.1, 0.2, 0.3)


def test_file_in_other_units_gives_the_same_tire():
    expected = tire_named("allterms_61").coefficients()
    assert tire_named("units_61").coefficients() == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("units", "key", "factor"),
    [
        ("LENGTH = 'inch'", "UNLOADED_RADIUS", 0.0254),
        ("FORCE = 'pound_force'", "FZMAX", 4.4482216152605),
        ("ANGLE = 'Degrees'", "CAMMAX", math.pi / 180),
        ("ANGLE = 'Degrees'", "PHY1", 1.0),
        ("LENGTH = 'km'\nTIME = 'hour'", "LONGVL", 1 / 3.6),
        ("LENGTH = mm", "NOMPRES", 1e6),
        ("LENGTH = mm\nPRESSURE = 'psi'", "NOMPRES", 6894.7572932),
        ("LENGTH = 'mm'\nFORCE = 'kN'", "VERTICAL_STIFFNESS", 1e6),
    ],
)
def test_units_convert_dimensional_keys_only(units, key, factor, load_text):
    tire = load_text(f"[UNITS]\n{units}\n{SMALL}{key} = 2\n")
    assert getattr(tire, key) == pytest.approx(2 * factor, rel=1e-10)


def test_kept_keys_and_tables_are_converted_or_remarked_on(load_text):
    rest = "[INERTIA]\nMASS = 9000\nSPAN = 3\n[BOTTOMING_CURVE]\n{pen fz}\n10 500\n"
    with pytest.warns(mfjax.Remark, match="stay as written: SPAN"):
        info = load_text(f"[UNITS]\nLENGTH = 'mm'\nMASS = 'gram'\n{SMALL}{rest}").info
    assert info["keys"]["INERTIA"] == {"MASS": 9.0, "SPAN": 3.0}
    assert info["tables"][0]["rows"] == [[0.01, 500.0]]


def test_stray_text_is_remarked_on(load_text):
    with pytest.warns(mfjax.Remark, match="line 1: 'Front left tire'"):
        assert load_text("Front left tire\n" + SMALL).PCY1 == 1.3
