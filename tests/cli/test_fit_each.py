from pathlib import Path

import pandas as pd
import pytest

import mfjax
from mfjax.fitting import folder
from mfjax.models.example import random_tire
from tests.fitting.cases import cornering

EACH = ("fit", "--each", "--starts", 4, "-o", "tires")


def write(name, seed):
    Path(name).parent.mkdir(exist_ok=True)
    data = cornering(random_tire(seed), points=20 + seed)
    pd.DataFrame(data.columns()).to_csv(name, index=False)
    return name


def summary():
    return pd.read_csv("tires/summary.csv").set_index("input")


def test_each_input_gets_its_tire_and_a_bad_one_stops_nothing(command):
    Path("=bad.csv").write_text("a,b\n1,2\n")
    run = command(*EACH, write("a.csv", 0), "=bad.csv", "absent.csv", write("b.csv", 1))
    assert run.status == 1 and "failed: =bad.csv" in run.err and "failed: absent.csv" in run.err
    table = summary()
    assert table.status.tolist() == ["fitted", "failed", "failed", "fitted"]
    assert table.index[1] == "'=bad.csv"
    alone = mfjax.fit(mfjax.read("b.csv"), starts=4)
    assert table["rmse_fy [N]"]["b.csv"] == pytest.approx(alone.rmse["fy"])
    assert table.verdicts["b.csv"] == "Fy: " + alone.trust["fy"]
    assert table.C_fy["b.csv"] == pytest.approx(alone.tire.PCY1)
    assert mfjax.load("tires/b.tir").coefficients() == pytest.approx(alone.tire.coefficients())


def test_an_interrupted_campaign_resumes(command, monkeypatch):
    inputs = [write(f"{seed}.csv", seed) for seed in range(3)]
    write_tire = folder._write

    def interrupt_the_second(entry, result):
        if entry.source.stem == "1":
            raise KeyboardInterrupt
        return write_tire(entry, result)

    with monkeypatch.context() as patch:
        patch.setattr(folder, "_write", interrupt_the_second)
        assert command(*EACH, *inputs).status
    before, written = summary(), Path("tires/0.tir").stat().st_mtime_ns
    assert before.status.tolist() == ["fitted", "waiting", "waiting"]
    assert command(*EACH, *inputs).status == 0
    assert summary().status.tolist() == ["kept", "fitted", "fitted"]
    assert summary().iloc[0].drop("status").equals(before.iloc[0].drop("status"))
    assert Path("tires/0.tir").stat().st_mtime_ns == written


def test_the_summary_is_current_while_the_tires_are_written(command, monkeypatch):
    seen, write_tire = [], folder._write

    def noting(entry, result):
        seen.append(summary().status.tolist().count("fitted"))
        return write_tire(entry, result)

    monkeypatch.setattr(folder, "_write", noting)
    monkeypatch.setattr(folder, "_MOST_SUMMARIES", 3)
    command(*EACH, *(write(f"{seed}.csv", seed) for seed in range(5)))
    assert seen == [0, 0, 2, 2, 4] and set(summary().status) == {"fitted"}


def test_the_record_of_a_campaign_is_data_in_every_format(command):
    name = write("it's $5! é.csv", 0)
    command(*EACH, name)
    path = Path("tires", name).with_suffix(".tir")
    tire = mfjax.load(path)
    record = tire.info["campaign"]
    assert (record["input"], record["grades"]) == (name, {"fy": "good"})
    assert record["rmse"]["fy"] == pytest.approx(summary()["rmse_fy [N]"][name])
    for copy in ("t.json", "t.mat", "t.tir"):
        mfjax.save(tire, copy)
        assert mfjax.load(copy).info["campaign"] == record
    whole = path.read_bytes()
    for old, new in ((b'"rmse": {', b'"rmse": '), (b'"grades"', b'"marks"')):
        path.write_bytes(whole.replace(old, new))
        assert mfjax.load(path).coefficients() == tire.coefficients()
        assert "--force" in command(*EACH, name).err


def test_other_data_or_other_settings_are_fitted_again(command):
    inputs = [write(f"{seed}.csv", seed) for seed in range(2)]
    command(*EACH, *inputs)
    write("0.csv", 7)
    command(*EACH, *inputs)
    assert summary().status.tolist() == ["fitted", "kept"]
    command(*EACH, *inputs, "--seed", 1)
    assert set(summary().status) == {"fitted"}


def test_an_edited_or_damaged_tire_is_spared_and_has_no_verdict(command):
    inputs = [write(f"{seed}.csv", seed) for seed in range(3)]
    command(*EACH, *inputs)
    for copy in ("tires/0.tir", "tires/2_wet.tir"):
        command("convert", copy.replace("_wet", ""), "-o", copy, "--set", "LMUY=0.5")
    Path("tires/1.tir").write_bytes(Path("tires/1.tir").read_bytes()[:2000])
    before = {path: path.read_bytes() for path in Path("tires").glob("*.tir")}
    assert "--force" in command(*EACH, *inputs).err
    assert summary().status.tolist() == ["edited", "failed", "kept"]
    assert summary().verdicts.isna().tolist() == [True, True, False]
    assert before == {path: path.read_bytes() for path in before}
    assert command(*EACH, *inputs, "--force").status == 0
    assert summary().status.tolist() == ["fitted", "fitted", "kept"]
    assert mfjax.load("tires/2_wet.tir").LMUY == 0.5


def test_a_later_input_of_the_same_name_joins_the_earlier_ones(command):
    command(*EACH, write("day1/run.csv", 0))
    first, row = Path("tires/run.tir").read_bytes(), summary().iloc[0].drop("status")
    for status in ("fitted", "kept"):
        assert command(*EACH, write("day2/run.csv", 1)).status == 0
        assert summary().tire.tolist() == ["run.tir", "day2-run.tir"]
        assert summary().status.tolist() == ["kept", status]
    assert Path("tires/run.tir").read_bytes() == first
    assert summary().iloc[0].drop("status").equals(row)


def test_inputs_of_one_name_keep_their_own_tires(command):
    assert command(*EACH, write("front/run.csv", 0), write("rear/run.csv", 1)).status == 0
    assert summary().tire.tolist() == ["front-run.tir", "rear-run.tir"]


def test_no_input_is_overwritten(command):
    name = write("tires/summary.csv", 0)
    content = Path(name).read_bytes()
    assert "overwritten" in command(*EACH, name).err and Path(name).read_bytes() == content
    assert "folder" in command("fit", "--each", name, "-o", "one.tir").err
