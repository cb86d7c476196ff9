"""What is worked out from stored graphs."""

import functools
import gzip
import io
from collections.abc import Sequence

from fromnode.tasks.packed import PackedGraph, pack_graphs, parse
from fromnode_graphs.allowance import spend, spend_on_json
from fromnode_graphs.expand import expand
from fromnode_graphs.findings.explain import explain
from fromnode_graphs.findings.report import make_report
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.programs import programs_by_stage
from fromnode_graphs.provenance.lineage import Ancestry
from fromnode_graphs.read.logs.log import read_log
from fromnode_graphs.schema.answers import Explanation, Links
from fromnode_graphs.schema.graph import Content, Graph
from fromnode_graphs.schema.numbers import Numbers
from fromnode_graphs.schema.profile import Profile
from fromnode_graphs.sources.outgoing import files_named
from fromnode_graphs.sources.paths import short_names
from fromnode_graphs.timing.chrome import chrome_trace
from fromnode_graphs.upgrade import upgrade_graphs, upgrade_profile


def expanded_json(line: Sequence[PackedGraph], child: PackedGraph | None) -> bytes:
    """`line` is the stage, its parent, and so on."""
    graph, *earlier = (packed.open() for packed in line)
    # At worst each node repeats all of the shared tables.
    spend(len(graph.nodes) * sum(packed.size for packed in line))
    return expand(graph, child.open().parent_handles if child else {}, earlier).to_json()


def upgraded_graphs(graphs: Sequence[PackedGraph]) -> list[PackedGraph]:
    opened = [packed.open() for packed in graphs]
    upgrade_graphs(opened)
    return pack_graphs(opened)


def holds_of(graph: PackedGraph) -> list[Content]:
    return graph.open().holds()


def files_of(graphs: Sequence[PackedGraph]) -> dict[str, str]:
    """The short name of each source file. This holds no graph whole, so it needs no cap."""
    files = set()
    for graph in graphs:
        with gzip.GzipFile(fileobj=io.BytesIO(graph.packed)) as stream:
            files |= files_named(iter(functools.partial(stream.read, 2**20), b""))
    return short_names(files)


def programs_of(graphs: Sequence[PackedGraph]) -> dict[str, str]:
    return programs_by_stage([packed.open() for packed in graphs])


def link_ends(graph: PackedGraph) -> set[tuple[str, str]]:
    return {(link.node, link.origin) for link in graph.open().links}


def ancestry_of(graphs: Sequence[PackedGraph]) -> Ancestry:
    return Ancestry(packed.open() for packed in graphs)


def links_json(ancestry: Ancestry, origin_stage: str, node_stage: str) -> bytes:
    return Links(links=ancestry.links(origin_stage, node_stage)).to_json()


def lineage_json(ancestry: Ancestry, stage: str, node: str) -> bytes:
    return ancestry.lineage(stage, node).to_json()


def _profile(content: bytes) -> Profile:
    spend_on_json(content)
    return parse(Profile, content, "profile")


def upgraded_profile(content: bytes) -> bytes:
    upgrade_profile(profile := _profile(content))
    return profile.to_json()


def trace_json(profile: bytes) -> bytes:
    return chrome_trace([_profile(profile)])


def report_json(
    graphs: Sequence[PackedGraph],
    runtime: str,
    is_bare: bool,
    errors: dict[str, str],
    missing: list[str],
    profiles: Sequence[bytes],
    numbers: Sequence[bytes],
) -> bytes:
    # A stage that was found damaged is being made again.
    stages = {packed.stage for packed in graphs}
    placed = [it for it in map(_profile, profiles) if all(method.stage in stages for method in it.methods)]
    measured = [parse(Numbers, it, "accuracy report") for it in numbers if b'"outputs":[' in it]
    opened = [packed.open() for packed in graphs]
    report = make_report(opened, runtime, is_bare=is_bare, errors=errors, profiles=placed, measurements=measured)
    report.missing = missing or None
    return report.to_json()


def explanation_json(
    content: bytes, programs: Sequence[PackedGraph], graphs: Sequence[PackedGraph], is_bare: bool
) -> bytes:
    def read_all() -> list[Graph]:
        return [packed.open() for packed in graphs]

    if not (log := read_log(content)):
        return Explanation(findings=[]).to_json()
    stages = Stages([packed.open() for packed in programs], read_all) if programs else Stages(read_all())
    return explain(stages, log, is_bare=is_bare).to_json()
