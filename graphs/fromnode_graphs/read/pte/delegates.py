"""What a delegate call opens to: the nodes of an XNNPACK blob, or one node for any other backend's."""

from collections.abc import Container
from typing import Any

from fromnode_graphs.builder import GraphBuilder
from fromnode_graphs.read.pte.methods import Delegate, Pte, external_key
from fromnode_graphs.read.pte.xnnpack import Blob, Data
from fromnode_graphs.schema.graph import Node, Stored

_WEIGHT_NAMES = {1: "filter", 2: "bias"}


def plain_node(node_id: str, op: Any, target: str, inputs: list[str], **fields: Any) -> Node:
    shown = [("", f"%{name.rpartition('/')[2]}") for name in inputs]
    fields = {"args": shown, "values": []} | fields
    name = node_id.rpartition("/")[2]
    return Node(
        id=node_id, name=name, op=op, target=target, inputs=[*dict.fromkeys(inputs)], module="", sources=[], **fields
    )


class Body:
    """Adds the nodes of one call's blob, and last the node that holds them."""

    def __init__(self, builder: GraphBuilder, pte: Pte, delegate: Delegate, number: int) -> None:
        self._builder, self._pte, self._delegate = builder, pte, delegate
        self._name = f"{delegate.backend.removesuffix('Backend').lower().replace('/', '_')[:40] or 'blob'}_{number}"
        self.stored: list[Stored] = []
        self.makers: dict[int, str] = {}
        """The op that writes each result, by the result's place among the call's arguments."""

    def _add(self, name: str, op: str, target: str, inputs: list[str], **fields: Any) -> str:
        self._builder.add(plain_node(f"{self._name}/{name}", op, target, inputs, **fields))
        return f"{self._name}/{name}"

    def _input(self, position: int, feeding: list[str], values: list[int]) -> str:
        name = f"input_{position}"
        return self._add(name, "placeholder", name, [], role="input", bound=feeding, values=values)

    def _close(self, results: list[str], own_bytes: int) -> str:
        output = self._add("output", "output", "output", results)
        self._builder.add(plain_node(self._name, "get_attr", self._name, [], role="body", bound=[output]))
        delegate = self._delegate
        self.stored.append(
            Stored(key=delegate.key, kind="blob", size=own_bytes, node=self._name, backend=delegate.backend)
        )
        return self._name

    def add_opaque(self, operands: list[list[str]], results: list[int]) -> str:
        inputs = [self._input(position, feeding, []) for position, feeding in enumerate(operands)]
        blob = self._add("blob", "call_function", f"{self._delegate.backend}::blob", inputs, values=results)
        return self._close([blob], self._delegate.size)

    def add_xnnpack(self, blob: Blob, operands: list[list[str]], dynamic: Container[int]) -> str:
        """`dynamic` numbers the arguments whose sizes are upper bounds, as are all that follow from them."""
        bounded = {it for it in blob.inputs if blob.values[it].argument in dynamic}
        fixed = {it for it in blob.outputs if blob.values[it].argument not in dynamic}

        def typed(value: int) -> int:
            sizes = tuple(map(str, blob.values[value].sizes))
            return self._builder.tensor(blob.values[value].dtype, sizes, "cpu", bounded=value in bounded)

        holders: dict[int, list[str]] = {}
        outputs = set(blob.outputs)
        for value in blob.inputs:
            position = blob.values[value].argument
            holders[value] = [self._input(len(holders), operands[position], [typed(value)])]
        for number, node in enumerate(blob.nodes):
            has_filter = len(node.inputs) == 3 and "Concatenate" not in node.target
            for position, value in enumerate(node.inputs):
                if value not in holders and (held := blob.values.get(value)) and held.data:
                    name = f"{_WEIGHT_NAMES.get(position * has_filter, 'constant')}_{value}"
                    holders[value] = [self._weight(name, held.data, typed(value))]
                    if held.scales:
                        kind = self._builder.tensor(
                            held.scales[1], (str(held.scales[0].size // _width(held.scales[1])),), "cpu"
                        )
                        holders[value].append(self._weight(f"scales_{value}", held.scales[0], kind))
            made = [value for value in node.outputs if value in blob.values]
            bounded.update(() if bounded.isdisjoint(node.inputs) else set(made) - fixed)
            inputs = [holder for value in node.inputs for holder in holders.get(value, ())]
            facts = {"values": [*map(typed, made)], "debug_handle": node.handle}
            added = self._add(f"node_{number}", "call_function", node.target, inputs, **facts)
            self._builder.nodes[-1].args += node.parameters
            holders |= {value: [added] for value in made}
            self.makers |= {blob.values[value].argument: added for value in made if value in outputs}
        inside = sum(it.size for it in self.stored if it.key.startswith(f"{self._delegate.key}:"))
        results = [holder for value in blob.outputs for holder in holders.get(value, ())]
        return self._close(results, max(0, self._delegate.size - inside))

    def _weight(self, name: str, data: Data, value: int) -> str:
        node = self._add(name, "placeholder", name, [], role="constant", values=[value])
        if not data.name:
            key = f"{self._delegate.key}:{name}"
        else:
            key = self._pte.named[data.name][0] if data.name in self._pte.named else external_key(data.name)
        self.stored.append(Stored(key=key, kind="weight", size=data.size, node=node, backend=self._delegate.backend))
        return node


def _width(dtype: str) -> int:
    return 4 if dtype == "float32" else 2
