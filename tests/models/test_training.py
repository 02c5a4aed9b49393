import pickle

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import mfjax
from mfjax.models.evaluation import on_host
from mfjax.models.quantities import Inputs
from tests.messages import refused
from tests.models.classics import classic

TIRE = mfjax.example_tire()
FZ, ALPHA = np.array([[2000.0], [4000], [6000]]), np.linspace(-0.25, 0.25, 41)
NAMES = {
    "mf61": ["PCY1", "PDY[12]", "PEY1", "PKY[12]", "PHY1"],
    "pac89": ["a[0-4]", "a7", "a10"],
    "simple": ["By*", "Cy", "Dy[12]", "Ey", "Shy"],
}


def tire_of(model):
    return TIRE if model == "mf61" else classic(model)


def side_force(tire):
    return on_host(tire, Inputs(FZ, alpha=ALPHA), "capped").fy


@pytest.mark.parametrize("model", NAMES)
def test_one_learning_rate_suits_all_coefficients(model):
    tire = tire_of(model)
    fy = tire.forces(FZ, alpha=ALPHA + 0.003, mu_scale=0.7, stiffness_scale=1.3).fy
    params, optimizer = tire.trainable(NAMES[model]), optax.adam(0.01)
    assert params.tire.coefficients() == tire.coefficients()

    def step(carry, _):
        loss, slopes = jax.value_and_grad(
            lambda p: jnp.mean((p.tire.forces(FZ, alpha=ALPHA).fy - fy) ** 2)
        )(carry[0])
        updates, moments = optimizer.update(slopes, carry[1])
        return (optax.apply_updates(carry[0], updates), moments), loss

    (params, _), losses = jax.lax.scan(step, (params, optimizer.init(params)), length=1000)
    assert losses.max() == losses[0] and losses[-1] < 1e-3 * losses[0]
    changed = {k for k, x in params.tire.coefficients().items() if x != getattr(tire, k)}
    assert changed == params.changes.keys() and params.tire.info == tire.info


@pytest.mark.parametrize("model", NAMES)
def test_no_step_takes_a_coefficient_past_a_plausible_bound(model):
    params = (tire := tire_of(model)).trainable(NAMES[model])
    for name, (low, high) in params.bounds.items():
        for change in (-1e6, 1e6):
            moved = optax.apply_updates(
                params, jax.tree_util.tree_map_with_path(_only(name, change), params)
            ).tire
            assert low - 1e-9 * abs(low) <= getattr(moved, name) <= high + 1e-9 * abs(high)
            ratio = (side_force(moved) / side_force(tire))[:, np.abs(ALPHA) > 0.1]
            assert ratio.min() > 0 and ratio.max() < 3.5, name


def _only(name, change):
    return lambda path, _: change * (path[-1].key == name)


def test_it_lives_in_an_equinox_module_and_survives_a_checkpoint(tmp_path):
    eqx = pytest.importorskip("equinox")

    class Hybrid(eqx.Module):
        tire: mfjax.Trainable
        gain: jax.Array

    def fresh():
        return Hybrid(classic("simple").trainable(["Dy1", "By"]), jnp.ones(()))

    @eqx.filter_jit
    def step(model):
        slopes = eqx.filter_grad(lambda m: m.gain * m.tire.tire.forces(4e3, alpha=0.1).fy)(model)
        return eqx.apply_updates(model, jax.tree.map(lambda x: 1e-5 * x, slopes))

    model = step(fresh())
    eqx.tree_serialise_leaves(tmp_path / "model.eqx", model)
    restored = eqx.tree_deserialise_leaves(tmp_path / "model.eqx", fresh()).tire
    for again in (restored, pickle.loads(pickle.dumps(model.tire))):
        assert again.tire.Dy1 == model.tire.tire.Dy1 < classic("simple").Dy1
        assert jax.tree.structure(again) == jax.tree.structure(fresh().tire)


def test_a_pattern_leaves_out_the_radius_and_the_ranges():
    chosen = TIRE.trainable("*").changes.keys()
    assert {"PDY1", "QBZ1"} <= chosen and not {"UNLOADED_RADIUS", "FNOMIN", "FZMAX"} & chosen
    for names, message in {"FZMAX": "range", "PDY9": "did you mean", "Z*": "matches no"}.items():
        with refused(message):
            TIRE.trainable(names)


def test_a_tire_prints_its_figures_and_any_placeholder_prints_too():
    assert "at 4,000 N" in repr(TIRE) and "Fy has friction 1 and stiffness 64,530" in repr(TIRE)
    for leaf in (None, object(), jax.ShapeDtypeStruct((3,), float)):
        assert repr(jax.tree.map(lambda _, leaf=leaf: leaf, TIRE)) == "Tire('mf61')"


def test_a_coefficient_at_its_cap_can_leave_it():
    tire = mfjax.Tire.from_coefficients("simple", {"By": 10, "Cy": 1.9, "Dy1": 1, "Ey": 1})
    low, high = tire.trainable("Ey").bounds["Ey"]
    assert low < -1 and high < 1.01
