"""`python -m mfjax` is the `mfjax` command."""

from mfjax.cli import script

script()
