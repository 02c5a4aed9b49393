"""A tire as a CasADi function and as a PyTorch module. Both libraries are optional."""

import importlib
from collections.abc import Iterable
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np

from mfjax.errors import InputError, remark
from mfjax.export import graph
from mfjax.export.recording import Recording
from mfjax.models.evaluation import on_host
from mfjax.models.interface import Mode
from mfjax.models.quantities import OUTPUTS, Inputs
from mfjax.models.ranges import nominal_inputs
from mfjax.models.tire import Tire

_WIDEST_SMOOTHING, _SAMPLES = 0.5, 5000


class MissingExtra(InputError, ImportError):
    pass


def to_casadi(tire: Tire, *, smoothing: float = 0.0, mode: Mode = "capped") -> Any:
    """A symbolic `casadi.Function` for IPOPT, do-mpc and acados.

    It takes fz, kappa, alpha, gamma, pressure, vx, mu_scale and stiffness_scale, and then the
    temperature if the tire has such terms. It gives fx, fy, mz, mx and my. Each is a scalar in the
    unit that it has in `Tire.forces`. In a call by name, an input that is left out takes its
    nominal value.

    Args:
        smoothing: Rounds off `abs`, `sign` and the cap on E within this distance of each kink,
            for solvers that need second derivatives; 0.01 suits most. A remark states the error.
    """
    casadi = _extra("casadi")
    if not isinstance(smoothing, Real) or not 0 <= smoothing <= _WIDEST_SMOOTHING:
        raise InputError(f"smoothing is from 0 to {_WIDEST_SMOOTHING}, not {smoothing!r}")
    recording = Recording(tire, mode, smoothing=smoothing)
    operations = graph.ARITHMETIC | graph.COMPARISONS | {
        "constant": casadi.SX,
        "rsqrt": lambda x: 1 / casadi.sqrt(x),
        "minimum": casadi.fmin,
        "maximum": casadi.fmax,
        "where": casadi.if_else,
    }  # fmt: skip
    operations |= {name: getattr(casadi, name) for name in set(graph.FUNCTIONS) - operations.keys()}
    symbols = {name: casadi.SX.sym(name) for name in recording.inputs}
    outputs = recording.graph.program(recording.forces).run(operations, symbols)
    function = casadi.Function(
        "tire",
        list(symbols.values()),
        [outputs[name] for name in OUTPUTS],
        list(symbols),
        list(OUTPUTS),
        {"default_in": list(nominal_inputs(tire).values())},
    )
    if smoothing:
        errors = ", ".join(
            f"{name} by {error:.2g} {OUTPUTS[name].unit}"
            for name, error in _errors(function, tire, mode, smoothing).items()
        )
        remark(f"at most, over loads to twice the nominal one, smoothing changes {errors}")
    return function


def to_torch(tire: Tire, *, trainable: Iterable[str] = (), mode: Mode = "capped") -> Any:
    """A `torch.nn.Module` that is called like `Tire.forces`, on tensors.

    Units and broadcasting are as there. The `trainable` coefficients are its parameters, under
    their own names in `.coefficients`. Its `to_tire()` gives the `Tire` with their present values.
    """
    _extra("torch")
    from mfjax.export.torch_module import TireModule

    return TireModule(tire, [trainable] if isinstance(trainable, str) else list(trainable), mode)


def _extra(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise MissingExtra(
            f'this export needs {name}: run pip install "mfjax[{name}]", or pip install {name}'
        ) from error


def _errors(function: Any, tire: Tire, mode: Mode, width: float) -> dict[str, float]:
    """The largest error of each channel on a sample, of which half lies near the kinks at zero."""
    random, points = np.random.default_rng(0), nominal_inputs(tire)
    for name, most in {"kappa": 0.5, "alpha": 0.4, "gamma": 0.1}.items():
        points[name] = random.uniform(-1, 1, _SAMPLES) * random.choice([most, width], _SAMPLES)  # type: ignore[assignment]
    points["fz"] = points["fz"] * random.uniform(0, 2, _SAMPLES)  # type: ignore[assignment]
    exact = on_host(tire, Inputs(**points), mode)
    rounded = function(**{name: np.reshape(x, (1, -1)) for name, x in points.items()})
    return {
        name: np.abs(rounded[name].full() - getattr(exact, name)).max() for name in tire.channels
    }
