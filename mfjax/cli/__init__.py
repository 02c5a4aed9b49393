"""The `mfjax` command. It handles arguments and printing; the library does the work."""

import os
import sys
import warnings
from pathlib import Path

import jax
import typer

from mfjax.cli import (
    check,
    convert,
    evaluate,
    export,
    fit,
    friction,
    inspect,
    plot,
    sensitivity,
    simulate,
    tune,
)
from mfjax.errors import InputError, Remark

app = typer.Typer(
    help="Pacejka Magic Formula tires: fit them, study them, drive on them and export them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("fit")(fit.command)
app.command("eval")(evaluate.command)
app.command("inspect")(inspect.command)
app.command("check")(check.command)
app.command("plot")(plot.command)
app.command("tune")(tune.command)
app.command("convert")(convert.command)
app.command("sensitivity")(sensitivity.command)
app.command("friction")(friction.command)
app.command("simulate")(simulate.command)
app.command("export")(export.command)


def main() -> None:
    _configure_jax()
    warnings.simplefilter("always", Remark)
    warnings.showwarning = lambda message, *_, **__: print(f"note: {message}", file=sys.stderr)
    try:
        app(prog_name="mfjax")
    except InputError as error:
        sys.exit(f"error: {error}")


def _configure_jax() -> None:
    """Work in float64, and keep compilations for the next run."""
    jax.config.update("jax_enable_x64", True)
    if jax.config.values["jax_compilation_cache_dir"] is None:
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        jax.config.update("jax_compilation_cache_dir", str(root / "mfjax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
