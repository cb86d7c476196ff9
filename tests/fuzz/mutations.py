"""Ways to damage bytes, JSON and flatbuffers."""

import contextlib
import json

ODD_VALUES = [None, True, -1, 2**70, 1e999, "", "a/b", "\ud800", ";,;", "٣", "x" * 999, [], {}, [[]], {"as_new": 1}]
ODD_TEXTS = ['[["a"]]', '[{"name":"\\ud800","target":"","graph_id":1}]', "[" * 2000, '[{"from_node":3}]', "null"]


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
    if text.count(b":" if isinstance(text, bytes) else ":") < 4:
        return text
    program = json.loads(text)
    places = list(_places(program))
    for parent, key in rng.sample(places, min(len(places), rng.choice((1, 1, 2, 5)))):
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


def with_words_changed(content, rng):
    """A flatbuffer is offsets and small numbers, so one that is a little off gets further than noise does."""
    changed = bytearray(content)
    for _ in range(rng.choice((1, 1, 2, 8))):
        at = rng.randrange(len(content) - 4) & ~rng.choice((1, 3))
        old = int.from_bytes(content[at : at + 4], "little")
        new = rng.choice((0, 1, -1, old + 1, old - 4, old + 4, 2**31, rng.randrange(64), rng.randrange(len(content))))
        changed[at : at + 4] = (new % 2**32).to_bytes(4, "little")
    return bytes(changed)
