"""Invented tires, for trying things out without a file."""

import numpy as np

from mfjax.models.tire import Tire

# fmt: off
_COEFFICIENTS = dict(
    FNOMIN=4000, UNLOADED_RADIUS=0.315, NOMPRES=220e3, LONGVL=16.7,
    WIDTH=0.205, ASPECT_RATIO=0.55, RIM_RADIUS=0.2032, RIM_WIDTH=0.165,
    VERTICAL_STIFFNESS=220e3, BREFF=8.0, DREFF=0.25, FREFF=0.07, Q_FZ2=14.0,
    LONGITUDINAL_STIFFNESS=360e3, LATERAL_STIFFNESS=115e3,
    FZMIN=200, FZMAX=9000, KPUMIN=-1, KPUMAX=1, ALPMIN=-0.5, ALPMAX=0.5,
    CAMMIN=-0.12, CAMMAX=0.12, PRESMIN=170e3, PRESMAX=280e3,
    PCX1=1.6, PDX1=1.12, PDX2=-0.09, PDX3=1.5, PEX1=0.2, PEX2=0.1, PEX4=0.05,
    PKX1=22.0, PKX2=3.0, PKX3=-0.15, PHX1=0.0003, PVX1=0.002,
    PPX1=-0.3, PPX2=0.25, PPX3=-0.1, PPX4=0.06,
    RBX1=13.0, RBX2=10.0, RCX1=1.0, REX1=-0.4, REX2=-0.2,
    PCY1=1.4, PDY1=1.0, PDY2=-0.11, PDY3=1.2, PEY1=-0.8, PEY2=-0.4, PEY3=0.08, PEY4=-2.0,
    PKY1=-19.0, PKY2=1.8, PKY3=0.4, PKY6=-0.9, PKY7=-0.2,
    PHY1=0.001, PHY2=0.0005, PVY1=0.006, PVY2=-0.003, PVY3=-0.2, PVY4=-0.15,
    PPY1=-0.4, PPY2=0.5, PPY3=-0.15, PPY4=-0.2, PPY5=-0.2,
    RBY1=11.0, RBY2=8.0, RCY1=1.0, REY1=0.1, RHY1=0.002,
    RVY1=0.02, RVY3=-0.2, RVY4=15.0, RVY5=1.9, RVY6=12.0,
    QBZ1=11.0, QBZ2=-1.5, QBZ5=-0.2, QBZ9=18.0, QCZ1=1.2, QDZ1=0.095, QDZ2=-0.006, QDZ4=-1.5,
    QDZ6=0.0015, QDZ7=-0.001, QDZ8=-0.15, QDZ9=0.015, QEZ1=-1.6, QEZ2=0.4, QEZ4=0.1, QEZ5=-0.7,
    QHZ1=0.001, QHZ3=0.12, PPZ1=0.35, SSZ1=0.008, SSZ2=0.03, SSZ3=0.3,
    QSX1=-0.004, QSX2=0.6, QSX3=0.05, PPMX1=0.2,
    QSY1=0.009, QSY3=0.0012, QSY4=8e-5, QSY7=0.9, QSY8=-0.4,
)
# fmt: on


def car_tire() -> Tire:
    """The example tire in its own size."""
    info = {"name": "Example 205/55 R16", "source": "synthetic: the invented example tire of mfjax"}
    return Tire.from_coefficients("mf61", _COEFFICIENTS, info=info)


def random_tire(seed: int) -> Tire:
    """An invented, plausible tire of any size from a kart's to a truck's."""
    random = np.random.default_rng(seed)
    terms = [name for name in _COEFFICIENTS if name[0] in "PQRS" and name[-1].isdigit()]
    varied = {name: _COEFFICIENTS[name] * random.uniform(0.7, 1.3) for name in terms}
    size, grip = np.exp(random.uniform(np.log(0.1), np.log(8))), random.uniform(0.7, 1.6)
    varied |= {
        "FNOMIN": 4000 * size,
        "FZMIN": 200 * size,
        "FZMAX": 9000 * size,
        "UNLOADED_RADIUS": 0.315 * size**0.3,
        "PDX1": 1.1 * grip,
        "PDY1": grip,
        "PKY1": -random.uniform(10, 35),
        "PCX1": random.uniform(1.3, 1.8),
        "PCY1": random.uniform(1.15, 1.7),
        "QCZ1": random.uniform(1.05, 1.5),
        "RCX1": random.uniform(0.9, 1.1),
        "RCY1": random.uniform(0.9, 1.1),
    }
    info = {"source": f"synthetic: random tire {seed} of mfjax"}
    return Tire.from_coefficients("mf61", _COEFFICIENTS | varied, info=info)
