"""Mutation fuzzers for what reads a file: python -m tests.fuzz.readers archive|expression SECONDS [SEED]

A round passes if it gives a result or a BadInputError, in bounded time.
"""

import ast
import contextlib
import faulthandler
import io
import json
import random
import sys
import time
import zipfile
from pathlib import Path

from fromnode_graphs.errors import BadInputError
from fromnode_graphs.expand import expand
from fromnode_graphs.lineage import Ancestry
from fromnode_graphs.read import expressions
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.schema import Graph
from tests.support.archives import entries_of, zipped

BUNDLES = [path.read_bytes() for path in sorted((Path(__file__).parents[1] / "samples").glob("*/*.zip"))]
ARCHIVES = [inner for bundle in BUNDLES for name, inner in entries_of(bundle).items() if name.endswith(".pt2")]
ODD_VALUES = [None, True, -1, 2**70, 1e999, "", "a/b", "\ud800", ";,;", "٣", "x" * 999, [], {}, [[]], {"as_new": 1}]
ODD_TEXTS = ['[["a"]]', '[{"name":"\\ud800","target":"","graph_id":1}]', "[" * 2000, '[{"from_node":3}]', "null"]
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


def garbled(content, rng):
    data = bytearray(content)
    for _ in range(rng.choice((1, 1, 3, 20))):
        # The directory, where most of the parsing is, lies at the end.
        at = rng.randrange(max(0, len(data) - rng.choice((30, 600, len(data)))), len(data) + 1)
        data[at : at + rng.choice((0, 1, 1, 4, 4, 200))] = rng.choice((rng.randbytes(1), b"\xff" * 4, b"\0" * 4, b""))
    return bytes(data)


def _places(tree):
    pending = [tree]
    for parent in pending:
        for key in parent if isinstance(parent, dict) else range(len(parent)):
            yield parent, key
            if isinstance(parent[key], dict | list):
                pending.append(parent[key])


def reworded(text, rng):
    program = json.loads(text)
    places = list(_places(program))
    for parent, key in rng.sample(places, rng.choice((1, 1, 2, 5))):
        with contextlib.suppress(LookupError):
            other, other_key = rng.choice(places)
            move = rng.randrange(5)
            if move == 0:
                del parent[key]
            elif move == 1:
                parent[key] = rng.choice(ODD_VALUES)
            elif move == 2 and isinstance(parent, dict):
                parent[rng.choice(("from_node", "nn_module_stack", "debug_handle", key))] = rng.choice(ODD_TEXTS)
            else:
                alike = [p[k] for p, k in places[:: rng.randint(1, 9)] if k == key] or [other[other_key]]
                parent[key] = json.loads(json.dumps(rng.choice(alike)))
    return json.dumps(program)


def mutated_archive(rng):
    if rng.random() < 0.4:
        return garbled(rng.choice(ARCHIVES + BUNDLES), rng)
    entries = entries_of(rng.choice(ARCHIVES))
    graphs = {name: text for name, text in entries.items() if name.endswith(("model.json", "program.json"))}
    change = garbled if rng.random() < 0.1 else reworded
    return zipped({name: change(text, rng) for name, text in graphs.items()}, zipfile.ZIP_STORED)


def archive_round(rng):
    for member in find_members(io.BytesIO(mutated_archive(rng))):
        graphs = [Graph.model_validate_json(graph.to_json()) for graph in member.read().graphs]
        for graph in graphs:
            ids = {node.id for node in graph.nodes}
            assert len(ids) == len(graph.nodes)
            assert all(used in ids for node in graph.nodes for used in (*node.inputs, *(node.bound or ())))
            expand(graph, {}).to_json()
            Ancestry(graphs).lineage(graph.stage, graph.nodes[-1].id)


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


ROUNDS = {"archive": archive_round, "expression": expression_round}


def accepts(target, seed):
    try:
        ROUNDS[target](random.Random(seed))
    except BadInputError as error:
        assert str(error).encode() and "\n" not in str(error)
        return False
    except Exception as error:
        error.add_note(f"seed {seed}")
        raise
    return True


if __name__ == "__main__":
    first = int(sys.argv[3]) if len(sys.argv) > 3 else 0
    end, rounds, accepted = time.monotonic() + float(sys.argv[2]), 0, 0
    while time.monotonic() < end:
        if rounds % 100 == 0:
            faulthandler.dump_traceback_later(60, exit=True)
        accepted += accepts(sys.argv[1], first + rounds)
        rounds += 1
    print(f"{sys.argv[1]}: {rounds} rounds, {accepted} accepted, no crash or hang")
