import numpy as np
import pytest

import mfjax
from mfjax.analysis.checks.check import remark_where_unsound
from mfjax.analysis.checks.ranges_of_use import widened
from mfjax.analysis.checks.survey import Survey, conditions_of_use, is_sound
from mfjax.models import ranges
from mfjax.models.quantities import RANGES
from tests.models.classics import MODELS, classic

EXAMPLE = mfjax.example_tire()
CAR = {"fz": (1600.0, 6400.0), "gamma": (0.0, 0.07), "pressure": (1.8e5, 2.6e5)}
MOTORCYCLE = CAR | {"gamma": tuple(np.radians([-50, 50]))}


def collapses(tire):
    return [x for x in mfjax.check(tire) if x.topic in ("collapse", "beyond")]


def box_of(tire):
    return {name: ranges.stated(tire, RANGES[name]) for name in CAR}


@pytest.mark.parametrize("tested", [CAR, MOTORCYCLE], ids=["car", "motorcycle"])
def test_the_ranges_of_use_never_enclose_a_collapse(tested):
    random, lean = np.random.default_rng(0), tested["gamma"][1]
    spreads = {"PDY2": 0.2, "PKX2": 10, "PPY4": 5, "PPX2": 5, "PKY3": 0.5 / lean}
    spreads |= {"PDX3": 0.4 / lean**2, "PDY3": 0.4 / lean**2}
    topics = set()
    for _ in range(25):
        changes = {name: random.normal(0, spread) for name, spread in spreads.items()}
        tire = widened(EXAMPLE.replace(**changes), tested)
        axes = np.ix_(*(np.linspace(*span, 15) for span in box_of(tire).values()))
        assert is_sound(Survey(tire).shares_at(dict(zip(CAR, axes, strict=True)))).all()
        topics |= {x.topic for x in collapses(tire)}
    assert topics == {"collapse", "beyond"}


def test_a_motorcycle_may_lean_beyond_its_test():
    tire = widened(EXAMPLE.replace(PDX3=0.1, PDY3=0.2, PKY3=0.4, PKY5=0), MOTORCYCLE)
    assert not collapses(tire) and np.degrees(tire.CAMMAX) == pytest.approx(58, abs=0.2)
    weak = widened(tire.replace(PDY3=0.6 / np.radians(44) ** 2, PKY3=0, PDY2=0), MOTORCYCLE)
    (finding,) = collapses(weak)
    assert finding.topic == "collapse" and "beyond 44.0° of camber" in finding.message
    assert 40 < np.degrees(weak.CAMMAX) < 44


def test_a_model_tire_is_judged_like_a_large_one():
    large = widened(EXAMPLE.replace(PDY2=-0.3), CAR)
    small = widened(large.replace(FNOMIN=5.0), CAR | {"fz": (2.0, 8.0)})
    assert box_of(small)["fz"] == pytest.approx(np.divide(box_of(large)["fz"], 800), rel=0.01)
    assert "above 15 N" in collapses(small)[0].message
    assert (
        "4.01 N at zero slip and 7.5 N"
        in mfjax.check(small.replace(PVY1=0.6, PVY2=-0.1))[0].message
    )


def test_a_collapse_in_a_corner_of_the_test_is_found_and_left_out_of_the_ranges():
    tire = widened(EXAMPLE.replace(PDY2=-0.45, PDY3=100), CAR)
    (finding,) = collapses(tire)
    assert (finding.topic, finding.channel) == ("collapse", "fy")
    assert " N at 4 deg" in finding.message and tire.FZMAX < 6400


def test_a_vast_stated_range_does_not_move_a_collapse():
    tire = EXAMPLE.replace(PDY2=-0.3, FZMAX=1e9)
    assert "Fy collapses above 12000 N" in collapses(tire)[-1].message


def test_a_remark_takes_the_pressure_that_the_tire_is_run_at():
    with pytest.warns(UserWarning, match="stiffness of Fx collapses: at 4000 N"):
        remark_where_unsound(EXAMPLE.replace(PPX2=-5, INFLPRES=3.2e5), "it", fz=4000.0)


@pytest.mark.parametrize("model", ["mf61", *MODELS])
def test_friction_and_stiffness_are_the_same_at_both_signs_of_camber(model):
    tire = EXAMPLE if model == "mf61" else classic(model)
    tire = tire.replace(**{name: 0.01 for name, x in tire.coefficients().items() if x == 0})
    shares = Survey(tire).shares_at({"gamma": np.array([-0.1, 0.1])})
    np.testing.assert_allclose(shares[..., 0], shares[..., 1])


def test_the_conditions_of_use_reach_at_most_a_few_degrees_beyond_the_test():
    assert conditions_of_use("gamma", 0, 0.06) == pytest.approx((-0.09, 0.09))
    assert conditions_of_use("gamma", -0.8, 0.2) == pytest.approx((-0.9, 0.9))
    assert conditions_of_use("fz", 2, 8) == (1, 12)
