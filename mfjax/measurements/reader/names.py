"""The names that people give their columns."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from mfjax.errors import first_few
from mfjax.measurements import units
from mfjax.measurements.container import COLUMNS
from mfjax.measurements.reader.run import MOST_COLUMNS
from mfjax.measurements.units import FRICTIONS
from mfjax.models.quantities import CHANNELS

MEASURED = (*CHANNELS, *FRICTIONS)
"""The quantities that a curve may show."""

# Each quantity's names, without case, spaces or punctuation. TYDEX's keywords are among them.
_NAMES = {
    "fz": "fz load verticalload normalload verticalforce normalforce forcez zforce fzw",
    "kappa": "kappa κ sl slipratio longitudinalslip longslip longitudinalslipratio",
    "alpha": "alpha α sa slipangle sideslipangle slipangl",
    "gamma": "gamma γ ia camber camberangle inclination inclinationangle inclangl inclangle",
    "pressure": "pressure inflationpressure inflation inflpres",
    "vx": "vx longvel forwardspeed longitudinalspeed longitudinalvelocity",
    "temperature": "temperature temp treadtemperature treadtemp treadsurfacetemperature trdtemp "
    "surfacetemperature surfacetemp ttread tsti tstc tsto",
    "fx": "fx longitudinalforce longforce tractiveforce forcex xforce fxw",
    "fy": "fy lateralforce latforce sideforce corneringforce forcey yforce fyw",
    "mz": "mz aligningmoment aligningtorque selfaligningmoment selfaligningtorque sat momentz mzw",
    "mx": "mx overturningmoment overturningcouple momentx mxw",
    "my": "my rollingresistancemoment rollingmoment momenty myw",
    "time": "time et elapsedtime runtime",
    "sweep": "sweep sweepid sweepnumber",
}
# The same in simplified Chinese, traditional Chinese, Japanese and German.
_TRANSLATED = {
    "fz": """垂直载荷 垂向载荷 法向载荷 径向载荷 载荷 垂直负荷 垂向负荷 负荷 垂直力 垂向力 法向力
        径向力 试验载荷 试验负荷 轮荷
        垂直載荷 垂向載荷 載荷 垂直負荷 負荷 垂直負載 負載 正向力 輪荷
        荷重 垂直荷重 接地荷重 鉛直荷重 上下荷重 輪荷重 上下力 鉛直力 負荷荷重 試験荷重 荷重w
        radlast reifenlast
        vertikalkraft vertikallast normalkraft aufstandskraft radaufstandskraft""",
    "kappa": """滑移率 纵向滑移率 纵滑率 滑转率 滑动率
        縱向滑移率 縱滑率 滑轉率 滑動率 滑差率
        スリップ率 スリップ比 すべり率 滑り率 すべり比
        längsschlupf umfangsschlupf""",
    "alpha": """侧偏角 侧偏角度 侧滑角 滑移角
        側偏角 側偏角度 側滑角
        スリップ角 スリップ角度 スリップアングル 横すべり角 横滑り角 すべり角 滑り角
        schräglaufwinkel schräglauf""",
    "gamma": """外倾角 外倾角度 外倾 侧倾角 倾角
        外傾角 外傾角度 外傾 側傾角 傾角
        キャンバ キャンバー キャンバ角 キャンバー角 キャンバ角度 キャンバー角度 キャンバーアングル
        対地キャンバ角 対地キャンバー角 sturz sturzwinkel radsturz""",
    "pressure": """胎压 气压 充气压力 充气气压 试验气压 内压
        胎壓 氣壓 充氣壓力 內壓
        空気圧 内圧
        reifendruck fülldruck reifenfülldruck innendruck reifeninnendruck reifenluftdruck""",
    "vx": """纵向速度 前进速度
        縱向速度 前進速度
        前後速度
        längsgeschwindigkeit""",
    "temperature": """温度 胎温 胎面温度 表面温度
        溫度 胎溫 胎面溫度 表面溫度
        トレッド温度
        temperatur reifentemperatur laufflächentemperatur""",
    "fx": """纵向力 纵力
        縱向力 縱力
        前後力 縦力 制駆動力
        längskraft umfangskraft""",
    "fy": """侧向力 横向力 侧偏力 侧力
        側向力 橫向力 側偏力 側力
        横力 サイドフォース コーナリングフォース
        seitenkraft querkraft seitenführungskraft""",
    "mz": """回正力矩 自回正力矩 回正扭矩
        回正扭力 自動回正力矩
        セルフアライニングトルク アライニングトルク セルフアライニングモーメント 復元トルク
        rückstellmoment""",
    "mx": """翻转力矩 倾覆力矩 侧倾力矩
        翻轉力矩 傾覆力矩 翻覆力矩
        オーバーターニングモーメント 転倒モーメント
        kippmoment sturzmoment""",
    "my": """滚动阻力矩 滚动阻力力矩 滚阻力矩
        滾動阻力矩 滾動阻力力矩
        転がり抵抗モーメント
        rollwiderstandsmoment""",
    "time": "时间 時間 経過時間 時刻 zeit",
}
_NAMES = {name: f"{words} {_TRANSLATED.get(name, '')}" for name, words in _NAMES.items()}
_FRICTION_WORDS = (
    "mu μ cof friction frictioncoefficient frictioncoeff frictioncoef coefficientoffriction "
    "frictionalcoefficient forcecoefficient adhesioncoefficient reibwert kraftschluss "
    "reibbeiwert reibungskoeffizient kraftschlussbeiwert 摩擦系数 附着系数 摩擦係數 附著係數 "
    "摩擦係数 力系数 力係數 力係数"
).split()
_NAMES["mu"] = " ".join([*_FRICTION_WORDS, "normalizedforce normalisedforce"])
for _axis, _directions in (
    ("x", "longitudinal long braking brake längs 纵向 縱向 前後 縦 制动 制動"),
    ("y", "lateral lat side quer seiten 侧向 横向 側向 橫向 横"),
):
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
    "kappa": "sr slip sx lambda λ brakeslip brakingslip schlupf bremsschlupf antriebsschlupf "
    "滑移 制动滑移率 制動滑移率 制動スリップ率",
    "alpha": "slip sideslip",
    "gamma": "ca",
    "pressure": "p press druck luftdruck 压力 壓力 圧力",
    "vx": "v speed velocity roadspeed beltspeed trajvelw geschwindigkeit fahrgeschwindigkeit "
    "trommelgeschwindigkeit 速度 车速 转鼓速度 試驗速度 试验速度 車速 試験速度 走行速度 ドラム速度",
    "fx": "fxh fxc brakingforce brakeforce drivingforce driveforce bremskraft "
    "antriebskraft 制动力 驱动力 制動力 驅動力 駆動力",
    "fy": "fyh cf",
    "loaded_radius": "rl loadedradius radiusloaded rloaded dstgrwhc 负荷半径 加载半径 負荷半徑 "
    "負荷半径 荷重半径",
    "effective_radius": "re reff effectiveradius rollingradius effectiverollingradius "
    "dynamicradius dynamicrollingradius krolrad rollradius abrollradius 滚动半径 有效滚动半径 "
    "滾動半徑 有效滾動半徑 転がり半径 有効転がり半径",
    "time": "t timestamp",
    "temperature": "t",
    "weight": "weight",
}
_PLACES = {
    "wheel": ["", "all"],
    "front": ["front", "f", "vorne", "vorn", "va", "前"],
    "rear": ["rear", "r", "hinten", "ha", "后", "後"],
    "fl": ["fl", "lf", "frontleft", "leftfront", "vl", "vornelinks", "左前", "前左"],
    "fr": ["fr", "rf", "frontright", "rightfront", "vr", "vornerechts", "右前", "前右"],
    "rl": ["rl", "lr", "rearleft", "leftrear", "hl", "hintenlinks", "左后", "后左", "左後", "後左"],
    "rr": ["rr", "rearright", "rightrear", "hr", "hintenrechts", "右后", "后右", "右後", "後右"],
}
_SPINS = """wheelspeed wheelspeeds whlspd wheelspd wspd vwheel omegawheel omegawheels omega spin
speed wheelangularspeed wheelangularvelocity wheelvelocity wheelrpm whlspeed wspeed spd wheelvel
raddrehzahl radgeschwindigkeit 轮速 轮轮速 车轮速度 轮转速
輪速 輪輪速 輪轉速 車輪速 車輪速度 輪速度"""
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
    "vx": _NAMES["vx"] + " velx velocityx xvelocity linearx twistlinearx lngvel 纵向车速 縱向車速",
    "vy": "vy vely velocityy yvelocity latvel lateralspeed lateralvelocity lineary twistlineary "
    "quergeschwindigkeit 侧向速度 横向速度 侧向车速 横向车速 側向速度 橫向速度 横速度",
    "speed": "speed groundspeed gpsspeed vehiclespeed carspeed fahrgeschwindigkeit "
    "fahrzeuggeschwindigkeit 车速 車速 gps车速 gps車速 gps速度",
    "yaw_rate": "yawrate r wz ωz omegaz psidot dpsi yawvelocity yawspeed gyroyawvelocity gierrate "
    "giergeschwindigkeit gierwinkelgeschwindigkeit 横摆角速度 横摆率 偏航角速度 橫擺角速度 橫擺率 "
    "横摆角速率 偏航角速率 偏航率 ヨーレート ヨーレイト ヨー角速度",
    "steer": "steer delta δ deltaf wheelangle roadwheelangle frontwheelangle radlenkwinkel "
    "前轮转角 前轮转向角 车轮转角 前輪轉角 前輪轉向角 前輪舵角 実舵角 タイヤ切れ角",
    "steering_wheel": "steeringwheel steeringwheelangle swa handwheelangle handwheel deltasw "
    "steeringwheelposition asteerwheel steerwhlang lenkradwinkel 方向盘转角 转向盘转角 "
    "方向盘角度 方向盤轉角 方向盤角度 ハンドル角 ハンドル舵角 ステアリングホイール角",
    "sideslip": "sideslip sideslipangle beta β bodyslipangle bodyslip slipcog schwimmwinkel "
    "质心侧偏角 質心側偏角 車身側滑角 車体スリップ角 車体すべり角 車体横すべり角 車体横滑り角",
    "ax": "ax accx accelx accelerationx longacc lonacc longaccel longitudinalacceleration glong "
    "gforcelong axcg inlineacc longitudinalacc longitudinalaccel accellongitudinal "
    "accelerationlongitudinal longitudinalg längsbeschleunigung 纵向加速度 縱向加速度 前後加速度 "
    "alängs 前後g",
    "ay": "ay accy accely accelerationy latacc lataccel lateralacceleration glat gforcelat aycg "
    "lateralacc lateralaccel accellateral accelerationlateral lateralg querbeschleunigung "
    "aquer 侧向加速度 横向加速度 側向加速度 橫向加速度 横加速度 左右加速度 横g 左右g",
    "x": "x posx positionx xkoordinate x坐标 x座標 x位置",
    "y": "y posy positiony ykoordinate y坐标 y座標 y位置",
    "yaw": "yaw psi ψ yawangle gierwinkel 横摆角 橫擺角 偏航角 ヨー角",
} | _wheel_names(_SPINS, _PLACES)
# A signal that a logger derives, as from its satellite receiver, yields to a sensor's own.
_WEAK_SIGNALS = {
    "time": "timestamp stamp utctime zeitstempel 采样时间 时间戳 時間戳",
    "vx": "u",
    "speed": "v velocity corrspeed geschwindigkeit 速度",
    "yaw_rate": "omega rimu gyroz angularvelocityz angularz twistangularz gpsgyro",
    "steer": "steering steeringangle steerangle steeredangle asteer drivesteeringangle "
    "lenkwinkel 转向角 轉向角 舵角 操舵角 ステアリング角 ステアリング舵角",
    "sideslip": "slipangle 侧偏角 側偏角 側滑角 スリップ角 横すべり角 横滑り角",
    "ax": "aximu imuax linearaccelerationx gpslonacc xaccel",
    "ay": "ayimu imuay linearaccelerationy gpslatacc yaccel",
    "yaw": "heading theta 航向角",
} | _wheel_names(_WEAK_SPINS, ("fl", "fr", "rl", "rr"))
# In ROS these hold what the car was told to do, or an acceleration under the names of a speed.
_NO_MOTION = re.compile(
    r"(?i)(?<![a-z])(cmd|command|commands|desired|target|setpoint|ref|reference|drive|accel)[./_]"
)
_BRACKETED = re.compile(r"(.*)[\[({]([^\[({]*)[\])}][^\w%°]*", re.DOTALL)
_ENCLOSED = re.compile(r"[\[({<]([^\[({<\])}>]*)[\])}>]")
_BEFORE_UNIT = re.compile(r"^(in |(unit|einheit|[单單単]位) ?[:=] ?)", re.IGNORECASE)
_GAP = re.compile(r"[\s_\-/,.:]+|(?=[%°])|(?<=[\u3041-\u9fff])(?=[a-zA-Z])")
"""What may stand between a name and its unit. Chinese and Japanese need nothing."""
_SIGNS = str.maketrans("º˚【】〔〕〈〉《》「」『』、", "°°[][][][][][],")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_AS_MEASURED = r"\b(measured|ist)\b|^[实實実][际際测測]"
_LONGEST = 80
_TIRE_ID = re.compile(
    r"(test)?(t[iy]re|reifen|specimen|轮胎|輪胎|タイヤ|试样|試樣|供試体)s?"
    r"(id|no|nr|num|number|nummer|index|name|label|code|serial(no|number)?|sn|model|type|size|typ"
    r"|[编編序型][号號]|番号|名称?|名稱|[规規]格|サイズ)?"
)


@dataclass(frozen=True)
class Meaning:
    quantity: str
    unit: str
    weak: bool


def _by_word(table: dict[str, str]) -> dict[str, list[str]]:
    by_word: dict[str, list[str]] = {}
    for name, words in table.items():
        for word in dict.fromkeys(words.translate(_UMLAUTS).split()):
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
    rf"\b(t[iy]re|wheel|reifen)\b|^(轮胎|輪胎|车轮|車輪|タイヤ)|{_AS_MEASURED}",
    ("fz", "fy"),
)
DRIVING_LOG = Vocabulary(
    tuple(units.SIGNALS),
    _by_word(_SIGNALS),
    _by_word(_WEAK_SIGNALS),
    rf"\b(vehicle|car|chassis|cg|cog|field|fahrzeug|fzg)\b|^(车辆|整车|車輛|車両)|{_AS_MEASURED}",
    ("vx", "yaw_rate"),
    has_paths=True,
)


def normal(text: str) -> str:
    """Text with plain letters, signs and spaces in place of their full-width and other forms."""
    return " ".join(unicodedata.normalize("NFKC", text.translate(_SIGNS)).split())


def listing(headers: Iterable[str]) -> str:
    """Every header, for a message. Any of them may be the one that the user needs."""
    return first_few([header[:_LONGEST] for header in headers], MOST_COLUMNS)


def squeezed(text: str) -> str:
    """Text without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold().translate(_UMLAUTS))


