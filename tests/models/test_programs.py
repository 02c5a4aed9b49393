"""The store of compiled programs, and the bounds on their number."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.compilation_cache import compilation_cache

import mfjax
from mfjax.fitting.lsq import batches, devices
from mfjax.fitting.lsq.losses import Loss
from mfjax.fitting.recipes import mf_equations
from mfjax.models import formula
from mfjax.models.backend import programs, store
from mfjax.models.backend.compiler import aligned_zeros

TIRE = mfjax.example_tire()
COUNTING = """
import jax, numpy as np, mfjax
traced = []
jax.monitoring.register_event_duration_secs_listener(lambda name, *_, **__: traced.append(name))
def tell(x):
    print(sum("backend_compile" in name for name in traced), float(np.ravel(x)[-1]))
"""
CURVE = "tell(mfjax.curve(np.full(40_000, 0.1), 10.0, 1.5, 2.0, 0.0))"
TRUE = 2 * np.sin(1.5 * np.pi / 4)


@pytest.fixture
def process(tmp_path):
    """Runs code in a new process with its own cache, and gives its compilations and its result."""

    def run(code=CURVE, source=None, **settings):
        environment = {k: x for k, x in os.environ.items() if not k.startswith(("JAX_", "MFJAX_"))}
        environment["PYTHONPATH"] = str(source or Path(mfjax.__file__).parents[1])
        environment |= {"XDG_CACHE_HOME": str(tmp_path), **settings}
        command = [sys.executable, "-P", "-c", COUNTING + code]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return pytest.approx(tuple(map(float, done.stdout.split())))

    return run


@pytest.fixture
def entries(tmp_path, monkeypatch):
    """An empty store for this process, and no other cache. It gives a list of the entries."""
    monkeypatch.setattr(store, "folder", lambda: tmp_path / "store")
    monkeypatch.setattr(store, "_is_closed", False)
    monkeypatch.setattr(programs, "_in_memory", type(programs._in_memory)())
    folder = jax.config.values["jax_compilation_cache_dir"]
    jax.config.update("jax_compilation_cache_dir", None)
    compilation_cache.reset_cache()
    yield lambda: sorted((tmp_path / "store").glob("*"), key=lambda x: x.stat().st_mtime_ns)
    jax.config.update("jax_compilation_cache_dir", folder)
    compilation_cache.reset_cache()


def curve(length, dtype=np.float32):
    return np.asarray(formula._curve(np.full(length, 0.1, dtype), 10.0, 1.5, 2.0, 0.0, 0.0, 0.0))


@pytest.mark.slow
def test_a_second_process_compiles_nothing_and_can_factorise(process):
    refit = """
x = np.linspace(-0.2, 0.2, 41)
tire = mfjax.example_tire()
fy = tire.replace(PDY1=0.7).forces(4e3, alpha=x).fy
tell(jax.device_get(mfjax.refit(tire, "PDY1", fz=4e3, alpha=x, fy=fy).tire).PDY1)
"""
    assert process(refit) == (1, 0.7)
    assert process(refit) == (0, 0.7)


@pytest.mark.slow
def test_an_edit_of_the_source_never_runs_the_old_equations(process, tmp_path):
    copy = tmp_path / "copy"
    shutil.copytree(Path(mfjax.__file__).parent, copy / "mfjax")
    file = copy / "mfjax" / "models" / "formula.py"
    edit = f"""
