import re
import subprocess
import sys
from pathlib import Path

import pydantic
import pytest

import fromnode
from fromnode_graphs import kinds
from fromnode_graphs.capture import backends
from fromnode_graphs.capture.recipe import EdgeOptions
from fromnode_graphs.errors import BadInputError
from tests.support.archives import program_of, save
from tests.support.library import opened
from tests.support.programs import then


def test_recipes_are_listed_without_torch():
    code = "import sys, fromnode_graphs.kinds as k; print(*k.stage_kinds(), 'torch' in sys.modules)"
    listed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert listed.replace(" arm", "") == "edge passes delegated coreml vulkan inductor memory program False\n"


def test_unknown_option_or_recipe_is_refused():
    with pytest.raises(pydantic.ValidationError):
        EdgeOptions(check_validity=False)
    with pytest.raises(BadInputError, match="choose one of edge, passes"):
        fromnode.show(program_of("tied"), recipe="nope", browser=False)


@pytest.fixture
def with_the_manuals_backend(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/architecture.md").read_text().partition("## Adding a backend")[2]
    (tmp_path / "demo.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    monkeypatch.setattr(backends, "__path__", [*backends.__path__, str(tmp_path)])
    caches = kinds.recipe_modules, kinds._all_kinds, kinds.stage_kinds
    for cache in caches:
        cache.cache_clear()
    yield
    for cache in caches:
        cache.cache_clear()


@pytest.mark.usefixtures("with_the_manuals_backend")
def test_one_module_adds_a_backend():
    assert kinds.stage_kinds()["demo"].title == "Delegated (Demo)"
    graph = opened(save(then(lambda x: x.erf() + x)), "demo").graphs["demo"]
    assert graph.delegation.partitions == 1
    reasons = {node.target: node.not_delegated for node in graph.nodes if node.not_delegated}
    assert reasons["aten.erf.default"] == "Demo left it out and gave no reason."
