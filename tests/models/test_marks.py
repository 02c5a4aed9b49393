"""A tire means the same after JAX has rebuilt it."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import mfjax
from mfjax.analysis import typical
from mfjax.models import estimated, marks, ranges

BARE = {"FNOMIN": 900, "PCY1": 1.3, "PDY1": 2, "PKY1": -30, "PKY2": 2, "PHY1": 0.01}
INFO = {"side": "right", "own_test": True, "name": "Slick"}
TIRE = typical.completed(mfjax.Tire.from_coefficients("mf61", BARE, info=INFO))
ESTIMATES = estimated.of(TIRE).keys() - {"VERTICAL_DAMPING"}  # which is a key in `info`


def trained(tire):
    optimizer = optax.adamw(0.1, weight_decay=2.0)
    slopes = jax.grad(lambda tire: tire.PDY1**2)(tire)
    return optax.apply_updates(tire, optimizer.update(slopes, optimizer.init(tire), tire)[0])


PASSES = {
    "map": lambda tire: jax.tree.map(lambda x: x, tire),
    "float32": lambda tire: jax.tree.map(jnp.float32, tire),
    "jit": jax.jit(lambda tire: tire.replace(PDY1=1.9).mirrored().mirrored()),
    "vmap": lambda tire: jax.vmap(lambda x: x)(mfjax.stack([tire.mirrored(), tire]))[1],
    "adamw": trained,
}


@pytest.mark.parametrize("suffix", [".tir", ".json", ".mat"])
@pytest.mark.parametrize("name", PASSES)
def test_the_side_the_test_and_the_estimates_stay(name, suffix, tmp_path):
    passed = PASSES[name](TIRE)
    mfjax.save(passed, path := tmp_path / f"t{suffix}")
    for tire in (passed, mfjax.load(path)):
        assert tire.info["side"] == "right" and marks.has_own_test(tire)
        assert tire.info["estimated"].keys() == ESTIMATES and "name" not in tire.info
        assert ranges.nominal_pressure(tire) is None


def test_marks_never_compile_again():
    traces = []
    grip = jax.jit(lambda tire: traces.append(1) or tire.PDY1)
    for tire in (TIRE, TIRE.mirrored(), mfjax.example_tire()):
        grip(tire)
    assert len(traces) == 1 and len(jax.tree.leaves(TIRE)) == 1


def test_a_value_that_is_changed_under_jit_is_no_estimate():
    wide = jax.jit(lambda tire: tire.replace(WIDTH=2 * tire.WIDTH))(TIRE)
    assert estimated.of(wide).keys() == ESTIMATES - {"WIDTH"}


def test_like_lends_the_provenance_and_not_the_side(tmp_path):
    mfjax.save(jax.jit(mfjax.Tire.mirrored)(TIRE), tmp_path / "t.tir", like=TIRE)
    info = mfjax.load(tmp_path / "t.tir").info
    assert (info["name"], info["side"]) == ("Slick", "left")
    assert info["estimated"].keys() == TIRE.info["estimated"].keys()


def test_a_side_that_was_written_into_info_is_not_lost_in_silence(tmp_path):
    tire = mfjax.example_tire()
    tire.info["side"] = "right"
    with pytest.raises(mfjax.InputError, match="only shows the side"):
        mfjax.save(tire, tmp_path / "t.tir")


@pytest.mark.parametrize(
    ("source", "is_own", "is_migrated"),
    [
        ("fitted by mfjax (64 starts, seed 0) to a.csv", True, True),
        ("converted by mfjax from mf52: b.tir", False, True),
        ("fitted by mfjax (64 starts, seed 0) to a.csv, starting from b.tir", False, True),
        ("refitted by mfjax (64 starts, seed 0) to a.csv, starting from b.tir", False, False),
        ("a supplier", False, False),
    ],
)
def test_an_old_file_says_in_its_source_what_was_tested(source, is_own, is_migrated, tmp_path):
    values = BARE | {"FZMIN": 500, "FZMAX": 1500}
    old = mfjax.Tire.from_coefficients("mf61", values, info={"source": source})
    mfjax.save(old, tmp_path / "t.json")
    tire = PASSES["map"](mfjax.load(tmp_path / "t.json"))
    assert (marks.has_own_test(tire), ranges.ends_at_its_test(tire)) == (is_own, is_migrated)
    assert ranges.tested(tire, "fz") == (tire.FZMIN, tire.FZMAX) == (500, 1500)


def test_a_load_that_was_assumed_is_never_tested(tmp_path):
    alpha = np.linspace(-0.25, 0.25, 41)
    mu = mfjax.example_tire().forces(4000.0, alpha=alpha).fy / 4000
    np.savetxt(tmp_path / "a.csv", np.c_[alpha, mu], delimiter=",", header="alpha [rad],mu_y")
    data = mfjax.read(tmp_path / "a.csv")
    assert (
        data.assumed_load and data[::2].assumed_load and data.select(alpha=(0, 0.2)).units_checked
    )
    mfjax.save(mfjax.fit(data).tire, tmp_path / "t.tir")
    assert "4000  $ estimate" in (tmp_path / "t.tir").read_text()
    tire = mfjax.load(tmp_path / "t.tir")
    mfjax.save(mfjax.edit(tire, size="205/55R16"), tmp_path / "u.tir", target="mfeval")
    for own in (tire, PASSES["map"](tire), mfjax.load(tmp_path / "u.tir")):
        assert ranges.tested(own, "fz") is None and not mfjax.peak(own, 4000.0, channel="fy").tested
        assert any("none was tested" in finding.message for finding in mfjax.check(own))
    stated = mfjax.edit(tire, TESTED_FZ_LOW=4000, TESTED_FZ_HIGH=4000)
    assert ranges.tested(stated, "fz") == (4000, 4000)
