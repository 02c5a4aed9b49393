"""'89, '94, simple and per-load, against reference tables and worked numbers."""

import jax
import numpy as np
import pytest

import mfjax
from mfjax.models.evaluation import properties_on_host
from mfjax.models.quantities import Inputs
from tests.models.classics import A_SET, B_SET, classic, widespread
from tests.models.references import SYNTHETIC

pytestmark = pytest.mark.usefixtures("x64")
build = mfjax.Tire.from_coefficients


@pytest.mark.parametrize(("model", "slip_sign"), [("pac89", 1), ("pac94", -1)])
def test_the_reference_tables(model, slip_sign):
    t = np.genfromtxt(SYNTHETIC / f"{model}.csv", delimiter=",", names=True)
    fz, kappa, gamma = t["fz_kn"] * 1e3, t["kappa_pct"] / 100, np.radians(t["gamma_deg"])
    alpha, tire = slip_sign * np.radians(t["alpha_deg"]), classic(model)
    along, across = tire.forces(fz, kappa, 0.0, gamma), tire.forces(fz, 0.0, alpha, gamma)
    both = tire.with_combining("none").forces(fz, kappa, alpha, gamma, mode="plain")
    for found in ((along.fx, across.fy, across.mz), (both.fx, both.fy, both.mz)):
        for ours, theirs in zip(found, (t["fx"], -t["fy"], -t["mz"]), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-7 * np.abs(theirs).max())


def test_the_worked_numbers_of_the_widespread_set():
    tire, loads = widespread(), np.array([1e3, 3e3, 5e3, 8e3])
    assert tire.forces(3000.0, 0.05).fx == pytest.approx(4028.509, abs=1e-3)
    fy = tire.forces(loads, alpha=np.radians(4)).fy
    np.testing.assert_allclose(fy, [-983.780, -2538.123, -2561.406, -1920.538], atol=1e-3)
    per_degree = -np.radians(tire.properties(loads).cornering_stiffness)
    np.testing.assert_allclose(per_degree, [909.9, 956.1, 693.0, 466.4], atol=0.05)
    assert (tire.a3, tire.b2, tire.channels) == (1078, 1650, ("fx", "fy"))


def test_lists_names_and_their_limits():
    named = {f"A{n}": x for n, x in enumerate(A_SET) if x} | {"b": [*B_SET, 0, 0, 0]}
    assert build("pac89", named).coefficients() == widespread().coefficients()
    assert build("pac89", {"b": [*B_SET, 5, 7]}).forces(3000.0).fx == pytest.approx(22)
    for given, message in [
        ({"a": [*A_SET, 1]}, "ends at a13"),
        ({"a": A_SET, "a0": 2}, "twice"),
        ({"a": A_SET, "DLAT": 1}, "no coefficient 'DLAT'"),
        ({"c": [2.4, 1, 1, 1]}, "no force"),
        ({"a": ["x"]}, "finite number"),
    ]:
        with pytest.raises(mfjax.InputError, match=message):
            build("pac89", given)
    with pytest.raises(mfjax.InputError, match="did you mean Dy1"):
        build("simple", {"Dy_1": 1})


def test_the_slope_tells_the_axes_or_doubts_those_stated():
    falling = {"a": [*A_SET[:3], -1078, *A_SET[4:]]}
    with pytest.warns(mfjax.Remark, match="taken to be sae"):
        assert build("pac89", falling).forces(4000.0, alpha=0.05).fy < 0
    with pytest.raises(mfjax.InputError, match="wrong way"):
        build("pac89", {"a": A_SET}, axes="iso")


def test_sets_in_other_axes_are_mirror_images():
    given, point = classic("pac89").coefficients(), (4000.0, 0.02, 0.05, 0.03)
    left, right = (build("pac89", given, axes=axes) for axes in ("adapted-sae", "adapted-iso"))
    np.testing.assert_allclose(left.mirrored().forces(*point).fy, right.forces(*point).fy)


def formula(x, B, C, D, E, Sh=0, Sv=0):
    return D * np.sin(C * np.arctan(B * (x + Sh) * (1 - E) + E * np.arctan(B * (x + Sh)))) + Sv


FZ = np.array([[1000.0], [4000], [7000]])


@pytest.mark.parametrize(
    ("given", "factors"),
    [
        (dict(Bx=10, Dx=4000, Ex=-0.5, Shx=0.01, Svx=30), (10, 4000, -0.5, 0.01, 30)),
        (dict(Bx=10, Bxp=0.5, Dx1=1.1, FNOMIN=3000), (10 * np.sqrt(3000 / FZ), 1.1 * FZ, 0)),
        (dict(Bx=12, Bx1=-4e-4, Dx1=1.2, Dx2=-3e-5), (12 - 4e-4 * FZ, 1.2 * FZ - 3e-5 * FZ**2, 0)),
        (
            dict(Bx=9, Bx2=2e-8, Dx=90, Dx1=1, Dx2=-1e-5, Ex=0.1, Ex1=-1e-4, Ex2=1e-8),
            (9 + 2e-8 * FZ**2, 90 + FZ - 1e-5 * FZ**2, 0.1 - 1e-4 * FZ + 1e-8 * FZ**2),
        ),
    ],
)
def test_the_four_load_laws(given, factors):
    tire, kappa = build("simple", {"Cx": 1.4, **given}), np.linspace(-0.5, 0.5, 21)
    expected = formula(kappa, factors[0], 1.4, *factors[1:]) + 0 * FZ
    np.testing.assert_allclose(tire.forces(FZ, kappa).fx, expected, atol=1e-6)
    assert np.abs(tire.forces(0.01, kappa).fx).max() < 0.02


