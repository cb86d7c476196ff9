"""A table on stored graphs. It stands alone, since a capped process imports the whole module of its function."""

from collections.abc import Sequence
from typing import Any

from fromnode.storage.packed import PackedGraph
from fromnode_graphs.read.table import read_table


def table_json(content: bytes, title: str, graphs: Sequence[PackedGraph], **options: Any) -> bytes:
    return read_table(content, title, [packed.open() for packed in graphs], **options).to_json()
