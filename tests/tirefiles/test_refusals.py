"""Files that must not become a tire, and the message that each gets."""

import contextlib
import random
import re
import warnings

import pytest

import mfjax
from mfjax.tirefiles import SIZE_LIMIT
from tests.models.references import tire_named
from tests.shared_data import shared
from tests.tirefiles.samples import FULL, SMALL


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("reduced_235_62", "force coefficients are missing"),
        ("zeros_61", "force coefficients are zero|FNOMIN must be positive"),
        ("not_mdi", "not a .tir property file"),
    ],
)
def test_public_files_without_a_tire(name, cause):
    with pytest.raises(mfjax.InputError, match=f"{name}.tir: .*({cause})"):
        mfjax.load(shared(f"tires/tir/{name}.tir"))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("FITTYP = 61", "FITTYP = 99", "line 2: FITTYP = 99 is not supported"),
        ("FITTYP = 61", "FITTYP = 52", "line 2: .*MF-MCTyre"),
        ("FITTYP = 61", "", "no FITTYP"),
        ("FNOMIN = 4000", "", "FNOMIN.* is missing"),
        ("FNOMIN = 4000", "FNOMIN = -1", "FNOMIN must be positive"),
        ("1.3", "1,3", "line 6: PCY1 must be a number.*decimal point"),
        ("1.3", "NaN", "line 6: PCY1 must be a number"),
        ("1.3", "1e999", "line 6: PCY1 must be a number"),
        ("1.3", "1.3 1.4", "line 6: PCY1 must be a number"),
        ("1.3", "'1.3", "line 6: a quote is never closed"),
        ("PDY1 = 1.1", "PDY1 = 1.1\nPDY2 0.1", "line 8: cannot read 'PDY2 0.1'"),
        ("PDY1 = 1.1", "PDY1 = 1.1\nPDY 2 = 0.1", "line 8: cannot read .*write PDY2 ="),
        ("PDY1 = 1.1", "PDY1 = 1.1\nPYD2 -0.1", "line 8: cannot read .*write PDY2 ="),
        ("PDY1 = 1.1", "PDY1 = 1.1\nPDY1 = -0.1", "lines 7 and 8 give PDY1 different values"),
        ("[VERTICAL]", "N0MPRES = 2e5\nPPY1 = 0.4\n[VERTICAL]", "line 3: .*did you mean NOMPRES"),
        ("PDY1 = 1.1", "PYD1 = 1.1", "line 7: PYD1 .*did you mean PDY1"),
        ("[MODEL]", "[UNITS]\nLENGHT = 'mm'\n[MODEL]", "line 2: .*did you mean LENGTH"),
        ("PKY2 = 2", "", "Fy lacks PKY2"),
        ("[VERTICAL]", "[VERTICAL", "line 3: cannot read"),
        ("[MODEL]", "[UNITS]\nLENGTH = 'cubit'\n[MODEL]", "line 2: unknown LENGTH unit 'cubit'"),
    ],
)
def test_message_names_file_line_and_cause(old, new, message, ending, load_text):
    with pytest.raises(mfjax.InputError, match=f"tire.tir: .*{message}"):
        load_text(SMALL.replace(old, new).replace("\n", ending))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "empty"), (b" \r\n", "empty"), (bytes(range(256)), "not a"), (b"fz,fy\n1,2\n", "not a")],
)
def test_other_kinds_of_content(content, message, load_text):
    with pytest.raises(mfjax.InputError, match=message):
        load_text(content)


@pytest.mark.parametrize("name", ["absent.tir", ".", "x" * 300])
def test_paths_that_are_not_files(name, tmp_path):
    with pytest.raises(mfjax.InputError, match=re.escape(str(tmp_path))):
        mfjax.load(tmp_path / name)


def test_size_limit(tmp_path):
    with (tmp_path / "huge.tir").open("wb") as file:
        file.truncate(SIZE_LIMIT + 1)
    with pytest.raises(mfjax.InputError, match="limit of 16 MiB"):
        mfjax.load(tmp_path / "huge.tir")


def test_our_own_file_is_refused_wherever_it_is_cut(load_text, saved_text):
    text = saved_text(mfjax.example_tire()).rstrip()
    for length in [*range(1, len(text), 37), len(text) - 1]:
        with pytest.raises(mfjax.InputError):
            load_text(text[:length])


