"""`Tire.with_figures`, against figures that SciPy measures on the forces themselves."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import mfjax
from mfjax.analysis import figures
from mfjax.models.example import random_tire
from tests.cli.conftest import command  # noqa: F401
from tests.messages import refused
from tests.models.classics import MODELS, classic

SLIPS = {"fx": ("kappa", 1.0, 1), "fy": ("alpha", np.pi / 2, -1)}
FZ = 4700.0
slow = pytest.mark.slow


def measured(tire, channel, fz, side=1):
    name, sliding, sign = SLIPS[channel]
    pure = tire.with_combining("none")

    def force(size, load=fz):
        return side * sign * getattr(pure.forces(load, **{name: side * size}), channel)

    def top(load):
        options = {"xatol": 1e-11}
        return minimize_scalar(lambda x: -force(x, load) / load, bounds=(0, 1), options=options)

    peak, at = top(fz), tire.properties(fz)
    return {
        "mu": -peak.fun,
        "stiffness": abs(at.slip_stiffness if channel == "fx" else at.cornering_stiffness),
        "peak_slip": peak.x,
        "mu_slope": (top(fz * 0.9999).fun - top(fz * 1.0001).fun) / (2e-4 * fz),
        "sliding_ratio": force(sliding) / (-peak.fun * fz),
    }


def awkward():
    """It has corrections, scaling factors and large shifts, and runs off its nominal pressure."""
    return mfjax.example_tire().replace(
        **dict(LFZO=1.1, LMUY=0.8, LKY=1.2, LCY=1.05, LEY=0.7, PVY1=0.04, PHY1=0.006),
        **dict(CORR_MUY=0.03, CORR_MUY_FZ1=-0.04, CORR_MUY_FZ2=0.02, CORR_KY_FZ1=0.05),
        INFLPRES=250e3,
    )


@pytest.mark.parametrize(
    ("model", "channel"),
    [
        ("mf61", "fy"),
        pytest.param("mf61", "fx", marks=slow),
        *(pytest.param(model, channel, marks=slow) for model in MODELS for channel in SLIPS),
    ],
)
def test_every_model_takes_all_five_figures_and_keeps_its_other_force(model, channel):
    tire = awkward() if model == "mf61" else classic(model)
    goal = dict(mu=1.25, stiffness=95e3, peak_slip=0.13, mu_slope=-4e-5, sliding_ratio=0.82)
    new = tire.with_figures(channel, fz=FZ, **goal)
    assert measured(new, channel, FZ) == pytest.approx(goal, rel=1e-6)
    other = "fx" if channel == "fy" else "fy"
    assert measured(new, other, FZ) == measured(tire, other, FZ)


@pytest.mark.parametrize("name", ["mu", "stiffness", "peak_slip", "mu_slope", "sliding_ratio"])
def test_one_figure_changes_and_the_others_stay(name):
    before = measured(awkward(), "fy", FZ)
    goal = {name: 1.07 * before[name]}
    new = awkward().with_figures("fy", fz=FZ, **goal)
    assert measured(new, "fy", FZ) == pytest.approx(before | goal, rel=1e-6)
    assert (new.LMUY, new.LKY, new.PVY1) == (0.8, 1.2, 0.04)


@pytest.mark.parametrize("seed", range(12))
def test_the_figures_of_one_tire_can_be_given_to_any_other(seed):
    tire, fz = random_tire(seed), float(random_tire(seed).FNOMIN) * (0.6 + seed / 12)
    shifts = tire.coefficients("FNOMIN PHY1 PHY2 PVY1 PVY2".split())
    goal = measured(random_tire(100 + seed).replace(**shifts), "fy", fz)
    assert measured(tire.with_figures(fz=fz, **goal), "fy", fz) == pytest.approx(goal, rel=1e-6)
    same = tire.with_figures(fz=fz, mu=mfjax.peak(tire, fz).mu)
    assert same.coefficients() == pytest.approx(tire.coefficients(), rel=1e-9)


def test_a_huge_asymmetry_of_a_tiny_curvature_does_not_ruin_the_other_side():
    tire = mfjax.example_tire().replace(PEY1=-0.0075, PEY2=0.0, PEY3=-10.0, PEY4=-760.0)
    new = tire.with_figures(fz=FZ, mu=1.3)
    assert mfjax.peak(new, FZ).mu == pytest.approx(1.3)
    slips = mfjax.peak(new, FZ, side=np.array([1, -1]), gamma=0.02).slip
    assert -slips[1] == pytest.approx(slips[0], rel=0.2)


def test_a_curve_without_a_peak_keeps_its_shape_or_is_given_a_whole_peak():
    tire = mfjax.example_tire().replace(PCY1=0.9)
    new = tire.with_figures(fz=FZ, mu=0.7)
    assert mfjax.peak(new, FZ).mu == pytest.approx(0.7) and new.PCY1 == 0.9
    with refused("no peak to keep"):
        tire.with_figures(fz=FZ, peak_slip=0.2)
    new = tire.with_figures(fz=FZ, peak_slip=0.2, sliding_ratio=0.9)
    assert mfjax.peak(new, FZ).slip == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"stiffness": 1200.0}, "1200 N/rad is too low"),
        ({"peak_slip": 0.02}, "too low to reach"),
        ({"mu_slope": -0.03}, "would vanish"),
        ({"peak_slip": 7.0}, "between 0 and 1.047"),
        ({"stiffness": -6e4}, "stiffness must lie between"),
        ({"mu": np.nan}, "mu must lie"),
        ({"mu": "high"}, "mu must lie"),
        ({"mu": [1, 1.1], "peak_slip": [0.1, 0.1, 0.2]}, "do not broadcast"),
        ({"mu": 1.0, "side": 2}, "side 1, -1 or 0"),
    ],
)
def test_figures_that_no_curve_has_are_refused(goal, message):
    with refused(message):
        mfjax.example_tire().with_figures("fy", fz=FZ, **goal)


def test_a_refusal_names_the_sliding_ratios_that_are_possible():
    tire = mfjax.example_tire()
    with refused("give a sliding_ratio from") as error:
        tire.with_figures(fz=FZ, mu=0.5, sliding_ratio=0.3)
    least, most = map(float, re.search(r"from (\S+) to (\S+),", str(error.value)).groups())
    for ratio in (least + 0.001, most - 0.001):
        new = tire.with_figures(fz=FZ, mu=0.5, sliding_ratio=ratio)
        assert measured(new, "fy", FZ)["sliding_ratio"] == pytest.approx(ratio)
    with refused("no curve"):
        tire.with_figures(fz=FZ, mu=0.5, sliding_ratio=least - 0.002)


def test_what_a_tire_lacks_is_refused():
    with refused("has no Fx"):
        mfjax.example_tire().replace(PCX1=0).with_figures("fx", mu=1.0)
    one = mfjax.Tire.from_coefficients("per-load", dict(Fz=[4e3], By=10, Cy=1.4, Dy=4e3))
    with refused("two loads"):
        one.with_figures(mu_slope=-1e-5)


@slow
def test_arrays_make_a_batch_and_a_traced_member_without_a_curve_is_nan():
    tire, mu = mfjax.example_tire(), np.array([0.9, 1.2, 4.0])
    with refused(r"member \[2\]"):
        tire.with_figures(mu=mu)
    traced = jax.jit(jax.vmap(lambda x: tire.with_figures(mu=x)))(jnp.asarray(mu))
    found = mfjax.peak(traced, 4000.0).mu
    np.testing.assert_allclose(found, [0.9, 1.2, np.nan], rtol=1e-5)
    assert np.isnan(traced[2].forces(4000.0, alpha=0.05).fy)


@slow
def test_derivatives_by_figures_load_and_coefficients_match_differences(x64):
    def force(x):
        tire = awkward().replace(PEY1=-x[3])
        tire = tire.with_figures(fz=FZ * x[0], mu=x[1], sliding_ratio=x[2])
        return tire.forces(3000.0, alpha=-0.3, gamma=0.02).fy

    x, compiled = np.array([1.0, 1.1, 0.8, 0.7]), jax.jit(jax.value_and_grad(force))
    steps = [(compiled(x + h)[0] - compiled(x - h)[0]) / 2e-5 for h in 1e-5 * np.eye(4)]
    np.testing.assert_allclose(compiled(x)[1], steps, rtol=1e-5)
    assert np.isnan(compiled(np.array([1.0, 5.0, 0.8, 0.7]))[1]).all()


@slow
def test_the_command_sets_the_figures_that_the_commands_show(command):  # noqa: F811
    mfjax.save(mfjax.example_tire(), "in.tir")
    sets = "fz=5kN fy.mu=1.1 FY.stiffness=1400N/deg fy.mu_slope=-0.02/kN fx.peak_slip=12% LMUY=0.9"
    flags = [word for text in sets.split() for word in ("--set", text)]
    assert command("convert", "in.tir", "-o", "out.tir", *flags).status == 0
    tire, at = mfjax.load("out.tir"), {"fz": 5000.0}
    assert figures.grip(tire, "fy", at, 1.0, (1, -1)).value == pytest.approx(1.1, rel=1e-6)
    assert figures.stiffness(tire, "fy", at).value == pytest.approx(np.degrees(1400))
    assert figures.fall_with_load(tire, "fy", at, 1.0).value == pytest.approx(-2e-5, rel=1e-3)
    assert figures.grip(tire, "fx", at, 1.0, (1, -1)).slip == pytest.approx(0.12, rel=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mu=1.1", "fy.mu or fx.mu"),
        ("fy.grip=1", "choose from mu"),
        ("fy.peak_slip=7", "add its unit"),
        ("fy.stiffness=900N/%", "not a unit of alpha"),
        ("fz=4kN", "add one"),
    ],
)
def test_the_command_explains_a_bad_figure(command, text, message):  # noqa: F811
    mfjax.save(mfjax.example_tire(), "in.tir")
    done = command("convert", "in.tir", "-o", "out.tir", "--set", text)
    assert done.status and message in done.err
