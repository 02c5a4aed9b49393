"""Where a message gives advice, following it gives the right rows.

The user of these tests types nothing that the message does not offer. Where it offers a choice,
they take what is true of their data.
"""

import re
import shlex
import warnings

import numpy as np
import pytest

import mfjax
from mfjax.cli.wording import as_flags
from tests.cli.conftest import command  # noqa: F401
from tests.measurements.charts import LBF, SLIPS, assert_rows, expected, grip, paired, text, wide

ONE = expected([4000])


def long(head, *scales, slips=SLIPS):
    """Columns of the load, the slip and the force at 4 kN, each times its scale."""
    columns = (4000 + 0 * slips, slips, -4000 * grip(slips), 100 * grip(slips))
    scaled = [x * scale for x, scale in zip(columns, scales, strict=False) if scale]
    return f"{head}\n" + text(np.column_stack(scaled).tolist())


BRAKING = expected([4000], "fx", slips=-SLIPS)
LBFS = (450 * LBF, 900 * LBF)
# The table, the user's first flags, the advice that is true of it, and the right rows.
CASES = {
    "no load": (long("SA [deg];Fy", 0, 1, 1), "", "--set fz=4000N", ONE),
    "degrees": (long("Fz;SA;Fy", 1, 1, 1), "", "--unit alpha=deg", ONE),
    "all units": (
        long("Fz;SA;Fy", 1e-3, 1, 1e-3),
        "",
        "--unit alpha=deg --unit fz=kN --unit fy=kN",
        ONE,
    ),
    "bare force": (long("Fz [lbf];SA [deg];Fy", 1 / LBF, 1, 1 / LBF), "", "--unit fy=lbf", ONE),
    "false unit": (long("Fz;SA [rad];Fy", 1, 1, 1), "", "--unit alpha=deg", ONE),
    "two units": (long("Fz [N];SA;Fy\nkN;deg;N", 1e-3, 1, 1), "", "--unit fz=kN", ONE),
    "unknown unit": (long("Fz;SA [gradi];Fy", 1, 1, 1), "", "--unit alpha=deg", ONE),
    "unknown force": (long("Fz;SA [deg];Messwert", 1, 1, 1), "", "--column fy=Messwert", ONE),
    "unknown load": (long("Last;SA [deg];Fy", 1, 1, 1), "", "--column fz=Last", ONE),
    "unknown slip": (long("Fz;Winkel [deg];Fy", 1, 1, 1), "", "--column 'alpha=Winkel [deg]'", ONE),
    "no known name": (
        long("a;b;c", 1, 1, 1),
        "",
        "--column fz=a --column alpha=b --column fy=c --unit alpha=deg",
        ONE,
    ),
    "two forces": (long("Fz;SA [deg];Fy;Side force", 1, 1, 1, 1), "", "--column fy=Fy", ONE),
    "wrong axes": (long("Fz;SA [deg];Fy", 1, 1, -1), "--axes iso", "--axes adapted-sae", ONE),
    "wrong force": (long("Fz;SA [deg];Fy", 1, 1, -1), "--axes iso", "--column fy=-Fy", ONE),
    "sae": (long("Fz;SA [deg];Fy", -1, -1, -1), "--axes iso", "--axes sae", ONE),
    "positive sae": (long("Fz;SA [deg];Fy", 1, -1, -1), "--axes sae", "--column fz=-Fz", ONE),
    "no axes": (long("Fz;SA [deg];Fy", -1, 1, -1), "", "--column fz=-Fz", ONE),
    "stated load": (long("SA [deg];Fy", 0, 1, -1), "--set fz=-4kN", "--set 'fz=4000 N'", ONE),
    "braking slip": (long("Fz;SL [%];Fx", 1, 1, 1), "", "--column 'kappa=-SL [%]'", BRAKING),
    "braking force": (long("Fz;SL [%];Fx", 1, -1, -1), "", "--column fx=-Fx", BRAKING),
    "reversing": (long("Fz;SA [deg];Fy;V", 1, 1, 1, -0.1), "", "--column vx=none", ONE),
    "thousands": (
        "Fz;SA [deg];Fy\n4.000;1;-1.000\n4.000;2;-1.800\n",
        "",
        "--decimal ,",
        {"fz": 4000, "alpha": np.radians([1, 2]), "fy": [-1000, -1800]},
    ),
    "bare loads": (
        wide("SA [deg];2000;4000"),
        "",
        "--column fz=headers --unit fz=N",
        expected(),
    ),
    "bare kN": (wide("SA [deg];2;4"), "", "--column fz=headers --unit fz=kN", expected()),
    "grouped loads": (
        wide("SA [deg];2.000 N;4.000 N").replace(";", ","),
        "",
        "--unit fz=kN",
        expected(),
    ),
    "sae loads": (wide("SA [deg];-2 kN;-4 kN"), "", "--column fz=-headers", expected()),
    "bare slips": (
        "Fz [kN];1;2\n2;500;1000\n4;900;1800\n",
        "",
        "--column alpha=headers --unit alpha=deg",
        {"fz": [2e3, 4e3] * 2, "alpha": np.radians([1, 1, 2, 2]), "fy": [-500, -900, -1e3, -1800]},
    ),
    "named kN": (wide("SA [deg];Fz=2;Fz=4"), "", "--unit fz=kN", expected()),
    "bare cambers": (
        wide("SA [deg];0;2", (4000, 4000)),
        "--set fz=4kN",
        "--column gamma=headers --unit gamma=deg",
        expected((4000, 4000), gamma=(0, 2)),
    ),
    "cambers": (
        wide("SA [deg];IA=0;IA=2", (4000, 4000)),
        "",
        "--set fz=4000N --unit gamma=deg",
        expected((4000, 4000), gamma=(0, 2)),
    ),
    "angles": (
        wide("SL [%];4kN 0°;4kN 2°", (4000, 4000)),
        "",
        "--column alpha=headers",
        expected((4000, 4000), "fx", alpha=(0, 2)),
    ),
    "curves in kN": (wide("SA [deg];2 kN;4 kN", unit=1e3), "", "--unit fy=kN", expected()),
    "curves of mu": (wide("SA [deg];2 kN;4 kN", unit=None), "", "--column mu=curves", expected()),
    "curves of Mz": (
        wide("SA [deg];2 kN;4 kN", unit=50),
        "",
        "--column mz=curves",
        {k: x for k, x in expected().items() if k != "fy"} | {"mz": -expected()["fy"] / 50},
    ),
    "curves in lbf": (
        wide("SA [deg];450 lbf;900 lbf", LBFS, LBF),
        "",
        "--unit fy=lbf",
        expected(LBFS),
    ),
    "unknown curves": (wide("SA [deg];Quer 2kN;Quer 4kN"), "", "--column fy=Quer", expected()),
    "numbered curves": (wide("SA [deg];A1 2kN;A2 4kN"), "", "--column fy=curves", expected()),
    "chart's slip": (
        wide("Winkel;2 kN;4 kN"),
        "",
        "--column alpha=Winkel --unit alpha=deg",
        expected(),
    ),
    "chart's axes": (wide("SA [deg];2 kN;4 kN"), "--axes iso", "--column fy=-curves", expected()),
    "braking chart": (
        wide("SL [%];2 kN;4 kN", unit=-1),
        "",
        "--column 'kappa=-SL [%]'",
        expected(force="fx", slips=-SLIPS),
    ),
    "digitised": (
        paired("2 kN;;4 kN;\nX;Y;X;Y"),
        "",
        "--column kappa=X --unit kappa=%",
        expected(force="fx", pairs=True),
    ),
    "one digitised": (
        long("X;Y", 0, 1, -1),
        "",
        "--column alpha=X --column fy=Y --set fz=4000N --unit alpha=deg",
        ONE,
    ),
    "which slip": (
        wide("slip;mu", [4000], None),
        "",
        "--column kappa=slip --unit kappa=%",
        expected([4000], "fx"),
    ),
    "mu in percent": (wide("SA [deg];mu", [100]), "", "--unit mu=%", ONE),
    "mu and kN": (long("Fz;SA [deg];mu", 1e-3, 1, 1 / 4000), "", "--unit fz=kN", ONE),
    "unknown mu": (wide("SA [deg];Haftung", [1]), "", "--column mu=Haftung", ONE),
    "mu of braking": (long("SL [%];mu", 0, 1, 1 / 4000), "", "--column 'kappa=-SL [%]'", BRAKING),
}
PLACEHOLDERS = ("NAME", "UNIT", "VALUE")
KEYWORDS = {"--unit": "units", "--column": "columns", "--set": "conditions"}


