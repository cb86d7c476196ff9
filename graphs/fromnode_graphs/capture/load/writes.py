"""Which arguments a custom op writes to. A file holds no schemas, and says so only once it has been decomposed."""

import re
from typing import Any

from fromnode_graphs.capture.load.operators import is_view
from fromnode_graphs.read import arguments, wire

# ExecuTorch's own ops for language models.
KNOWN_WRITES = {
    "llama.sdpa_with_kv_cache.default": ("key_cache", "value_cache"),
    "llama.update_cache.default": ("cache",),
    "llama.update_cache_with_indices.default": ("cache",),
}
_BASE_INDEX = re.compile(r"_(\w+)_base_index")


def _names(values: Any) -> list[str]:
    plain = [arguments.plain(value) for value in values if "as_graph" not in value]
    return [leaf.name for leaf in arguments.leaves(plain) if isinstance(leaf, arguments.Ref)]


class Uses:
    """Where each tensor of a graph is last read, counting its views as the tensor itself."""

    def __init__(self, graph: wire.Graph, buffers: set[str]) -> None:
        self._buffers = buffers
        self._bases: dict[str, str] = {}
        self._last_read: dict[str, int] = {}
        self._places = {id(node): at for at, node in enumerate(graph["nodes"])}
        for at, node in enumerate(graph["nodes"]):
            read = _names(named["arg"] for named in node["inputs"])
            self._last_read.update(dict.fromkeys(map(self._base, read), at))
            if read and is_view(node["target"]):
                self._bases.update(dict.fromkeys(_names(node["outputs"]), self._base(read[0])))
        self._last_read.update(dict.fromkeys(map(self._base, _names(graph["outputs"])), len(graph["nodes"])))
        self._inputs = set(_names(graph["inputs"]))

    def _base(self, name: str) -> str:
        return self._bases.get(name, name)

    def likely_writes(self, node: wire.Node) -> tuple[str, ...]:
        """An op whose results nothing reads is there for what it writes: a buffer, or else what outlives the call."""
        results = _names(node["outputs"])
        if any(name in self._last_read for name in results):
            return ()
        tensors = {
            named["name"]: self._base(named["arg"]["as_tensor"]["name"])
            for named in node["inputs"]
            if "as_tensor" in named["arg"]
        }
        read_later = {name for name in tensors.values() if self._last_read[name] > self._places[id(node)]}
        for candidates in (self._buffers, *(() if results else (read_later, self._inputs))):
            if written := tuple(label for label, name in tensors.items() if name in candidates):
                return written
        return ()


def functionalized_call(node: wire.Node) -> tuple[wire.Node, tuple[str, ...]]:
    """The call that an `auto_functionalized_v2` node wraps, and the arguments that it writes to."""
    op, *given = node["inputs"]
    bases = next((named["arg"].get("as_tensors", []) for named in given if named["name"] == "_all_bases"), [])
    inputs: list[wire.NamedArgument] = [named for named in given if not named["name"].startswith("_")]
    written = []
    for named in given:
        if (match := _BASE_INDEX.fullmatch(named["name"])) and 0 <= (at := named["arg"].get("as_int", -1)) < len(bases):
            inputs.append({"name": match[1], "arg": {"as_tensor": bases[at]}})
            written.append(match[1])
    outputs = node["outputs"][: len(node["outputs"]) - len(bases)]
    return {"target": op["arg"]["as_operator"], "inputs": inputs, "outputs": outputs, "metadata": {}}, tuple(written)
