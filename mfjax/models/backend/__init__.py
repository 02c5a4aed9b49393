"""The elementwise functions of each array library, and every workaround for JAX's compiler."""
