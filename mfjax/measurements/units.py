"""Units as people write them, and amounts such as "4kN", in SI."""

import math
import re
import unicodedata
from collections.abc import Iterable
from numbers import Real
from typing import Any

from mfjax.errors import InputError, keyword
from mfjax.models.quantities import INPUTS, OUTPUTS
from mfjax.units import SIZES, ZEROS, as_text

# By SI unit: the spellings of each unit of that dimension. Messages use the first spelling.
_SPELLINGS = {
    "N": {
        "N": "N newton newtons 牛 牛顿 牛頓 ニュートン",
        "daN": "daN 十牛",
        "kN": "kN kilonewton 千牛 千牛顿 千牛頓 キロニュートン",
        "lbf": "lbf lb lbs pound pounds 磅 磅力",
        "kgf": "kgf kg kp 千克 千克力 公斤 公斤力 kg重",
    },
    "N·m": {
        "N·m": "Nm newtonmeter newtonmetre 牛米 牛顿米 牛頓米 ニュートンメートル",
        "daN·m": "daNm",
        "kN·m": "kNm 千牛米",
        "N·cm": "Ncm",
        "N·mm": "Nmm",
        "lbf·ft": "ft-lb lbft ftlbf lbfft ftlbs lbsft",
        "lbf·in": "in-lb lbin inlbf lbfin inlbs lbsin",
        "kgf·m": "kgfm kgm kpm",
    },
    # The masculine ordinal, which is often typed for a degree sign, normalises to "o".
    "rad": {
        "rad": "rad rads radian radians 弧度 ラジアン",
        "mrad": "mrad",
        "deg": "deg degs degree degrees ° o Grad 度 ゜",
    },
    "1": {
        "1": "ratio none 1 sae fraction unitless dimensionless N/N 无量纲 無因次 無次元",
        "%": "% percent pct Prozent 百分比 パーセント",
    },
    "Pa": {
        "Pa": "Pa N/m2 帕 帕斯卡 パスカル",
        "hPa": "hPa mbar",
        "kPa": "kPa 千帕 キロパスカル",
        "bar": "bar bars 巴",
        "MPa": "MPa 兆帕",
        "psi": "psi psig",
        "kgf/cm²": "kgf/cm2 kg/cm2 kp/cm2",
    },
    "m/s": {
        "m/s": "m/s mps ms m·s⁻¹ m/sec 米/秒 米每秒 公尺/秒 m/秒",
        "km/h": "km/h kph kmh kmph km/hr km·h⁻¹ "
        "千米/时 千米/小时 公里/时 公里/小时 公里/時 公里/小時 "
        "km/時 千米每小时 公里每小时",
        "mph": "mph",
        "ft/s": "ft/s",
        "knot": "knots knot kts kt",
    },
    "m": {
        "m": "m meter meters metre metres 米 公尺 メートル",
        "cm": "cm 厘米 公分",
        "mm": "mm 毫米 公釐 ミリ",
        "in": "in inch inches",
        "ft": "ft foot feet",
        "km": "km 千米 公里",
    },
    "s": {
        "s": "s sec secs second seconds Sek Sekunden 秒",
        "ms": "ms msec 毫秒 ミリ秒",
        "µs": "us µs usec",
        "ns": "ns nsec",
        "min": "min",
    },
    "rad/s": {
        "rad/s": "rad/s rad/sec radps rads rad·s⁻¹ 1/s 弧度/秒",
        "deg/s": "deg/s deg/sec degps degs dps °/s °/sec o/s degree/s degrees/s degrees/sec "
        "°·s⁻¹ Grad/s 度/秒 度每秒 度/s",
        "rpm": "rpm 1/min r/min rev/min U/min 转/分 转/分钟 轉/分",
    },
    "m/s²": {"m/s²": "m/s2 m/s/s m/sec2 mps2 m·s⁻² 米/秒2 公尺/秒2", "g₀": "g", "ft/s²": "ft/s2"},
    "K": {
        "K": "K kelvin degK °K",
        "°C": "degC C °C oC celsius degreesC degreeC degreescelsius 摄氏度 攝氏度 GradC",
        "°F": "degF F °F oF fahrenheit degreesF degreeF degreesfahrenheit",
    },
}
# A wheel's speed is scaled to the car's own, so it may be that of the tread or of the spin.
_SPELLINGS["m/s or rad/s"] = _SPELLINGS["m/s"] | _SPELLINGS["rad/s"]
WHEELS = tuple(f"{place}_speed" for place in "wheel front rear fl fr rl rr".split())
SIGNALS = {
    "time": "s",
    "run": "1",
    **dict.fromkeys(("vx", "vy", "speed"), "m/s"),
    "yaw_rate": "rad/s",
    **dict.fromkeys(("steer", "steering_wheel", "sideslip", "yaw"), "rad"),
    **dict.fromkeys(("ax", "ay"), "m/s²"),
    **dict.fromkeys(("x", "y"), "m"),
    **dict.fromkeys(WHEELS, "m/s or rad/s"),
}
"""The SI unit of every signal of a driving log."""
FRICTIONS = ("mu", "mu_x", "mu_y")
"""Force over load. That of `mu` lies in the direction of the table's slip."""
UNITS = {name: x.unit for name, x in INPUTS.items()} | {name: x.unit for name, x in OUTPUTS.items()}
UNITS |= {"loaded_radius": "m", "effective_radius": "m", "time": "s", "sweep": "1", "weight": "1"}
UNITS |= SIGNALS | dict.fromkeys(FRICTIONS, "1")
"""The SI unit of every input, output and other column."""

