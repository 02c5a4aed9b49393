"""A recorded program as a Python function of floats."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from mfjax.export.graph import IN_SOURCE, ON_NUMBERS, Program

_EXPRESSIONS = IN_SOURCE | {
    "sign": "1.0 if {0} > 0.0 else -1.0 if {0} < 0.0 else {0}",
    "minimum": "{0} if {0} < {1} or {0} != {0} else {1}",
    "maximum": "{0} if {0} > {1} or {0} != {0} else {1}",
    "where": "{1} if {0} else {2}",
}
_LONGEST = 300
"""An expression of more characters gets a name, which keeps its nesting within Python's limit."""


def compiled(program: Program, inputs: Sequence[str]) -> Callable[..., tuple[float, ...]]:
    """A function from these inputs to the program's outputs, in their orders."""

    def in_numpy(*given: float) -> tuple[float, ...]:
        """Python raises an error where the equations expect an infinity or a NaN."""
        numbers = dict(zip(inputs, map(np.float64, given), strict=True))
        with np.errstate(all="ignore"):
            outputs = program.run(_IN_NUMPY, numbers)
        return tuple(map(float, outputs.values()))

    names = {**vars(math), "in_numpy": in_numpy}
    exec(compile(_source(program, inputs), "<mfjax>", "exec"), names)
    return names["function"]


_IN_NUMPY = {
    name: lambda *given, operation=operation: np.float64(operation(*given))
    for name, operation in (ON_NUMBERS | {"constant": float}).items()
}


def _source(program: Program, inputs: Sequence[str]) -> str:
    """A value that is used once stands in its user's expression, which saves its store and load."""
    uses = Counter(program.outputs.values())
    for operation, places in program.steps:
        for position, place in enumerate(places if operation in _EXPRESSIONS else ()):
            uses[place] += _EXPRESSIONS[operation].count(f"{{{position}}}")
    terms: list[str] = []
    lines = []
    for place, (operation, arguments) in enumerate(program.steps):
        if operation == "input":
            term = f"x{inputs.index(arguments[0])}"
        elif operation == "constant":
            term = f"({arguments[0]!r})"
        else:
            term = f"({_EXPRESSIONS[operation].format(*(terms[own] for own in arguments))})"
            if uses[place] > 1 or len(term) > _LONGEST:
                lines.append(f"t{place} = {term}")
                term = f"t{place}"
        terms.append(term)
    lines.append(f"return {', '.join(terms[place] for place in program.outputs.values())},")
    given = ", ".join(f"x{place}" for place in range(len(inputs)))
    return "\n".join(
        [
            f"def function({given}):",
            "    try:",
            *(f"        {line}" for line in lines),
            "    except (ArithmeticError, ValueError):",
            f"        return in_numpy({given})",
        ]
    )
