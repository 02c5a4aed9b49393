"""The terms of MF 5.2 and 6.x: their bounds, first guesses and what informs them.

Bounds follow the data's own friction and stiffness, so they suit a kart as well as a truck.
"""

import functools

from mfjax.fitting.planning.estimates import Estimate
from mfjax.fitting.planning.terms import (
    Shifts,
    Term,
    TermGroup,
    effect,
    if_needed,
    main,
    optional,
    ordered,
)
from mfjax.models.mf import factors

HELD = {
    "PKY4": "held at 2, as it takes MF 6.x and three loads to tell it from PKY1 and PKY2",
    "QBZ10": "held at 0, as it cannot be told from QBZ9",
}

BEYOND_STIFFNESS = {
    "fy": """LCY LMUY LEY LVY
        PCY1 PDY1 PDY2 PDY3 PPY3 PPY4 PEY2 PEY3 PEY4 PEY5 PVY1 PVY2 PVY3 PVY4
        TEMP_MUY1 TEMP_MUY2""".split(),
    "fx": """LCX LMUX LEX LVX PCX1 PDX1 PDX2 PDX3 PPX3 PPX4 PEX2 PEX3 PEX4 PVX1 PVX2
        TEMP_MUX1 TEMP_MUX2""".split(),
}
"""Terms that data in the linear range say nothing about."""

VERTICAL_SHIFTS = {"fy": "PVY1 PVY2 PVY3 PVY4 LVY".split(), "fx": "PVX1 PVX2 LVX".split()}
"""With one peak measured, these trade against its height and so move the other at random."""


def _friction(name: str, mu: float) -> Term:
    return main(name, 0.3 * mu, ordered(3 * mu, 2.0)[1], mu, (0.8 * mu, 1.3 * mu))


def _room(estimate: Estimate) -> float:
    """On one side the vertical shift is held, so the horizontal one must carry all of an offset."""
    return 4.0 if estimate.one_sided else 1.0


@functools.cache
def _scaling(axis: str) -> list[TermGroup]:
    spans = {"MU": (0.02, 5), "K": (0.02, 10), "C": (0.5, 1.6), "E": (-5, 5), "H": (-20, 20)}
    factors = [optional(f"L{stem}{axis}", *span) for stem, span in spans.items()]
    factors += [optional(f"LV{axis}", -20, 20), optional(f"LGA{axis}", 0, 5, basis="g")]
    return [[term] for term in factors]


def lateral(estimate: Estimate) -> list[TermGroup]:
    mu, shift = estimate.friction, 0.5 * estimate.friction / estimate.stiffness
    K = -1.25 * estimate.stiffness  # with PKY2 = 2, the stiffness at nominal load is 0.8 PKY1
    return [
        [main("PCY1", 1.0, 2.0, 1.3, (1.05, 1.9))],
        [
            _friction("PDY1", mu),
            effect("PDY2", "df", mu),
            effect("PDY3", "g g", 0.6),
            effect("PPY3", "dp", 0.5),
            effect("PPY4", "dp dp", 0.5),
        ],
        [
            main("PEY1", -10.0, 1.0, -0.5, (-2.0, 0.7)),
            effect("PEY2", "df", 5.0),
            effect("PEY3", "sa", 2.0),
            effect("PEY4", "g sa", 3.0),
            effect("PEY5", "g g", 4.0),
        ],
        [
            main("PKY1", 6 * K, 0.2 * K, K, (1.6 * K, 0.7 * K)),
            main("PKY2", 0.3, 10.0, 2.0, (1.0, 3.5), "df"),
            if_needed("PKY4", 0.7, 3.0, 2.0, "df df"),
            effect("PKY3", "|g|", 0.8),
            effect("PKY5", "g g", 2.0, through="df"),
            effect("PPY1", "dp", 0.8),
            effect("PPY2", "dp", 0.8, through="df"),
        ],
        Shifts(
            [
                effect("PHY1", "", shift * _room(estimate)),
                effect("PHY2", "df", shift),
                effect("PHY3", "g", 2 * shift),
                effect("PKY6", "g", mu),
                effect("PKY7", "g df", mu),
                effect("PPY5", "dp", 0.9, through="g"),
            ]
        ),
        Shifts(
            [
                effect("PVY1", "", 0.3 * mu),
                effect("PVY2", "df", 0.3 * mu),
                effect("PVY3", "g", 0.5 * mu),
                effect("PVY4", "g df", 0.5 * mu),
            ]
        ),
        *_scaling("Y"),
        [optional("LKYC", 0, 5, basis="g")],
    ]


