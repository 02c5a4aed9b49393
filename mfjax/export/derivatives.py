"""Forward derivatives of recorded expressions, with JAX's conventions at the kinks."""

from collections.abc import Mapping, Sequence

from mfjax.export.graph import COMPARISONS, Graph, Node
from mfjax.models.backend.maths import Maths, Value


def jacobian(
    graph: Graph, outputs: Mapping[str, Value], inputs: Sequence[Node]
) -> list[list[Node]]:
    """The derivatives, with a row for each output and a column for each input."""
    ends = [graph.lift(x) for x in outputs.values()]
    nodes = [Node(graph, place) for place in range(max(end.place for end in ends) + 1)]
    xp, columns = Maths(**graph.functions), []
    for by in inputs:
        slopes: list[Node] = []
        for node, (operation, places) in zip(nodes, graph.steps, strict=False):
            if operation in ("input", "constant", "sign", *COMPARISONS):
                slope: Value = node.place == by.place
            elif operation == "where":
                slope = xp.where(nodes[places[0]], slopes[places[1]], slopes[places[2]])
            else:
                partials = _partials(operation, node, [nodes[place] for place in places], xp)
                slope = sum(x * slopes[place] for x, place in zip(partials, places, strict=True))
            slopes.append(graph.lift(slope))
        columns.append([slopes[end.place] for end in ends])
    return [list(row) for row in zip(*columns, strict=True)]


def _partials(operation: str, y: Node, given: list[Node], xp: Maths) -> tuple[Value, ...]:
    a, b = given[0], given[-1]
    if operation in ("minimum", "maximum"):
        # A tie takes half of each.
        first = xp.where(a == b, 0.5, y == a)
        return first, 1 - first
    return {
        "add": lambda: (1, 1),
        "sub": lambda: (1, -1),
        "neg": lambda: (-1,),
        "mul": lambda: (b, a),
        "truediv": lambda: (1 / b, -y * (1 / b)),
        "sin": lambda: (xp.cos(a),),
        "cos": lambda: (-xp.sin(a),),
        "tan": lambda: (1 + y * y,),
        "atan": lambda: (1 / (1 + a * a),),
        "exp": lambda: (y,),
        "log": lambda: (1 / a,),
        "sqrt": lambda: (0.5 / y,),
        "rsqrt": lambda: (-0.5 * y * y * y,),
    }[operation]()
