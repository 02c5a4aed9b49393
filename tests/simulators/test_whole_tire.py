"""A fitted tire has all that a simulator needs, and says what of it is only estimated."""

import jax
import numpy as np
import pytest

import mfjax
from mfjax.analysis import typical
from mfjax.analysis.checks import ranges_of_use
from mfjax.models import estimated, ranges
from mfjax.models.evaluation import on_host
from mfjax.models.quantities import CHANNELS, RANGES, Inputs
from mfjax.simulators import rules
from tests.messages import refused, remarked
from tests.shared_data import shared
from tests.simulators.readers import as_mfeval_4_0, entries


@pytest.mark.parametrize("suffix", [".tir", ".json", ".mat"])
def test_estimates_and_tested_ranges_survive_a_file(suffix, fitted, tmp_path):
    mfjax.save(fitted.tire, tmp_path / f"t{suffix}")
    tire = mfjax.load(tmp_path / f"t{suffix}")
    assert estimated.of(tire) == estimated.of(fitted.tire) and tire.info["side"] == "unknown"
    assert {"UNLOADED_RADIUS", "WIDTH", "VERTICAL_DAMPING"} <= estimated.of(tire).keys()
    assert ranges.tested(tire, "gamma") == (0, 0.07) and ranges.tested(tire, "fz") == (1600, 6400)
    assert "tested from" in mfjax.check(tire, gamma=-0.05)[0].message


def test_the_default_file_is_whole_and_marks_each_estimate(fitted, tmp_path):
    mfjax.save(fitted.tire, path := tmp_path / "t.tir")
    text, numbers = path.read_bytes().decode(), as_mfeval_4_0(path)
    marked = {line.split()[0] for line in text.splitlines() if line.endswith("$ estimate")}
    assert marked == fitted.tire.info["estimated"].keys()
    assert all(key in fitted.carcass["estimated, not measured"] for key in marked)
    assert (numbers["FITTYP"], numbers["FNOMIN"], numbers["USE_MODE"]) == (61, 4000, 2)
    assert all(numbers[key] > 0 for key in marked)
    for target in ("mfeval", "mf-tyre", "adams"):
        assert all(x.severity != "error" for x in rules.findings(text, fitted.tire, target))
    p = fitted.tire.properties(4000.0)
    assert 0.28 < p.loaded_radius < p.effective_radius < 0.315 and 0.2 < p.relaxation_y < 1


def test_the_limited_mode_is_the_default_one_within_the_ranges_of_use(fitted):
    tire = mfjax.borrow(fitted.tire, mfjax.example_tire()).replace(QDZ1=0.1, QSX1=0.1, QSY1=0.01)
    box = {name: ranges.stated(tire, keys) for name, keys in RANGES.items()}
    assert box["alpha"][0] < -1.5 and box["kappa"][0] <= -1 and box["gamma"][0] < -0.07
    assert box["fz"][0] < 100 and box["fz"][1] > 9000
    random = np.random.default_rng(0)
    at = Inputs(
        **{n: random.uniform(*x, 5000) for n, x in box.items()}, vx=random.uniform(1, 60, 5000)
    )
    limited, default = (on_host(tire, at, mode) for mode in ("limited", "capped"))
    for channel in CHANNELS:
        np.testing.assert_allclose(getattr(limited, channel), getattr(default, channel), atol=1e-9)


def test_tested_is_of_the_test_also_under_jit(fitted):
    tested = jax.jit(lambda tire, fz: mfjax.peak(tire, fz, channel="fy").tested)
    wide = fitted.tire.replace(TESTED_ALPHA_LOW=-0.5, TESTED_ALPHA_HIGH=0.5)
    assert tested(wide, np.array([4000.0, 8000.0])).tolist() == [True, False]


@pytest.mark.parametrize(
    ("key", "change"),
    [("CAMMAX", {"PDY3": 25.0}), ("FZMAX", {"PDY2": -0.4}), ("PRESMAX", {"PPY4": -4.0})],
)
def test_a_range_of_use_ends_where_the_tire_stops_being_sound(key, change, fitted):
    tire = ranges_of_use.renewed(fitted.tire.replace(**change))
    assert getattr(tire, key) < getattr(fitted.tire, key)
    corners = np.ix_(
        *(np.linspace(*ranges.stated(tire, RANGES[n]), 5) for n in ("fz", "gamma", "pressure"))
    )
    assert tire.properties(corners[0], gamma=corners[1], pressure=corners[2]).mu_y.min() > 0.3


def test_flags_give_the_dimensions_and_the_side(one_sided_test):
    tire = mfjax.fit(one_sided_test, size="225/45R17", rim_width=0.19, side="Right").tire
    assert (tire.WIDTH, tire.ASPECT_RATIO, tire.RIM_WIDTH) == (0.225, 0.45, 0.19)
    assert (
        tire.info["side"] == "right"
        and not {"WIDTH", "UNLOADED_RADIUS"} & estimated.of(tire).keys()
    )
    for options, message in (
        ({"width": 205}, "in metres"),
        ({"aspect_ratio": 55}, "0.1 to 2"),
        ({"side": "front"}, "left, right"),
        ({"radius": 0.2, "size": "205/55R16"}, "does not go into"),
    ):
        with refused(message):
            mfjax.fit(one_sided_test, **options)


def test_a_later_fit_replaces_estimates_or_leaves_them_alone(fitted, one_sided_test):
    start = mfjax.edit(fitted.tire, VERTICAL_DAMPING=200)
    again = mfjax.fit(one_sided_test, initial=start, radius=0.25).tire
    assert again.UNLOADED_RADIUS == 0.25 and again.WIDTH < 0.17
    assert estimated.kept_keys(again.info)["VERTICAL_DAMPING"] == 200
    scaled = mfjax.fit(one_sided_test, initial=start, free=["LMUY"]).tire
    assert scaled.replace(LMUY=1).coefficients() == start.coefficients()
    assert estimated.of(scaled) == estimated.of(start)


def test_samples_have_the_carcass_and_the_ranges_of_their_fit(fitted, one_sided_test):
    samples = mfjax.bootstrap(fitted, one_sided_test, samples=2)
    for key in ("VERTICAL_STIFFNESS", "FZMAX", "TESTED_FZ_HIGH"):
        assert set(getattr(samples, key)) == {getattr(fitted.tire, key)}


def test_a_car_says_that_its_relaxation_is_an_estimate(fitted):
    with remarked("not measured.*LATERAL_STIFFNESS"):
        mfjax.vehicle.SingleTrack(fitted.tire, relaxation=True)


def test_estimates_change_no_force_and_nothing_is_estimated_into_a_file_that_passes(tmp_path):
    at = Inputs(np.array([1500.0, 4000.0]), 0.05, -0.08, 0.03)
    for name in ("fsae_obf_52", "fsae_obf_61", "noradius_61", "tum_car_52", "book_defaults_61"):
        tire = mfjax.load(shared(f"tires/tir/{name}.tir"))
        whole = typical.completed(tire)
        for channel in tire.channels:
            assert (
                vars(on_host(whole, at, "capped"))[channel]
                == vars(on_host(tire, at, "capped"))[channel]
            ).all()
        mfjax.save(tire, path := tmp_path / "t.tir")
        assert b"stimate" not in path.read_bytes() and "MFJAX_TESTED_RANGES" not in entries(path)
