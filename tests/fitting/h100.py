"""`python -m tests.fitting.h100` compiles the hot programs for an H100, without a card.

It needs JAX's CUDA plugin, of JAX's own version, and no library of NVIDIA's.
"""

import os
import re
from functools import partial

import jax
import numpy as np
from jax.experimental import topologies
from jax.sharding import SingleDeviceSharding

from tests.fitting import hot_programs

TARGET = """
gpu_device_info {
  threads_per_block_limit: 1024 threads_per_warp: 32 shared_memory_per_block: 49152
  shared_memory_per_core: 233472 threads_per_core_limit: 2048 core_count: 132 fpus_per_core: 128
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  memory_bandwidth: 3352320000000 l2_cache_size: 52428800 clock_rate_ghz: 1.98
  device_memory_size: 84929347584 shared_memory_per_block_optin: 232448
  cuda_compute_capability { major: 9 }
  registers_per_core_limit: 65536 registers_per_block_limit: 65536
}
platform_name: "CUDA" dnn_version_info { major: 9 minor: 12 }
runtime_version { major: 13 minor: 0 patch: 0 } device_description_str: "NVIDIA H100 80GB HBM3"
"""
MEGABYTES = 20_000


def main():
    os.environ.update(JAX_SKIP_CUDA_CONSTRAINTS_CHECK="1", MFJAX_MEMORY_MB=str(MEGABYTES))
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    jax.devices()  # This registers the plugin.
    hot_programs.devices.on_cpu = lambda: False
    card = topologies.get_topology_desc(platform="cuda", target_config=TARGET, topology="1x1x1")
    there = SingleDeviceSharding(card.devices[0])
    programs = hot_programs.IN_FLOAT32 | {"polish": partial(hot_programs.stage, "fy", np.float64)}
    for name in ("fy", "polish", "curves", "refit", "gradient of refit"):
        function, *arguments = programs[name]()
        compiled = jax.jit(function, in_shardings=there).lower(*arguments).compile()
        text, memory = compiled.as_text(), compiled.memory_analysis()
        assert " while(" in text and "callback" not in text and "opt-barrier" not in text, name
        assert name == "polish" or not re.search(r"f64\[\d", text), name
        assert memory.temp_size_in_bytes < MEGABYTES * 2**20, name
        megabytes = memory.temp_size_in_bytes / 2**20
        print(f"{name}: {text.count(' fusion(')} kernels, {megabytes:.0f} MB of working memory")


if __name__ == "__main__":
    main()