def flags_in(line):
    words = shlex.split(line)
    return list(zip(words[::2], words[1::2], strict=True))


def key(flag):
    """What a flag sets, so that a later one replaces an earlier one."""
    return flag[0], flag[1].partition("=")[0] * (flag[0] in KEYWORDS)


def taken(offers, truths):
    """The true flags that are offered, as they stand or with a placeholder for their value."""
    blank = {key(offer) for offer in offers if offer[1].endswith(PLACEHOLDERS)}
    return {key(flag): flag for flag in truths if flag in offers or key(flag) in blank}


def offers_of(remedies):
    names = {name: flag for flag, name in KEYWORDS.items()}
    for remedy in (remedy for remedy in remedies if remedy.value not in (None, True)):
        if remedy.name in names:
            yield from ((names[remedy.name], f"{k}={x}") for k, x in remedy.value.items())
        else:
            yield f"--{remedy.name}", remedy.value


def as_keywords(flags):
    keywords = {}
    for flag, value in flags:
        if flag in KEYWORDS:
            keywords.setdefault(KEYWORDS[flag], {}).update([value.split("=", 1)])
        else:
            keywords[flag[2:]] = value
    return keywords


@pytest.mark.parametrize("case", CASES)
def test_the_remedies_of_an_error_mend_it(read_text, case):
    content, first, true, rows = CASES[case]
    flags = {key(flag): flag for flag in flags_in(first)}
    with pytest.raises(mfjax.InputError):
        read_text(content, **as_keywords(flags.values()))
    while True:
        try:
            return assert_rows(read_text(content, **as_keywords(flags.values())), rows)
        except mfjax.InputError as error:
            mended = flags | taken(list(offers_of(error.remedies)), flags_in(true))
            assert mended != flags, f"no advice helps in: {error}"
            flags = mended


