"""The edge graph once more, with every pass that changed it as a step."""

from fromnode_graphs.capture.recipe import EdgeOptions, Recipe
from fromnode_graphs.capture.recipes.edge import lower
from fromnode_graphs.kinds import StageKind

RECIPE = Recipe(StageKind(id="passes", title="Edge, pass by pass", order=20, holds=["steps"]), EdgeOptions(), lower)
