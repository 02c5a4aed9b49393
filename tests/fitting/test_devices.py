"""Several devices and hosts give what one device gives, and the programs suit a GPU."""

import os
import re
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest

import mfjax
from benchmarks import accelerator
from benchmarks.curves import noisy_curves
from mfjax import blas
from mfjax.fitting.curves.fit import Search
from mfjax.fitting.lsq import batches, devices
from mfjax.fitting.lsq.losses import Loss
from mfjax.fitting.recipes import mf_equations
from mfjax.models.example import random_tire
from tests.fitting import device_job, hot_programs
from tests.fitting.cases import TRUTH, cornering, distance

on_cpu = pytest.mark.skipif(not devices.on_cpu(), reason="compares with this process's CPU result")


def run_jobs(folder, *jobs):
    outputs = [folder / f"{index}.npz" for index in range(len(jobs))]
    direct = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    children = [
        subprocess.Popen(
            [sys.executable, "-m", device_job.__name__, output, *job],
            cwd=Path(__file__).parents[2],
            env=direct,
        )
        for output, job in zip(outputs, jobs, strict=True)
    ]
    try:
        assert [child.wait(300) for child in children] == [0] * len(jobs)
    finally:
        for child in children:
            child.kill()
    return map(np.load, outputs)


@pytest.fixture(scope="module")
def expected():
    return device_job.results()


def assert_equal_to_rounding(found, expected):
    assert found["devices"] == 4
    # In float32, rounding decides for a few curves whether they take one last step.
    tolerances = {"rmse": (1e-4, 0), "curves": (5e-3, 5e-3)}
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, *tolerances.get(name, (1e-9, 1e-12)))
    assert np.isclose(found["curves"], expected["curves"], 1e-6, 0).mean() > 0.99


@pytest.mark.slow
@on_cpu
def test_four_devices(tmp_path, expected):
    assert_equal_to_rounding(*run_jobs(tmp_path, ["4"]), expected)


@pytest.mark.slow
@on_cpu
def test_two_processes_on_loopback_both_get_every_result(tmp_path, expected):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    for found in run_jobs(tmp_path, ["2", "0", address], ["2", "1", address]):
        assert_equal_to_rounding(found, expected)


@pytest.fixture
def as_accelerator(monkeypatch):
    """The layouts and precisions of a GPU, on whatever device is here."""
    monkeypatch.setattr(devices, "on_cpu", lambda: False)


@pytest.mark.slow
def test_the_accelerator_layout_finds_the_same_tire_and_curves(request):
    data, (x, y) = cornering(), noisy_curves(600)
    usual, usual_curves = mfjax.fit(data, starts=16), mfjax.fit_curves(x, y, shifts=False)
    request.getfixturevalue("as_accelerator")
    for result in mfjax.fit_many([data, data], starts=16):
        assert distance(result.tire, usual.tire, data, "fy") < 1e-4
        assert result.stderr["PDY1"] == pytest.approx(usual.stderr["PDY1"], rel=0.05)
    assert mfjax.fit_curves(x, y, shifts=False).rmse == pytest.approx(usual_curves.rmse, rel=1e-3)


def lowered_for_cuda(function, *arguments):
    # With float64 allowed, as on the command line, so that a promotion would show.
    with jax.enable_x64(True):
        text = jax.export.export(jax.jit(function), platforms=["cuda"])(*arguments).mlir_module()
    assert not re.search(r"custom_call @\w*callback|infeed|outfeed|stablehlo\.(send|recv)", text)
    assert not re.search(r"tensor<[\dx]+xf64>", text)
    for product in re.findall(r"stablehlo\.dot_general.*", text):
        assert "precision = [HIGHEST, HIGHEST]" in product
    return text


@pytest.mark.parametrize("name", hot_programs.IN_FLOAT32)
def test_a_search_is_in_float32_and_stays_on_a_gpu(name, as_accelerator):
    text = lowered_for_cuda(*hot_programs.IN_FLOAT32[name]())
    assert "stablehlo.while" in text and "optimization_barrier" not in text


@pytest.mark.parametrize("method", ["grid", "ekf", "rls"])
def test_the_friction_estimators_state_the_precision_of_their_products(method):
    estimator = mfjax.FrictionEstimator(hot_programs.TIRE, dt=0.01, method=method)
    program = jax.make_jaxpr(lambda x: estimator.run(fz=x, alpha=x, fy=x))(np.ones(100, np.float32))
    precisions = re.findall(r"precision=(\S+)", str(program))
    assert len(precisions) == str(program).count("dot_general") > 0
    assert all("HIGHEST" in precision for precision in precisions)


@pytest.mark.slow
def test_refit_keeps_a_batch_sharded():
    command = [sys.executable, "-m", "tests.fitting.sharded_refit"]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == 0


@pytest.mark.slow
@on_cpu
def test_an_accelerator_does_useful_work_on_campaigns_and_curves():
    tests = [cornering(random_tire(seed)) for seed in range(12)]
    for work in (
        partial(mfjax.fit_many, tests, starts=16),
        partial(mfjax.fit_curves, *noisy_curves(20_000)),
    ):
        tally, _ = accelerator.counted(work)
        assert tally.executed < 2 * tally.useful and tally.in_float32 > tally.executed / 2


def test_forces_and_gradients_use_the_gpu_s_own_functions():
    def total(tire, slip):
        return tire.forces(np.float32(4000), slip, slip).mz.sum()

    tire = jax.tree.map(np.float32, TRUTH)
    text = lowered_for_cuda(jax.value_and_grad(total), tire, np.zeros(10**5, np.float32))
    assert "stablehlo.sine" in text and "optimization_barrier" not in text


@pytest.mark.slow
@pytest.mark.parametrize("megabytes", [64, 1024])
def test_compiled_blocks_fit_the_budget(megabytes, as_accelerator, monkeypatch):
    monkeypatch.setenv("MFJAX_MEMORY_MB", str(megabytes))
    residual = mf_equations.equation("fy", True).residual(Loss())
    search = Search.of(np.zeros(6), np.ones(6), 64)
    for program in (
        batches.program(residual, devices.layout(residual, np.float32, 10**7, 10**10, 512)),
        search.program(np.float32, search.layout.lanes(10**7)),
    ):
        used = program.result().memory_analysis()
        total = used.temp_size_in_bytes + used.argument_size_in_bytes + used.output_size_in_bytes
        assert megabytes / 50 < total / 2**20 < megabytes / devices.threads()


def test_a_fit_keeps_blas_to_one_thread_and_then_restores_the_users_setting(monkeypatch):
    def threads():
        return {x["num_threads"] for x in blas._libraries().select(user_api="blas").info()}

    def prepare(task):
        with blas.one_thread():
            pass
        raise mfjax.InputError(str(threads()))

    monkeypatch.setattr("mfjax.fitting.driver.prepare", prepare)
    with blas._libraries().limit(limits=3, user_api="blas"):
        with pytest.raises(mfjax.InputError, match=r"^\{1\}$"):
            mfjax.fit(mfjax.example_measurements())
        assert threads() == {3}
