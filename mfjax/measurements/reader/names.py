"""The names that people give their columns."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from mfjax.measurements import units
from mfjax.measurements.container import COLUMNS
from mfjax.measurements.units import FRICTIONS
from mfjax.models.quantities import CHANNELS

MEASURED = (*CHANNELS, *FRICTIONS)
"""The quantities that a curve may show."""

# Each quantity's names, without case, spaces or punctuation. TYDEX's keywords are among them.
_NAMES = {
    "fz": "fz load verticalload normalload verticalforce normalforce forcez zforce fzw radlast",
    "kappa": "kappa κ sl slipratio longitudinalslip longslip longitudinalslipratio",
    "alpha": "alpha α sa slipangle sideslipangle slipangl schräglaufwinkel",
    "gamma": "gamma γ ia camber camberangle inclination inclinationangle inclangl inclangle sturz",
    "pressure": "pressure inflationpressure inflation inflpres",
    "vx": "vx longvel forwardspeed longitudinalspeed longitudinalvelocity",
    "temperature": "temperature temp treadtemperature treadtemp treadsurfacetemperature trdtemp "
    "surfacetemperature surfacetemp ttread tsti tstc tsto reifentemperatur",
    "fx": "fx longitudinalforce longforce tractiveforce forcex xforce fxw",
    "fy": "fy lateralforce latforce sideforce corneringforce forcey yforce fyw seitenkraft",
    "mz": "mz aligningmoment aligningtorque selfaligningmoment selfaligningtorque sat momentz mzw",
    "mx": "mx overturningmoment overturningcouple momentx mxw",
    "my": "my rollingresistancemoment rollingmoment momenty myw",
    "time": "time et elapsedtime runtime",
    "sweep": "sweep sweepid sweepnumber",
}
_FRICTION_WORDS = (
    "mu μ cof friction frictioncoefficient frictioncoeff frictioncoef coefficientoffriction "
    "frictionalcoefficient forcecoefficient adhesioncoefficient reibwert kraftschluss"
).split()
_NAMES["mu"] = " ".join([*_FRICTION_WORDS, "normalizedforce normalisedforce"])
for _axis, _directions in ("x", "longitudinal long braking brake"), ("y", "lateral lat side"):
    _forces = _NAMES[f"f{_axis}"].split()
    _NAMES[f"mu_{_axis}"] = " ".join(
        [
            f"nf{_axis}",
            *(force + load for force in _forces for load in _NAMES["fz"].split()),
            *(word + force for word in ("normalized", "normalised", "norm") for force in _forces),
            *(a + b for a in _FRICTION_WORDS for b in (_axis, *_directions.split())),
            *(b + a for a in _FRICTION_WORDS for b in _directions.split()),
        ]
    )
# These may mean something else, so they yield to a name above and need a unit that suits.
_WEAK_NAMES = {
    "fz": "fzh fn",
    "kappa": "sr slip sx lambda λ brakeslip brakingslip",
    "alpha": "slip sideslip",
    "pressure": "p press",
    "vx": "v speed velocity roadspeed beltspeed trajvelw",
    "fx": "fxh fxc brakingforce brakeforce drivingforce driveforce",
    "fy": "fyh",
    "loaded_radius": "rl loadedradius radiusloaded rloaded dstgrwhc",
    "effective_radius": "re reff effectiveradius rollingradius effectiverollingradius "
    "dynamicradius dynamicrollingradius krolrad",
    "time": "t timestamp",
    "temperature": "t",
    "weight": "weight",
}
_PLACES = {
    "wheel": ["", "all"],
    "front": ["front", "f"],
    "rear": ["rear", "r"],
    "fl": ["fl", "lf", "frontleft", "leftfront"],
    "fr": ["fr", "rf", "frontright", "rightfront"],
    "rl": ["rl", "lr", "rearleft", "leftrear"],
    "rr": ["rr", "rearright", "rightrear"],
}
_SPINS = """wheelspeed wheelspeeds whlspd wheelspd wspd vwheel omegawheel omegawheels omega spin
speed wheelangularspeed wheelangularvelocity wheelvelocity wheelrpm whlspeed wspeed spd wheelvel
raddrehzahl radgeschwindigkeit"""
_WEAK_SPINS = "wheelrotspeed wheelrotationspeed wheelrotationalspeed nwheel wheel whl ws wss v"


def _wheel_names(spins: str, places: Iterable[str]) -> dict[str, str]:
    """The place may stand before, after or inside the name, as in 'Wheel FL Speed'."""
    return {
        f"{place}_speed": " ".join(
            word
            for spin in spins.split()
            for mark in _PLACES[place]
            for word in (
                spin + mark,
                mark + spin,
                re.sub("^wheel|^whl|$", rf"\g<0>{mark}", spin, count=1),
            )
            if "wheel" in word or mark
        )
        for place in places
    }


_SIGNALS = {
    "time": _NAMES["time"] + " t",
    "run": "run runid runnumber",
    "vx": _NAMES["vx"] + " velx velocityx xvelocity linearx twistlinearx lngvel",
    "vy": "vy vely velocityy yvelocity latvel lateralspeed lateralvelocity lineary twistlineary",
    "speed": "speed groundspeed gpsspeed vehiclespeed carspeed",
    "yaw_rate": "yawrate r wz ωz omegaz psidot dpsi yawvelocity yawspeed gyroyawvelocity gierrate",
    "steer": "steer delta δ deltaf wheelangle roadwheelangle frontwheelangle",
    "steering_wheel": "steeringwheel steeringwheelangle swa handwheelangle handwheel deltasw "
    "steeringwheelposition asteerwheel steerwhlang lenkradwinkel",
    "sideslip": "sideslip sideslipangle beta β bodyslipangle bodyslip slipcog schwimmwinkel",
    "ax": "ax accx accelx accelerationx longacc lonacc longaccel longitudinalacceleration glong "
    "gforcelong axcg inlineacc longitudinalacc longitudinalaccel accellongitudinal "
    "accelerationlongitudinal longitudinalg",
    "ay": "ay accy accely accelerationy latacc lataccel lateralacceleration glat gforcelat aycg "
    "lateralacc lateralaccel accellateral accelerationlateral lateralg",
    "x": "x posx positionx",
    "y": "y posy positiony",
    "yaw": "yaw psi ψ yawangle",
} | _wheel_names(_SPINS, _PLACES)
# A signal that a logger derives, as from its satellite receiver, yields to a sensor's own.
_WEAK_SIGNALS = {
    "time": "timestamp stamp utctime",
    "vx": "u",
    "speed": "v velocity corrspeed",
    "yaw_rate": "omega rimu gyroz angularvelocityz angularz twistangularz gpsgyro",
    "steer": "steering steeringangle steerangle steeredangle asteer drivesteeringangle",
    "sideslip": "slipangle",
    "ax": "aximu imuax linearaccelerationx gpslonacc xaccel",
    "ay": "ayimu imuay linearaccelerationy gpslatacc yaccel",
    "yaw": "heading theta",
} | _wheel_names(_WEAK_SPINS, ("fl", "fr", "rl", "rr"))
# In ROS these hold what the car was told to do, or an acceleration under the names of a speed.
_NO_MOTION = re.compile(
    r"(?i)(?<![a-z])(cmd|command|commands|desired|target|setpoint|ref|reference|drive|accel)[./_]"
)
_BRACKETED = re.compile(r"(.*)[\[({]([^\[({]*)[\])}]\W*", re.DOTALL)
_LONGEST = 80
_TIRE_ID = re.compile(
    r"(test)?(t[iy]re|reifen|specimen)s?"
    r"(id|no|nr|num|number|nummer|index|name|label|code|serial(no|number)?|sn|model|type|size)?"
)


@dataclass(frozen=True)
class Meaning:
    quantity: str
    unit: str
    weak: bool


def _by_word(table: dict[str, str]) -> dict[str, list[str]]:
    by_word: dict[str, list[str]] = {}
    for name, words in table.items():
        for word in dict.fromkeys(words.split()):
            by_word.setdefault(word, []).append(name)
    return by_word


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The quantities of one kind of table, and the words that name them."""

    quantities: tuple[str, ...]
    strong: dict[str, list[str]]
    weak: dict[str, list[str]]
    filler: str
    """A pattern for the words of a header that add nothing to its meaning."""
    examples: tuple[str, ...]
    """Quantities that every such table has, for messages."""
    has_paths: bool = False
    """Whether a header may be the path of a message's field, as in '/odom/twist/linear/x'."""


