"""The `mfjax` command. It handles arguments and printing; the library does the work."""

import contextvars
import gc
import importlib
import sys
import warnings
from typing import TYPE_CHECKING, Annotated

from mfjax.cli import process
from mfjax.cli.wording import as_flags
from mfjax.errors import InputError, Remark

if TYPE_CHECKING:
    import typer

_COMMANDS = {
    "inspect": "Show what was understood of measurements.",
    "fit": "Fit a tire to measurements.",
    "tune": "Adjust a tire with sliders.",
    "check": "Check that a tire is plausible.",
    "eval": "Print forces and moments at given points.",
    "plot": "Draw a tire's curves.",
    "compare": "Put tires side by side at stated loads.",
    "sensitivity": "Study grip and peak friction against load and coefficients.",
    "identify": "Find a car's axle tires from a driving log.",
    "friction": "Estimate road friction along a log.",
    "simulate": "Drive a car through a manoeuvre.",
    "convert": "Edit a tire, or write it as another model.",
    "export": "Write a tire for a simulator, as C, an FMU and more.",
}


def script() -> None:
    """The program `mfjax`."""
    process.as_all_of_it(main)


def main() -> None:
    # This comes before every slow import, so that Ctrl-C is answered from the start.
    with process.managed():
        chosen = next((word for word in sys.argv[1:] if word in _COMMANDS), None)
        if chosen:
            process.configure_jax()
        warnings.simplefilter("always", Remark)
        warnings.showwarning = lambda x, *_, **__: print(f"note: {as_flags(x)}", file=sys.stderr)
        try:
            app = _app(chosen)
            gc.freeze()  # `process.managed` gives the reason.
            contextvars.copy_context().run(app, prog_name="mfjax")
        except InputError as error:
            sys.exit(f"error: {as_flags(error)}")


def _app(chosen: str | None) -> "typer.Typer":
    """All commands are listed, but only the chosen one is imported."""
    import typer

    app = typer.Typer(
        help="Pacejka Magic Formula tires: fit them, study them, drive on them and export them.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    version = typer.Option("--version", callback=_print_version, help="Show the version and exit.")

    @app.callback()
    def options(_: Annotated[bool, version] = False) -> None:
        pass

    for name, job in _COMMANDS.items():
        module = "mfjax.cli." + ("evaluate" if name == "eval" else name)
        command = importlib.import_module(module).command if name == chosen else lambda: None
        app.command(name, short_help=job)(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        print(f"mfjax {metadata.version('mfjax')}, JAX {metadata.version('jax')}")
        sys.exit()
