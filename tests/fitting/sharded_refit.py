"""`python -m tests.fitting.sharded_refit` checks `refit` on four CPU devices."""

import jax
import numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec

if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 4)
    from tests.fitting.test_refit import fitted, noisy

    def friction(fy):
        return fitted(fy).tire.PDY1

    fy, split = noisy(1000).astype(np.float32), PartitionSpec("tests")
    expected = friction(fy)
    for kind in (AxisType.Auto, AxisType.Explicit):
        mesh = jax.make_mesh((4,), ("tests",), (kind,))
        placed = jax.device_put(fy, NamedSharding(mesh, split))
        by_hand = jax.shard_map(friction, mesh=mesh, in_specs=split, out_specs=split)
        for function in (friction, jax.vmap(friction) if kind == AxisType.Explicit else by_hand):
            with jax.set_mesh(mesh):
                found = jax.jit(function)(placed)
            np.testing.assert_allclose(found, expected, rtol=1e-4)
            assert found.sharding.shard_shape(found.shape) == (250,), (kind, function)