def longitudinal(estimate: Estimate) -> list[TermGroup]:
    mu, K = estimate.friction, estimate.stiffness
    return [
        [main("PCX1", 1.0, 2.0, 1.6, (1.05, 1.9))],
        [
            _friction("PDX1", mu),
            effect("PDX2", "df", mu),
            effect("PDX3", "g g", 0.6),
            effect("PPX3", "dp", 0.5),
            effect("PPX4", "dp dp", 0.5),
        ],
        [
            main("PEX1", -10.0, 1.0, 0.0, (-1.5, 0.7)),
            effect("PEX2", "df", 4.0),
            effect("PEX3", "df df", 4.0),
            effect("PEX4", "sk", 2.0),
        ],
        [
            main("PKX1", 0.2 * K, 6 * K, K, (0.7 * K, 1.6 * K)),
            effect("PKX2", "df", 1.5 * K),
            effect("PKX3", "df", 1.5, through="df"),
            effect("PPX1", "dp", 0.8),
            effect("PPX2", "dp dp", 0.8),
        ],
        [effect("PHX1", "", 0.5 * mu / K * _room(estimate)), effect("PHX2", "df", 0.5 * mu / K)],
        [effect("PVX1", "", 0.3 * mu), effect("PVX2", "df", 0.3 * mu)],
        *_scaling("X"),
    ]


def longitudinal_weight() -> list[TermGroup]:
    return [
        [main("RBX1", 0.5, 60.0, 12.0, (5.0, 25.0)), effect("RBX3", "g g", 15.0)],
        [main("RBX2", 0.0, 60.0, 10.0, (4.0, 22.0))],
        [main("RCX1", 0.5, 1.6, 1.0, (0.9, 1.2))],
        [main("REX1", -10.0, 1.0, 0.0, (-1.5, 0.7)), effect("REX2", "df", 4.0)],
        [effect("RHX1", "", 0.05)],
        [optional("LXAL", 0.05, 10)],
    ]


def lateral_weight() -> list[TermGroup]:
    return [
        [main("RBY1", 0.5, 60.0, 10.0, (5.0, 25.0)), effect("RBY4", "g g", 15.0)],
        [main("RBY2", 0.0, 60.0, 8.0, (3.0, 22.0))],
        [effect("RBY3", "", 0.15)],
        [main("RCY1", 0.5, 1.6, 1.0, (0.9, 1.2))],
        [main("REY1", -10.0, 1.0, 0.0, (-1.5, 0.7)), effect("REY2", "df", 4.0)],
        [effect("RHY1", "", 0.06), effect("RHY2", "df", 0.06)],
        [effect("RVY1", "", 0.4), effect("RVY2", "df", 0.4), effect("RVY3", "g", 0.4)],
        [main("RVY4", 0.0, 150.0, 15.0, (2.0, 50.0))],
        [main("RVY5", 0.5, 3.0, 1.9, (1.2, 2.3))],
        [main("RVY6", 0.5, 60.0, 10.0, (3.0, 25.0))],
        [optional("LYKA", 0.05, 10)],
        [optional("LVYKA", -10, 10)],
    ]


def aligning(trail: float, estimate: Estimate) -> list[TermGroup]:
    """The terms of the trail and the residual torque. `trail` is a first guess, over the radius."""
    B = 0.75 * estimate.stiffness / estimate.friction
    torque = 0.5 * trail * estimate.friction
    return [
        [
            main("QBZ1", 0.1 * B, 4 * B, B, (0.5 * B, 1.5 * B)),
            effect("QBZ2", "df", 1.5 * B),
            effect("QBZ3", "df df", 1.5 * B),
            effect("QBZ5", "|g|", 0.8),
            effect("QBZ4", "g", 0.8),
        ],
        [main("QBZ9", 0.0, 10 * B, 1.5 * B, (0.3 * B, 3 * B))],
        [main("QCZ1", 1.0, 2.0, 1.2, (1.05, 1.8))],
        [
            main("QDZ1", 0.15 * trail, 6 * trail, trail, (0.8 * trail, 1.8 * trail)),
            effect("QDZ2", "df", 1.5 * trail),
            effect("QDZ3", "g", 0.8),
            effect("QDZ4", "g g", 0.8),
            effect("PPZ1", "dp", 0.8),
        ],
        Shifts(
            [
                effect("QDZ6", "", torque),
                effect("QDZ7", "df", torque),
                effect("QDZ8", "g", 2 * torque),
                effect("QDZ9", "g df", 2 * torque),
                effect("QDZ10", "g |g|", torque),
                effect("QDZ11", "g |g| df", torque),
                effect("PPZ2", "dp", 0.9, through="g"),
            ]
        ),
        [
            main("QEZ1", -20.0, 1.0, -1.0, (-5.0, 0.5)),
            effect("QEZ2", "df", 10.0),
            effect("QEZ3", "df df", 10.0),
            effect("QEZ4", "sa", 2.0),
            effect("QEZ5", "g sa", 2.0),
        ],
        Shifts(
            [
                effect("QHZ1", "", 0.5 / B),
                effect("QHZ2", "df", 0.5 / B),
                effect("QHZ3", "g", 0.5 / B),
                effect("QHZ4", "g df", 0.5 / B),
            ]
        ),
        [optional("LTR", 0.02, 10)],
        [optional("LRES", -20, 20)],
        [optional("LKZC", -5, 5, basis="g")],
        [optional("LGAZ", 0, 5, basis="g")],
        [optional("QBZ10", -5, 5, 0)],
    ]


