"""A tire as C99 that needs only libm."""

import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mfjax import files
from mfjax.errors import InputError
from mfjax.export import derivatives, text
from mfjax.export.graph import IN_SOURCE, Program
from mfjax.export.recording import Recording
from mfjax.models.interface import Mode
from mfjax.models.quantities import OUTPUTS
from mfjax.models.tire import Tire
from mfjax.simulators.saving import require_an_export

_EXPRESSIONS = IN_SOURCE | {
    "sign": "({0} > 0.0) - ({0} < 0.0)",
    # Unlike fmin and fmax these are inlined, and pass a NaN on as JAX does.
    "minimum": "{0} < {1} || isnan({0}) ? {0} : {1}",
    "maximum": "{0} > {1} || isnan({0}) ? {0} : {1}",
    "where": "{0} != 0.0 ? {1} : {2}",
}


def to_c(
    tire: Tire, path: files.PathLike, *, mode: Mode = "capped", parameters: Iterable[str] = ()
) -> None:
    """Write one tire as C99 that needs only the maths library, with the coefficients built in.

    The header explains the functions, which take one point in SI units and ISO axes. They are
    `NAME_nominal`, `NAME_forces`, `NAME_handling` and `NAME_jacobian`, where NAME is the file's
    stem with an underscore for each character that C does not allow.

    Args:
        tire: One tire.
        path: The .c file. The header is written beside it, with the suffix .h. A file that is no
            export of mfjax is never replaced.
        mode: The mode of the equations, as in `Tire.forces`.
        parameters: Coefficients to leave as further fields of the inputs, and so as further columns
            of the Jacobian. `NAME_nominal` gives their present values.
    """
    path = Path(path)
    for target in _source_and_header(path):
        require_an_export(target)
    write(tire, path, mode, parameters)


def write(tire: Tire, path: Path, mode: Mode, parameters: Iterable[str] = ()) -> None:
    path, header = _source_and_header(path)
    recording = Recording(tire, mode, variable=parameters)
    context = c_context(tire, recording, path.stem, mode) | {"header": header.name}
    files.write_atomically(header, text.render("tire.h", context))
    files.write_atomically(path, text.render("tire.c", context))


def _source_and_header(path: Path) -> tuple[Path, Path]:
    if path.suffix != ".c" or not re.fullmatch(r"[\w +().,-]+", path.stem):
        raise InputError(f"{path}: a C file's name has letters, digits, - or _, then a small .c")
    both = path, path.with_suffix(".h")
    for target in both:
        files.require_writable(target)
    return both


def c_context(tire: Tire, recording: Recording, stem: str, mode: Mode) -> dict[str, Any]:
    """What the templates need."""
    outputs = {f"out->{name}": recording.forces[name] for name in OUTPUTS}
    handling = {target: x if i < 3 else 0.0 for i, (target, x) in enumerate(outputs.items())}
    slopes = derivatives.jacobian(recording.graph, outputs, list(recording.inputs.values()))
    cells = {f"jacobian[{i}][{j}]": x for i, row in enumerate(slopes) for j, x in enumerate(row)}
    return {
        "name": identifier(stem),
        "about": [text.for_c_comment(line) for line in text.about(tire, mode)],
        **recording.signature(),
        "forces": body(recording, outputs),
        "handling": body(recording, handling),
        "jacobian": body(recording, outputs | cells),
    }


def identifier(stem: str) -> str:
    name = re.sub(r"\W", "_", stem, flags=re.ASCII)
    return name if name[:1].isalpha() else f"tire_{name}"


def body(recording: Recording, targets: Mapping[str, Any]) -> str:
    """The C statements that compute these targets from the struct `in`."""
    return "\n".join(f"    {line}" for line in _statements(recording.graph.program(targets)))


def _statements(program: Program) -> list[str]:
    terms, lines = [], []
    for operation, arguments in program.steps:
        if operation == "constant":
            terms.append(_literal(*arguments))
        elif operation == "input":
            terms.append(arguments[0])
            lines.append("const double {0} = in->{0};".format(*arguments))
        else:
            value = _EXPRESSIONS[operation].format(*(terms[place] for place in arguments))
            terms.append(f"t{len(lines)}")
            lines.append(f"const double {terms[-1]} = {value};")
    return lines + [f"{target} = {terms[place]};" for target, place in program.outputs.items()]


def _literal(x: float) -> str:
    digits = repr(abs(x)) if math.isfinite(x) else "NAN" if math.isnan(x) else "HUGE_VAL"
    return f"(-{digits})" if x < 0 else digits
