"""Tires as people type them, and as programs other than .tir writers save them."""

import json

import pytest

import mfjax
from tests.messages import refused

INFOFILE = """#INFOFILE1.1
FileIdent = CarMaker-Tire-MF61 1
Model.FITTYP = 61
Units.FORCE = kN
Vertical.FNOMIN = 4.5  # rated
#Lat.PDY1 = 9
Lat.PCY1 = 1.3
Lat.PDY1 = 1.1
# Lat.PDY1 = 8
Lat.PKY1 = -15
Lat.PKY2 = 1.7
"""
INI = "[tire]\n; from a paper\na0=1.4\na2=1100 ; peak\na3=1200\na4=8\n"
RECORD = {"model": "pac89", "coefficients": {"a": ["1.3", "0", "1011", "1078", "9.5", *"0" * 12]}}


@pytest.mark.parametrize("text", [INFOFILE, INFOFILE.replace("Model.FITTYP = 61\n", "")])
def test_keys_with_their_section_in_front(load_text, saved_text, text):
    tire = load_text(text)
    assert (tire.model, tire.FNOMIN, tire.PDY1, tire.PKY2) == ("mf61", 4500, 1.1, 1.7)
    written = saved_text(tire)
    assert written.index("[MDI_HEADER]") < written.index("FileIdent")
    assert load_text(written).coefficients() == tire.coefficients()


def test_two_tires_in_one_infofile_are_refused(load_text):
    with refused("lines 8 and 12 give PDY1 different values"):
        load_text(INFOFILE + "Rear.Lat.PDY1 = 1.2\n")


@pytest.mark.parametrize("text", [INI, INI.removeprefix("[tire]\n"), INI + "FITTYP = 89\n"])
def test_numbered_keys_load_with_either_line_that_the_message_offers(load_text, text):
    with refused("'89 and '94") as error:
        load_text(text)
    lines = str(error.value).partition("the line ")[2].split(" or ")
    for line, model in zip(lines, ("pac89", "pac94"), strict=True):
        for stated in (f"{line}\n{text}", f"{text}{line} ; why", f"{text}model = {model} # why\n"):
            tire = load_text(stated)
            assert (tire.model, tire.a2, tire.a4) == (model, 1100, 8)


def test_an_infofile_loads_with_the_line_that_the_message_offers(load_text):
    text = INFOFILE.partition("Model.FITTYP = 61\n")[2]
    with refused("add FITTYP = 6 .*61 or 62 in a line of its own"):
        load_text(text)
    assert load_text(f"FITTYP = 61\n{text}").PDY1 == 1.1


def test_a_second_tire_under_its_own_heading_is_refused(load_text):
    with refused("give a2 different values"):
        load_text(f"model = pac89\n{INI}[rear] ; too\na2=900\n")


def test_a_letter_for_a_digit_in_a_numbered_key(load_text):
    with refused("line 8: a1O .* did you mean A10"):
        load_text(f"model = pac89\n{INI}a1O = 0.1\n")


def test_keys_with_colons_are_told_their_form(load_text):
    with refused("line 3: expected a line of the form KEY = value"):
        load_text(INI.replace("=", ": "))


def test_a_typed_file_without_its_last_line_break_is_told_to_add_one(load_text):
    with refused("end it with a line break"):
        load_text(f"model = pac89\n{INI.rstrip()}")


@pytest.fixture
def load_record(tmp_path):
    def load(**changes):
        (tmp_path / "tire.json").write_text(json.dumps(RECORD | changes))
        return mfjax.load(tmp_path / "tire.json")

    return load


@pytest.mark.parametrize("version", ["1", "1.0", " 1", 1.0])
def test_numbers_written_as_text(load_record, version):
    assert load_record(version=version).a2 == 1011


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": "2", "future": 1}, "version is 2.*upgrade"),
        ({"version": "0.1.0"}, "'0.1.0', which no mfjax writes; make it 1"),
        ({"version": "1", "colour": "red"}, "unknown field 'colour'"),
        ({"coefficients": {"a0": "1,3"}}, "a0 must be.*decimal point"),
    ],
)
def test_text_that_is_no_such_number(load_record, changes, message):
    with refused(message):
        load_record(**changes)