def arm() -> list[TermGroup]:
    return [
        [effect("SSZ1", "", 0.5), effect("SSZ3", "g", 0.5), effect("SSZ4", "g df", 0.5)],
        [effect("SSZ2", "", 0.5)],
        [optional("LS", -10, 10)],
    ]


def overturning(size: float) -> list[TermGroup]:
    """The terms of Mx. `size` is a large Mx over the load and the radius."""
    limit = 3 * size
    return [
        Shifts(
            [
                effect("QSX1", "", limit),
                effect("QSX2", "g", limit),
                effect("QSX12", "g |g|", limit),
                effect("QSX10", "g", limit, through="df"),
                main("QSX11", 0.1, 10.0, 1.0, (0.3, 4.0), "g df df"),
                effect("PPMX1", "dp", 0.9, through="g"),
            ]
        ),
        [
            effect("QSX3", "", limit),
            effect("QSX13", "", limit, "df"),
            effect("QSX14", "|g|", limit),
        ],
        [
            effect("QSX4", "", 2 * limit),
            main("QSX5", 0.0, 3.0, 1.0, (0.5, 2.0), "df"),
            main("QSX6", 0.1, 5.0, 1.0, (0.4, 2.0), "df df"),
            effect("QSX7", "g", 1.0),
        ],
        [main("QSX8", -3.0, 3.0, 0.5, (0.1, 1.5))],
        [main("QSX9", 0.05, 6.0, 1.0, (0.3, 3.0))],
        [optional("LMX", -10, 10)],
        [optional("LVMX", -20, 20)],
    ]


def rolling(size: float) -> list[TermGroup]:
    """The terms of My. `size` is a large My over the load and the radius."""
    limit = 3 * size
    return [
        [
            main("QSY1", -limit, limit, size / 2, (0.0, size)),
            effect("QSY2", "sk", limit),
            effect("QSY3", "dv", limit),
            effect("QSY4", "dv", limit, through="dv"),
            effect("QSY5", "g g", limit),
            effect("QSY6", "g g", limit, through="df"),
            main("QSY7", 0.0, 3.0, 1.0, (0.7, 1.3), "df"),
            effect("QSY8", "", 2.0, through="dp"),
        ],
        [optional("LMY", 0, 20)],
    ]


def of_temperature(channel: str) -> list[TermGroup]:
    """The temperature terms of one channel. Each may change its factor by 60 % over the data."""
    return [
        [
            effect(name, " ".join(["dT"] * power), 0.6, "df" * (factor is factors.STIFFEST_LOAD))
            for power, name in enumerate(factor.warmth, 1)
        ]
        for factor in factors.FACTORS
        if factor.channel == channel
    ]


def of_corrections(channel: str) -> list[TermGroup]:
    """The corrections of Fx or Fy. Each term may change its factor by 60 % over the data."""

    def terms(factor: factors.Factor) -> TermGroup:
        bases = {factor.level: ""}
        for names, variable in ((factor.load, "df"), (factor.lean, "|g|")):
            bases |= {name: " ".join([variable] * power) for power, name in enumerate(names, 1)}
        return [effect(name, "", 0.6, basis) for name, basis in bases.items()]

    return [terms(x) for x in factors.FACTORS if x.channel == channel and x.corrections]


def of_part(part: str, force: Estimate) -> list[TermGroup]:
    """The terms of one part of the model, such as "fy" or "mz_combined", with usual moments."""
    return {
        "fy": lambda: lateral(force),
        "fx": lambda: longitudinal(force),
        "fy_combined": lateral_weight,
        "fx_combined": longitudinal_weight,
        "mz": lambda: aligning(0.1, force),
        "mz_combined": arm,
        "mx": lambda: overturning(0.2),
        "my": lambda: rolling(0.03),
    }[part]()


@functools.cache
def names(part: str, optional: bool = False) -> list[str]:
    """The coefficients of one part of the model."""
    groups = of_part(part, Estimate(1.0, 1.0, False, False))
    return [term.name for group in groups for term in group if optional or not term.optional]
