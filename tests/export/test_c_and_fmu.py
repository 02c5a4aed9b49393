import re
import shlex
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import mfjax
from mfjax import export
from mfjax.export import binaries
from tests.cli.conftest import command  # noqa: F401
from tests.export.back_ends import compile_c, instance
from tests.models.classics import classic

HOSTILE = 'Ünï */ #error out /* <a href="x">&amp; {{ 7*7 }} ??/\n#error\x00\x1b \\'
TIRE = mfjax.example_tire()
TIRE.info["name"] = HOSTILE
PROGRAM = """
#include <stdio.h>
#include "205-55 R16.h"
int main(void) {
    tire_205_55_R16_inputs in = tire_205_55_R16_nominal();
    tire_205_55_R16_outputs out;
    in.alpha = 0.05;
    tire_205_55_R16_forces(&in, &out);
    return printf("%.17g", out.fy) < 0;
}
"""


def test_a_program_uses_the_header_whatever_the_tire_is_called(tmp_path, monkeypatch, x64):
    monkeypatch.chdir(tmp_path)
    export.to_c(TIRE, "205-55 R16.c")
    Path("main.c").write_text(PROGRAM)
    compile_c("-O2", "main.c", "205-55 R16.c", "-o", "main")
    fy = float(subprocess.check_output("./main"))
    assert fy == pytest.approx(float(TIRE.forces(4000.0, alpha=0.05).fy), rel=1e-12)
    assert "Ünï" in Path("205-55 R16.h").read_text("utf-8")


@pytest.mark.parametrize("relaxation", [False, True])
def test_an_fmu_is_valid_and_its_source_fits_the_standards_headers(relaxation, tmp_path):
    fmpy, validation = pytest.importorskip("fmpy"), pytest.importorskip("fmpy.validation")
    export.to_fmu(TIRE, tmp_path / "tire.fmu", relaxation=relaxation)
    assert validation.validate_fmu(str(tmp_path / "tire.fmu")) == []
    assert HOSTILE[:44] in fmpy.read_model_description(tmp_path / "tire.fmu").description
    source = zipfile.ZipFile(tmp_path / "tire.fmu").extract("sources/tire.c", tmp_path)
    header = Path(fmpy.__file__).parent / "c-code" / "fmi2Functions.h"
    for flags in ([], ["-include", header], ["-DFMI2_FUNCTION_PREFIX=tire_"]):
        compile_c(*flags, "-c", source, "-o", tmp_path / "tire.o")


LINKER = """
#include <stdio.h>
const char *front_fmi2GetVersion(void), *rear_fmi2GetVersion(void);
int front_fmi2DoStep(void *, double, double, int), rear_fmi2DoStep(void *, double, double, int);
int main(void) {
    int distinct = front_fmi2DoStep != rear_fmi2DoStep;
    return printf("%s %s %d", front_fmi2GetVersion(), rear_fmi2GetVersion(), distinct) < 0;
}
"""


def test_two_fmus_link_statically_each_under_its_prefix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mfjax.export.binaries.built", lambda *_: {})
    for name in ("front", "rear"):
        export.to_fmu(classic("simple"), f"{name}.fmu")
        zipfile.ZipFile(f"{name}.fmu").extract(f"sources/{name}.c")
    Path("main.c").write_text(LINKER)
    compile_c("main.c", "sources/front.c", "sources/rear.c", "-o", "main")
    assert subprocess.check_output("./main") == b"2.0 2.0 1"


def binaries_in(path):
    return [name for name in zipfile.ZipFile(path).namelist() if name.startswith("binaries/")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "binary"),
    [
        ("aarch64-macos", "aarch64-darwin/t.dylib"),
        ("x86_64-macos", "darwin64/t.dylib"),
        ("aarch64-linux-gnu", "aarch64-linux/t.so"),
        ("x86_64-windows-gnu", "win64/t.dll"),
    ],
)
def test_a_cross_compilers_binary_lies_in_its_true_folder(target, binary, tmp_path, monkeypatch):
    pytest.importorskip("ziglang")
    monkeypatch.setenv("CC", shlex.join([sys.executable, "-m", "ziglang", "cc", "-target", target]))
    export.to_fmu(classic("simple"), tmp_path / "t.fmu")
    assert binaries_in(tmp_path / "t.fmu") == [f"binaries/{binary}"]


def test_a_universal_binary_serves_both_macs_and_an_unknown_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", shlex.quote(sys.executable))
    header = struct.pack(">12I", 0xCAFEBABE, 2, 0x1000007, *[0] * 4, 0x100000C, *[0] * 4)
    monkeypatch.setattr(binaries, "_compiled", lambda *_: header)
    export.to_fmu(classic("simple"), tmp_path / "t.fmu")
    folders = [name.split("/")[1] for name in binaries_in(tmp_path / "t.fmu")]
    assert folders == ["darwin64", "aarch64-darwin"]
    monkeypatch.setattr(binaries, "_compiled", lambda *_: b"\0asm")
    with pytest.raises(mfjax.InputError, match="platform that is not known"):
        export.to_fmu(classic("simple"), tmp_path / "t.fmu")


@pytest.mark.slow
def test_an_fmu_for_windows_exports_each_function_beside_the_native_binary(command):  # noqa: F811
    pytest.importorskip("ziglang")
    fmpy, validation = pytest.importorskip("fmpy"), pytest.importorskip("fmpy.validation")
    mfjax.save(mfjax.example_tire(), "t.tir")
    assert command("export", "t.tir", "-o", "t.fmu", "--relaxation", "--windows").status == 0
    assert set(fmpy.supported_platforms("t.fmu")) == {"c-code", "win64", fmpy.platform}
    assert validation.validate_fmu("t.fmu") == []
    library = zipfile.ZipFile("t.fmu").read("binaries/win64/t.dll")
    header = (Path(fmpy.__file__).parent / "c-code" / "fmi2Functions.h").read_bytes()
    # The library has no symbols but those that it exports.
    wanted = set(re.findall(rb"FMI2_Export +fmi2\w+TYPE +(fmi2\w+);", header))
    assert len(wanted) == 44 and wanted == set(re.findall(rb"\0(fmi2\w+)(?=\0)", library))


