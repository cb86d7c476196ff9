"""Mutation fuzzers for what reads a file: python -m tests.fuzz.readers SECONDS [READER ...] [--seed N]

A round passes if it gives a result or refuses, by a BadInputError or False, in bounded time and memory.
To add a reader, add its round to ROUNDS.
"""

import argparse
import ast
import faulthandler
import functools
import io
import json
import math
import random
import resource
import time
import zipfile
from pathlib import Path

import psutil

from fromnode_graphs.errors import BadInputError
from fromnode_graphs.expand import expand
from fromnode_graphs.findings.report import make_report
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.provenance.lineage import Ancestry
from fromnode_graphs.read.archive import read_entries
from fromnode_graphs.read.pt2 import expressions
from fromnode_graphs.read.tables.table import read_table
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.numbers import Numbers
from fromnode_graphs.schema.profile import Profile
from fromnode_graphs.timing.chrome import chrome_trace
from fromnode_graphs.timing.profile import make_profile
from tests.fuzz.logs import log_round
from tests.fuzz.mutations import ODD_VALUES, garbled, reworded, with_words_changed
from tests.fuzz.tensors import tensors_round
from tests.support.archives import entries_of, zipped
from tests.support.dumps import dumped, graphs_of

CAP_BYTES = 256 * 2**20
SAMPLES = Path(__file__).parents[1] / "samples"
RECORDINGS = [path.read_bytes() for path in sorted(SAMPLES.glob("*.fromnode"))]
BUNDLES = [path.read_bytes() for path in sorted(SAMPLES.glob("*/*.zip"))]
ARCHIVES = [inner for bundle in BUNDLES for name, inner in entries_of(bundle).items() if name.endswith(".pt2")]
ODD_CELLS = ["1,5", "1.234,5", "12 ms", "5%", "nan", "-inf", "9" * 5000, '"', '"a\nb"', "[1, 2]", "(1,", "\0", "²"]
WORDS = [
    *("s0", "u1", "2", "-1", "1e999", "9" * 99, "'s0'", "'1.5'", "True", "oo", "x", "lambda", "__import__", "f'{1}'"),
    *(
        "Symbol(",
        "Symbol('s1', integer=True)",
        "Float(",
        "Integer(",
        "Max(",
        "Mul(",
        "FloorDiv(",
        "Piecewise(",
        "eval(",
    ),
    *(
        "(",
        ")",
        ")",
        ")",
        ",",
        ", ",
        "+",
        "-",
        "*",
        "**",
        "//",
        "%",
        "<",
        "&",
        "~",
        ".",
        "[",
        "]",
        "=",
        "\n",
        "#",
        "\0",
    ),
]


def mutated_archive(rng):
    if rng.random() < 0.4:
        return garbled(rng.choice(ARCHIVES + BUNDLES), rng)
    entries = entries_of(rng.choice(ARCHIVES))
    graphs = {name: text for name, text in entries.items() if name.endswith(("model.json", "program.json"))}
    change = garbled if rng.random() < 0.1 else reworded
    return zipped({name: change(text, rng) for name, text in graphs.items()}, zipfile.ZIP_STORED)


def read_and_use(archive):
    """What a reader accepts, everything that is worked out from it must take too."""
    for member in find_members(io.BytesIO(archive)):
        graphs = [Graph.model_validate_json(graph.to_json()) for graph in member.read().graphs]
        ancestry = Ancestry(graphs)
        make_report(graphs).to_json()
        for at, graph in enumerate(graphs):
            ids = {node.id for node in graph.nodes}
            assert len(ids) == len(graph.nodes)
            assert all(used in ids for node in graph.nodes for used in (*node.inputs, *(node.bound or ())))
            expand(graph, {}, graphs[:at]).to_json()
            ancestry.lineage(graph.stage, graph.nodes[-1].id)
            ancestry.links(graphs[0].stage, graph.stage)


def with_an_entry_changed(archive, rng):
    entries = {entry.path: entry.content for entry in read_entries(io.BytesIO(archive))}
    name = rng.choice(list(entries))
    if rng.random() < 0.03:
        del entries[name]
    else:
        is_tree = entries[name].startswith(b"{")
        entries[name] = (reworded if is_tree and rng.random() < 0.9 else garbled)(entries[name], rng)
    return zipped(entries, zipfile.ZIP_STORED)


@functools.cache
def etrecords():
    from tests.support.records import etrecord

    return [etrecord(forward="conv"), etrecord(forward="nested_cond", other="conv")]


@functools.cache
def shipped_sets():
    """A .pte alone, and with each kind of file that it can come with."""
    from tests.support.scripts import ran
    from tests.support.weightless import without_weights

    mixed, branches = ran("mixed"), ran("branches")
    sets = [[mixed.pte], [branches.pte, *branches.data], [mixed.pte, mixed.recording], [branches.recording]]
    record = mixed.pte.with_suffix(".etrecord")
    return [without_weights(*files) for files in (*sets, [mixed.pte, record], [record])], mixed.pte.read_bytes()