@pytest.mark.parametrize("case", CASES)
def test_the_printed_flags_mend_it(command, tmp_path, case):  # noqa: F811
    content, first, true, rows = CASES[case]
    (tmp_path / "run.csv").write_text(content, "utf-8")
    flags = {key(flag): flag for flag in flags_in(first)}
    while (ran := command("inspect", "run.csv", "-o", "out.csv", *sum(flags.values(), ()))).status:
        printed = re.findall(r"(--[a-z]+) ('[^']*'|,|[^\s;,]+?(?=\.?(?:[\s;,]|$)))", ran.err)
        mended = flags | taken([(f, x.strip("'")) for f, x in printed], flags_in(true))
        assert mended != flags, f"no advice helps in: {ran.err}"
        flags = mended
    assert_rows(mfjax.read("out.csv"), rows)


@pytest.mark.parametrize(
    ("content", "flag", "rows"),
    [
        (wide("SL [%];mu", [1]), "--column 'kappa=-SL [%]'", BRAKING),
        (wide("SL [%];4kN", [4000]), "--column 'kappa=-SL [%]'", BRAKING),
        (wide("Brake slip [%];mu", [1]), "--column 'kappa=+Brake slip [%]'", expected([4e3], "fx")),
        (wide("SA [deg];5 N", [1]), "--column mu=curves", expected([5])),
        (wide("SA [deg];2kN;4kN"), "--axes adapted-iso", expected(slips=-SLIPS)),
        (
            long("Fz;SA [deg];Fy;Mz", 1, 1, 1, -1),
            "--column mz=-Mz",
            ONE | {"mz": 100 * grip(SLIPS)},
        ),
    ],
)
def test_the_flags_in_a_note_do_what_it_says(read_text, content, flag, rows):
    with warnings.catch_warnings(record=True, action="always") as heard:
        read_text(content)
    assert any(flag in as_flags(warning.message) for warning in heard)
    assert_rows(read_text(content, **as_keywords(flags_in(flag))), rows)
