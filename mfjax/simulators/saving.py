"""`save`: write a tire as it is, or in the form that another program takes."""

import itertools
from pathlib import Path

from mfjax import files, tirefiles
from mfjax.errors import InputError, keyword, remark
from mfjax.models.tire import Tire


def save(
    tire: Tire,
    path: files.PathLike,
    *,
    like: Tire | None = None,
    target: str | None = None,
    pressure: float | None = None,
) -> None:
    """Write a tire or a batch of tires to a file, in SI units and with every digit.

    The file appears whole or not at all.

    Args:
        tire: One tire, or a batch of any shape.
        path: The file, whose suffix chooses the format. It is .tir, .json or .mat. A .tir file
            cannot hold a batch.
        like: A tire that lends its `info` to one that lost its own in a JAX transformation. The
            side and the marks of estimates are never lost.
        target: "chrono", "adams", "mf-tyre" or "mfeval", for a .tir file in the form that this
            program takes. Remarks tell the error of any conversion, and what was estimated. Chrono
            also gets NAME.chrono.json beside the file, which never replaces a file that is no
            export of mfjax. By default the tire is written as it is.
        pressure: The inflation pressure [Pa] of a file with a `target`. By default it is the tire's
            INFLPRES.

    Examples:
        >>> mfjax.save(mfjax.example_tire(), "example.tir")
    """
    if target is None:
        if pressure is not None:
            raise InputError("the pressure is for a file with a " + keyword("target"))
        tirefiles.save(tire, path, like=like)
        return
    # It needs the fitter, which a plain save does not wait for.
    from mfjax.simulators import chrono_form, forms, rules

    if rules.named(target) == "chrono" and Path(path).name:
        require_an_export(chrono_form.wrapper_of(Path(path)))
    written = forms.write(tire, Path(path), target, pressure, like)
    if written.conversion:
        scores = written.conversion.scores.items()
        errors = ", ".join(f"{key} {x.rmse:.3g} (worst {x.worst:.3g})" for key, x in scores)
        remark(f"{written.title}; its RMSE in N and N·m is {errors}")
    for where, own in itertools.groupby(written.errors, lambda error: error.where):
        sizes = ", ".join(f"{x.channel} {x.rmse:.3g} (worst {x.worst:.3g})" for x in own)
        remark(f"the RMSE in Chrono, in N and N·m ({where.lower()}), is {sizes}")
    for note in written.notes:
        remark(note)


def require_an_export(path: Path) -> None:
    """Spare a file that an export brings with it, and that the user may have written themselves."""
    if path.is_file() and path.stat().st_size:
        head = b"".join(files.read_bytes(path, 2**26).splitlines()[:2])
        if b"exported by mfjax" not in head.lower():
            raise InputError(f"{path}: exists and is no export of mfjax; choose another name")
