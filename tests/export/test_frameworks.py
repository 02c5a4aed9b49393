import copy
import re
import sys

import jax
import numpy as np
import pytest

import mfjax
from mfjax import export
from tests.export.back_ends import in_casadi
from tests.export.test_agreement import points
from tests.models.references import SYNTHETIC

TIRE = mfjax.example_tire()
CAPPED = mfjax.load(SYNTHETIC / "ecap_61.tir")


def test_casadi_has_the_designed_names_and_nominal_defaults(x64):
    pytest.importorskip("casadi")
    f = export.to_casadi(TIRE)
    assert f.name_in() == "fz kappa alpha gamma pressure vx mu_scale stiffness_scale".split()
    assert f.name_out() == "fx fy mz mx my".split()
    assert float(f(alpha=0.05)["fy"]) == pytest.approx(float(TIRE.forces(4000.0, alpha=0.05).fy))


def test_smoothing_states_its_error():
    rows = points()[20:] * [0.8, 0.8, 1, 0.1, 0, 0, 0, 0] + [0, 0, 0, 0, CAPPED.INFLPRES, 16, 1, 1]
    with pytest.warns(mfjax.Remark, match="smoothing changes") as said:
        rounded = in_casadi(CAPPED, rows, smoothing=0.01)[0]
    stated = np.array(re.findall(r"by (\S+) N", str(said[0].message)), float)
    errors = np.abs(rounded - in_casadi(CAPPED, rows)[0]).max(axis=0)
    assert errors[1] > 0 and (errors <= 1.05 * stated + 1e-9).all() and stated[1] < 5


@pytest.mark.parametrize(("swept", "low", "high"), [(3, -0.02, 0.02), (0, 500, 9000)])
def test_smoothing_takes_the_jumps_out_of_the_slopes(swept, low, high):
    tire = TIRE.replace(PEY1=0.9, PEY2=0.5)

    def jump(smoothing):
        rows = np.tile([4000, 0, 0.15, 0, 220e3, 16, 1, 1], (2000, 1))
        rows[:, swept] = np.linspace(low, high, len(rows))
        return np.abs(np.diff(in_casadi(tire, rows, smoothing=smoothing)[1][:, 1, swept])).max()

    assert jump(0.02) < 0.1 * jump(0.0)


@pytest.mark.slow
def test_torch_trains_its_chosen_coefficients_and_gives_a_tire_back(x64):
    torch = pytest.importorskip("torch")
    alpha = np.linspace(-0.2, 0.2, 40)
    target = torch.tensor(np.array(TIRE.forces(4000.0, alpha=alpha).fy))
    start = TIRE.replace(PDY1=0.8, PDY3=0.0)
    module = copy.deepcopy(export.to_torch(start, trainable=["PDY1", "PDY3"]))
    assert list(module.state_dict()) == ["coefficients.PDY1", "coefficients.PDY3"]

    module(4000.0, alpha=0.1, gamma=0.05).fy.backward()
    slopes = jax.grad(lambda tire: tire.forces(4000.0, alpha=0.1, gamma=0.05).fy)(start)
    for name, x in module.coefficients.items():
        assert x.grad.item() == pytest.approx(float(getattr(slopes, name)), rel=1e-9)

    optimizer = torch.optim.LBFGS(module.parameters(), line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad()
        error = (module(4000.0, alpha=torch.tensor(alpha)).fy - target).square().mean()
        error.backward()
        return error

    optimizer.step(loss)
    trained = module.to_tire()
    assert abs(trained.PDY1 - 1) < 1e-6 and trained.info == TIRE.info


@pytest.mark.slow
def test_torch_follows_the_precision_and_shapes_of_its_inputs():
    torch = pytest.importorskip("torch")
    f = export.to_torch(TIRE, trainable="PDY1")(torch.full((3, 1), 4000.0), alpha=torch.zeros(2))
    assert {(x.dtype, x.shape) for x in vars(f).values()} == {(torch.float32, (3, 2))}


@pytest.mark.parametrize("extra", ["casadi", "torch"])
def test_a_missing_extra_gives_the_install_command(extra, monkeypatch):
    monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(ImportError, match=re.escape(f'pip install "mfjax[{extra}]"')):
        getattr(export, f"to_{extra}")(TIRE)
