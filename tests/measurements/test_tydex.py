import numpy as np
import pytest

import mfjax
from tests.measurements.writers import assert_same

FILE = """\
**HEADER
RELEASE   Release of TYDEX-format                 1.3
**CONSTANTS
NOMWIDTH  Nominal section width of tyre mm        205
FZW       Vertical force                kN        4.0
INCLANGL  Inclination angle             deg       2
INFLPRES  Inflation pressure            bar
**MEASURCHANNELS
MEASNUMB  Measurement point no.                   1         0         0
SLIPANGL  Slip angle                    deg       0.01      100       -1
FYW       Lateral force                 N
MZW       Aligning moment               N m                 5
**MEASURDATA
         1      -200      1500       -45
! a comment
         2       300     -2000        55
**MODELDEFINITION
FZW       Something else                kN        9
**END
"""
EXPECTED = {
    "fz": 4000,
    "gamma": np.radians(2),
    "alpha": np.radians([-2, 3]),
    "fy": [1500, -2000],
    "mz": [-40, 60],
}


@pytest.mark.parametrize(
    "change",
    [
        ("", ""),
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("      1500 ", "\n1500 "),
        ("      -200      1500", "-200.000001500.00000"),
        ("1500", "1.5D3"),
        ("0.01      100       -1", "        0.01 100 -1"),
        ("angle                    deg       0.01", "angle deg 0,01"),
        ("kN        4.0", "  N   4000.000000000000"),
        ("force                kN        4.0", "force\tkN\t4"),
        ("FYW ", "fyh "),
        ("deg       2", "2.0 deg"),
        ("**MEASURDATA", "**measurdata 4"),
    ],
)
def test_files_on_and_off_the_grid(read_text, change):
    data = read_text(FILE.replace(*change), "run.tdx")
    assert_same(data, EXPECTED)
    assert data.pressure is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("**END\n", ""), "cut off"),
        (("      1500", ""), "line 16: a sample"),
        (("1500", "15OO"), "line 14: expected numbers"),
        (("4.0", "four"), "line 5"),
        (("0.01  ", "0.0l  "), "line 10|not a unit"),
        (("kN        4.0", "tons      4.0"), "not a unit of fz"),
        (("**MODELDEFINITION", "  **constants"), "line 17: a second ..CONSTANTS"),
        (("4.0", "-4"), "negative, which contradicts ISO"),
    ],
)
def test_damage_is_refused(read_text, change, message):
    with pytest.raises(mfjax.InputError, match=f"run.tdx: .*({message})"):
        read_text(FILE.replace(*change), "run.tdx")


def test_quantities_at_the_wheel_centre(read_text):
    """A wheel that leans right by 30° feels an upright load along its own y and z."""
    text = FILE.replace("FZW       Vertical", "X         Vertical").replace(
        "deg       2", "deg       30"
    )
    text = text.replace("FYW", "FYC").replace(
        "MZW       Aligning moment               N m                 5", "FZC  z  N"
    )
    text = text.replace("1500       -45", "2000 3464.1016").replace(
        "-2000        55", "1500 2598.0762"
    )
    data = read_text(text)
    np.testing.assert_allclose([data.fz, data.fy], [[4000, 3000], [0, 0]], atol=1e-3)
    with pytest.warns(mfjax.Remark, match="left out MZH"):
        assert read_text(FILE.replace("MZW", "MZH")).mz is None
    assert read_text(FILE.replace("MZW", "MZH").replace("deg       2", "deg       0")).mz[1] == 60


@pytest.mark.parametrize(("unit", "size"), [("rad/s", 1), ("rpm", np.pi / 30), ("1/s", 1)])
def test_the_spin_is_scaled_like_any_channel(read_text, unit, size):
    counter = "MEASNUMB  Measurement point no.                   1         0         0"
    text = FILE.replace(counter, f"{'WHROTSPD':40}{unit:10}{10 / size:<10.6g}3")
    data = read_text(text.replace("**CONSTANTS", f"**CONSTANTS\n{'LONGVEL':40}{'m/s':10}12"))
    np.testing.assert_allclose(data.effective_radius, [12 / 40, 12 / 50], 1e-5)
