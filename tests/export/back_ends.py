"""Each export behind one call, from inputs (rows, 8) to values (rows, 5) and their slopes."""

import ctypes
import shutil
import subprocess
from contextlib import contextmanager

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mfjax import export

INPUTS = ("fz", "kappa", "alpha", "gamma", "pressure", "vx", "mu_scale", "stiffness_scale")
OUTPUTS = ("fx", "fy", "mz", "mx", "my")
STRICT = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror")


def compile_c(*arguments):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    subprocess.run(["cc", *STRICT, *arguments, "-lm"], check=True)


def in_jax(tire, rows, mode="capped"):
    def outputs(row):
        f = tire.forces(**dict(zip(INPUTS, row, strict=True)), mode=mode)
        return (jnp.stack([getattr(f, name) for name in OUTPUTS]),) * 2

    # One row at a time compiles quickest.
    with jax.enable_x64(True):
        both = jax.jit(jax.jacfwd(outputs, has_aux=True))
        slopes, values = zip(*map(both, rows), strict=True)
    return np.array(values), np.array(slopes)


def in_casadi(tire, rows, folder=None, **options):
    casadi = pytest.importorskip("casadi")
    x = casadi.SX.sym("x", 8)
    y = casadi.vertcat(*export.to_casadi(tire, **options)(*casadi.vertsplit(x)))
    both = casadi.Function("both", [x], [y, casadi.jacobian(y, x)])
    values, slopes = zip(*map(both, rows), strict=True)
    return np.array([x.full()[:, 0] for x in values]), np.array([x.full() for x in slopes])


def in_torch(tire, rows, folder=None, **options):
    torch = pytest.importorskip("torch")
    x = torch.tensor(rows, requires_grad=True)
    f = export.to_torch(tire, **options)(**dict(zip(INPUTS, x.T, strict=True)))
    y = [getattr(f, name) for name in OUTPUTS]
    slopes = [torch.autograd.grad(output.sum(), x, retain_graph=True)[0] for output in y]
    return torch.stack(y, 1).detach().numpy(), torch.stack(slopes, 1).numpy()


def in_c(tire, rows, folder, **options):
    export.to_c(tire, folder / "front.c", **options)
    compile_c("-shared", "-fPIC", folder / "front.c", "-o", folder / "front.so")
    library = ctypes.CDLL(str(folder / "front.so"))
    (values, again, three), slopes = np.ones((3, len(rows), 5)), np.ones((len(rows), 5, 8))
    for i, row in enumerate(rows):
        library.front_forces(row.ctypes, values[i].ctypes)
        library.front_handling(row.ctypes, three[i].ctypes)
        library.front_jacobian(row.ctypes, again[i].ctypes, slopes[i].ctypes)
    np.testing.assert_array_equal(again, values)
    np.testing.assert_array_equal(three, values * [1, 1, 1, 0, 0])
    return values, slopes


@contextmanager
def instance(path):
    """An initialised Co-Simulation, and its value references by name."""
    fmpy = pytest.importorskip("fmpy")
    if not fmpy.supported_platforms(str(path)) or not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    description = fmpy.read_model_description(path)
    fmu = fmpy.instantiate_fmu(fmpy.extract(path, path.with_suffix("")), description)
    fmu.setupExperiment()
    fmu.enterInitializationMode()
    fmu.exitInitializationMode()
    yield fmu, {x.name: x.valueReference for x in description.modelVariables}
    fmu.terminate()
    fmu.freeInstance()


def in_fmu(tire, rows, folder, **options):
    export.to_fmu(tire, folder / "front.fmu", **options)
    values = []
    with instance(folder / "front.fmu") as (fmu, references):
        for row in rows:
            fmu.setReal([references[name] for name in INPUTS], list(row))
            values.append(fmu.getReal([references[name] for name in OUTPUTS]))
    return np.array(values), None
