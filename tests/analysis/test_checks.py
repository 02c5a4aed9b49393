import re

import numpy as np
import pytest

import mfjax
from mfjax.analysis.checks.check import errors
from mfjax.analysis.checks.curves import Curves
from mfjax.analysis.peaks import EDGES
from mfjax.models.evaluation import on_host
from mfjax.models.quantities import SLIP_OF, SLOPE, Inputs
from tests.models.classics import MODELS, classic, widespread
from tests.models.references import PUBLIC_TIRES, tire_named

EXAMPLE = mfjax.example_tire()


def told(tire, **inputs):
    return "\n".join(map(str, mfjax.check(tire, **inputs)))


def test_sound_tires_have_no_finding():
    assert [told(tire) for tire in (EXAMPLE, *map(classic, MODELS))] == [""] * 5


@pytest.mark.parametrize("name", sorted(set(PUBLIC_TIRES) - {"unstable_61"}))
def test_public_tires_have_no_error(name):
    assert "error" not in told(tire_named(name)) and not errors(tire_named(name))


def test_the_known_bad_tires_are_flagged():
    assert re.search("error: the stiffness of Fy falls.*1987", told(widespread()))
    assert re.search("Fy collapses beyond 2.9° of camber.*stiffness", told(widespread()))
    assert re.search("PKY4 = -3.65.*\n.*E of Fy is 7.6", told(tire_named("unstable_61")))
    build = mfjax.Tire.from_coefficients
    assert "error: the peak force is only" in told(
        build("simple", dict(Bx=10, Cx=1.9, Dx=1, FNOMIN=1))
    )
    curves = dict(
        Fz=[1e3, 2e3, 3e3, 8e3], By=12, Cy=1.3, Dy=[1100, 2100, 3e3, 7e3], Ey=[0, 0, 0, 1.9]
    )
    assert "E of Fy is 1.9" in told(build("per-load", curves))
    assert "is square" in told(tire_named("audi_pac02"))
    assert "ellipse" not in told(tire_named("audi_pac02").with_combining("ellipse"))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"PKY1": 19}, "error: Fy has the wrong slope"),
        ({"PVY1": 0.6}, "error: Fy is .* at zero slip"),
        ({"PVX1": 0.2}, "warning: the two peaks of Fx"),
        ({"PDY2": -1.6}, "error: the peak of Fy falls with load"),
        ({"PKY2": 0.4}, "error: the stiffness of Fy falls with load"),
        ({"PDX1": 1100}, "error: the peak friction of Fx.*units of D"),
        ({"PKX1": 2200}, "error: Fx peaks at 0.1.*percent"),
        ({"PKY1": -0.33}, "error: the stiffness of Fy is .*degrees"),
        ({"PCY1": 1.0}, "warning: Fy has no peak"),
        ({"PCX1": 2.6}, "error: Fx changes sign"),
        ({"PCX1": 3.9, "PEX1": -3}, "error: Fx changes sign"),
        ({"PEX1": 1.3}, "error: E of Fx is 1.4"),
        ({"PEY4": 40}, "warning: E of Fy .* deg"),
        ({"RBX1": 0, "RBY1": 0}, "warning: terms for combined slip are missing"),
        ({"RBX1": 5, "RBY1": 5}, "warning: the friction ellipse bulges"),
        ({"RBY2": 30, "RBY3": 0.06}, "warning: the friction ellipse is lopsided.* Fy"),
        ({"RHX1": 0.05}, "warning: the friction ellipse is lopsided.* Fx"),
        ({"RCY1": 0.6}, "warning: a locked wheel still steers"),
        ({"PCX1": 1.0}, "warning: a locked wheel grips best.*no peak"),
        ({"PEX1": 1, "PEX2": 0, "PEX4": 0, "KPUMIN": -0.2, "KPUMAX": 0.2}, "best.*ended at 20%"),
        ({"PDX3": 30}, "Fx collapses beyond 8.[12]° of camber, where its friction"),
        ({"PPX1": 0, "PPX2": -5}, "Fx collapses above 29[67] kPa and below 14[34] kPa.*stiffness"),
        ({"PDY2": -0.3}, "Fy collapses above 12000 N, where its friction"),
        ({"QDZ1": -0.1}, "error: the trail is -"),
        ({"PKY6": 2}, "warning: Fy rises with inclination"),
        ({"PKX1": 0}, "warning: Fx is zero because PKX1"),
        ({"ALPMIN": -0.05, "ALPMAX": 0.05}, "warning: .*beyond the tested"),
    ],
)
def test_each_fault_is_named_with_its_numbers(changes, expected):
    tire = EXAMPLE.replace(**changes)
    assert re.search(expected, told(tire))
    assert errors(tire) == [x for x in mfjax.check(tire) if x.severity == "error"]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"PKY1": 19}, ("sign", "fy")),
        ({"PKY6": 2}, ("sign", "fy")),
        ({"QDZ1": -0.1}, ("sign", "mz")),
        ({"PVX1": 0.2}, ("tire", "fx")),
        ({"QEZ1": 3}, ("tire", "mz")),
        ({"RBX1": 5, "RBY1": 5}, ("tire", None)),
        ({"ALPMIN": -0.05, "ALPMAX": 0.05}, ("peak", "fy")),
        ({"PDY2": -0.3}, ("beyond", "fy")),
        ({"PDX3": 200}, ("collapse", "fx")),
    ],
)
def test_a_finding_has_its_topic_and_its_channel(changes, expected):
    assert expected in {(x.topic, x.channel) for x in mfjax.check(EXAMPLE.replace(**changes))}


