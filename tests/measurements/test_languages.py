"""Names, units and code pages of Chinese, Japanese and German tables."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import mfjax
from mfjax import files
from mfjax.measurements.reader import names
from mfjax.measurements.reader.driving import Signals
from mfjax.measurements.reader.options import ReadOptions

FILES = Path(__file__).parents[1] / "data" / "files"
ROWS = (FILES / "zh_utf-8-sig.csv").read_text("utf-8-sig").partition("\n")[2]
LEVELS = {"fz": [2e3, 4e3, 6e3], "gamma": np.radians([0, 3]), "pressure": [200e3, 250e3]}
CODE_PAGES = ("gbk", "big5", "cp932", "euc-jp")


def assert_whole(data):
    assert len(data) == 360 and (data.fy[1], data.mz[1]) == (-485.2993, 7.2046)
    assert data.alpha[1] == pytest.approx(np.radians(0.8136))
    for name, levels in LEVELS.items():
        np.testing.assert_allclose(np.unique(getattr(data, name)), levels)


@pytest.mark.parametrize("name", ["zh_utf-8-sig", "zh_sym_utf-8", "zh_gbk", "zh_part_gbk"])
def test_one_encoding_suits_chinese_files_with_and_without_unicode(name):
    assert_whole(mfjax.read(FILES / f"{name}.csv", encoding="gbk"))
    if "gbk" in name:
        with pytest.raises(mfjax.InputError, match=r"garbled.*encoding='gbk'"):
            mfjax.read(FILES / f"{name}.csv")
    else:
        assert_whole(mfjax.read(FILES / f"{name}.csv"))


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        (
            "侧偏角（度）,垂向载荷（牛）,横向力【N】,外倾角/°,回正力矩（牛·米）,轮胎气压（千帕）",
            "gbk",
        ),
        ("侧偏角deg,载荷N,Fy侧向力/N,外倾角deg,回正力矩Nm,胎压kPa", "gb18030"),
        ("側偏角(度),垂直負荷(N),側向力(N),外傾角(度),回正力矩(Nm),胎壓(kPa)", "big5"),
        ("スリップ角[deg],荷重[N],横力[N],ｷｬﾝﾊﾞｰ角[°],SAT[N・m],タイヤ空気圧[kPa]", "cp932"),
        ("ＳＡ（ｄｅｇ）,Ｆｚ（Ｎ）,Ｆｙ［Ｎ］,ＩＡ　ｄｅｇ,Ｍｚ／Ｎｍ,Ｐ（ｋＰａ）", "gbk"),
        ("SA,Fz,Fy,IA,Mz,P\n度,牛顿,牛顿,度,牛米,千帕", "gbk"),
        ("侧偏角/度,载荷/牛,侧向力/牛,外倾角 度,回正力矩/(N·m),胎压/千帕", "gbk"),
        ("侧偏角（SA）/°,实际负荷(单位：N),侧向力(N),倾角(IA)°,Mz(Nm),试验气压(kPa)", "gbk"),
        ("SA(゜),Fz(N),CF(N),CA(ﾟ),SAT(Nm),内圧(kPa)", "cp932"),
        ("SA(°),Fz(N),Fy(N),IA(°),Mz(Nm),P(kPa)", "gbk"),
        ("SA(deg),Fz(N),Fy(N),IA(deg),Mz(Nm),胎压(kPa)", "gbk"),  # it is valid UTF-8 too
        ("SA(deg),Fz(N),Fy(N),γ(deg),Mz(Nm),P(kPa)", "big5"),
        ("SA(deg),Fz(N),Fy(N),γ(deg),Mz(Nm),P(kPa)", "cp1253"),
        ("SA(deg),Fz(N),Fy(N),IA(deg),Mz(Nm),P(kPa)", "utf-16-le"),
    ],
)
def test_a_code_page_is_asked_for_and_then_read(read_text, header, encoding):
    text = f"{header}\n{ROWS}"
    assert_whole(read_text(text))
    assert_whole(read_text(text.encode(encoding), encoding=encoding))
    with pytest.raises(mfjax.InputError, match="encoding="):
        read_text(text.encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "header",
    [
        "Schräglaufwinkel [°],Radlast [N],Querkraft [N],Sturzwinkel [°],Rückstellmoment [N·m],"
        "Fülldruck p [kPa],Größe,Öl,été,"
        "Außentemperatur [°C],Ø Maß [µm],Nº,posição à 20\xa0°C,Fläche [m²]",
        "SCHRAEGLAUF in Grad,Normalkraft Fz/N,Seitenkraft/N,Sturz_Ist/Grad,Rueckstellmoment/Nm,"
        "Reifendruck/kPa",
    ],
)
def test_western_headers_need_no_encoding(read_text, header, encoding):
    assert_whole(read_text(f"{header}\n{ROWS}".encode(encoding)))


def test_unicode_may_hold_any_signs(read_text):
    assert_whole(read_text(f"SA(°),Fz(N),Fy(N),IA(°),Mz(Nm),P(kPa),£¦ÆØÅ\n{ROWS}"))


def test_no_known_name_passes_unnoticed_in_a_code_page():
    vocabularies = (names.TIRE_TEST, names.DRIVING_LOG)
    known = {x for own in vocabularies for x in (*own.strong, *own.weak) if min(x) > "\u3000"}
    missed = []
    for name in sorted(known):
        assert not files.is_garbled(name)
        for encoding in CODE_PAGES:
            with suppress(UnicodeEncodeError):
                text = files.decode(f"SA,Fz,{name}(N)\n1,2,3\n".encode(encoding), Path("run.csv"))
                missed += [] if files.is_garbled(text) else [(name, encoding, text[6:-10])]
    assert len(known) > 300 and not missed


def test_a_stated_encoding_holds_where_the_bytes_are_valid_utf_8_too(read_text):
    data = read_text("SA(deg),Fz(千牛),Fy(牛)\n1,4,-900\n".encode("gbk"), encoding="gbk")
    assert (data.fz[0], data.fy[0]) == (4000, -900)


def test_a_wrong_encoding_is_named():
    with pytest.raises(mfjax.InputError, match="its encoding is not utf-8"):
        mfjax.read(FILES / "zh_gbk.csv", encoding="utf-8")
    with pytest.raises(mfjax.InputError, match="'chinese!!x' is no encoding"):
        mfjax.read(FILES / "zh_gbk.csv", encoding="chinese!!x")


def test_a_garbled_title_costs_no_row_but_garbled_ids_are_refused(read_text):
    header = "SA(deg),Fz(N),Fy(N),IA(deg),Mz(Nm),P(kPa)"
    with pytest.warns(mfjax.Remark, match="title is garbled.*encoding="):
        assert_whole(read_text(f"侧偏特性试验\n{header}\n{ROWS}".encode("gbk")))
    table = f"{header},Tire\n" + ROWS.replace("\n", ",样胎甲\n")
    with pytest.raises(mfjax.InputError, match="encoding="):
        read_text(table.encode("gbk"))


def test_a_large_file_in_a_code_page(read_text):
    text = "侧偏角(deg),载荷(N),侧向力(N),外倾角(deg),回正力矩(Nm),胎压(kPa)\n" + ROWS * 600
    assert len(read_text(text.encode("gbk"), encoding="gbk")) == 360 * 600


@pytest.mark.parametrize("load", ["Fz（kgf）", "Last（kgf）", "W/kgf", "重量kgf", "重量【公斤】"])
def test_a_named_column_keeps_its_unit_however_that_is_written(read_text, load):
    text = (FILES / "kgf2.csv").read_text("utf-8").replace("Fz（kgf）", load)
    data = read_text(text, columns={"fz": load})
    np.testing.assert_allclose(np.unique(data.fz), LEVELS["fz"], rtol=1e-3)
    assert data.fy[1] == pytest.approx(-485.3, rel=1e-3)


def test_a_pressure_in_technical_atmospheres(read_text):
    data = read_text("荷重(kgf),SA(deg),横力(kgf),内圧(kgf/cm²)\n400,1,-90,2\n")
    assert data.pressure[0] == pytest.approx(196133)


def test_a_chart_and_its_braking_in_chinese(read_text):
    data = read_text(
        "制动滑移率(%),载荷2千牛,载荷4千牛\n0,0,0\n5,1500,2900\n10,2000,3900\n平均,1,2\n"
    )
    np.testing.assert_allclose(data.fz, [2e3] * 3 + [4e3] * 3)
    np.testing.assert_allclose(data.fx, [0, -1500, -2000, 0, -2900, -3900])


@pytest.mark.parametrize(
    "head",
    [
        "横力[N] 内圧：2kgf/cm² キャンバ角CA=2°\nスリップ角[deg]＼荷重[kN],2,4",
        "Seitenkraft [N] bei 1.96133 bar und 2° Sturz\nSchräglauf [°],2 kN,4 kN",
    ],
)
def test_the_conditions_in_a_charts_title_and_corner(read_text, head):
    data = read_text(f"{head}\n1,-600,-1000\n2,-1100,-1900\n")
    last = data.fz[-1], data.pressure[-1], data.gamma[-1]
    assert last == pytest.approx((4000, 196133, np.radians(2)))


def test_a_column_of_tires_in_japanese_is_not_pooled(read_text):
    with pytest.raises(mfjax.InputError, match="タイヤ番号"):
        read_text("タイヤ番号,荷重[N],SA[deg],横力[N]\nA,4000,1,-900\nB,4000,1,-800\n")


@pytest.mark.parametrize(
    "header",
    [
        "时间(秒),车速(公里/小时),横摆角速度(度/秒),方向盘转角(度),侧向加速度(g),左前轮速(km/h)",
        "時間(s),車速(km/h),橫擺角速度(deg/s),方向盤轉角(deg),側向加速度(g),左前輪速(km/h)",
        "時間[s],車速[km/h],ヨーレート[deg/s],ハンドル角[deg],横G[G],車輪速FL[km/h]",
        "Zeit [s],Geschwindigkeit v [km/h],Gierrate [Grad/s],Lenkradwinkel [Grad],"
        "Querbeschleunigung [g],Radgeschwindigkeit VL [km/h]",
    ],
)
def test_the_signals_of_a_log(tmp_path, header):
    (tmp_path / "log.csv").write_text(f"{header}\n1,36,9,90,0.5,72\n2,36,9,90,0.5,72\n", "utf-8")
    log = Signals(tmp_path / "log.csv", ReadOptions(vocabulary=names.DRIVING_LOG))
    first = [log.get(x)[0] for x in "time speed yaw_rate steering_wheel ay fl_speed".split()]
    np.testing.assert_allclose(first, [1, 10, np.pi / 20, np.pi / 2, 4.903325, 20])


def test_a_satellite_receivers_time_and_course_in_chinese(tmp_path):
    (tmp_path / "log.csv").write_text("时间,纬度,航向角(°)\n105959,31,9\n110000,31,8\n", "utf-8")
    log = Signals(tmp_path / "log.csv", ReadOptions(vocabulary=names.DRIVING_LOG))
    assert np.ptp(log.get("time")) == 1 and "yaw" not in log


def _saved(folder, header, encoding="utf-8"):
    slips = np.linspace(-10, 10, 21)
    rows = (f"{x},400,{-380 * np.tanh(x / 3):.1f},{x * np.exp(-abs(x) / 3):.2f}" for x in slips)
    (path := folder / "run.csv").write_text("\n".join([header, *rows, ""]), encoding)
    return path


@pytest.mark.parametrize(
    "form",
    [
        "{} [daN] Ist",
        "{}（daN）实测",
        "{}「daN」",
        "{}《十牛》",
        "{} <daN>",
        "{}、daN",
        "{}_daN_avg",
        "{} (left) daN",
        "{} [daN] (avg)",
    ],
)
def test_a_unit_counts_wherever_it_stands_in_a_header(form, tmp_path):
    columns = {"fz": form.format("Kanal A"), "fy": form.format("Kanal B")}
    path = _saved(tmp_path, f"SA [deg],{columns['fz']},{columns['fy']},Mz [Nm]")
    assert mfjax.read(path, columns=columns).fz == pytest.approx(4000)


@pytest.mark.parametrize("title", ["Forces in kgf", "单位：kgf", "Versuch 12\nKräfte in kp"])
def test_a_unit_in_a_title_puts_bare_columns_in_doubt(title, tmp_path):
    with pytest.raises(mfjax.InputError, match="may be in kgf or N"):
        mfjax.read(path := _saved(tmp_path, f"{title}\nSA [deg],Fz,Fy,Mz [Nm]"))
    assert mfjax.read(path, units={"fz": "kgf", "fy": "kgf"}).fz == pytest.approx(3922.66)
    amounts = _saved(tmp_path, "Rated 615 kg\nTire mass [kg]: 9\nSA [deg],Fz,Fy,Mz [Nm]")
    assert mfjax.read(amounts).fz == pytest.approx(400)


@pytest.mark.parametrize(
    ("name", "saved", "stated"),
    [
        ("回正力矩", "gbk", "big5"),
        ("回正力矩", "gbk", "cp932"),
        ("????", "ascii", None),
        ("복원모멘트", "utf-8", None),
    ],
)
def test_an_unreadable_name_does_not_lose_the_only_column_of_its_unit(
    name, saved, stated, tmp_path
):
    path = _saved(tmp_path, f"SA [deg],Fz [N],Fy [N],{name}(Nm)", saved)
    with pytest.raises(mfjax.InputError, match=r"may be the missing mz.*encoding"):
        mfjax.read(path, encoding=stated)
    assert mfjax.read(path, encoding=stated, columns={"mz": "none"}).mz is None
