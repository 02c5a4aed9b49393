"""The twelve coefficients of Fy, fitted with optimistix."""

import jax
import jax.numpy as jnp
import lineax
import optimistix

from benchmarks.peers import lateral

TOLERANCE = 0.03
"""It bounds the last step's change of each coefficient, and of each residual."""


def least_squares(rows: lateral.Rows, start: jax.Array, fy: jax.Array) -> jax.Array:
    """Fit one tire by Gauss-Newton, which here takes far fewer steps than Levenberg-Marquardt.

    The normal equations take the place of the default QR factorisation, which costs more. The step
    limit keeps one slow tire from holding up its whole block.
    """
    normal = lineax.Normal(lineax.Cholesky())
    solver = optimistix.GaussNewton(TOLERANCE, TOLERANCE, linear_solver=normal)

    def errors(point: jax.Array, _: None) -> jax.Array:
        return lateral.force(jnp, point, rows) - fy

    return optimistix.least_squares(errors, solver, start, max_steps=16, throw=False).value