@pytest.mark.parametrize("last", ["PEX2", "RBX2", "QSX2", "PKY1", "PVY2", "RVY3", "QDZ3", "SSZ2"])
def test_foreign_file_cut_within_a_set_of_coefficients(last, load_text):
    end = FULL.index("\n", FULL.index(last)) + 1
    for length in (end, end - 2, end + 2):
        with pytest.raises(mfjax.InputError, match="cut off"):
            load_text(FULL[:length])


def test_foreign_file_never_loses_a_force_or_mz_silently(load_text):
    whole = tire_named("allterms_61")
    for length in range(1, FULL.index("SSZ4"), 11):
        with contextlib.suppress(mfjax.InputError), warnings.catch_warnings(record=True) as remarks:
            warnings.simplefilter("always")
            tire = load_text(FULL[:length])
            assert remarks or tire.channels == whole.channels, FULL[:length][-80:]


def test_only_input_errors_escape_from_mangled_files(load_text, saved_text):
    rng = random.Random(0)
    pieces = [b"=", b"'", b'"', b"[", b"]", b"{", b"}", b"$", b"!", b"\n", b"\r", b"\0", b"\xff"]
    pieces += [b"e308", b"-", b"0", b"\n[UNITS]\n", b"\n1 2\n", b"\nFITTYP=", b"\nIP=", b"\nX="]
    loaded = 0
    for _ in range(300):
        content = bytearray(rng.choice([FULL, SMALL]).encode())
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(content))
            content[start : start + rng.choice([0, 0, 1, 20])] = rng.choice(pieces)
        try:
            tire = load_text(bytes(content))
        except mfjax.InputError:
            continue
        loaded += 1
        assert load_text(saved_text(tire)).coefficients() == tire.coefficients()
    assert 30 < loaded < 270


@pytest.mark.parametrize(
    ("right", "typed"),
    [
        *(("PDY2", typed) for typed in "PYD2 pd2y PDU2 PDY22 PDY PDDY2 P_DY2".split()),
        *[("PDY2", "PDY4"), ("RBY1", "RBY11"), ("LMUY", "LMUV"), ("INFLPRES", "INFLPRESS")],
        *[("PEY1", "PEYl"), ("QBZ10", "QBZ1O"), ("LMUY", "LMYU"), ("FNOMIN", "FN0MIN")],
    ],
)
def test_a_mistyped_key_is_refused_with_its_line(right, typed, load_text, saved_text):
    for text in (FULL, saved_text(tire_named("allterms_61"))):
        place = re.search(rf"(?m)^{right}\b", text)
        line = text.count("\n", 0, place.start()) + 1
        with pytest.raises(mfjax.InputError, match=f"line {line}: {typed} .*mean {right}\\?"):
            load_text(text[: place.start()] + typed + text[place.end() :])


def test_a_mistyped_radius_is_refused(load_text):
    with pytest.raises(mfjax.InputError, match="mean UNLOADED_RADIUS"):
        load_text(FULL.replace("UNLOADED_RADIUS", "UNLOADED_RADUS"))


def test_other_programs_keys_are_no_typos(load_text, saved_text):
    keys = "PDYP2 PECP1 QDRP1 QTZ1 PTX4 QBZ6 LCZ LMUV LKG LGYR QFZ1 QV1 Q_RA1 PCMZ1 MBELT".split()
    tire = load_text(SMALL + "".join(f"{key} = 0.5\n" for key in keys))
    assert list(tire.info["keys"]["LATERAL_COEFFICIENTS"]) == keys
    # A file that mfjax wrote from a mistyped one holds the key beside the coefficient.
    tire.info["keys"]["LATERAL_COEFFICIENTS"] |= {"PYD2": 0.1, "FZMXA": 9e3}
    assert load_text(saved_text(tire)).coefficients() == tire.coefficients()


def test_foreign_file_cut_after_a_heading(load_text):
    heading = "[ALIGNING_COEFFICIENTS]\n"
    with pytest.raises(mfjax.InputError, match="cut off after"):
        load_text(FULL.partition(heading)[0] + heading)
