"""Mends the paths that torch gives a module from its parent, and not from the root.

It does so in a model that shares a module, once a `forward` has been rebound: `model.3.conv` is then just `conv`.
"""

from collections.abc import Iterable

from fromnode_graphs.allowance import spend
from fromnode_graphs.schema.graph import Graph


def _with_outer(paths: Iterable[str]) -> set[str]:
    split = [path.split(".", 64) for path in set(paths)]
    spend(sum(len(parts) * sum(map(len, parts)) for parts in split))
    return {".".join(parts[:end]) for parts in split for end in range(1, len(parts) + 1)}


def mend_module_paths(graph: Graph, earlier: Graph | None = None) -> None:
    """The names of the weights are the evidence, and so are the paths of an earlier stage."""
    owners = (node.module for node in graph.nodes if node.signature and node.module)
    real = _with_outer([*owners, *(it.path for it in (earlier.modules if earlier else ()))])
    paths: list[str] = []
    is_proved = False
    for module in graph.modules:
        path = module.path
        if module.parent is not None and (outer := paths[module.parent]):
            given = graph.modules[module.parent].path
            if path.startswith(f"{given}."):
                path = outer + path.removeprefix(given)
            elif path not in real and f"{outer}.{path}" in real:
                path, is_proved = f"{outer}.{path}", True
            elif path and path != given and path.partition(".")[0] not in real:
                path = f"{outer}.{path}"
        spend(len(path))
        paths.append(path)
    if is_proved:
        graph.modules = [it.model_copy(update={"path": path}) for it, path in zip(graph.modules, paths, strict=True)]
        for node in graph.nodes:
            if node.scope is not None and not node.signature:
                node.module = paths[node.scope]
