"""One recipe for each model: its stages, its terms and their first estimates."""

from mfjax.errors import InputError
from mfjax.fitting.recipes import classic_models, mf
from mfjax.fitting.recipes.recipe import Recipe
from mfjax.models import registry

RECIPES: dict[str, Recipe] = {}


def register(*recipes: Recipe) -> None:
    """Make models fittable. `models.registry` must know them already."""
    for recipe in recipes:
        registry.model_type(recipe.model)
        if RECIPES.setdefault(recipe.model, recipe) is not recipe:
            raise ValueError(f"{recipe.model} already has a recipe")


def recipe_for(model: str) -> Recipe:
    registry.model_type(model)
    if model not in RECIPES:
        raise InputError(f"{model} cannot be fitted, as no recipe is registered for it")
    return RECIPES[model]


register(*mf.RECIPES, *classic_models.RECIPES)
