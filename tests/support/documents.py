"""Two lowerings of one program, compared in all but the addresses that they happened to get."""

import os
import re
from unittest import mock

from fromnode_graphs.capture.jobs import make_stage
from fromnode_graphs.capture.lowering import WITHOUT_SHORTCUTS
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.schema.graph import Graph


def _steady(graph):
    def chain(index):
        source = graph["sources"][index]
        return source | {"graph_id": None, "parents": [*map(chain, source["parents"])]}

    def steady(nodes):
        return [it | {"sources": [*map(chain, it["sources"])]} if isinstance(it, dict) else it for it in nodes]

    # torch numbers the code that it generates in the order in which a process makes it.
    frames = [it | {"file": re.sub(r"^<eval_with_key>.*", "", it["file"])} for it in graph.get("frames", ())]
    steps = [step | {"parts": steady(step["parts"])} for step in graph["steps"] or ()]
    return graph | {"nodes": steady(graph["nodes"]), "sources": None, "frames": frames, "steps": steps}


def _first_difference(ours, theirs, path):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        where = f"{path}({ours['id']})" if "id" in ours else path
        parts = [(ours.get(key), theirs.get(key), f"{where}.{key}") for key in ours | theirs]
    elif isinstance(ours, list) and isinstance(theirs, list):
        parts = [(*pair, f"{path}[{at}]") for at, pair in enumerate(zip(ours, theirs, strict=False))]
        parts.append((len(ours), len(theirs), f"the length of {path}"))
    else:
        return f"{path}: {ours!r:.200}, not {theirs!r:.200}"
    return next(_first_difference(*part) for part in parts if part[0] != part[1])


def difference(ours: Graph, theirs: Graph):
    """The first, in words, or None."""
    first, second = (_steady(graph.model_dump(mode="json")) for graph in (ours, theirs))
    return None if first == second else _first_difference(first, second, ours.stage)


def _lowered(program, stage, steps):
    try:
        return make_stage(program, stage, steps.append)
    except FromnodeError as error:
        return str(error)


def both_ways(program, stage):
    """How the stage differs with shortcuts from without, and what became of them: kept, given up or refused."""
    quick = _lowered(program, stage, steps := [])
    with mock.patch.dict(os.environ, FROMNODE_STOCK_LOWERING="1"):
        stock = _lowered(program, stage, [])
    if isinstance(quick, str) or isinstance(stock, str):
        return None if type(quick) is type(stock) else f"{stage}: {quick!s:.200}, not {stock!s:.200}", "refused"
    # Each set of options that ExecuTorch refuses is tried both ways.
    given_up = steps.count(WITHOUT_SHORTCUTS) > steps.count("Trying again with looser checks")
    return difference(quick, stock), "given up" if given_up else "kept"
