"""Changing keys, and borrowing Fx."""

import numpy as np
import pytest

import mfjax
from mfjax.models import estimated, ranges
from mfjax.models.evaluation import on_host, properties_on_host
from mfjax.models.example import random_tire
from mfjax.models.quantities import Inputs
from tests.messages import refused, remarked
from tests.simulators.readers import entries


def test_the_command_sets_any_key_and_no_other(command, fitted, tmp_path):
    mfjax.save(fitted.tire, "in.tir")
    sets = "lmuy=0.65", "VERTICAL_DAMPING=200", "WIDTH=225mm", "INFLPRES=2.4bar", "VERTICAL.QV2=.05"
    flags = [word for text in sets for word in ("--set", text)]
    assert command("convert", "in.tir", "-o", "out.tir", *flags, "--side", "left").status == 0
    old, new = (
        {k: x for keys in entries(tmp_path / name).values() for k, x in keys.items()}
        for name in ("in.tir", "out.tir")
    )
    assert dict(new.items() - old.items()) == {
        **{"LMUY": "0.65", "VERTICAL_DAMPING": "200", "WIDTH": "0.225", "INFLPRES": "240000"},
        **{"QV2": "0.05", "TYRESIDE": "'LEFT'"},
    }
    gone = estimated.of(fitted.tire).keys() - estimated.of(mfjax.load("out.tir")).keys()
    assert gone == {"WIDTH", "VERTICAL_DAMPING"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"LMUYY": 1}, "did you mean LMUY"),
        ({"LMUY": "high"}, "finite number"),
        ({"VERTICAL_DAMPING": "much"}, "finite number"),
        ({"WIDTH": -0.2}, "negative"),
        ({"FNOMIN": 0}, "positive"),
        ({"UNLOADED_RADIUS": 0.2}, "does not go into"),
        ({"FZMAX": 10}, "above FZMAX"),
        ({"FITTYP": 62}, "mfjax convert"),
        ({"side": "front"}, "left, right"),
    ],
)
def test_a_bad_edit_is_refused(keys, message):
    with refused(message):
        mfjax.edit(mfjax.example_tire(), **keys)


def test_replace_points_to_edit_and_a_reference_value_is_remarked_on():
    with refused("mfjax convert --set"):
        mfjax.example_tire().replace(VERTICAL_DAMPING=200)
    with remarked("relative to FNOMIN"):
        mfjax.edit(mfjax.example_tire(), FNOMIN=3000)


def test_a_softer_spring_stays_a_spring():
    with remarked("Q_FZ2 is now"):
        tire = mfjax.edit(mfjax.example_tire(), VERTICAL_STIFFNESS=80e3)
    radii = properties_on_host(tire, Inputs(np.array([3999.0, 4001.0])), "capped").loaded_radius
    assert -2 / np.diff(radii) == pytest.approx(80e3, rel=1e-4)


def test_a_size_replaces_estimates_and_keeps_a_true_radius(fitted):
    small = mfjax.edit(fitted.tire, size="16x7.5-10")
    assert small.UNLOADED_RADIUS == 0.2032 and small.VERTICAL_STIFFNESS > 300e3
    assert not {"UNLOADED_RADIUS", "WIDTH"} & estimated.of(small).keys()
    wide = mfjax.edit(mfjax.example_tire(), size="225/45R17")
    assert (wide.UNLOADED_RADIUS, wide.WIDTH) == (0.315, 0.225) and not estimated.of(wide)


@pytest.mark.parametrize("seed", range(5))
def test_borrowed_forces_are_the_donors_at_the_tires_own_scale(seed, fitted):
    shifts = "PHX1 PVX1 RHY1 RVY1 RVY3 PDX3".split()
    donor = random_tire(seed).replace(**dict.fromkeys(shifts, 0), LMUX=0.9, LKX=1.2, LXAL=0.8)
    tire = mfjax.borrow(fitted.tire.replace(LMUY=0.7), donor)
    slips = np.random.default_rng(seed).uniform(-4, 4, (2, 200))

    def normalised(t):
        p = properties_on_host(t, Inputs(t.FNOMIN), "capped")
        peak = p.mu_y * t.FNOMIN
        kappa, alpha = slips * peak / -p.cornering_stiffness
        f, pure = (on_host(t, Inputs(t.FNOMIN, k, alpha), "capped") for k in (kappa, 0.0))
        return f.fx / peak, f.fy / pure.fy

    np.testing.assert_allclose(normalised(tire), normalised(donor), atol=1e-3)
    cornering = Inputs(5000.0, 0.0, slips[0] / 20, 0.03)
    own, before = (
        on_host(t, cornering, "capped").fy for t in (tire, fitted.tire.replace(LMUY=0.7))
    )
    np.testing.assert_allclose(own, before)


def test_the_file_says_what_it_borrowed_and_claims_no_test_of_it(command, fitted, tmp_path):
    mfjax.save(fitted.tire, "in.tir")
    mfjax.save(mfjax.example_tire(), "other.tir")
    assert (
        "not measured" in command("convert", "in.tir", "-o", "t.tir", "--borrow", "other.tir").out
    )
    tire = mfjax.load("t.tir")
    assert "Example 205/55 R16" in tire.info["borrowed"] and ranges.tested(tire, "kappa") == (0, 0)
    assert ranges.tested(tire, "fz") == ranges.tested(fitted.tire, "fz")
    assert entries(tmp_path / "t.tir")["MODEL"]["USE_MODE"] == "4"
    assert not mfjax.peak(tire, 4000.0, channel="fx").tested
    assert command("check", "t.tir", "--for", "mfeval").status == 0
    assert command("plot", "t.tir", "-o", "t.png").status == 0


def test_a_donor_without_combined_terms_lends_ordinary_ones(fitted):
    with remarked("ordinary tire"):
        tire = mfjax.borrow(fitted.tire, mfjax.example_tire().replace(RBX1=0, PCY1=0))
    f = on_host(tire, Inputs(4000.0, *np.ix_(*[np.linspace(0, 0.5, 30)] * 2)), "capped")
    assert 0.9 < np.hypot(f.fx, f.fy).max() / 4000 < 1.25


def test_what_cannot_borrow_is_told_why(fitted):
    with refused("of its own"):
        mfjax.borrow(mfjax.example_tire(), mfjax.example_tire())
    with refused("no Fx to lend"):
        mfjax.borrow(fitted.tire, fitted.tire)