@pytest.mark.parametrize("changes", [{}, {"PCX1": 1.0, "PCY1": 2.4}, {"PVY1": 0.2, "PHX1": 0.02}])
def test_the_ends_and_the_peaks_of_the_curves_are_those_of_a_dense_sweep(changes):
    tire = EXAMPLE.replace(**changes)
    for force, edge in EDGES.items():
        curves = Curves(tire, force)
        slips = {SLIP_OF[force]: np.append(0, np.geomspace(1e-4, edge, 3000)) * [[1], [-1]]}
        at = Inputs(curves.loads[:, None, None], **slips)
        dense = getattr(on_host(tire, at, "capped"), force)
        height = dense * SLOPE[force] * [[1], [-1]]
        np.testing.assert_allclose(curves.peak, height.max(axis=-1), rtol=1e-5)
        np.testing.assert_allclose(curves.end, height[..., -1])
        np.testing.assert_allclose(curves.offset, dense[:, 0, 0])


def test_inputs_are_compared_with_the_tested_ranges():
    assert not told(EXAMPLE, fz=4000, alpha=[-0.1, 0.1])
    assert "1 of 2 values of fz" in told(EXAMPLE, fz=np.array([4000, 12000]))


@pytest.mark.parametrize(
    ("model", "coefficients"),
    [
        ("pac89", {"a": [1.5, -300, 1150, 130, 0.8]}),
        ("pac94", {"a": [1.4, -2000, 1300, -20, 0.15]}),
    ],
)
def test_a_light_tire_is_told_which_load_was_assumed(model, coefficients):
    tire = mfjax.Tire.from_coefficients(model, coefficients)
    (finding,) = mfjax.check(tire)
    assert errors(tire) == [finding]
    assert "4000 N, which is assumed" in finding.message and "wrong unit" not in finding.message
    load = float(re.search(r"FNOMIN = (\d+)", finding.message)[1])
    for stated in (mfjax.edit(tire, FNOMIN=load), tire.replace(FNOMIN=load)):
        assert all(x.severity != "error" for x in mfjax.check(stated))
    faults = mfjax.check(tire.replace(FZMIN=2000.0, FZMAX=6000.0))
    assert len(faults) > 1 and not any("assumed" in x.message for x in faults)
