"""Gives stages their ids, titles and methods."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from fromnode_graphs.programs import programs_by_stage
from fromnode_graphs.schema.document import NodeRef
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.model import Bundle
from fromnode_graphs.schema.trials import Tuning

PROGRAM_TITLE = "Program"


class StageNames:
    def __init__(self) -> None:
        self.titles: dict[str, str] = {}
        self._methods: defaultdict[str, list[object]] = defaultdict(list)

    def add(self, title: str, method: object = None) -> str:
        """A new id. A title gets a number only where its method has that title already."""
        wish = re.sub(r"[^a-z0-9_]+", "-", title.lower()).strip("-")[:40].removeprefix("step-") or "stage"
        number = 1
        while (stage := wish if number == 1 else f"{wish}-{number}") in self.titles:
            number += 1
        earlier = self._methods[wish].count(method)
        self._methods[wish].append(method)
        self.titles[stage] = f"{title} {earlier + 1}" if earlier else title
        return stage


def _renamed_tuning(tuning: Tuning, ids: Mapping[str, str]) -> Tuning:
    tuning = tuning.model_copy(deep=True)
    tuning.float_stage = ids.get(tuning.float_stage or "")
    for trial in filter(None, (*tuning.trials, tuning.result)):
        trial.nodes = [NodeRef(stage=ids[it.stage], node=it.node) for it in trial.nodes]
    return tuning


def renamed(graph: Graph, ids: Mapping[str, str], method: str | None) -> Graph:
    sources = [
        it.model_copy(update={"stage": ids[it.stage]}) if it.stage and it.stage in ids else it for it in graph.sources
    ]
    place = {"stage": ids[graph.stage], "parent": ids.get(graph.parent or ""), "method": method}
    graph = graph.model_copy(update=place | {"sources": sources})
    if graph.program and graph.program.tuning:
        graph.program = graph.program.model_copy(update={"tuning": _renamed_tuning(graph.program.tuning, ids)})
    return graph


def named_bundle(lines: Sequence[tuple[str | None, Sequence[Graph]]], titles: Mapping[str, str]) -> Bundle:
    """`lines` holds each method with its stages, under ids that are unique but mean nothing. Two can share a stage."""
    graphs = {graph.stage: graph for _, stages in lines for graph in stages}
    owners = defaultdict(set)
    for method, stages in lines:
        for graph in stages:
            owners[graph.stage].add(method)
    methods = {stage: found.pop() if len(found) == 1 else None for stage, found in owners.items()}
    names, programs = StageNames(), programs_by_stage(list(graphs.values()))
    ids = {
        stage: names.add(
            titles.get(stage, "Final" if graph.parent else "Exported"), (programs.get(stage), methods[stage])
        )
        for stage, graph in graphs.items()
    }

    return Bundle(titles=names.titles, graphs=[renamed(graph, ids, methods[stage]) for stage, graph in graphs.items()])