TIRE_TEST = Vocabulary(
    (*COLUMNS, *FRICTIONS),
    _by_word(_NAMES),
    _by_word(_WEAK_NAMES),
    "t[iy]re|wheel|measured",
    ("fz", "fy"),
)
DRIVING_LOG = Vocabulary(
    tuple(units.SIGNALS),
    _by_word(_SIGNALS),
    _by_word(_WEAK_SIGNALS),
    "vehicle|car|chassis|cg|cog|measured|field",
    ("vx", "yaw_rate"),
    has_paths=True,
)


def squeezed(text: str) -> str:
    """Text without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


@lru_cache(4096)
def meanings(header: str, words: Vocabulary = TIRE_TEST) -> tuple[Meaning, ...]:
    """What a header may stand for. Only its unit tells whether a 'slip' is a ratio or an angle."""
    header = " ".join(header.split())
    if len(header) > _LONGEST:
        return ()
    if words.has_paths and re.fullmatch(r"[%/]\w+([./]\w+)*|\w+([./]\w+){2,}", header):
        # A path is named by its longest known end. One letter alone would be any vector's part.
        fields = re.split("[./]", header.lstrip("%/"))
        ends = (" ".join(fields[first:]) for first in range(len(fields)))
        if found := next(filter(None, (_named(end, "", words) for end in ends if end[1:])), ()):
            is_motion = found[0].quantity in ("vx", "vy", "speed", "yaw_rate")
            return () if is_motion and _NO_MOTION.search(header) else found
    stem, unit = split_unit(header)
    if not re.search("[%°º]", stem) and (of_stem := _named(stem, unit, words)):
        # A last 'in' is a length's unit, and otherwise leads to the unit in the next row.
        if re.search(r"(?i)[ _]in$", header) and units.is_unit_of(of_stem[0].quantity, "in"):
            return _named(stem, "in", words)
        # In 'Slip angle (SA)' the brackets hold a second name.
        return (
            _named(header, "", words) if squeezed(unit) and _named(header, "", words) else of_stem
        )
    for gap in re.finditer(r"[\s_\-/,.:]+|(?=[%°º])", header):
        stem, unit = header[: gap.start()], header[gap.end() :]
        if suited := [m for m in _named(stem, unit, words) if units.is_unit_of(m.quantity, unit)]:
            return tuple(suited)
    # 'Fy/Fx' and 'Fz 2' hold more than a name.
    return () if re.search(r"[/%°]", header) else _named(header, "", words)


def names_tires(header: str) -> bool:
    """Whether a header plainly says that its column tells tires apart, as 'Tire ID' does."""
    return bool(_TIRE_ID.fullmatch(squeezed(header[:_LONGEST])))


def is_weak(header: str) -> bool:
    return any(meaning.weak for meaning in meanings(header))


def unit_in(header: str, name: str) -> str:
    """The unit in any header of the quantity `name`, such as 'SideForce_kN'."""
    if unit := split_unit(header)[1]:
        return unit if units.is_unit_of(name, unit) or not meanings(unit) else ""
    *stem, last = re.split(r"[\s_]", header)
    return last if stem and last != "1" and units.is_unit_of(name, last) else ""


def split_unit(header: str) -> tuple[str, str]:
    """Split a header into its name and unit, so that 'Fz [kN]' gives 'Fz ' and 'kN'."""
    match = _BRACKETED.fullmatch(header[: 4 * _LONGEST])
    return (match[1], match[2].strip().removeprefix("in ")) if match else (header, "")


def _named(stem: str, unit: str, words: Vocabulary) -> tuple[Meaning, ...]:
    spaced = stem.replace("_", " ").casefold().strip()
    word = squeezed(re.sub(rf"\b({words.filler}|in$)\b", "", spaced))
    if word in words.weak:
        return tuple(Meaning(name, unit, True) for name in words.weak[word])
    # A name may stand beside its symbol, as in 'Lateral force Fy'. But 'deltadelta' is a change.
    halves = ((word[:cut], word[cut:]) for cut in range(1, len(word)))
    parts = [(a, b) for a, b in halves if split_unit(stem)[1] or a not in (b, "delta", "δ")]
    for first, second in [(word, word), *parts]:
        if first in words.strong and second in words.strong:
            both = {*words.strong[first], *words.strong[second]}
            # In 'Friction mu_y' the symbol adds the direction.
            if len(both) == 1 or (len(both) == 2 and "mu" in both and both < set(FRICTIONS)):
                return (Meaning(max(both), unit, False),)
    return ()
