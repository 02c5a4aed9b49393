from dataclasses import replace

import pytest

import mfjax
from mfjax.measurements.synthetic import simulate
from tests.cli.conftest import command  # noqa: F401


@pytest.fixture(scope="session")
def one_sided_test():
    """Slip angles and inclinations of one sign, and nothing of the carcass."""
    data = simulate(mfjax.example_tire(), kappa=0, points=60)
    data = mfjax.Measurements(**data.columns() | dict.fromkeys(["fx", "mz", "mx", "my"]))
    return data[data.alpha > -0.01]


@pytest.fixture(scope="session")
def _fitted(one_sided_test):
    return mfjax.fit(one_sided_test)


@pytest.fixture
def fitted(_fitted):
    return replace(_fitted, tire=_fitted.tire.replace())
