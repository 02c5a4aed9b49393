"""All five outputs against every reference table."""

import numpy as np
import pytest

from tests.models.references import PUBLIC_TIRES, SYNTHETIC, TIRES, errors
from tests.shared_data import shared

pytestmark = pytest.mark.both_versions

CAPPED_CURVATURE = [
    f"{name}.limited"
    for name in (
        "ecap_61",
        "audi_pac02",
        "bus_pac02",
        "fsae_obf_52",
        "fsae_obf_61",
        "hmmwv_pac02",
        "mfeval_52",
        "truck_40psi_50",
        "truck_60psi_50",
        "tum_car_52",
    )
]
LOW_SPEED = [f"{name}.lowspeed" for name in ("allterms_52", "allterms_61", "units_61", "mfeval_61")]
OUT_OF_RANGE = [f"{name}.outofrange" for name in ("allterms_52", "allterms_61", "units_61")]
LIMITED = CAPPED_CURVATURE + LOW_SPEED + OUT_OF_RANGE


def assert_within(found, tolerance):
    assert {channel: error for channel, error in found.items() if not error <= tolerance} == {}


@pytest.mark.parametrize("name", TIRES)
def test_plain_mode_in_float64(name, x64):
    assert_within(errors(name, "plain", np.float64), 1e-6)


@pytest.mark.parametrize("name", TIRES)
def test_plain_mode_in_float32(name):
    assert_within(errors(name, "plain", np.float32), 2e-5)


@pytest.mark.parametrize("name", LIMITED)
def test_limited_mode(name, x64):
    assert_within(errors(name, "limited", np.float64), 1e-6)


@pytest.mark.parametrize("name", ["ecap_61.limited", "mfeval_52.limited", "fsae_obf_61.limited"])
def test_capped_mode_equals_limited_mode_inside_the_ranges_at_speed(name, x64):
    assert_within(errors(name, "capped", np.float64), 1e-6)


@pytest.mark.parametrize("public", [False, True])
def test_no_reference_table_is_left_out(public):
    folder = shared("tires/expected") if public else SYNTHETIC
    names = {path.stem for path in folder.glob("*.csv") if "turnslip" not in path.stem}
    assert names >= (set(PUBLIC_TIRES) if public else {"allterms_61"})
    assert names - {"pac89", "pac94"} <= {*TIRES, *LIMITED}
