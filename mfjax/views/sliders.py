"""The spans of the sliders for the main coefficients of a curve."""

from mfjax.fitting.recipes import recipe_for
from mfjax.models.tire import Tire


def of(tire: Tire, channel: str) -> dict[str, tuple[float, float]]:
    """The least and the greatest value of each slider, by coefficient."""
    main = recipe_for(tire.model).main_terms(tire, channel)
    # A term that may be zero gets a small share of what a fit would allow it.
    terms = (term for group in main.groups for term in group)
    usual = {term.name: 4 * term.range.starts[1] for term in terms if term.range.guess == 0}
    spans = {}
    for name in main.names:
        value = float(getattr(tire, name))
        reach = (
            2.0 if name in main.curvatures else max(0.6 * abs(value), usual.get(name, 0.0)) or 1.0
        )
        spans[name] = (value - reach, value + reach)
    return spans
