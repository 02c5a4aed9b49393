"""The programs that do a fit's work, each as a function and the shapes of its arguments."""

from functools import partial

import jax
import numpy as np

import mfjax
from mfjax.fitting.curves import kernel as curve_kernel
from mfjax.fitting.curves.fit import Search
from mfjax.fitting.lsq import batches, devices
from mfjax.fitting.lsq.losses import Loss
from mfjax.fitting.recipes import mf_equations

TIRE = jax.tree.map(np.float32, mfjax.example_tire())


def stage(name, dtype=np.float32):
    residual = mf_equations.equation(name, True).residual(Loss())
    shape = devices.layout(residual, dtype, 10**4, 10**4 * devices.TILE, devices.TILE)
    assert shape.lanes > 100 and not devices.on_cpu()
    return batches.function(residual, shape), *batches.arguments(residual, shape)


def curves(unknowns):
    search = Search.of(np.zeros(unknowns), np.ones(unknowns), 64)
    return curve_kernel.run_block, *search.arguments(np.float32, search.layout.lanes(10**6))


def refit(differentiated=False, **keywords):
    def fitted(fy, fz, alpha):
        return mfjax.refit(TIRE, ["PDY*", "PKY1"], fz=fz, alpha=alpha, fy=fy, **keywords)

    shapes = (jax.ShapeDtypeStruct(x, np.float32) for x in ((200_000, 512), (512,), (512,)))
    return jax.grad(lambda *x: fitted(*x).tire.PDY1.sum()) if differentiated else fitted, *shapes


_EQUATIONS = ("fy", "fx", "fy_combined", "fy_scattered", "mz", "mx", "my")
IN_FLOAT32 = {name: partial(stage, name) for name in _EQUATIONS} | {
    "curves": partial(curves, 6),
    "curves without shifts": partial(curves, 4),
    "refit": refit,
    "robust refit": partial(refit, loss="tukey", starts=4),
    "gradient of refit": partial(refit, differentiated=True),
}
