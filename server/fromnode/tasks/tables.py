"""A table on stored graphs."""

from collections.abc import Sequence
from typing import Any

from fromnode.tasks.packed import PackedGraph
from fromnode_graphs.read.tables.table import read_table


def table_json(content: bytes, title: str, graphs: Sequence[PackedGraph], **options: Any) -> bytes:
    return read_table(content, title, [packed.open() for packed in graphs], **options).to_json()
