"""The gain of each workaround for XLA's CPU compiler, against plain JAX in its place.

Each side has a process of its own, so that no compilation is shared, and the two take turns.
"""

import functools
import multiprocessing
import pkgutil
import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import mfjax
from benchmarks import campaign, curves, evaluation, refit, report, sensitivity, vehicles
from mfjax.models.backend import store

TURNS = 15


def _forces() -> Callable[[], Any]:
    points = evaluation.operating_points(evaluation.POINTS).astype(np.float32)
    return partial(evaluation.combined, *jax.device_put((evaluation.TIRE, *points)))


def _gradient() -> Callable[[], Any]:
    points = tuple(evaluation.operating_points(evaluation.POINTS).astype(np.float32))
    both = jax.jit(jax.value_and_grad(evaluation.total))
    return partial(both, *jax.device_put((evaluation.TIRE, points)))


def _sobol() -> Callable[[], Any]:
    study = partial(mfjax.sensitivity.sobol, evaluation.TIRE, "peak_mu", sensitivity.RANGES)
    return partial(study, samples=sensitivity.SAMPLES, **sensitivity.POINT)


def _refit() -> Callable[[], Any]:
    design, fy = refit.noisy_tests(2000)
    return partial(mfjax.refit, refit.START, refit.FREE, fy=fy, **design)


WORKS: dict[str, Callable[[], Callable[[], Any]]] = {
    "a million points": _forces,
    "their gradient": _gradient,
    "an Fy fit": lambda: partial(mfjax.fit, campaign.cornering_test(0, 6000), starts=64),
    "a small fit": lambda: partial(mfjax.fit, campaign.cornering_test(0, 450), starts=8),
    "a refit": _refit,
    "`fit_curves`": lambda: partial(mfjax.fit_curves, *curves.noisy_curves(curves.CURVES)),
    "a fleet of cars": vehicles.fleet,
    "a Sobol study": _sobol,
}


def _same(x: Any) -> Any:
    return x


def _scattered(values: Any, changes: dict[int, Any], shape: tuple[int, ...]) -> jax.Array:
    batch = jnp.broadcast_to(values, (*shape, values.shape[-1]))
    for position, value in changes.items():
        batch = batch.at[..., position].set(value)
    return batch


def _reduced(columns: Any, pairs: Any) -> jax.Array:
    return jnp.stack([jnp.sum(columns[i] * columns[j], axis=0) for i, j in pairs])


def _looped(add: Any, fetch: Any, count: jax.Array, tile: int, total: Any) -> Any:
    def step(index: jax.Array, total: Any) -> Any:
        return add(total, fetch(index * tile), index * tile)

    return jax.lax.fori_loop(0, -(-count // tile), step, total)


_JAX = "models.backend.maths.JAX"
WORKAROUNDS: dict[str, tuple[dict[str, Any], tuple[str, ...]]] = {
    "Polynomials": (
        {f"{_JAX}.{name}": getattr(jnp, name) for name in ("sin", "cos", "tan", "atan")},
        ("a million points", "`fit_curves`"),
    ),
    "`shared`": (
        {f"{_JAX}.shared": _same, "models.backend.primitives.shared": _same},
        ("a million points", "their gradient"),
    ),
    "Cache blocks": (
        {"models.backend.cache_blocks.pays": lambda shape: False},
        ("a million points", "their gradient"),
    ),
    "Wide vectors": (
        {
            "models.evaluation._forces._options": {},
            "fitting.lsq.devices.WIDE_VECTORS": {},
        },
        ("a million points", "`fit_curves`"),
    ),
    "`spliced`": ({"models.tire.spliced": _scattered}, ("a Sobol study",)),
    "`barrier`": (
        {"fitting.curves.kernel.barrier": _same},
        ("`fit_curves`",),
    ),
    "`sums_of_products`": ({"fitting.curves.kernel.sums_of_products": _reduced}, ("`fit_curves`",)),
    "`reduce_tiles`": ({"fitting.lsq.kernel.reduce_tiles": _looped}, ("an Fy fit",)),
    "`aligned_zeros`": ({"fitting.lsq.batches.aligned_zeros": np.zeros}, ("a small fit",)),
    "Stores": ({"models.backend.arranging.stored": _same}, ("an Fy fit", "`fit_curves`")),
    "Merged kernels": ({"models.backend.arranging._MERGES": False}, ("an Fy fit", "a refit")),
    "`as_rows`": ({"fitting.lsq.kernel.as_rows": jnp.stack}, ("an Fy fit",)),
    "`padded_rows`": ({"fitting.lsq.kernel.padded_rows": _same}, ("a refit",)),
    "`stored`": (
        {f"{_JAX}.stored": _same},
        ("a fleet of cars",),
    ),
}
"""For each workaround: its plain replacements by their paths, and the work that it serves."""


def run() -> Iterator[report.Row]:
    if jax.default_backend() != "cpu":
        print("the workarounds are measured only on a CPU", file=sys.stderr)
        return
    with _process(None) as ours:
        for name, (_, works) in WORKAROUNDS.items():
            with _process(name) as plain:
                for work in works:
                    yield _row(name, work, ours, plain)


def _row(name: str, work: str, *sides: ProcessPoolExecutor) -> report.Row:
    for first in [side.submit(_timed, work) for side in sides]:
        first.result()
    times = [[side.submit(_timed, work).result() for side in sides] for _ in range(TURNS)]
    ours, plain = np.min(times, axis=0)
    return report.Row(f"{name}, in {work}", ours, "plain JAX", plain)


def _process(without: str | None) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _switch_off, (without,))


def _switch_off(name: str | None) -> None:
    warnings.simplefilter("ignore", mfjax.Remark)
    store.close()  # It cannot see these replacements.
    for path, plain in (WORKAROUNDS[name][0] if name else {}).items():
        owner, _, attribute = f"mfjax.{path}".rpartition(".")
        namespace = vars(pkgutil.resolve_name(owner))
        if attribute not in namespace:
            raise LookupError(f"there is no {path} to replace")
        namespace[attribute] = plain


@functools.cache
def _prepared(work: str) -> Callable[[], Any]:
    return WORKS[work]()


def _timed(work: str) -> float:
    return report.timed(_prepared(work))[0]
