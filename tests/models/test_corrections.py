"""The corrections in load and camber, and all that must follow them."""

import jax
import numpy as np
import pytest

import mfjax
from mfjax import export, vehicle
from mfjax.models.mf import factors

STANDARD = mfjax.example_tire()
TERMS = [*factors.TERMS["X"], *factors.TERMS["Y"]]
SPANS = {
    f"CORR_{axis}_{n}": x for axis in "XY" for n, x in (("LOW", 0.3), ("HIGH", 1.7), ("LEAN", 0.06))
}
TIRE = STANDARD.replace(
    **SPANS,
    **dict(zip(TERMS, np.random.default_rng(0).uniform(-0.12, 0.12, len(TERMS)), strict=True)),
)
POINTS = (
    np.random.default_rng(1).uniform([200, -0.3, -0.3, -0.1], [9000, 0.3, 0.3, 0.1], (200, 4)).T
)


def outputs(tire, **keywords):
    return np.array(list(vars(tire.forces(*POINTS, **keywords)).values()))


@pytest.mark.parametrize("mode", ["plain", "limited"])
def test_the_modes_of_mfeval_give_the_standard_tire(mode):
    np.testing.assert_array_equal(outputs(TIRE, mode=mode), outputs(STANDARD, mode=mode))


def test_the_standard_tire_is_exactly_the_one_without_them():
    assert TIRE.standard().coefficients() == STANDARD.coefficients()
    assert np.abs(outputs(TIRE) - outputs(STANDARD))[:3].max(axis=1).min() > 5


def test_a_traced_tire_without_them_has_the_same_forces(x64):
    traced = jax.jit(lambda tire: tire.forces(*POINTS).fy)(STANDARD)
    np.testing.assert_allclose(traced, outputs(STANDARD)[1], rtol=1e-12, atol=1e-9)


@pytest.mark.parametrize("name", TERMS)
def test_each_term_acts_levels_off_and_has_the_slope_of_finite_differences(name, x64):
    tire, axis = STANDARD.replace(**SPANS, **{name: 0.1}), "x" if "X" in name else "y"
    figure = f"mu_{axis}" if "MU" in name else {"x": "slip", "y": "cornering"}[axis] + "_stiffness"

    def factor(fz, gamma):
        one, other = (getattr(x.properties(fz, gamma=gamma), figure) for x in (tire, STANDARD))
        return one / other

    inside = factor(np.linspace(1200, 6800, 29)[:, None], np.linspace(0, 0.06, 7))
    beyond = factor(np.geomspace(1, 12000, 99)[:, None], np.linspace(-0.2, 0.2, 9))
    assert np.abs(inside - 1).max() > 0.03 and np.abs(beyond - 1).max() < 0.16
    np.testing.assert_allclose(factor(1.0, 0.15), factor(100.0, 0.2), atol=0.01)
    for fz in (1200.0, 1000.0, 4000.0, 6800.0, 7500.0):
        differences = (factor(fz + 0.01, 0.03) - factor(fz - 0.01, 0.03)) / 0.02
        assert jax.grad(factor)(fz, 0.03) == pytest.approx(differences, rel=1e-4, abs=1e-11)


def test_a_mirror_image_and_a_batch_follow_them():
    fz, kappa, alpha, gamma = POINTS
    mirrored = TIRE.mirrored().forces(fz, kappa, -alpha, -gamma)
    np.testing.assert_allclose(-mirrored.fy, outputs(TIRE)[1], atol=1e-6)
    both = mfjax.stack([STANDARD, TIRE])[:, None].forces(*POINTS).fy
    np.testing.assert_allclose(both, [outputs(STANDARD)[1], outputs(TIRE)[1]], atol=1e-6)


@pytest.mark.parametrize("suffix", [".tir", ".json", ".mat"])
def test_files_keep_them_and_name_them_only_if_there_are_any(tmp_path, suffix):
    mfjax.save(TIRE, tmp_path / f"a{suffix}")
    assert mfjax.load(tmp_path / f"a{suffix}").coefficients() == TIRE.coefficients()
    mfjax.save(STANDARD, tmp_path / f"b{suffix}")
    assert b"CORR" not in (tmp_path / f"b{suffix}").read_bytes()


def test_a_file_for_another_program_is_the_standard_tire(tmp_path):
    with pytest.warns(mfjax.Remark, match="so this is the standard tire"):
        mfjax.save(TIRE, tmp_path / "a.tir", target="adams")
    assert "CORR" not in (tmp_path / "a.tir").read_text()


def test_tables_and_cars_take_the_corrected_tire():
    table = export.to_table(TIRE, {"alpha": [0.0, 0.1], "fz": 1500})
    assert table.values["fy"][1] == pytest.approx(TIRE.forces(1500.0, alpha=0.1).fy, rel=1e-5)
    stiffer = (
        STANDARD.replace(CORR_KY=0.2, CORR_MUY=-0.3),
        STANDARD.replace(LKY=1.2, PDY1=0.7 * STANDARD.PDY1, PDY2=0.7 * STANDARD.PDY2),
    )
    cars = [vehicle.SingleTrack(tire) for tire in (*stiffer, STANDARD)]
    one, same, other = (
        float(
            vehicle.simulate(x, x.init(20.0), vehicle.Controls(steer=0.06), duration=1.0).yaw_rate[
                -1
            ]
        )
        for x in cars
    )
    assert one == pytest.approx(same, rel=1e-3) and one != pytest.approx(other, rel=0.03)


def test_borrowed_fx_keeps_the_donors_proportion_to_fy():
    lateral, loads = TIRE.replace(PCX1=0, PDX1=0, PKX1=0), np.array([1500.0, 4000, 6500])
    one, other = (
        mfjax.borrow(x, STANDARD).properties(loads) for x in (lateral, lateral.standard())
    )
    np.testing.assert_allclose(one.mu_x / one.mu_y, other.mu_x / other.mu_y, rtol=1e-6)


def test_a_term_without_its_range_is_refused():
    values = {name: x for name, x in TIRE.coefficients().items() if name != "CORR_Y_LOW"}
    with pytest.raises(mfjax.InputError, match="CORR_Y_LOW is missing"):
        mfjax.Tire.from_coefficients("mf61", values)


def test_a_mistyped_term_is_refused(tmp_path):
    mfjax.save(TIRE, path := tmp_path / "a.tir")
    path.write_text(path.read_text().replace("CORR_MUY_FZ2", "CORR_MUY_FZZ"))
    with pytest.raises(mfjax.InputError, match="no correction named CORR_MUY_FZZ"):
        mfjax.load(path)


def test_refit_takes_the_corrected_tire_and_frees_them_only_by_name():
    fz, _, alpha, _ = POINTS
    fy = TIRE.replace(LMUY=0.8).forces(fz, alpha=alpha).fy
    found = mfjax.refit(TIRE, "LMUY", fz=fz, alpha=alpha, fy=fy)
    assert pytest.approx(0.8, rel=1e-4) == found.tire.LMUY and found.rmse["fy"] < 0.1
    assert not any(
        "CORR" in x for x in mfjax.refit(TIRE, "*MUY*", fz=fz, alpha=alpha, fy=fy).stderr
    )
    fy = STANDARD.replace(CORR_MUY_FZ2=-0.1).forces(fz, alpha=alpha).fy
    found = mfjax.refit(STANDARD, "CORR_MUY_FZ2", fz=fz, alpha=alpha, fy=fy)
    assert pytest.approx(-0.1, rel=1e-3) == found.tire.CORR_MUY_FZ2
