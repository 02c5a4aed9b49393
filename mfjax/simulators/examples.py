"""`example_tire`: an invented tire, in its own size or in any other."""

import re

from mfjax.analysis import typical
from mfjax.measurements import tire_size
from mfjax.models import marks
from mfjax.models.example import car_tire
from mfjax.models.tire import Tire
from mfjax.simulators import edits
from mfjax.units import SIZES, rounded

_CAR, _VAN, _TRUCK = 62e3, 85e3, 150e3
"""The usual load over the width and the radius [Pa]."""
_BY_PRESSURE = "PPX1 PPX2 PPX3 PPX4 PPY1 PPY2 PPY3 PPY4 PPY5 PPZ1 PPMX1 QSY8"


def example_tire(*, size: str | None = None) -> Tire:
    """Make an invented tire, for trying things out. It describes no real product.

    Args:
        size: The size on the sidewall, such as "275/40R20 106Y". The nominal load is two thirds of
            what the load index allows, or else is usual for the size. All but the dimensions is
            then an estimate, no load counts as tested, and the forces ignore the pressure. By
            default it is a 205/55 R16 with a nominal load of 4,000 N.

    Returns:
        A `Tire` in MF 6.1, with all five channels.

    Examples:
        >>> truck = mfjax.example_tire(size="315/80R22.5 156/150L")
    """
    tire = car_tire()
    if size is None:
        return tire
    own = tire_size.dimensions(size)
    area = own["WIDTH"] * own["UNLOADED_RADIUS"]
    load = typical.usual_load(size) or rounded(_usual_loading(size, own["RIM_RADIUS"]) * area, 3)
    # A tire that carries more for its size grips less and is softer. A tall wall is softer too.
    loading = max(load / area / _CAR, 0.5)
    grip, slope = loading**-0.3, (loading * own["ASPECT_RATIO"] / tire.ASPECT_RATIO) ** -0.5
    tire = edits.without_lateral_factors(tire.replace(LMUY=grip, LKY=slope))
    tire = tire.replace(
        **edits.scaled(tire, "PDX1 PDX2 PVX1", grip),
        **edits.scaled(tire, "PKX1 PKX2", slope),
        **edits.scaled(tire, "RBX1 RBX2 RBY1 RBY2", slope / grip),
        **edits.scaled(tire, "INFLPRES NOMPRES PRESMIN PRESMAX", loading**1.5),
        **edits.scaled(tire, _BY_PRESSURE, 0.0),
    )
    tire = edits.resized(tire, own, load)
    tire.info.update(name=f"Example {size}", source="estimated by mfjax from the size alone")
    keys = (key for key in marks.ESTIMABLE if hasattr(tire, key) and key not in own)
    return tire._marked(tire.coefficients(keys))


def _usual_loading(size: str, rim_radius: float) -> float:
    """The rims of trucks are 17.5 to 24.5 inches, and the size of a van's tire has LT or C."""
    if round(4 * rim_radius / SIZES["in"]) in range(35, 50, 2):
        return _TRUCK
    return _VAN if re.search(r"LT|\d\s?C\b", size.upper()) else _CAR