def test_a_tutorials_curve_in_degrees_with_a_trail():
    given = dict(By=0.12, Cy=1.3, Dy=3400, Ey=-0.3, Dt=0.03, Bt=0.2)
    f = build("simple", given, units={"alpha": "deg"}).forces(4000.0, alpha=np.radians(5))
    assert (f.fy, f.mz) == pytest.approx((-2240.6201, 2240.6201 * 0.03 / np.sqrt(2)))


def test_per_load_meets_its_curves_and_is_smooth_between_and_beyond():
    tire, alpha = classic("per-load"), np.linspace(-0.3, 0.3, 21)
    for n in "123":
        own = (getattr(tire, f"{stem}y{n}") for stem in ("B", "C", "D", "E", "Sh", "Sv"))
        found = tire.forces(getattr(tire, f"Fzy{n}"), alpha=alpha).fy
        np.testing.assert_allclose(found, -formula(alpha, *own), atol=1e-6)
    fz = np.linspace(1, 20000, 20000)
    mu = np.asarray(tire.properties(fz).mu_y)
    assert np.all(np.diff(mu) < 0) and np.abs(np.diff(mu, 2)).max() < 1e-7
    assert mu[-1] > mu[5999] - (mu[3499] - mu[5999]) / 2
    with pytest.raises(mfjax.InputError, match="rising"):
        build("per-load", dict(Fz=[3000, 2000], By=10, Cy=1.3, Dy=[3000, 2000]))
    with pytest.raises(mfjax.InputError, match="3 values"):
        build("per-load", dict(Fz=[2000, 3000], By=[1, 2, 3], Cy=1.3, Dy=2000))


def test_per_load_never_overshoots_or_changes_sign():
    given = dict(Fz=[1000, 1100, 5000], By=[14, 12.5, 10], Cy=1.3, Dy=[1150, 1180, 1500])
    found = properties_on_host(build("per-load", given), Inputs(np.linspace(1, 2e4, 500)), "capped")
    assert np.all(np.diff(found.mu_y) < 0) and np.all(found.cornering_stiffness < 0)


@pytest.mark.parametrize("law", [dict(By=12, Dy2=-5e-4), dict(By=18, By1=-0.005)])
def test_a_small_tires_axes_are_judged_at_its_own_loads(law):
    assert build("simple", dict(Cy=1.4, Dy1=1.8, **law)).axes == "adapted-sae"


def test_a_curve_that_lacks_a_main_coefficient_is_refused():
    given = dict(Bx=10, Cx=1.4, Dx1=1, By=10, Dy1=1)
    with pytest.raises(mfjax.InputError, match=r"Fy lacks a main coefficient.*Cy"):
        build("simple", given)
    assert build("simple", given | {"Cy": 0}).channels == ("fx",)


@pytest.mark.parametrize(
    ("model", "given", "remedy"),
    [
        ("simple", dict(By=10, Cy=1.4, Dy=1.1), "Dy1"),
        ("simple", dict(By=10, Cy=1.4, Dy=3.4, FNOMIN=4000), "Dy1"),
        ("simple", dict(By=10, Cy=1.4, Dy1=1, Bx=10, Cx=1.4, Dx=1), "Dx1"),
        ("per-load", dict(Fz=[2e3, 6e3], By=10, Cy=1.3, Dy=[1.1, 0.9]), "newtons"),
        ("pac89", {"a": [1.3, 0, 1.1, 1078, 9.5]}, "1000 times"),
    ],
)
def test_a_friction_is_not_taken_for_a_peak_in_newtons(model, given, remedy):
    with pytest.raises(mfjax.InputError, match=f"peaks at .*{remedy}"):
        build(model, given)


def test_a_very_light_tire_states_its_load():
    assert build("simple", dict(By=10, Cy=1.4, Dy=2, FNOMIN=2.5)).Dy == 2


@pytest.mark.parametrize("suffix", ["tir", "json", "mat"])
def test_a_saved_tire_opens_whatever_its_faults(tmp_path, suffix):
    tire = build("pac94", {"a": A_SET}, axes="adapted-sae").replace(a1=0, a2=1.1, a3=-9, b0=1.4)
    with pytest.warns(mfjax.Remark, match="peaks at"):
        mfjax.save(tire, tmp_path / f"tire.{suffix}")
        assert mfjax.load(tmp_path / f"tire.{suffix}").coefficients() == tire.coefficients()


def test_a_masked_coefficient_is_refused():
    with pytest.raises(mfjax.InputError, match="a1 must be a finite number"):
        build("pac89", {"a": np.ma.array(A_SET, mask=np.arange(len(A_SET)) == 1)})


@pytest.mark.slow
def test_the_slope_by_load_is_right_at_a_measured_load(x64):
    tire, loads = classic("per-load"), np.array([2000.0, 3500.0, 6000.0])

    def fy(fz):
        return tire.forces(fz, alpha=0.05).fy

    slopes = jax.grad(lambda fz: fy(fz).sum())(loads)
    np.testing.assert_allclose(slopes, (fy(loads + 1e-3) - fy(loads - 1e-3)) / 2e-3, 1e-5)
