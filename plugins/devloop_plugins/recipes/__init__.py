"""Holds the recipe rules, which read from a repository's own files how it is installed and tested."""

from collections.abc import Sequence

from devloop.api import RecipeRule, hookimpl
from devloop_plugins.recipes.go import GoRule
from devloop_plugins.recipes.node.rule import NodeRule
from devloop_plugins.recipes.python import PythonRule
from devloop_plugins.recipes.shipped import ShippedRule


@hookimpl
def devloop_recipe_rules() -> Sequence[RecipeRule]:
    return [ShippedRule(), PythonRule(), GoRule(), NodeRule()]
