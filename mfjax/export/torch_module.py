"""The PyTorch module. Only `to_torch` imports this file."""

import functools
import io
from collections.abc import Callable
from typing import Any

import torch

from mfjax.export import graph
from mfjax.export.recording import Recording, require_exportable
from mfjax.models.interface import Forces, Mode
from mfjax.models.quantities import INPUTS, OUTPUTS
from mfjax.models.ranges import nominal_inputs
from mfjax.models.tire import Tire

_OPERATIONS: dict[str, Callable[..., torch.Tensor]] = {
    **graph.ARITHMETIC,
    **{name: getattr(torch, name) for name in graph.FUNCTIONS},
    **{
        name: lambda a, b, holds=holds: holds(a, b).to(a.dtype)
        for name, holds in graph.COMPARISONS.items()
    },
    "where": lambda condition, a, b: torch.where(condition != 0, a, b),
}


class TireModule(torch.nn.Module):
    """A tire in PyTorch, as `to_torch` returns it."""

    def __init__(self, tire: Tire, trainable: list[str], mode: Mode) -> None:
        super().__init__()
        require_exportable(tire, mode)
        values = tire.coefficients(trainable)
        self.coefficients = torch.nn.ParameterDict(
            [(name, torch.tensor(float(x), dtype=torch.float64)) for name, x in values.items()]
        )
        recording = Recording(tire, mode, variable=values)
        self._program = recording.graph.program(recording.forces)
        self._constants = [x[0] for operation, x in self._program.steps if operation == "constant"]
        self._tire, self._nominal = tire, nominal_inputs(tire)

    def forward(
        self,
        fz: Any,
        kappa: Any = 0.0,
        alpha: Any = 0.0,
        gamma: Any = 0.0,
        *,
        pressure: Any = None,
        vx: Any = None,
        mu_scale: Any = 1.0,
        stiffness_scale: Any = 1.0,
        temperature: Any = None,
    ) -> Forces:
        """Like `Tire.forces`, in the precision of the tensors, or in float64 if there are none."""
        given = (fz, kappa, alpha, gamma, pressure, vx, mu_scale, stiffness_scale, temperature)
        tensors = [x for x in given if torch.is_tensor(x)]
        dtypes = [x.dtype for x in tensors if x.is_floating_point()] or [torch.float64]
        # Half precision would overflow at the square of a load.
        dtype = functools.reduce(torch.promote_types, dtypes, torch.float32)
        device = next((x.device for x in (*self.parameters(), *tensors)), None)
        tensor = functools.partial(torch.as_tensor, dtype=dtype, device=device)
        inputs = {
            name: tensor(self._nominal[name] if x is None else x)
            for name, x in zip(INPUTS, given, strict=True)
            if x is not None or name in self._nominal
        }
        inputs |= {name: tensor(x) for name, x in self.coefficients.items()}
        # One transfer to the device for all of them, in the order in which the steps ask.
        constants = iter(tensor(self._constants).unbind())
        outputs = self._program.run(_OPERATIONS | {"constant": lambda _: next(constants)}, inputs)
        # Every output joins the graph, so that a channel that is zero has a gradient too.
        nothing = sum(
            torch.where(torch.zeros_like(x, dtype=torch.bool), x, 0) for x in inputs.values()
        )
        return Forces(**{name: outputs[name] + nothing for name in OUTPUTS})

    def to_tire(self) -> Tire:
        """The tire with the parameters' present values."""
        return self._tire.replace(**{name: x.item() for name, x in self.coefficients.items()})

    def extra_repr(self) -> str:
        return self._tire.model


class _Positional(torch.nn.Module):
    def __init__(self, tire: TireModule) -> None:
        super().__init__()
        self.tire = tire

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        forces = self.tire(**dict(zip(self.tire._nominal, inputs.unbind(-1), strict=True)))
        return torch.stack([getattr(forces, name) for name in OUTPUTS], -1)


def archive(module: TireModule) -> bytes:
    """The module as a file for `torch.export.load`, which needs no mfjax.

    It maps float64 inputs of shape (rows, 8) to outputs of shape (rows, 5). A tire with
    temperature terms has a ninth input.
    """
    example = torch.tensor([list(module._nominal.values())] * 2, dtype=torch.float64)
    shapes = ({0: torch.export.Dim("rows")},)
    content = io.BytesIO()
    program = torch.export.export(_Positional(module), (example,), dynamic_shapes=shapes)
    # Each step's trace names the folders in which mfjax and PyTorch are installed.
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(program, content)
    return content.getvalue()
