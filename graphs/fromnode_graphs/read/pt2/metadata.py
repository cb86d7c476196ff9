"""Reads the two structured strings in a node's metadata: its module stack and its chain."""

import json
import re
from collections.abc import Container
from typing import Any

from fromnode_graphs import limits
from fromnode_graphs.builder import GraphBuilder, ModuleStack

_REPEAT_CALL = re.compile(r"@\d+$")
_MOST_SEMICOLONS = 16


def _module_entry(text: str) -> tuple[str, str] | None:
    parts = text.split(",")
    if len(parts) < 3:
        return None
    # The key repeats the path, so commas in a module's name fall evenly on both sides of the separator.
    return _REPEAT_CALL.sub("", ",".join(parts[len(parts) // 2 : -1])), parts[-1]


def module_stack(text: str, known_paths: Container[str]) -> ModuleStack:
    """Parses `key,path,class;...`, in which nothing is escaped. The archive's list of modules settles doubts."""
    pieces = text.split(";", limits.MODULE_NESTING * 4)
    stack = []
    start = 0
    while start < len(pieces):
        fallback = None
        for end in range(start + 1, min(start + _MOST_SEMICOLONS, len(pieces)) + 1):
            joined = ";".join(pieces[start:end])
            entry = _module_entry(joined)
            if entry and entry[0] in known_paths and joined.count(";") <= 2 * entry[0].count(";"):
                fallback = entry, end
                break
            fallback = fallback or (entry and (entry, end))
        if not fallback:
            break
        entry, start = fallback
        stack.append(entry)
    return tuple(stack)


class UnreadableChainError(Exception):
    pass


def _entries(items: Any, builder: GraphBuilder, depth: int) -> list[int]:
    if not isinstance(items, list | None) or (items and depth > limits.CHAIN_DEPTH):
        raise UnreadableChainError
    indexes: list[int] = []
    for item in items or ():
        match item:
            case [str() as name, str() as target]:
                # Before torch 2.6 a chain was one flat list, oldest first.
                indexes = [builder.source(name, target, -1, "", [], indexes)]
            case {"name": str() as name, "target": str() as target, "graph_id": int() as graph_id} if abs(
                graph_id
            ) < 2**63 and isinstance(item.get("pass_name", ""), str):
                parents = _entries(item.get("from_node"), builder, depth + 1)
                action = item.get("action") or ""
                actions = (
                    [str(word) for word in action] if isinstance(action, list) else re.findall(r"\w+", str(action))
                )
                indexes.append(builder.source(name, target, graph_id, item.get("pass_name", ""), actions, parents))
            case _:
                raise UnreadableChainError
    return indexes


def chain(text: str, builder: GraphBuilder) -> list[int]:
    """Adds a saved `from_node` to the builder's table, and returns its top entries."""
    try:
        items = json.loads(text)
        if "\\ud" in text.lower():
            json.dumps(items, ensure_ascii=False).encode()  # Refuses half a surrogate pair, which cannot be stored.
        return _entries(items, builder, 1)
    except (ValueError, RecursionError) as error:
        raise UnreadableChainError from error
