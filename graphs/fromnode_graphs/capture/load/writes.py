"""Which arguments a custom op writes to. A file holds no schemas, and says so only once it has been decomposed."""

import re
from typing import Any

from fromnode_graphs.capture.load.operators import returns_its_input
from fromnode_graphs.errors import quoted
from fromnode_graphs.read.pt2 import arguments, wire

# ExecuTorch's own ops for language models.
KNOWN_WRITES = {
    "llama.sdpa_with_kv_cache.default": ("key_cache", "value_cache"),
    "llama.update_cache.default": ("cache",),
    "llama.update_cache_with_indices.default": ("cache",),
    "llama.custom_sdpa.default": (),
    "llama.custom_quantized_sdpa.default": (),
    "llama.channelwise_gated_delta_rule.default": (),
}
_BASE_INDEX = re.compile(r"_(\w+)_base_index")


def _names(values: Any) -> list[str]:
    plain = [arguments.plain(value) for value in values if "as_graph" not in value]
    return [leaf.name for leaf in arguments.leaves(plain) if isinstance(leaf, arguments.Ref)]


class Uses:
    """Which tensors of a graph are read, and which hold a buffer's memory."""

    def __init__(self, graph: wire.Graph, buffers: set[str]) -> None:
        self._state = set(buffers)
        self._read = set(_names(graph["outputs"]))
        for node in graph["nodes"]:
            read = _names(named["arg"] for named in node["inputs"])
            self._read.update(read)
            if read and read[0] in self._state and returns_its_input(node["target"]):
                self._state.update(_names(node["outputs"]))

    def sign_of_a_write(self, node: wire.Node) -> str | None:
        """Why the call cannot be lowered as a function of its arguments, as a part of a sentence."""
        given = {named["name"]: _names([named["arg"]]) for named in node["inputs"]}
        if any(given.values()) and self._read.isdisjoint(_names(node["outputs"])):
            return "gives no result that is used"
        held = (label for label, names in given.items() if not self._state.isdisjoint(names))
        return next((f"takes a buffer as {quoted(label)}" for label in held), None)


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