def test_a_binary_for_windows_names_the_extra_that_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ziglang", None)
    with pytest.raises(mfjax.InputError, match="extra `windows`"):
        export.to_fmu(TIRE, tmp_path / "t.fmu", windows=True)
    assert not list(tmp_path.iterdir())


def test_casadi_imports_and_integrates_the_fmu_with_relaxation(tmp_path, monkeypatch, x64):
    casadi = pytest.importorskip("casadi")
    monkeypatch.chdir(tmp_path)
    export.to_fmu(TIRE, "tire.fmu", relaxation=True)
    if not binaries_in("tire.fmu"):
        pytest.skip("there is no C compiler")
    zipfile.ZipFile("tire.fmu").extractall("tire")
    dae = casadi.DaeBuilder("tire", str(tmp_path / "tire"))
    assert dae.x() == ["lagged_kappa", "lagged_alpha"]
    inputs = np.ravel(dae.start(dae.u()))
    inputs[dae.u().index("alpha")] = 0.05
    model = dae.create("model", ["x", "u"], ["ode", "y"])
    rates, outputs = (x.full().ravel() for x in model([0.0, 0.02], inputs))
    rate = TIRE.LONGVL / float(TIRE.properties(4000.0).relaxation_y)
    np.testing.assert_allclose(rates, [0, rate * 0.03], rtol=1e-6)
    fy = outputs[dae.y().index("fy")]
    assert fy == pytest.approx(float(TIRE.forces(4000.0, alpha=0.02).fy), rel=1e-12)
    run = casadi.integrator("run", "cvodes", dae.create("dae"), 0, 0.04, {"reltol": 1e-9})
    lagged = float(run(x0=[0.0, 0.02], u=inputs)["xf"][1])
    assert lagged == pytest.approx(0.05 - 0.03 * np.exp(-0.04 * rate), rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["CoSimulation", "ModelExchange"])
def test_a_step_in_slip_builds_up_over_the_relaxation_length(kind, tmp_path, x64):
    fmpy = pytest.importorskip("fmpy", "0.3.32")  # 0.3.22 applies a step in an input too late.
    export.to_fmu(TIRE, tmp_path / "tire.fmu", relaxation=True)
    rows = [(0, 0.01, 10), (0.125, 0.01, 10), (0.125, 0.05, 10), (0.5, 0.05, 10)]
    run = fmpy.simulate_fmu(
        tmp_path / "tire.fmu",
        fmi_type=kind,
        stop_time=0.5,
        output_interval=1 / 64,
        relative_tolerance=1e-9,
        input=np.array(rows, [(name, float) for name in ("time", "alpha", "vx")]),
    )
    rolled = 10 * np.maximum(run["time"] - 0.125, 0) / float(TIRE.properties(4000.0).relaxation_y)
    expected = TIRE.forces(4000.0, alpha=0.05 - 0.04 * np.exp(-rolled), vx=10.0).fy
    np.testing.assert_allclose(run["fy"], expected, rtol=1e-5)


def test_a_state_can_be_restored_and_no_output_set(tmp_path):
    export.to_fmu(TIRE, tmp_path / "tire.fmu", relaxation=True)
    with instance(tmp_path / "tire.fmu") as (fmu, references):
        before, saved = fmu.getReal([references["fx"]]), fmu.getFMUstate()
        fmu.setReal([references["kappa"]], [0.1])
        assert fmu.getReal([references["fx"]]) == before
        fmu.doStep(0.0, 1.0)
        assert fmu.getReal([references["fx"]])[0] > 4000
        fmu.setFMUstate(saved)
        fmu.freeFMUstate(saved)
        assert fmu.getReal([references["fx"]]) == before
        with pytest.raises(Exception, match="fmi2SetReal"):
            fmu.setReal([references["fx"]], [0.0])


def test_without_a_compiler_the_fmu_holds_its_source(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    with pytest.warns(mfjax.Remark, match="no C compiler"):
        export.to_fmu(TIRE, tmp_path / "tire.fmu")
    names = zipfile.ZipFile(tmp_path / "tire.fmu").namelist()
    assert names == ["modelDescription.xml", "sources/tire.c"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: export.to_c(TIRE, 'a"b.c'), "letters"),
        (lambda: export.to_c(mfjax.stack([TIRE, TIRE]), "a.c"), "one tire"),
        (lambda: export.to_fmu(TIRE, "a.zip"), ".fmu"),
        (lambda: export.to_fmu(classic("simple"), "a.fmu", relaxation=True), "LATERAL_STIFFNESS"),
    ],
)
def test_misuse_writes_nothing(call, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mfjax.InputError, match=message):
        call()
    assert not list(tmp_path.iterdir())


def test_only_an_earlier_export_is_replaced(tmp_path):
    for _ in range(2):
        mfjax.export.to_c(mfjax.example_tire(), tmp_path / "tire.c")
    (tmp_path / "vehicle.h").write_text("int mine;")
    with pytest.raises(mfjax.InputError, match="no export of mfjax"):
        mfjax.export.to_c(mfjax.example_tire(), tmp_path / "vehicle.c")
    assert (tmp_path / "vehicle.h").read_text() == "int mine;"
    assert not (tmp_path / "vehicle.c").exists()
