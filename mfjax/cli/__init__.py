"""The `mfjax` command. It handles arguments and printing; the library does the work."""

import os
import sys
import warnings
from importlib import metadata
from pathlib import Path
from typing import Annotated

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
from mfjax.cli.wording import as_flags
from mfjax.errors import InputError, Remark

app = typer.Typer(
    help="Pacejka Magic Formula tires: fit them, study them, drive on them and export them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name, _module, _job in (
    ("inspect", inspect, "Show what was understood of measurements."),
    ("fit", fit, "Fit a tire to measurements."),
    ("tune", tune, "Adjust a tire with sliders."),
    ("check", check, "Check that a tire is plausible."),
    ("eval", evaluate, "Print forces and moments at given points."),
    ("plot", plot, "Draw a tire's curves."),
    ("sensitivity", sensitivity, "Study peak friction against load and coefficients."),
    ("friction", friction, "Estimate road friction along a log."),
    ("simulate", simulate, "Drive a car through a manoeuvre."),
    ("convert", convert, "Write a tire as another model."),
    ("export", export, "Write a tire as C, an FMU, a lookup table and more."),
):
    app.command(_name, short_help=_job)(_module.command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mfjax {metadata.version('mfjax')}, JAX {jax.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    _configure_jax()
    warnings.simplefilter("always", Remark)
    warnings.showwarning = lambda text, *_, **__: print(f"note: {as_flags(text)}", file=sys.stderr)
    try:
        app(prog_name="mfjax")
    except InputError as error:
        sys.exit(f"error: {as_flags(error)}")


def _configure_jax() -> None:
    """Work in float64, and keep compilations for the next run."""
    jax.config.update("jax_enable_x64", True)
    if jax.config.values["jax_compilation_cache_dir"] is None:
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        jax.config.update("jax_compilation_cache_dir", str(root / "mfjax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
