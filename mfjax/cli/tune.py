"""`mfjax tune`."""

from pathlib import Path
from typing import Annotated

import typer

from mfjax import replacing
from mfjax.cli import options
from mfjax.cli.wording import as_flags
from mfjax.errors import InputError, legible
from mfjax.tirefiles import load_single, require_saveable, suffix_for


@options.with_reader
def command(
    read: options.Reader,
    tire: options.TireFile,
    files: Annotated[
        list[Path] | None, typer.Argument(help="Measurements to draw and fit.")
    ] = None,
    output: Annotated[
        Path | None, options.output(help="What Save writes; by default TIRE-tuned.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Open a window with sliders for the main coefficients, over the data."""
    from matplotlib import pyplot

    from mfjax.views.tuner import Tuner

    loaded = load_single(tire, read.encoding)
    output = output or tire.with_name(f"{tire.stem}-tuned{suffix_for(loaded.model)}")
    replacing.begin("tune", [tire, *(files or [])], force)
    require_saveable(output, loaded.model)
    data = read(files) if files else None
    figure = pyplot.figure(f"mfjax tune {legible(tire.name)}", figsize=(12, 6.5))
    if figure.canvas.required_interactive_framework is None:
        pyplot.close(figure)
        raise InputError(
            "no window can be opened: tune needs a display, and Tk or Qt (pip install PyQt6). "
            "Without them, see mfjax plot"
        )
    # The widgets answer only while something refers to them.
    _tuner = Tuner(figure, loaded, data, output, as_flags)
    pyplot.show()
