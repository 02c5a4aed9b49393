"""The design of a test as its columns show it: levels, sweeps, and which slip was swept."""