@lru_cache(4096)
def meanings(header: str, words: Vocabulary = TIRE_TEST) -> tuple[Meaning, ...]:
    """What a header may stand for. Only its unit tells whether a 'slip' is a ratio or an angle."""
    header = normal(header[: 4 * _LONGEST])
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
    if not re.search(r"[%°]|[\W_]度$", stem) and (of_stem := _named(stem, unit, words)):
        # A last 'in' is a length's unit, and otherwise leads to the unit in the next row.
        if re.search(r"(?i)[ _]in$", header) and units.is_unit_of(of_stem[0].quantity, "in"):
            return _named(stem, "in", words)
        # In 'Slip angle (SA)' the brackets hold a second name. In '侧偏角(度)' they hold a unit.
        is_unit = not squeezed(unit) or (
            len(of_stem) == 1 and units.is_unit_of(of_stem[0].quantity, unit)
        )
        return of_stem if is_unit else _named(header, "", words) or of_stem
    for gap in _GAP.finditer(header):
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
    header = normal(header[: 4 * _LONGEST])
    enclosed = [_BEFORE_UNIT.sub("", x.strip()) for x in _ENCLOSED.findall(header)[::-1]]
    # A hyphen or a point may lead to an index or a direction, as in 'F-N'.
    gaps = [x for x in _GAP.finditer(header) if x.start() and x[0] not in ("-", ".")]
    # Two words may follow the unit, as in 'Fz_kN_avg'. There 'in' is a word itself.
    inner = (header[x.end() : y.start()] for x in gaps for y in gaps[-2:][::-1])
    bare = chain((header[x.end() :] for x in gaps), (x for x in inner if x != "in"))
    parts = chain(enclosed, () if split_unit(header)[1] else (x for x in bare if x != "1"))
    unknown = next((x for x in enclosed[:1] if not meanings(x)), "")
    return next((x for x in parts if units.is_unit_of(name, x)), unknown)


