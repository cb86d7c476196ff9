"""Runs a lowering, relaxing ExecuTorch's checks only when the strict attempt fails."""

import importlib.metadata
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from executorch.exir import EdgeCompileConfig

from fromnode_graphs import handles
from fromnode_graphs.capture.delegates import link_delegates
from fromnode_graphs.capture.fates import Fates
from fromnode_graphs.capture.hooks import watching
from fromnode_graphs.capture.rebuild import Rebuilt, SavedProgram
from fromnode_graphs.capture.snapshot import Live, Snapshot
from fromnode_graphs.errors import FromnodeError, LoweringError
from fromnode_graphs.links import find_links
from fromnode_graphs.schema import Graph

Result = TypeVar("Result")
Report = Callable[[str], None]

_ATTEMPTS: list[dict[str, bool]] = [
    {},
    {"_check_ir_validity": False},
    {"_skip_dim_order": True},
    {"_check_ir_validity": False, "_skip_dim_order": True},
]
_FAILING_NODE = re.compile(r"While executing %(\w+)|Failed deserializing node .*name='(\w+)'\)")
_FAILING_OP = re.compile(r"Operator (?:torch\._?ops\.)?([\w.]+)")


def library_versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in ("torch", "executorch")}


def _causes(error: BaseException | None) -> list[BaseException]:
    causes: list[BaseException] = []
    while error is not None and error not in causes:
        causes.append(error)
        error = error.__cause__
    return causes


def gist(error: BaseException) -> str:
    root = _causes(error)[-1]
    lines = [line.strip() for line in str(root).splitlines() if line.strip()]
    return f"{type(root).__name__}: {lines[0][:240].rstrip('.:') if lines else 'no message'}"


def explain(error: BaseException, graph: Graph) -> LoweringError:
    """One sentence from torch's pages of text, with the failing node where torch names one."""
    text = "\n".join(map(str, _causes(error)))
    named = [match[1] or match[2] for match in _FAILING_NODE.finditer(text)]
    named += [node.id for match in _FAILING_OP.finditer(text) for node in graph.nodes if node.target == match[1]]
    place = f" at the node {named[0]}" if named else ""
    return LoweringError(f"Lowering failed{place} ({gist(error)}); change that part of the model and export it again.")


def lower_somehow(
    saved: SavedProgram,
    lower: Callable[[Rebuilt, Any], Result],
    report: Report,
    weights: Mapping[str, Any] | None = None,
) -> tuple[Rebuilt, Result]:
    """Calls `lower` with a fresh program and ever looser configs. The notices say which one it took."""
    failures: list[Exception] = []
    for options in _ATTEMPTS:
        report("Trying again with looser checks" if failures else "Rebuilding the program")
        rebuilt = saved.rebuild(weights)
        try:
            result = lower(rebuilt, EdgeCompileConfig(**options))
        except (FromnodeError, MemoryError):
            raise
        except Exception as error:  # noqa: BLE001 - ExecuTorch's refusals have no common class.
            failures.append(error)
            continue
        if options:
            flags = ", ".join(f"{name}={value}" for name, value in options.items())
            rebuilt.notices.append(
                f"ExecuTorch refuses this program by default ({gist(failures[0])}), "
                f"so it was lowered with a relaxed check: EdgeCompileConfig({flags})."
            )
        return rebuilt, result
    raise failures[-1]


def complete(earlier: Graph, later: Graph, notices: list[str]) -> Graph:
    """Gives a linked stage its debug handles, and the libraries that made it."""
    later.notices += notices
    if added := handles.complete_handles(later):
        later.notices.append(
            f"ExecuTorch gives no debug handle to {added} nodes here; they are numbered after its own."
        )
    later.parent_handles = handles.carry_back(earlier, later)
    later.versions = library_versions()
    return later


def lowered_stage(stage: str, saved: SavedProgram, lower: Callable[[Any, Any], Any], report: Report) -> Graph:
    """A stage from `lower(program, config)`, which gives an EdgeProgramManager."""

    def watched(rebuilt: Rebuilt, config: Any) -> tuple[Fates, Live]:
        fates = Fates(saved.graph, rebuilt.places)
        with watching(fates):
            return fates, Live.of(lower(rebuilt.program, config).exported_program())

    rebuilt, (fates, live) = lower_somehow(saved, watched, report)
    report("Linking nodes")
    graph = Snapshot(stage, rebuilt.places, rebuilt.aliases).take(live)
    graph.parent, graph.links = saved.graph.stage, find_links(saved.graph, graph)
    link_delegates(graph)
    return complete(saved.graph, fates.apply(graph), rebuilt.notices)