SI = {name: next(iter(_SPELLINGS[unit].values())).split()[0] for name, unit in UNITS.items()}
"""The same units as plain text spells them."""
CUSTOMARY = SI | {n: x.shown_in for n, x in INPUTS.items() if x.shown_in and x.unit != "1"}
"""The units that messages use."""

_AMOUNT = re.compile(r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*([^\d,.].*)?", re.DOTALL)
# A bare number outside these sizes is more likely in a customary unit than in SI.
_BARE = {
    "fz": (20.0, math.inf),
    "kappa": (0.0, 1.0),
    "alpha": (0.0, 0.35),
    "gamma": (0.0, 0.35),
    "pressure": (5e3, math.inf),
    "temperature": (240.0, math.inf),
}
_EXAMPLES = {
    "N": "4000N",
    "1": "5%",
    "Pa": "220kPa",
    "m/s": "60km/h",
    "s": "90s",
    "m": "205mm",
    "rad": "2deg",
    "K": "60C",
}


def plain(unit: str) -> str:
    """A unit without the punctuation that varies between files: 'N·m' and 'N-m' give 'nm'."""
    return re.sub(
        r"[\s\-–—−·⋅・•∙‧*^._\[\](){}【】]", "", unicodedata.normalize("NFKC", unit).casefold()
    )


_SYMBOLS = {
    name: {
        plain(word): symbol for symbol, words in _SPELLINGS[unit].items() for word in words.split()
    }
    for name, unit in UNITS.items()
}


def is_unit_of(name: str, unit: str) -> bool:
    return plain(unit) in _SYMBOLS[name]


def is_foreign(name: str, unit: str) -> bool:
    """Whether this is a known unit, but of another dimension than the quantity `name`."""
    return not is_unit_of(name, unit) and any(is_unit_of(other, unit) for other in UNITS)


def factor(name: str, unit: str) -> float:
    """The size in SI of a unit of the quantity `name`. A blank unit counts as SI."""
    if not plain(unit):
        return 1.0
    if not is_unit_of(name, unit):
        known = ", ".join(words.split()[0] for words in _SPELLINGS[UNITS[name]].values())
        remedy = keyword("units", {name: "UNIT"})
        raise InputError(f"{unit[:40]!r} is not a unit of {name}; use " + remedy + f" with {known}")
    return SIZES[_SYMBOLS[name][plain(unit)]]


def to_si(name: str, unit: str, values: Any) -> Any:
    """Values of the quantity `name` in SI. Unlike `factor`, it allows for the zero of °C and °F."""
    scaled, zero = values * factor(name, unit), _zero(name, unit)
    return scaled + zero if zero else scaled


def from_si(name: str, unit: str, values: Any) -> Any:
    return (values - _zero(name, unit)) / factor(name, unit)


def _zero(name: str, unit: str) -> float:
    return ZEROS.get(_SYMBOLS[name].get(plain(unit), ""), 0.0)


def amount(name: str, value: float | str) -> float:
    """A number in SI, or text such as '4kN', as a number in SI."""
    example = f"as in {_EXAMPLES.get(UNITS[name], '1' + SI[name])!r}"
    match = _AMOUNT.fullmatch(value) if isinstance(value, str) else None
    size = float(match[1]) if match else float(value) if isinstance(value, Real) else math.nan
    if not abs(size) < 1e30:
        raise InputError(f"{name} takes a number and its unit, {example}, not {value!r}")
    unit = match and match[2]
    if unit and not is_unit_of(name, unit):
        raise InputError(f"{unit!r} is not a unit of {name}; write it {example}")
    low, high = _BARE.get(name, (0.0, math.inf))
    if size and not unit and not low <= abs(size) <= high:
        raise InputError(f"{name}={value} is unlikely in {SI[name]}; add its unit, {example}")
    return to_si(name, unit or "", size)


def unit_of_amount(value: float | str) -> str:
    """The unit in text such as '4kN'."""
    match = _AMOUNT.fullmatch(str(value))
    return (match and match[2]) or ""


def symbol(name: str, unit: str) -> str:
    """The spelling that messages use for a unit of the quantity `name`."""
    return _SPELLINGS[UNITS[name]][_SYMBOLS[name][plain(unit)]].split()[0]


def shown(name: str, *values: float) -> str:
    """SI values as an engineer would say them, such as '0, 2, 4 deg'."""
    unit = CUSTOMARY[name]
    sizes = (from_si(name, unit, value) for value in values)
    digits = {"deg": 1, "°C": 1, "ratio": 3}.get(unit, 9)
    figures = (as_text(round(size, digits), 4) for size in sizes)
    return f"{', '.join(figures)} {unit}".removesuffix(" ratio")


def require_quantities(given: Iterable[str], allowed: tuple[str, ...]) -> None:
    for name in given:
        if name not in allowed:
            raise InputError(f"unknown quantity {name!r} here; choose from {', '.join(allowed)}")