def units_of_title(title: str) -> list[str]:
    """The words that may be the unit of a whole table, as in 'Forces in kgf', but not '400 kgf'."""
    words = re.findall(r"[\d.]+|[a-zA-Z°][a-zA-Z·/-]*|[^\W\da-zA-Z]+|\n", title[:2000])
    around = zip(["", *words], words, [*words[1:], ""], strict=False)
    return [x for before, x, after in around if not re.search(r"\d", before + after)]


def split_unit(header: str) -> tuple[str, str]:
    """Split a header into its name and unit, so that 'Fz [kN]' gives 'Fz ' and 'kN'."""
    match = _BRACKETED.fullmatch(normal(header[: 4 * _LONGEST]))
    return (match[1], _BEFORE_UNIT.sub("", match[2].strip())) if match else (header, "")


def _named(stem: str, unit: str, words: Vocabulary) -> tuple[Meaning, ...]:
    spaced = stem.replace("_", " ").casefold().strip()
    word = squeezed(re.sub(rf"{words.filler}|\bin$", "", spaced))
    if word in words.weak:
        return tuple(Meaning(name, unit, True) for name in words.weak[word])
    # A name may stand beside its symbol, as in 'Lateral force Fy'. But 'deltadelta' is a change.
    halves = ((word[:cut], word[cut:]) for cut in range(1, len(word)))
    has_brackets = split_unit(stem)[1]
    parts = [(a, b) for a, b in halves if has_brackets or a not in (b, "delta", "δ")]
    for first, second in [(word, word), *parts]:
        if first in words.strong and second in words.strong:
            both = {*words.strong[first], *words.strong[second]}
            # In 'Friction mu_y' the symbol adds the direction.
            if len(both) == 1 or (len(both) == 2 and "mu" in both and both < set(FRICTIONS)):
                return (Meaning(max(both), unit, False),)
    # Its symbol may be a vague one, as in 'Pressure p'. But 'VSpeed' is a vertical speed.
    for first, second in parts:
        name, symbol = (second, first) if first.isascii() > second.isascii() else (first, second)
        meant = set(words.strong.get(name) or words.weak.get(name, []))
        meant &= set(words.weak.get(symbol) or words.strong.get(symbol, []))
        if len(meant) == 1 and len(name.encode()) > 2 * len(symbol.encode()):
            return (Meaning(meant.pop(), unit, name in words.weak),)
    return ()
