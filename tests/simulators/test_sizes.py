"""A tire from its sidewall, and a size that is given to another tire."""

import numpy as np
import pytest

import mfjax
from mfjax.measurements import tire_size
from mfjax.models import estimated
from tests.messages import refused, remarked
from tests.models.classics import classic

RATED = {
    "205/55R16 91V": 615,
    "205/55R16 91VXL": 615,
    "205/55R16 91": 615,
    "275/40ZR20 (106Y)": 950,
    "275/40 R20 XL 106 Y": 950,
    "P225/60R16 97H M+S": 730,
    "LT265/70R17 121/118R": 1450,
    "225/75R16C121/120R": 1450,
    "315/80R22.5 18PR 156/150L": 4000,
    "120/70ZR17 M/C (58W)": 236,
    "710/70R42 173A8": 6500,
    "315/80R22.5 18 PR": 0,
    "205/55R16 35 psi": 0,
    "16x7.5-10 R25B": 0,
}


@pytest.mark.parametrize(("size", "kilograms"), RATED.items())
def test_a_size_gives_a_sound_tire_for_its_load(size, kilograms):
    assert tire_size.rated_load(size) == pytest.approx(9.81 * kilograms, rel=0.02)
    tire = mfjax.example_tire(size=size)
    assert not kilograms or 0.6 < tire.FNOMIN / (9.81 * kilograms) < 0.7
    radius = tire.RIM_RADIUS + tire.WIDTH * tire.ASPECT_RATIO
    assert pytest.approx(radius, rel=1e-4) == tire.UNLOADED_RADIUS
    assert 0.9 < tire.properties(tire.FNOMIN).loaded_radius / radius < 0.97
    peak = mfjax.peak(tire, tire.FNOMIN)
    assert 0.7 < peak.mu < 1.2 and 0.05 < peak.slip < 0.25 and not peak.tested
    assert ["assumed" in finding.message for finding in mfjax.check(tire)] == [True]


def test_a_truck_is_known_without_its_index():
    bare, rated = (mfjax.example_tire(size="315/80R22.5" + x) for x in ("", " 156L"))
    assert pytest.approx(rated.FNOMIN, rel=0.15) == bare.FNOMIN and 700e3 < bare.INFLPRES < 950e3


@pytest.mark.parametrize(
    ("size", "message"),
    [("205/55R16 191V", "load index 191"), ("205/55R16 9V", "index 9"), ("", "not a tire size")],
)
def test_nonsense_is_refused(size, message):
    with refused(message):
        mfjax.example_tire(size=size)


def test_the_marks_survive_a_file_and_an_edit(tmp_path):
    tire = mfjax.example_tire(size="315/80R22.5 156L")
    keys = {"FNOMIN", "PDY1", "PKX1", "RBX1", "INFLPRES", "VERTICAL_STIFFNESS", "FZMAX"}
    mfjax.save(tire, tmp_path / "t.tir")
    edited = mfjax.edit(mfjax.load(tmp_path / "t.tir"), size="295/80R22.5")
    assert keys <= estimated.of(edited).keys() and not estimated.of(mfjax.example_tire())
    assert edited.forces(2e4, 0.1, 0.1).fy == pytest.approx(tire.forces(2e4, 0.1, 0.1).fy)
    assert pytest.approx(tire.INFLPRES) == edited.INFLPRES


def test_another_size_replaces_the_radius_and_its_index_scales_the_load():
    old = mfjax.example_tire()
    with remarked("Q_FZ2"):
        plain = mfjax.edit(old, size="275/40R20")
    with remarked("scaled to a nominal load of 6220 N"):
        rated = mfjax.edit(old, size="275/40R20 106Y")
    assert plain.UNLOADED_RADIUS == rated.UNLOADED_RADIUS == 0.364
    before = old.forces(4000.0, 0.02, 0.05)
    np.testing.assert_allclose(plain.forces(4000.0, 0.02, 0.05).mz, before.mz)
    np.testing.assert_allclose(rated.forces(6220.0, 0.02, 0.05).fy / 6220, before.fy / 4000)
    assert "FNOMIN" in estimated.of(rated) and not mfjax.peak(rated, 6220.0).tested
    with refused("cannot be scaled"):
        mfjax.edit(classic("simple").replace(UNLOADED_RADIUS=0.3), size="275/40R20 106Y")


def test_a_test_keeps_its_forces_and_refuses_a_size_that_contradicts_it(fitted, one_sided_test):
    size = "275/40R20 106Y"
    for tire in mfjax.edit(fitted.tire, size=size), mfjax.fit(one_sided_test, size=size).tire:
        assert (tire.FNOMIN, tire.UNLOADED_RADIUS) == (fitted.tire.FNOMIN, 0.364)
        assert tire.VERTICAL_STIFFNESS == mfjax.example_tire(size=size).VERTICAL_STIFFNESS
    with refused("gives a radius of 0.364 m and not its 0.315 m"):
        mfjax.fit(one_sided_test, size=size, radius=0.315)
    with refused("gives a radius of 0.364 m"):
        mfjax.edit(mfjax.edit(fitted.tire, UNLOADED_RADIUS=0.315), size=size)
