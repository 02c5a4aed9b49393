import numpy as np
import pytest

import mfjax
from tests.vehicle.drives import CAR, MU, drive, measured


@pytest.mark.slow
@pytest.mark.parametrize("amplitude", [0.09, 0.13])
@pytest.mark.parametrize("sensors", [measured, lambda log: log])
def test_the_interval_holds_on_brush_tires_however_good_the_sensors(amplitude, sensors):
    track = mfjax.estimate_friction(sensors(drive(amplitude)), CAR)
    assert np.mean(track.low > MU.max()) <= 0.05 and np.mean(track.high < MU.min()) <= 0.05
    assert np.mean(track.excited) > 0.5
