import numpy as np
import pandas as pd
import pytest

import mfjax
from mfjax.measurements.reader.driving import Signals
from mfjax.measurements.reader.names import DRIVING_LOG
from mfjax.measurements.reader.options import ReadOptions


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(mfjax.InputError, match="differ in length"):
        mfjax.Measurements(fz=np.ones(3), fy=np.ones(4))
    with pytest.raises(mfjax.InputError, match="one value per row"):
        mfjax.Measurements(fz=np.ones((3, 1)), fy=np.ones(3))


@pytest.mark.parametrize("kind", [int, float])
def test_a_masked_value_is_not_measured(kind):
    fy = np.ma.masked_equal(np.array([-900, -999, -1800], kind), -999)
    for column in (fy, [fy], pd.Series([-900, pd.NA, -1800], dtype="Float64")):
        data = mfjax.Measurements(fz=4000, fy=column)
        assert type(data.fy) is np.ndarray
        np.testing.assert_array_equal(data.fy, [-900, np.nan, -1800])
    assert len(data[np.ma.array([True, True, False], mask=fy.mask)]) == 1
    log = Signals({"vx": fy}, ReadOptions(vocabulary=DRIVING_LOG))
    np.testing.assert_array_equal(log.get("vx"), [-900, np.nan, -1800])
