"""Expressions recorded as a list of steps. Constants are folded, and no step appears twice."""

import dataclasses
import operator
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mfjax.models.backend.maths import NUMPY, Maths, Value

Operations = Mapping[str, Callable[..., Value]]
_MARKS = ("shared", "stored")
FUNCTIONS = tuple(field.name for field in dataclasses.fields(Maths) if field.name not in _MARKS)
ARITHMETIC = {name: getattr(operator, name) for name in ("add", "sub", "mul", "truediv", "neg")}
COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le")}
"""They give 0 or 1, which the equations add and multiply."""
ON_NUMBERS = ARITHMETIC | COMPARISONS | {name: getattr(NUMPY, name) for name in FUNCTIONS}
IN_SOURCE = {
    **{name: name + "({0})" for name in ("sin", "cos", "tan", "atan", "exp", "log", "sqrt")},
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "truediv": "{0} / {1}",
    "neg": "-{0}",
    "eq": "{0} == {1}",
    "ne": "{0} != {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "rsqrt": "1.0 / sqrt({0})",
}
"""The operations that C and Python spell alike."""


class Step(NamedTuple):
    operation: str
    arguments: tuple[Any, ...]
    """The places of earlier steps, or the name of an "input", or the value of a "constant"."""


class Program(NamedTuple):
    steps: tuple[Step, ...]
    outputs: dict[str, int]

    def run(self, operations: Operations, inputs: Mapping[str, Value]) -> dict[str, Value]:
        """Evaluate the steps. `operations` has every function and operator, and "constant"."""
        values: list[Value] = []
        for operation, arguments in self.steps:
            if operation == "input":
                values.append(inputs[arguments[0]])
            elif operation == "constant":
                values.append(operations[operation](*arguments))
            else:
                values.append(operations[operation](*(values[place] for place in arguments)))
        return {name: values[place] for name, place in self.outputs.items()}


def _operator(name: str, *, reflected: bool = False) -> Any:
    return lambda *pair: pair[0].graph.apply(name, *(pair[::-1] if reflected else pair))


class _Operand:
    __array_ufunc__ = None
    graph: "Graph"
    constant: float | None = None

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("truediv"), _operator("truediv", reflected=True)
    __lt__, __gt__ = _operator("lt"), _operator("lt", reflected=True)
    __le__, __ge__ = _operator("le"), _operator("le", reflected=True)
    __eq__, __ne__, __neg__ = _operator("eq"), _operator("ne"), _operator("neg")

    def __pow__(self, power: int) -> Value:
        if power == 1:
            return self
        root = self ** (power // 2)
        return root * root * (self if power % 2 else 1)

    def __bool__(self) -> bool:
        raise TypeError("the equations may not branch on a value; use xp.where")


class Node(_Operand):
    """The result of one step."""

    def __init__(self, graph: "Graph", place: int) -> None:
        self.graph, self.place = graph, place
        operation, arguments = graph.steps[place]
        self.constant = arguments[0] if operation == "constant" else None


class Row(_Operand):
    """Several results that act as a vector, such as one for each wheel."""

    def __init__(self, graph: "Graph", members: Iterable[Value]) -> None:
        self.graph, self.members = graph, [graph.lift(x) for x in members]

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, place: int) -> Node:
        return self.members[place]


def member(x: Value, place: int) -> Value:
    """One member of a vector. A single value stands for all."""
    return x[place] if isinstance(x, Row | np.ndarray) else x


class Graph:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._nodes: dict[Step, Node] = {}
        self.functions = {name: partial(self.apply, name) for name in FUNCTIONS}

    def input(self, name: str) -> Node:
        return self._node(Step("input", (name,)))

    def lift(self, x: Value) -> Node:
        return x if isinstance(x, Node) else self._node(Step("constant", (float(x),)))

    def apply(self, operation: str, *given: Value) -> Value:
        if rows := [x for x in given if isinstance(x, Row | np.ndarray)]:
            each = ([member(x, place) for x in given] for place in range(len(rows[0])))
            return Row(self, (self.apply(operation, *own) for own in each))
        nodes = [self.lift(x) for x in given]
        if all(node.constant is not None for node in nodes):
            # A `where` may yet discard the result.
            with np.errstate(all="ignore"):
                return self.lift(ON_NUMBERS[operation](*(np.float64(x.constant) for x in nodes)))
        if (simpler := _simplified(operation, nodes)) is not None:
            return self.lift(simpler)
        places = [node.place for node in nodes]
        return self._node(
            Step(operation, (*(sorted(places) if operation in _ORDERLESS else places),))
        )

    def program(self, outputs: Mapping[str, Value], known: Container[int] = ()) -> Program:
        """A program of only those steps that these outputs need.

        A step whose place is `known` becomes an input, and that place is its name.
        """
        ends = {name: self.lift(x).place for name, x in outputs.items()}
        own = [Step("input", (str(n),)) if n in known else x for n, x in enumerate(self.steps)]
        moved = {old: new for new, old in enumerate(_needed(own, ends.values()))}
        steps = (
            Step(operation, given if operation in _LEAVES else tuple(moved[x] for x in given))
            for operation, given in (own[old] for old in moved)
        )
        return Program(tuple(steps), {name: moved[place] for name, place in ends.items()})

    def in_stages(
        self, first: Mapping[str, Value], later: Mapping[str, Value]
    ) -> tuple[Program, dict[str, Program]]:
        """A program of the first outputs, and one for each later output that repeats none of it.

        The first program's further outputs are the inputs of the others.
        """
        done = _needed(self.steps, [self.lift(x).place for x in first.values()])
        known = {n for n in done if self.steps[n].operation != "constant"}
        known |= {n for n, step in enumerate(self.steps) if step.operation == "input"}
        rest = {name: self.program({name: x}, known) for name, x in later.items()}
        handed_on = {
            step.arguments[0]: Node(self, int(step.arguments[0]))
            for program in rest.values()
            for step in program.steps
            if step.operation == "input"
        }
        return self.program({**first, **handed_on}), rest

    def _node(self, step: Step) -> Node:
        if step not in self._nodes:
            self.steps.append(step)
            self._nodes[step] = Node(self, len(self.steps) - 1)
        return self._nodes[step]


_LEAVES, _ORDERLESS = ("input", "constant"), ("add", "mul")


def _needed(steps: Sequence[Step], ends: Iterable[int]) -> list[int]:
    needed = set(ends)
    for place in range(max(needed), -1, -1):
        if place in needed and steps[place].operation not in _LEAVES:
            needed.update(steps[place].arguments)
    return sorted(needed)


def _simplified(operation: str, nodes: Sequence[Node]) -> Value:
    """Terms whose coefficients are zero vanish here, with all that only they need."""
    match operation, *(node.constant for node in nodes):
        case ("mul", 0, _) | ("mul", _, 0) | ("truediv", 0, _):
            return 0.0
        case ("add", 0, _) | ("mul", 1, _):
            return nodes[1]
        case ("add" | "sub", _, 0) | ("mul" | "truediv", _, 1):
            return nodes[0]
        case "where", float(condition), _, _:
            return nodes[1 if condition else 2]
        case "where", *_ if nodes[1] is nodes[2]:
            return nodes[1]
    return None