def pte_round(rng):
    archives, whole = shipped_sets()
    if rng.random() < 0.3:
        return read_and_use(rng.choice((garbled, with_words_changed))(whole, rng))
    entries = {it.path: it.content for it in read_entries(io.BytesIO(rng.choice(archives)))}
    name = rng.choice(list(entries))
    change = (
        with_words_changed if name.endswith((".pte", ".ptd")) else reworded if entries[name][:1] == b"{" else garbled
    )
    return read_and_use(zipped(entries | {name: change(entries[name], rng)}, zipfile.ZIP_STORED))


@functools.cache
def recorded_graphs():
    return find_members(io.BytesIO(RECORDINGS[0]))[0].read().graphs


def table_round(rng):
    graphs = recorded_graphs()
    key = rng.choice(("node", "debug_handle", "name", ""))
    nodes = rng.choices(rng.choice(graphs).nodes, k=rng.randint(1, 8))
    rows = [[key, "ms", "calls"]]
    rows += [[node.debug_handle if key == "debug_handle" else node.name, rng.random(), 3] for node in nodes]
    for _ in range(rng.choice((0, 1, 3))):
        rng.choice(rows)[rng.randrange(3)] = rng.choice(ODD_VALUES + ODD_CELLS)
    if rng.random() < 0.3:
        text = json.dumps(rng.choice((rows, [dict(zip(map(str, rows[0]), row, strict=True)) for row in rows[1:]])))
        text = reworded(text, rng) if rng.random() < 0.5 and len(rows) > 2 else text
    else:
        mark = rng.choice(",;\t|")
        text = rng.choice(("\n", "\r\n", "\r")).join(mark.join(map(str, row)) for row in rows)
    content = text.encode(rng.choice(("utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252")), "replace")
    numbers = read_table(garbled(content, rng) if rng.random() < 0.3 else content, "table", graphs)
    numbers = Numbers.model_validate_json(numbers.to_json())
    ids = {node.id for graph in graphs if graph.stage == numbers.stage for node in graph.nodes}
    assert all(row.node in ids and len(row.values) == len(numbers.columns) for row in numbers.rows)


def _expression(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(WORDS if rng.random() < 0.1 else ("s0", "3", "Symbol('u2', integer=True)", "Float('1.5')"))
    form = rng.choice(("{} + {}", "({})*{}", "-{}", "Max({}, {})", "Pow({}, {})", "Mod({}, {})", "({} < {})", "{}{}"))
    return form.format(_expression(rng, depth - 1), _expression(rng, depth - 1))


def expression_round(rng):
    text = "".join(rng.choices(WORDS, k=rng.randint(1, 9))) if rng.random() < 0.5 else _expression(rng, 5)
    safe = expressions.screened(text)
    assert expressions.readable(safe) == expressions.readable(text)
    for part in ast.walk(ast.parse(safe, mode="eval")):
        assert not isinstance(part, ast.Attribute | ast.Subscript | ast.Lambda | ast.JoinedStr), text
        assert getattr(part, "id", "") not in ("eval", "__import__", "x"), text


def etdump_round(rng):
    source, dump = rng.choice((("heavy.fromnode", "both.etdp"), ("heavy.etrecord", "heavy.etdp")))
    graphs = graphs_of(source)
    profile = make_profile(
        Stages(graphs), rng.choice((garbled, with_words_changed))(dumped(dump).read_bytes(), rng), dump
    )
    profile = Profile.model_validate_json(profile.to_json())
    assert math.isclose(sum(it.ms for it in profile.lines) + profile.unplaced_ms, profile.total_ms, abs_tol=1e-6)
    make_report(graphs, profiles=[profile]).to_json()
    chrome_trace([profile])


ROUNDS = {
    "etdump": etdump_round,
    "archive": lambda rng: read_and_use(mutated_archive(rng)),
    "expression": expression_round,
    "recording": lambda rng: read_and_use(with_an_entry_changed(rng.choice(RECORDINGS), rng)),
    "table": table_round,
    "pte": pte_round,
    "log": log_round,
    "tensors": tensors_round,
    "etrecord": lambda rng: read_and_use(with_an_entry_changed(rng.choice(etrecords()), rng)),
}


def accepts(target, seed):
    try:
        return ROUNDS[target](random.Random(seed)) is not False
    except BadInputError as error:
        assert str(error).encode() and "\n" not in str(error)
        return False
    except Exception as error:
        error.add_note(f"seed {seed}")
        raise


def fuzz(target, seconds, first):
    # The first round makes the samples, which can import torch. The cap is on what the others add to that.
    resource.setrlimit(resource.RLIMIT_DATA, (resource.RLIM_INFINITY,) * 2)
    accepted, rounds = accepts(target, first), 1
    resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + CAP_BYTES, resource.RLIM_INFINITY))
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        if rounds % 100 == 1:
            faulthandler.dump_traceback_later(60, exit=True)
        accepted += accepts(target, first + rounds)
        rounds += 1
    faulthandler.cancel_dump_traceback_later()
    print(f"{target}: {rounds} rounds, {accepted} accepted, no crash or hang", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("seconds", type=float, help="for each reader")
    parser.add_argument("readers", nargs="*", help=f"of {', '.join(ROUNDS)}; all by default")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for reader in options.readers or ROUNDS:
        fuzz(reader, options.seconds, options.seed)
