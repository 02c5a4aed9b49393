"""The `mfjax` command. It handles arguments and printing; the library does the work."""

import importlib
import os
import sys
import warnings
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

from mfjax.cli.wording import as_flags
from mfjax.errors import InputError, Remark

_COMMANDS = {
    "inspect": "Show what was understood of measurements.",
    "fit": "Fit a tire to measurements.",
    "tune": "Adjust a tire with sliders.",
    "check": "Check that a tire is plausible.",
    "eval": "Print forces and moments at given points.",
    "plot": "Draw a tire's curves.",
    "sensitivity": "Study peak friction against load and coefficients.",
    "identify": "Find a car's axle tires from a driving log.",
    "friction": "Estimate road friction along a log.",
    "simulate": "Drive a car through a manoeuvre.",
    "convert": "Edit a tire, or write it as another model.",
    "export": "Write a tire for a simulator, as C, an FMU and more.",
}


def main() -> None:
    chosen = next((word for word in sys.argv[1:] if word in _COMMANDS), None)
    if chosen:
        _configure_jax()
    warnings.simplefilter("always", Remark)
    warnings.showwarning = lambda text, *_, **__: print(f"note: {as_flags(text)}", file=sys.stderr)
    try:
        _app(chosen)(prog_name="mfjax")
    except InputError as error:
        sys.exit(f"error: {as_flags(error)}")


def _app(chosen: str | None) -> typer.Typer:
    """All commands are listed, but only the chosen one is imported."""
    app = typer.Typer(
        help="Pacejka Magic Formula tires: fit them, study them, drive on them and export them.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    for name, job in _COMMANDS.items():
        module = "mfjax.cli." + ("evaluate" if name == "eval" else name)
        command = importlib.import_module(module).command if name == chosen else lambda: None
        app.command(name, short_help=job)(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mfjax {metadata.version('mfjax')}, JAX {metadata.version('jax')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _configure_jax() -> None:
    """Work in float64, and keep compilations for the next run."""
    import jax

    jax.config.update("jax_enable_x64", True)
    if jax.config.values["jax_compilation_cache_dir"] is None:
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        jax.config.update("jax_compilation_cache_dir", str(root / "mfjax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
