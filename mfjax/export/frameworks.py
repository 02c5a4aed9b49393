"""CasADi functions and PyTorch modules. Both libraries are optional."""

import importlib
from collections.abc import Iterable
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np

from mfjax.errors import InputError, remark
from mfjax.export import graph
from mfjax.export.recording import Recording, as_names
from mfjax.export.vehicles import CONTROLS, VehicleRecording, require_capped
from mfjax.models.evaluation import on_host
from mfjax.models.interface import Mode
from mfjax.models.quantities import OUTPUTS, Inputs
from mfjax.models.ranges import nominal_inputs
from mfjax.models.tire import Tire
from mfjax.vehicle.dynamics import Vehicle

_WIDEST_SMOOTHING, _SAMPLES = 0.5, 5000


class MissingExtra(InputError, ImportError):
    pass


def to_casadi(
    tire: Tire | Vehicle,
    *,
    smoothing: float = 0.0,
    mode: Mode = "capped",
    parameters: Iterable[str] = (),
    signals: Iterable[str] = (),
) -> Any:
    """Make a symbolic CasADi function of a tire or a vehicle, for IPOPT, do-mpc and acados.

    A tire's function takes `fz`, `kappa`, `alpha`, `gamma`, `pressure`, `vx`, `mu_scale` and
    `stiffness_scale`, and then `temperature` if the tire has such terms. It gives `fx`, `fy`, `mz`,
    `mx` and `my`. Each is a scalar in the unit that it has in `Tire.forces`.

    A vehicle's function takes `state`, `controls`, `mu_scale` and `stiffness_scale`, and gives
    `rates`. The state and its rates are in the order of `state_names`. The controls are
    steer [rad], drive [N·m] and brake [N·m].

    Args:
        tire: One tire, or one `SingleTrack` or `TwoTrack`.
        smoothing: The distance from each kink within which `abs`, `sign` and the cap on E are
            rounded off, from 0 to 0.5. Solvers that need second derivatives want this, and 0.01
            suits most. A remark states the error.
        mode: The mode of the equations, as in `Tire.forces`. A vehicle takes only "capped".
        parameters: Coefficients to leave as further inputs. A vehicle also takes the fields of its
            car, and one axle's coefficients as in "front_PDY1".
        signals: The fields of a vehicle's `Signals` to give as further outputs, after `rates`. They
            may be `fz`, `kappa`, `alpha`, `gamma`, `fx`, `fy` and `mz` by wheel, `ax` and `ay`.

    Returns:
        A `casadi.Function`. In a call by name, an input that is left out takes its nominal value.
    """
    casadi = _extra("casadi")
    if not isinstance(smoothing, Real) or not 0 <= smoothing <= _WIDEST_SMOOTHING:
        raise InputError(f"smoothing is from 0 to {_WIDEST_SMOOTHING}, not {smoothing!r}")
    if isinstance(tire, Vehicle):
        require_capped(mode)
        return _of_vehicle(casadi, tire, smoothing, parameters, signals)
    if signals:
        raise InputError("only a vehicle has signals; a tire's function gives all of its forces")
    recording = Recording(tire, mode, variable=parameters, smoothing=smoothing)
    symbols = {name: casadi.SX.sym(name) for name in recording.inputs}
    outputs = recording.graph.program(recording.forces).run(_operations(casadi), symbols)
    function = _function(casadi, "tire", symbols, outputs, recording.defaults)
    if smoothing:
        errors = ", ".join(
            f"{name} by {error:.2g} {OUTPUTS[name].unit}"
            for name, error in _errors(function, tire, mode, smoothing).items()
        )
        remark(f"at most, over loads to twice the nominal one, smoothing changes {errors}")
    return function


def _of_vehicle(
    casadi: ModuleType,
    model: Vehicle,
    smoothing: float,
    parameters: Iterable[str],
    signals: Iterable[str],
) -> Any:
    recording = VehicleRecording(model, parameters, smoothing)
    scalars = {name: casadi.SX.sym(name) for name in (*model.state_names, *CONTROLS)}
    others = {name: casadi.SX.sym(name) for name in recording.defaults}
    programs = {"rates": recording.program} | {x: recording.signal(x) for x in as_names(signals)}
    outputs = {
        name: casadi.vertcat(*program.run(_operations(casadi), scalars | others).values())
        for name, program in programs.items()
    }
    vectors = {
        vector: casadi.vertcat(*(scalars[name] for name in names))
        for vector, names in (("state", model.state_names), ("controls", CONTROLS))
    }
    for tire in filter(None, (model.tire, model.rear_tire)) if smoothing else ():
        to_casadi(tire, smoothing=smoothing)  # for its remark on the error
    return _function(casadi, "vehicle", vectors | others, outputs, recording.defaults)


def _operations(casadi: ModuleType) -> graph.Operations:
    own = {
        "constant": casadi.SX,
        "rsqrt": lambda x: 1 / casadi.sqrt(x),
        "minimum": casadi.fmin,
        "maximum": casadi.fmax,
        "where": casadi.if_else,
    }
    named = {name: getattr(casadi, name) for name in set(graph.FUNCTIONS) - own.keys()}
    return graph.ARITHMETIC | graph.COMPARISONS | own | named


def _function(
    casadi: ModuleType,
    name: str,
    inputs: dict[str, Any],
    outputs: dict[str, Any],
    defaults: dict[str, float],
) -> Any:
    options = {"default_in": [defaults.get(key, 0.0) for key in inputs]}
    sides = list(inputs.values()), list(outputs.values()), list(inputs), list(outputs)
    return casadi.Function(name, *sides, options | {"cse": True})


def to_torch(tire: Tire, *, trainable: Iterable[str] = (), mode: Mode = "capped") -> Any:
    """Make a PyTorch module of a tire.

    Args:
        tire: One tire.
        trainable: The coefficients that become the module's parameters, under their own names in
            its `coefficients`. By default it has none.
        mode: The mode of the equations, as in `Tire.forces`.

    Returns:
        A `torch.nn.Module` that is called like `Tire.forces`, on tensors, with the same units and
        broadcasting. Its `to_tire()` gives the `Tire` with the parameters' present values.
    """
    _extra("torch")
    from mfjax.export.torch_module import TireModule

    return TireModule(tire, as_names(trainable), mode)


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
