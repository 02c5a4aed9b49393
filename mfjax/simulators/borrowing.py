"""`borrow`: give a tire that was tested only in cornering the Fx and combined slip of another."""

from mfjax.analysis import typical
from mfjax.analysis.checks import ranges_of_use
from mfjax.errors import InputError, call, remark
from mfjax.fitting.conversion import convert
from mfjax.models import estimated, evaluation, ranges
from mfjax.models.backend.maths import NUMPY
from mfjax.models.combining import OWN
from mfjax.models.mf import factors, thermal
from mfjax.models.mf.coefficients import TABLE, VERSIONS
from mfjax.models.quantities import SLOPE, TESTED, Inputs
from mfjax.models.tire import Tire, require_single
from mfjax.simulators.edits import scaled

_REPLACED = [
    *(name for name in TABLE if name.startswith(("R", "PHX", "PVX", "PPX")) and "_" not in name),
    *"PDX3 LCX LMUX LEX LKX LXAL LYKA".split(),
    *factors.NEUTRAL["X"],
]
"""These go back to their defaults, unless they are borrowed."""


def borrow(tire: Tire, donor: Tire) -> Tire:
    """Give a tire that has only Fy the Fx and the combined-slip terms of another tire.

    The donor's Fx keeps its shape and its proportions to Fy. It is scaled to this tire's lateral
    grip, slip at saturation and nominal load. Fy and the moments in pure cornering do not change.

    Args:
        tire: One MF 5.2 or 6.x tire that has Fy, and no Fx of its own.
        donor: One tire of any model that has Fx. Its shifts, camber terms and tested ranges are not
            copied.

    Returns:
        The completed `Tire`, whose `info["borrowed"]` names the donor. None of its slip ratios
        counts as tested.
    """
    require_single(tire, "borrow")
    require_single(donor, "borrow")
    if tire.model not in VERSIONS:
        raise InputError(
            f"only MF 5.2 and 6.x can borrow; make this {tire.model} tire one with "
            + call("mfjax.convert")
        )
    if "fx" not in donor.channels:
        raise InputError("the other tire has no Fx to lend")
    has_own_fx = "fx" in tire.channels and ranges.stated(tire, TESTED["kappa"]) != (0, 0)
    if "fy" not in tire.channels or has_own_fx:
        raise InputError("this tire has an Fx of its own, so it borrows none")
    name = donor.info.get("name") or f"another tire ({donor.info.get('source', 'unnamed')})"
    if donor.model not in VERSIONS:
        donor = convert(donor, "mf61").tire
    defaults = {key: TABLE[key].default for key in _REPLACED}
    whole = _with_combined(tire.replace(**defaults | _longitudinal(tire, donor)), donor)
    whole.info["borrowed"] = (
        f"Fx and combined slip were not measured; they are those of {name}, scaled to this tire"
    )
    estimated.keep(whole.info, "USE_MODE", typical.use_mode(whole))
    whole = _with_ranges(whole)
    return typical.completed(typical.stripped(whole)) if estimated.of(tire) else whole


def _proportions(tire: Tire, donor: Tire) -> tuple[float, float]:
    """The tire's grip and slip at saturation over the donor's. A donor without Fy shows its Fx."""
    grip, slip = _grip_and_slip(tire, "fy")
    if "fy" not in donor.channels:
        return grip / _grip_and_slip(donor, "fx")[0], 1.0
    other_grip, other_slip = _grip_and_slip(donor, "fy")
    return grip / other_grip, slip / other_slip


def _grip_and_slip(tire: Tire, force: str) -> tuple[float, float]:
    """The friction at the nominal load, and the slip at which the tangent would reach the peak."""
    p = evaluation.properties_on_host(tire, Inputs(tire.FNOMIN), "capped")
    mu, slope = (p.mu_x, p.slip_stiffness) if force == "fx" else (p.mu_y, p.cornering_stiffness)
    return float(abs(mu)), float(abs(mu * tire.FNOMIN / slope))


def _longitudinal(tire: Tire, donor: Tire) -> dict[str, float]:
    grip, slip = _proportions(tire, donor)
    # Fx loses grip with load faster than Fy by as much as the donor's does.
    sensitivity = tire.PDY2 / tire.PDY1
    if "fy" in donor.channels:
        sensitivity += donor.PDX2 / donor.PDX1 - donor.PDY2 / donor.PDY1
    # The corrections are copied below, and `grip` already has their value at the nominal load.
    nominal = factors.in_spans(tire, "Y", 1 / tire.LFZO - 1, 0.0, NUMPY)
    friction = abs(grip * donor.PDX1 * donor.LMUX / tire.LMUY)
    friction /= float(factors.MU_Y.correction(tire, nominal))
    terms = {"PDX1": friction, "PDX2": friction * sensitivity, "LMUX": tire.LMUY}
    terms |= {"PPX3": tire.PPY3, "PPX4": tire.PPY4} | donor.coefficients(["PEX4", "PKX3"])
    # Its grip follows the temperature as its own Fy does.
    lateral = tire.coefficients(factors.MU_Y.warmth + thermal.SPANS["Y"]).values()
    terms |= dict(zip(factors.MU_X.warmth + thermal.SPANS["X"], lateral, strict=True))
    # So does its law in load.
    lateral = tire.coefficients(factors.MU_Y.load + factors.SPANS["Y"]).values()
    terms |= dict(zip(factors.MU_X.load + factors.SPANS["X"], lateral, strict=True))
    terms[factors.MU_X.level] = getattr(tire, factors.MU_Y.level)
    terms |= scaled(donor, "PCX1", donor.LCX) | scaled(donor, "PEX1 PEX2 PEX3", donor.LEX)
    return terms | scaled(donor, "PKX1 PKX2", donor.LKX * grip / slip)


def _with_combined(tire: Tire, donor: Tire) -> Tire:
    if donor.combining == OWN and donor.RBX1 * donor.RCX1 and donor.RBY1 * donor.RCY1:
        per_slip = 1 / _proportions(tire, donor)[1]
        terms = donor.coefficients("RCX1 REX1 REX2 RCY1 REY1 REY2".split())
        terms |= scaled(donor, "RBX1", donor.LXAL * per_slip)
        terms |= scaled(donor, "RBY1", donor.LYKA * per_slip)
        return tire.replace(**terms | scaled(donor, "RBX2 RBY2", per_slip))
    remark("the other tire has no terms for combined slip, so they are those of an ordinary tire")
    load = ranges.nominal_load(tire)
    loads = ranges.within(tire, "fz", 0.5 * load, 1.5 * load)
    return tire.replace(**typical.weight_terms(tire._structure, tire, SLOPE, loads))


def _with_ranges(tire: Tire) -> Tire:
    """No slip ratio counts as tested, but all may be used."""
    tire = tire.replace(**dict.fromkeys(TESTED["kappa"], 0.0), KPUMIN=-1.5, KPUMAX=1.5)
    return ranges_of_use.renewed(tire) if ranges.stated(tire, TESTED["fz"]) else tire
