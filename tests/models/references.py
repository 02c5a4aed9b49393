"""The reference tables of MFeval 4.3.1, and our error against them."""

from pathlib import Path

import jax
import numpy as np

import mfjax
from tests.shared_data import shared

SYNTHETIC = Path(__file__).parents[1] / "data" / "synthetic"
INPUTS = ("fz", "kappa", "alpha", "gamma", "pressure", "vx")
CHANNELS = ("fx", "fy", "mz", "mx", "my")
MODES = ("capped", "plain", "limited")
ROWS = 300

SYNTHETIC_TIRES = [
    "allterms_52",
    "allterms_61",
    "allterms_62",
    "bigcamber_61",
    "camberscale_52",
    "ecap_61",
    "units_61",
]
PUBLIC_TIRES = [
    "audi_pac02",
    "book_defaults_61",
    "bus_pac02",
    "carsim_225_62",
    "externdata_61",
    "fsae_obf_52",
    "fsae_obf_61",
    "hmmwv_pac02",
    "mfeval_52",
    "mfeval_61",
    "mfeval_62",
    "noradius_61",
    "tno_205_62",
    "truck_40psi_50",
    "truck_60psi_50",
    "truck_95psi_50",
    "tum_car_52",
    "unstable_61",
    "van_185_pac02",
]
TIRES = SYNTHETIC_TIRES + PUBLIC_TIRES


def tir_path(name):
    return SYNTHETIC / f"{name}.tir" if name in SYNTHETIC_TIRES else shared(f"tires/tir/{name}.tir")


def tire_named(name):
    return mfjax.load(tir_path(name))


def table(name):
    """Columns by name. Rows repeat to one length, so that all tables share a compilation."""
    name = name.replace("units_61", "allterms_61")
    synthetic = name.split(".")[0] in SYNTHETIC_TIRES
    path = SYNTHETIC / f"{name}.csv" if synthetic else shared(f"tires/expected/{name}.csv")
    rows = np.genfromtxt(path, delimiter=",", names=True)
    assert 0 < len(rows) <= ROWS
    return {column: np.resize(rows[column], ROWS) for column in rows.dtype.names}


def outputs(forces):
    return np.stack([getattr(forces, channel) for channel in CHANNELS])


def errors(name, mode, dtype):
    """The largest error of each channel over the peak of its column, in JAX or in NumPy."""
    columns = table(name)
    inputs = {key: columns[key].astype(dtype) for key in INPUTS}
    tire = tire_named(name.split(".")[0])
    both = [outputs(tire.forces(**x, mode=mode)) for x in (inputs, jax.device_put(inputs))]
    actual = np.stack(both, axis=1)
    assert actual.dtype == dtype
    assert np.isfinite(actual).all()
    found = {}
    for channel, values in zip(CHANNELS, actual, strict=True):
        expected = columns.get(channel, np.zeros(ROWS))
        found[channel] = np.nanmax(abs(values - expected)) / (np.nanmax(abs(expected)) or 1.0)
    return found
