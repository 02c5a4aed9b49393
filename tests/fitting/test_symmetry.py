"""`side="symmetric"` gives a tire that is its own mirror image."""

import numpy as np
import pytest

import mfjax
from mfjax import sensitivity
from tests.fitting.cases import rms
from tests.models.classics import widespread

EVEN = mfjax.edit(mfjax.example_tire(), side="symmetric")
TESTED = mfjax.edit(EVEN, side="unknown", PHY1=0.006, PVY1=0.05, PVY2=-0.03, PEY3=0.2, QDZ6=0.004)
FZ, ALPHA, GAMMA = np.meshgrid(
    [2000.0, 4000, 6000], np.linspace(-0.25, 0.25, 101), [0, 0.03, 0.06], indexing="ij"
)


def measured():
    f, random = TESTED.forces(FZ, 0.0, ALPHA, GAMMA), np.random.default_rng(0)
    fy, mz = random.normal(f.fy, 15), random.normal(f.mz, 1)
    return mfjax.Measurements(fz=FZ, alpha=ALPHA, gamma=GAMMA, fy=fy, mz=mz)


def assert_symmetric(tire):
    assert (
        tire.info["side"] == "symmetric" and tire.mirrored().coefficients() == tire.coefficients()
    )
    one, other = (tire.forces(FZ, 0.05, sign * ALPHA, sign * GAMMA) for sign in (1, -1))
    for name, sign in (("fx", 1), ("fy", -1), ("mz", -1), ("mx", -1)):
        np.testing.assert_allclose(getattr(one, name), sign * getattr(other, name), atol=0.02)


@pytest.mark.parametrize("model", ["mf61", "mf52", "pac89", "pac94", "simple", "per-load"])
def test_a_fit_is_symmetric(model):
    assert_symmetric(
        mfjax.fit(measured(), model=model, radius=0.3, side="Symmetric", starts=8).tire
    )


def test_the_asymmetry_is_not_taken_for_camber_thrust_or_for_a_misfit():
    data = measured()
    result = mfjax.fit(data, side="symmetric")
    found, true = (x.forces(FZ, 0.0, ALPHA, GAMMA).fy for x in (result.tire, EVEN))
    assert rms(found - true) < 10 and result.grade == "good"
    assert result.rmse["fy"] == pytest.approx(rms(found.ravel() - data.fy), rel=1e-4)
    assert result.scores["fy"].net < 16 < 100 < result.rmse["fy"]
    assert "PVY1" not in result.stderr and result.frozen["PVY1"] == "the tire is symmetric"
    assert len(mfjax.validate(result, data).outliers["fy"]) < 5
    assert not mfjax.bootstrap(result, data, samples=2).PVY1.any()


@pytest.mark.parametrize("tire", [TESTED, widespread()], ids=["mf61", "pac89"])
def test_an_edit_is_symmetric(tire):
    assert_symmetric(mfjax.edit(tire, side="symmetric"))


def test_a_conversion_is_symmetric_if_asked_or_if_its_source_is():
    assert_symmetric(mfjax.convert(TESTED, "pac94", side="symmetric", starts=8).tire)
    assert_symmetric(mfjax.convert(EVEN, "simple", starts=8).tire)


def test_a_term_that_would_make_it_lopsided_is_refused():
    with pytest.raises(mfjax.InputError, match="symmetric tire has no PHY1"):
        mfjax.edit(EVEN, PHY1=0.01)
    with pytest.raises(mfjax.InputError, match="symmetric tire has no PHY1"):
        mfjax.fit(measured(), side="symmetric", fixed={"PHY1": 0.01})


@pytest.mark.parametrize("gamma", [0.0, 0.04])
def test_the_loss_of_an_axle_depends_on_the_mirror_image_only_if_the_side_is_known(gamma):
    def losses(tire):
        return [
            sensitivity.axle(x, 4000.0, 2000.0, gamma=gamma).loss for x in (tire, tire.mirrored())
        ]

    unknown, left = losses(TESTED), losses(mfjax.edit(TESTED, side="left"))
    assert unknown[0] == pytest.approx(unknown[1], abs=1e-6) and abs(left[0] - left[1]) > 0.01
    assert unknown[0] == pytest.approx(np.mean(left), abs=1e-3)
