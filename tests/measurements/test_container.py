import numpy as np
import pytest

import mfjax


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(mfjax.InputError, match="differ in length"):
        mfjax.Measurements(fz=np.ones(3), fy=np.ones(4))
    with pytest.raises(mfjax.InputError, match="one value per row"):
        mfjax.Measurements(fz=np.ones((3, 1)), fy=np.ones(3))