from pathlib import Path
mfjax.curve
file = Path({str(file)!r})
file.write_text(file.read_text().replace("return self.D * xp.sin", "return -self.D * xp.sin"))
"""
    assert process(source=copy) == (1, TRUE)
    assert process(source=copy) == (0, TRUE)
    # A process that still runs the old code must not store it under the new code's name.
    assert process(edit + CURVE, source=copy) == (1, TRUE)
    assert process(source=copy) == (1, -TRUE)


@pytest.mark.slow
def test_a_program_from_the_cache_of_jax_is_not_stored_without_its_code(process, tmp_path):
    own = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "jax")}
    own["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    assert process(**own) == (1, TRUE)
    shutil.rmtree(tmp_path / "jax" / "mfjax")
    assert [process(**own) for _ in range(2)] == [(1, TRUE)] * 2


@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: x[:-9], lambda x: x[:99] + x[98:-1]])
def test_a_damaged_entry_is_replaced(entries, damage, monkeypatch):
    curve(7)
    (entry,) = entries()
    entry.write_bytes(damage(entry.read_bytes()))
    programs.forget()
    assert curve(7) == pytest.approx(TRUE)
    programs.forget()
    monkeypatch.setattr(jax.stages.Lowered, "compile", None)
    assert curve(7) == pytest.approx(TRUE) and entries() == [entry]


def test_the_result_of_a_stored_program_can_be_carried_through_a_scan(entries, monkeypatch):
    curve(1000)
    monkeypatch.setattr(programs, "_in_memory", type(programs._in_memory)())
    first = formula._curve(np.full(1000, 0.1, np.float32), 10.0, 1.5, 2.0, 0.0, 0.0, 0.0)
    last, _ = jax.lax.scan(lambda x, _: (jnp.zeros(x.shape, x.dtype) + x[0], None), first, length=2)
    assert len(entries()) == 1 and np.asarray(last) == pytest.approx(TRUE)


def test_the_store_keeps_what_was_used_last_within_its_size(entries, monkeypatch):
    monkeypatch.setenv("MFJAX_CACHE_MB", "1")
    curve(7)
    (used,) = entries()
    old, other = used.with_stem("old"), used.with_name("notes.txt")
    for path in (old, other):
        path.write_bytes(bytes(2**20 - used.stat().st_size - 9))
    programs.forget()
    curve(7)
    curve(8)
    assert used.exists() and other.exists() and not old.exists() and len(entries()) == 3


def test_the_store_can_be_turned_off_and_need_not_be_writable(entries, monkeypatch, tmp_path):
    monkeypatch.setenv("MFJAX_CACHE_MB", "0")
    assert curve(7) == pytest.approx(TRUE) and not (tmp_path / "store").exists()
    monkeypatch.setenv("MFJAX_CACHE_MB", "1 GB")
    with pytest.raises(mfjax.InputError, match="MFJAX_CACHE_MB"):
        curve(8)
    monkeypatch.delenv("MFJAX_CACHE_MB")
    (tmp_path / "store").write_text("a file")
    assert curve(8) == pytest.approx(TRUE)


def test_precision_and_settings_have_their_own_programs(entries):
    assert curve(7, float).dtype == np.float32
    with jax.enable_x64(True):
        assert curve(7, float).dtype == np.float64
    with jax.numpy_dtype_promotion("strict"):
        curve(7)
    assert len(entries()) == 3


def test_the_users_own_code_is_never_stored(entries):
    for factor in (1.0, 2.0):

        def output(tire, factor=factor):
            return factor * tire.PDY1

        assert mfjax.sensitivity.local(TIRE, output).derivative["PDY1"] == factor
    assert not entries()

    @dataclass
    class Own:
        x: float = 1.0

    for own in (Own(), [{"a": jax.tree.structure(jax.tree_util.Partial(output))}], object()):
        with pytest.raises(store.Foreign):
            store.described(own)


def test_every_equation_and_loss_has_a_name_of_its_own():
    equations = [mf_equations.of_corrections("fy")]  # That of Fx shares its program.
    equations += [mf_equations.equation(n, v6) for n in ("fy", "mz", "my") for v6 in (True, False)]
    residuals = [x.residual(Loss(loss)) for x in equations for loss in ("tukey", "cauchy")]
    functions = [batches.function(x, devices.layout(x, np.float64, 1, 9, 9)) for x in residuals]
    names = {repr(store.described(function)) for function in functions}
    assert len(names) == len(residuals) and not any(" at 0x" in name for name in names)


def test_memory_holds_the_programs_that_were_used_last(entries, monkeypatch):
    monkeypatch.setattr(programs, "MOST_PROGRAMS", 2)
    made = []
    for key in "abacab":
        programs.remembered(key, lambda key=key: made.append(key))
    assert "".join(made) == "abcb"


@pytest.fixture
def compiled(monkeypatch):
    """The programs that are asked for."""
    asked, fetched = [], store.fetched
    monkeypatch.setattr(programs, "_in_memory", type(programs._in_memory)())
    monkeypatch.setattr(store, "fetched", lambda *x: asked.append(x[0]) or fetched(*x))
    return asked


@pytest.mark.parametrize(("first", "put", "most"), [(2**15, np.asarray, 1), (5, jax.device_put, 3)])
def test_forces_on_500_lengths_take_few_programs(compiled, first, put, most):
    alpha = np.random.default_rng(0).uniform(-0.2, 0.2, first + 500).astype(np.float32)
    true = np.concatenate([TIRE.forces(4000.0, 0.1, x).mz for x in np.array_split(alpha, 4)])
    for length in range(first, first + 500):
        found = TIRE.forces(4000.0, 0.1, put(alpha[:length])).mz
        np.testing.assert_allclose(found, true[:length], atol=2e-3)
        assert isinstance(found, np.ndarray if put is np.asarray else jax.Array)
    assert len(compiled) == most


def test_runs_of_any_duration_share_a_program(compiled):
    model = mfjax.vehicle.SingleTrack(TIRE)
    start, steer = model.init(20.0), 0.03 * np.sin(np.arange(300) / 20)

    def run(rows):
        return mfjax.vehicle.simulate(model, start, mfjax.vehicle.Controls(steer=steer[:rows]))

    whole = jax.jit(lambda: run(300))()
    compiled.clear()
    for rows in (2, 3, 57, 300):
        own = run(rows)
        assert own.fz.shape == (rows + 1, 4)
        assert own.steer[-1] == pytest.approx(steer[rows - 1])
        np.testing.assert_allclose(own.yaw_rate, whole.yaw_rate[: rows + 1], atol=1e-6)
    assert len(compiled) == 1


@pytest.mark.parametrize("seed", range(12))
def test_tiles_cover_any_broadcast_of_shapes(seed):
    random = np.random.default_rng(seed)
    shape = random.permutation([random.integers(1, 9), *random.integers(60, 300, 2)])
    x, B, D = (
        random.uniform(0.5, 2, np.where(random.random(3) < 0.6, shape, 1)[skipped:])
        for skipped in (0, 0, 1)
    )
    x = x + np.zeros(shape) if np.broadcast(x, B, D).size < 2**15 else x
    true = D * np.sin(1.5 * np.arctan(B * x))
    np.testing.assert_allclose(mfjax.curve(x, B, 1.5, D, 0.0), true, rtol=1e-13)


@pytest.mark.parametrize("loads", [(), (3, 1)])
def test_the_axes_of_a_batch_of_one_tire_are_kept(loads):
    given = {"fz": jnp.full(loads, 4000.0), "alpha": jnp.linspace(-0.2, 0.2, 7)}
    fy, alone = (x.forces(**given).fy for x in (TIRE[None, None, None], TIRE))
    assert fy.shape == (1, 3 if loads else 1, 7)
    np.testing.assert_allclose(fy.ravel(), alone.ravel(), rtol=1e-6)


def test_a_large_batch_of_tires_is_cut_with_its_points():
    grip, alpha = np.linspace(0.5, 1.5, 700)[:, None], np.linspace(-0.2, 0.2, 77)
    fy = TIRE.replace(PDY1=grip).forces(4000.0, alpha=alpha).fy
    for row in (0, 300, 699):
        own = TIRE.replace(PDY1=grip[row, 0]).forces(4000.0, alpha=alpha).fy
        np.testing.assert_allclose(fy[row], own, atol=1e-8)


@pytest.mark.slow
def test_fits_on_500_lengths_take_few_programs(compiled):
    wet = TIRE.replace(PDY1=0.7)
    for length in range(1030, 1530):
        alpha = np.linspace(-0.3, 0.3, length)
        fy = np.tile(wet.forces(4000.0, alpha=alpha).fy, (2 + length % 7, 1))
        found = mfjax.refit(TIRE, "PDY1", fz=4000.0, alpha=alpha, fy=fy)
        np.testing.assert_allclose(np.asarray(found.tire.PDY1), 0.7, rtol=1e-4)
    assert len(compiled) == 2
    compiled.clear()
    for length in range(1030, 1530):
        x = np.linspace(-12, 12, length)
        y = mfjax.curve(x, 0.2, 1.4, 3500, -0.5) + 30 * (-1) ** np.arange(length)
        assert pytest.approx(3500, rel=0.01) == mfjax.fit_curves(x, y).D
    assert len(compiled) == 2


def test_a_coefficient_for_each_row_builds_no_table_of_all():
    owner, alpha = np.arange(300) % 3, np.linspace(-0.2, 0.2, 300)

    def total(theta):
        tire = TIRE.replace(PDY1=theta[owner]).replace(CORR_MUY=theta[0] / 10)
        return (tire.forces(4000.0, alpha=alpha).fy ** 2).sum()

    theta, slope = np.array([0.8, 0.9, 1.0]), jax.jit(jax.grad(total))
    assert f"300x{len(TIRE._values)}x" not in slope.lower(theta).as_text()
    differences = [(total(theta + x) - total(theta - x)) / 2e-6 for x in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(slope(theta), differences, rtol=1e-3)


def test_an_array_may_be_refilled_as_soon_as_the_call_returns():
    model = mfjax.vehicle.SingleTrack(TIRE)
    # JAX takes an aligned array without a copy.
    steer, start, runs = aligned_zeros((3000,), np.float32), model.init(20.0), []
    for angle in (0.01, 0.02, 0.03):
        steer[:] = angle
        runs.append(mfjax.vehicle.simulate(model, start, mfjax.vehicle.Controls(steer=steer)))
    assert [np.asarray(run.steer)[-2] for run in runs] == pytest.approx([0.01, 0.02, 0.03])
    with pytest.raises(mfjax.InputError, match="None"):
        mfjax.vehicle.simulate(model, start, mfjax.vehicle.Controls(), duration=1, mu_scale=None)
