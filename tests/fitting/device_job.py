"""One job for several layouts: `python -m tests.fitting.device_job OUT DEVICES [RANK ADDRESS]`."""

import sys
import warnings

import jax
import numpy as np

import mfjax
from benchmarks.curves import noisy_curves
from mfjax.models.example import random_tire
from tests.fitting.cases import cornering


def results():
    tests = [cornering(random_tire(seed), points=20 + 10 * seed) for seed in range(3)]
    fits = mfjax.fit_many([*tests, tests[0][:3]], starts=7)
    curves = mfjax.fit_curves(*noisy_curves(2500), shifts=False)
    return {
        "ok": [fit.ok for fit in fits],
        "tires": [list(fit.tire.coefficients().values()) for fit in fits[:3]],
        "starts": [fit.start_costs["fy"] for fit in fits[:3]],
        "rmse": curves.rmse,
        "curves": [curves.B, curves.C, curves.D, curves.E],
    }


if __name__ == "__main__":
    output, devices, *cluster = sys.argv[1:]
    warnings.simplefilter("ignore", mfjax.Remark)
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", int(devices))
    if cluster:
        rank, address = cluster
        jax.distributed.initialize(address, 2, int(rank), coordinator_bind_address=address)
    np.savez(output, devices=jax.device_count(), **results())
