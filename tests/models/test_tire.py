"""The `Tire` as a container and a pytree."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mfjax
from mfjax.models.backend import programs
from tests.models.references import CHANNELS, outputs, tire_named

TIRE = mfjax.example_tire()
SLIPS = np.linspace(-0.2, 0.2, 5, dtype=np.float32)
LATERAL = {"FNOMIN": 4000, "PCY1": 1.3, "PDY1": 1.0, "PKY1": -20, "PKY2": 2}


def test_import_changes_no_setting_and_loads_no_heavy_library():
    script = (
        "import sys, jax; before = dict(jax.config.values); import mfjax\n"
        "assert all(jax.config.values[key] == value for key, value in before.items())\n"
        "assert not {'pandas', 'matplotlib'} & set(sys.modules)"
    )
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("fz", "expected"),
    [
        (np.float32(4000), np.float32),
        (np.float16(4000), np.float32),
        (np.float64(4000), np.float64),
        (4000, np.float64),
        ([3000, 4000], np.float64),
    ],
)
def test_precision_follows_the_inputs(fz, expected, x64):
    shapes = jax.eval_shape(lambda: TIRE.forces(fz, 0.1))
    assert {getattr(shapes, channel).dtype for channel in CHANNELS} == {np.dtype(expected)}


def test_inputs_broadcast_with_a_batch_of_tires():
    batch = TIRE.replace(PDY1=np.ones((3, 1, 1)))
    shapes = jax.eval_shape(lambda: batch.forces(4000.0, SLIPS, vx=np.ones((2, 1))))
    assert {getattr(shapes, channel).shape for channel in CHANNELS} == {(3, 2, 5)}


def test_jit_and_vmap_over_points_agree_with_broadcasting():
    mapped = jax.jit(jax.vmap(lambda slip: TIRE.forces(4000.0, slip, 0.05)))(SLIPS)
    direct = TIRE.forces(4000.0, SLIPS, 0.05)
    np.testing.assert_allclose(outputs(mapped), outputs(direct), rtol=1e-5, atol=1e-3)


def test_vmap_over_tires_agrees_with_a_loop():
    tires = [TIRE, tire_named("allterms_61"), tire_named("ecap_61")]
    mapped = jax.vmap(lambda tire: tire.forces(4000.0, SLIPS, 0.05))(mfjax.stack(tires))
    looped = np.stack([outputs(tire.forces(4000.0, SLIPS, 0.05)) for tire in tires], axis=1)
    np.testing.assert_allclose(outputs(mapped), looped, rtol=1e-5, atol=1e-3)


def test_pressure_and_speed_default_to_those_of_the_tire():
    tire = tire_named("allterms_61")
    stated = tire.forces(4000.0, SLIPS, 0.05, pressure=250e3, vx=18.0)
    default = tire.forces(4000.0, SLIPS, 0.05)
    np.testing.assert_allclose(outputs(default), outputs(stated), rtol=1e-5, atol=1e-3)


def test_a_second_tire_does_not_recompile():
    traces = []

    @jax.jit
    def stiffness(tire):
        traces.append(tire)
        return tire.PKY1

    other = tire_named("allterms_61")
    assert stiffness(TIRE) != stiffness(other)
    assert len(traces) == 1
    TIRE.forces(4000.0, jnp.asarray(SLIPS), 0.05)
    before = set(programs._in_memory)
    other.forces(3000.0, jnp.asarray(SLIPS), 0.02)
    assert set(programs._in_memory) == before


def test_leaves_are_finite_in_float32_without_any_ranges():
    (leaf,) = jax.tree.leaves(mfjax.Tire.from_coefficients("mf61", LATERAL | {"FZMAX": 1e99}))
    assert np.isfinite(jnp.asarray(leaf, jnp.float32) ** 2).all()


def test_replace_keeps_every_digit_the_info_and_the_original():
    changed = TIRE.replace(PDY1=0.1 + 0.2)
    assert changed.PDY1 == 0.1 + 0.2 and changed.PDY1.dtype == np.float64
    assert changed.coefficients() == TIRE.coefficients() | {"PDY1": 0.1 + 0.2}
    assert changed.info == TIRE.info != {}
    assert TIRE.PDY1 == 1.0


def test_arrays_make_a_batch():
    batch = TIRE.replace(PDY1=[0.8, 0.9], PKY1=jnp.array([[-15.0], [-20.0], [-25.0]]))
    assert batch.shape == batch.PCY1.shape == (3, 2)
    assert (batch.PDY1[2, 1], batch.PKY1[2, 1]) == (0.9, -25.0)


def test_replace_takes_tracers():
    def product(params):
        tire = TIRE.replace(**params)
        return tire.PDY1 * tire.PKY1 * tire.PCY1

    gradient = jax.grad(product)(TIRE.coefficients(["PKY1", "PDY1"]))
    assert gradient == pytest.approx({"PDY1": -19 * 1.4, "PKY1": 1.4})
    assert jax.jit(lambda x: TIRE.replace(PDY1=x, PCY1=[1.2, 1.3]))(0.9).shape == (2,)


def test_transformations_drop_the_info():
    assert jax.jit(lambda tire: tire)(TIRE).info == {}


def test_editing_the_info_of_a_copy_leaves_the_original():
    original = tire_named("allterms_61")
    original.replace(PDY1=0.9).info["keys"]["MODEL"]["FITTYP"] = 62
    assert original.info["keys"]["MODEL"]["FITTYP"] == 61


def test_tire_is_immutable():
    with pytest.raises(AttributeError):
        TIRE.PDY1 = 2.0
    with pytest.raises(ValueError, match="read-only"):
        TIRE.replace(PDY1=[1.0, 2.0]).PDY1[0] = 3.0


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda tire: pickle.loads(pickle.dumps(tire))])
def test_tire_can_be_copied(clone):
    twin = clone(TIRE)
    assert (twin.model, twin.coefficients(), twin.info) == ("mf61", TIRE.coefficients(), TIRE.info)


def test_absent_coefficients_are_neutral():
    tire = mfjax.Tire.from_coefficients("mf61", LATERAL | {"NOMPRES": 2e5})
    assert (tire.LMUY, tire.PKY4, tire.PEY1, tire.INFLPRES) == (1, 2, 0, 2e5)
    assert tire.channels == ("fy",)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TIRE.replace(pdy1=1.0), "did you mean PDY1"),
        (lambda: TIRE.replace(PDY1=np.nan), "PDY1 must be a finite"),
        (lambda: TIRE.replace(PDY1="high"), "PDY1 must be a finite"),
        (lambda: TIRE.coefficients(["PDY9"]), "no coefficient 'PDY9'"),
        (lambda: TIRE.forces(4000.0, mode="fast"), "capped, plain, limited"),
        (lambda: mfjax.stack([]), "none"),
        (lambda: mfjax.stack([TIRE, tire_named("allterms_52")]), "mf52.*mf61"),
        (lambda: mfjax.stack([TIRE, mfjax.stack([TIRE])]), "one shape"),
        (lambda: mfjax.Tire.from_coefficients("mf70", LATERAL), "unknown model"),
        (lambda: mfjax.Tire.from_coefficients("mf61", LATERAL, axes="sae"), "ISO axes"),
        (lambda: mfjax.Tire.from_coefficients("mf61", {"FNOMIN": 1}), "no force"),
        (lambda: mfjax.Tire.from_coefficients("mf61", LATERAL | {"FNOMIN": 0}), "positive"),
        (lambda: mfjax.Tire.from_coefficients("mf61", LATERAL | {"PEY1": 1e39}), "PEY1.*large"),
    ],
)
def test_bad_arguments_name_their_cause(call, message):
    with pytest.raises(mfjax.InputError, match=message):
        call()


def test_misspelt_attribute_gets_a_hint():
    with pytest.raises(AttributeError, match="did you mean PKY1"):
        _ = TIRE.pky1
