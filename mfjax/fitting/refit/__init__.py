"""`refit`: a fit that is a pure JAX function, from the arguments to the derivatives."""
