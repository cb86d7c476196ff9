"""What an app must link to load a program, and what a given runtime lacks of that."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fromnode_graphs.findings import libraries
from fromnode_graphs.findings.libraries import BACKENDS, KERNELS, Names, Release, Runtime, homes, library_of
from fromnode_graphs.findings.stages import FATAL, Ranked, Stages, merged
from fromnode_graphs.schema.answers import Library
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.targets import DELEGATE

_OWN = "your own kernels"
# Worth knowing, but it takes one line of a build file.
_LOW = 0.2


def release_behind(stages: Stages, graph: Graph) -> Release | None:
    """That which wrote the program. A .pte does not say."""
    versions = (it.versions.get("executorch") for it in stages.with_ancestors(graph))
    return libraries.release_of(next(filter(None, versions), None))


def kernel_calls(graph: Graph) -> dict[str, list[str]]:
    calls: dict[str, list[str]] = {it: [] for it in (graph.program.kernels if graph.program else ())}
    for node in graph.nodes:
        if node.target in calls:
            calls[node.target].append(node.id)
    return calls


def backend_calls(graph: Graph, backend: str) -> list[str]:
    return [it.id for it in graph.nodes if it.target == DELEGATE and it.args and it.args[-1][1] == backend]


def _library(name: str, kind: str, names: Names | None, **fields: object) -> Library:
    known = names and {"option": f"EXECUTORCH_BUILD_{names.option}"} | {
        it: getattr(names, it) for it in ("cmake", "gradle", "swiftpm")
    }
    return Library.model_validate({"name": name, "kind": kind, "kernels": [], "lines": [], **(known or {}), **fields})


def needed_libraries(stages: Stages, programs: Sequence[Graph]) -> list[Library]:
    calls: defaultdict[str, list[tuple[Graph, str, list[str], Release | None]]] = defaultdict(list)
    for graph in programs:
        release = release_behind(stages, graph)
        for kernel, nodes in kernel_calls(graph).items():
            home = library_of(kernel, release) or _OWN
            calls[home].append((graph, kernel, nodes, homes(kernel, release).get(home)))
    # The optimized library holds the portable kernels too, and an app that links both ends as it starts.
    joined = calls.pop("portable", []) if "optimized" in calls else []
    found = []
    for home in (it for it in (*KERNELS, _OWN) if it in calls):
        its, names = calls[home] + joined * (home == "optimized"), KERNELS.get(home)
        lines = (line for graph, _, nodes, _ in calls[home] for node in nodes for line in stages.lines(graph, node))
        since = max(filter(None, (first for *_, first in its)), default=None)
        fields = {
            "kernels": sorted({kernel for _, kernel, _, _ in its}),
            "lines": [] if home == "portable" else merged(lines),
            "since": since and libraries.release_text(since),
        }
        found.append(_library(f"{names.title} kernels" if names else _OWN, "kernels", names, **fields))
    for backend in sorted({it for graph in programs if graph.program for it in graph.program.backends}):
        names = BACKENDS.get(backend)
        found.append(_library(f"{names.title} backend" if names else backend, "backend", names))
    return found


def missing_parts(stages: Stages, graph: Graph, runtime: Runtime | None) -> Iterator[Ranked]:
    """Without a runtime, only an op of ATen's is worth a finding: nobody chooses a library for one."""
    release = release_behind(stages, graph)
    of_release = f"ExecuTorch {libraries.release_text(release)}" if release else "ExecuTorch"
    is_listed = not release or release <= libraries.newest_release()
    for kernel, nodes in kernel_calls(graph).items():
        advice, home = libraries.missing_kernel_advice(kernel, release), library_of(kernel, release)
        if runtime and not runtime.has(kernel, release):
            text = f"{kernel} is not in {runtime.title}, so the method will not load there."
            yield Ranked(FATAL, stages.finding("missing_kernel", text, advice, graph, nodes))
        elif not runtime and kernel.startswith("aten::") and not home and is_listed:
            text = f"{kernel} is in no kernel library of {of_release}, so the method will not load."
            yield Ranked(FATAL, stages.finding("missing_kernel", text, advice, graph, nodes))
        elif not runtime and home == "optimized":
            later = homes(kernel, None).get("portable")
            portable = f"has it only from {libraries.release_text(later)} on" if later else "lacks it"
            text = f"{kernel} needs the optimized kernels, since the portable library {portable}."
            advice = f"Link {libraries.how_to_link(KERNELS[home])}."
            yield Ranked(_LOW, stages.finding("needs_library", text, advice, graph, nodes))
    for backend in graph.program.backends if graph.program else ():
        if runtime and runtime.backends is not None and backend not in runtime.backends:
            text = f"{backend} is not in {runtime.title}, so the method will not load there."
            calls = backend_calls(graph, backend)
            yield Ranked(FATAL, stages.finding("missing_backend", text, missing_backend_advice(backend), graph, calls))


def missing_backend_advice(backend: str) -> str:
    how = f": {libraries.how_to_link(BACKENDS[backend])}" if backend in BACKENDS else ""
    return f"Link that backend's library as a whole archive{how}. Or lower without its partitioner."
