"""Compares fromnode, given a file, with ExecuTorch, given the live program: python -m tests.differential [options]

With --shortcuts it compares fromnode's documents with and without them, on programs in which each op is repeated.
With --places it compares each op's expression, as recorded, with that of an eager run.
With --verdicts it compares the verdict of each program's trial run with what the runtime does.
Prints each fault and the counts, and exits with 1 if there is a fault. Processes are renewed as they go, since
torch's caches grow.
"""

import argparse
import contextlib
import functools
import gc
import json
import logging
import multiprocessing
import random
import re
import signal
import sys
import time
import warnings
import zlib
from collections import Counter
from pathlib import Path

import torch

from fromnode_graphs.capture.shortcuts import quick_setup
from fromnode_graphs.errors import FromnodeError, LoweringError
from tests.differential import places, verdicts
from tests.differential.corpus import corpus
from tests.support.archives import save
from tests.support.documents import both_ways
from tests.support.library import members, opened
from tests.support.live_oracle import Live, RefusedError
from tests.support.programs import PROGRAMS

SECONDS_EACH = 600
PROGRAMS_EACH = 40


@functools.cache
def builders(mode):
    own = {"places": places.corpus, "verdicts": verdicts.corpus}
    return own[mode]() if mode in own else corpus(mode == "shortcuts")


class TooSlow(BaseException):
    pass


def _give_up(*_):
    raise TooSlow


def _has_share(name, one_in):
    """Planning and partitioning cost several lowerings, so single ops and modules take turns."""
    return name.startswith("transformers") or zlib.crc32(f"{one_in}{name}".encode()) % one_in == 0


def _shortcut_faults(name, archive, counts):
    program = members(archive)[0].program
    shares = {"edge": 1, "program": 4, "passes": 7, "memory": 11, "delegated": 13}
    for stage in (stage for stage, one_in in shares.items() if zlib.crc32(name.encode()) % one_in == 0):
        found, outcome = both_ways(program, stage)
        counts[f"{stage}, shortcuts {outcome}"] += 1
        yield from filter(None, [found])


def _arena_faults(archive, theirs, counts):
    counts["arenas"] += 1
    try:
        ours = opened(archive, "memory").graphs["memory"].plan.arenas
    except LoweringError as refusal:
        # The corpus exports its convolutions with gradients on.
        if f"does not tell the arena: it is {sum(theirs):,} bytes if" not in str(refusal):
            raise
        counts["arenas that the file does not settle"] += 1
    else:
        if ours != theirs:
            yield f"arena: {ours}, not {theirs}"


def _place_faults(name, counts):
    torch.manual_seed(0)
    form = name.rpartition("/")[2]
    try:
        with torch.no_grad():
            model, inputs = builders("places")[name]()
            yield from places.place_faults(model, inputs, form, counts)
    except (ImportError, torch._dynamo.exc.TorchDynamoException):
        counts["torch does not export or save"] += 1
    else:
        counts.update(["programs", f"programs of {name.partition('/')[0]}", f"programs, {form}"])


def _faults(name, counts, mode):
    if mode == "places":
        yield from _place_faults(name, counts)
        return
    if mode == "verdicts":
        torch.manual_seed(0)
        yield from verdicts.verdict_faults(builders(mode)[name], name.rpartition("/")[2], counts)
        return
    fresh = []

    def build():
        torch.manual_seed(0)
        random.seed(0)
        return fresh.pop() if fresh else builders(mode)[name]()

    try:
        program = build()
        archive = save(program)
    except Exception:  # noqa: BLE001 - torch refuses in many ways.
        counts["torch does not export or save"] += 1
        return
    if name.endswith("dynamic") and not program.range_constraints:
        counts["allows no dynamic size"] += 1
        return
    if mode == "shortcuts":
        counts.update(["programs", f"programs of {name.partition('/')[0]}"])
        yield from _shortcut_faults(name, archive, counts)
        return
    fresh.append(program)
    try:
        live = Live(build)
    except RefusedError:
        counts["ExecuTorch does not lower"] += 1
        return
    counts.update(["programs", f"programs of {name.partition('/')[0]}", f"programs, {name.rpartition('/')[2]}"])
    yield from live.edge_faults(opened(archive, "edge"), counts)
    with contextlib.suppress(RefusedError):
        if _has_share(name, 3):
            yield from _arena_faults(archive, live.arenas(), counts)
    with contextlib.suppress(RefusedError):
        if _has_share(name, 8) and not re.fullmatch("transformers.*/dynamic", name):
            theirs = live.delegation()
            counts["partitionings"] += 1
            ours = opened(archive, "delegated").graphs["delegated"].delegation
            if (ours := (ours.partitions, ours.delegated, ours.outside) if ours else (0, 0, 0)) != theirs:
                yield f"partitions: {ours}, not {theirs}"


def compare(mode, name):
    counts, faults, started = Counter(), [], time.process_time()
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(SECONDS_EACH)
    try:
        faults.extend(_faults(name, counts, mode))
    except FromnodeError as error:
        faults.append(f"refused: {error}")
    except (Exception, TooSlow) as error:  # noqa: BLE001 - one program's fault must not hide the others'.
        faults.append(f"crashed: {error!r}"[:400])
    return {"name": name, "counts": counts, "faults": faults, "seconds": round(time.process_time() - started, 1)}


def _until_silence(results):
    """A sample can end its worker inside torch, and a pool then waits for ever."""
    with contextlib.suppress(StopIteration, multiprocessing.TimeoutError):
        while True:
            yield results.next(SECONDS_EACH + 60)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the programs' names")
    parser.add_argument("--sample", type=int, help="a seeded choice of this many of them")
    for mode in ("shortcuts", "places", "verdicts"):
        parser.add_argument(f"--{mode}", action="store_const", const=mode, dest="mode")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--log", type=Path, help="one line of JSON for each program; a run goes on where its log ends")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    names = [name for name in builders(options.mode) if re.search(options.only, name)]
    names = random.Random(0).sample(names, options.sample or len(names))
    results = (
        [json.loads(line) for line in options.log.read_text().splitlines()]
        if options.log and options.log.exists()
        else []
    )
    done = {result["name"] for result in results}
    with quick_setup():
        # What the first lowering loads is then there for every fork.
        opened(save(PROGRAMS["conv"]()), "edge", "delegated", "memory")
        gc.freeze()
        gc.set_threshold(200_000, 20, 100)
        with multiprocessing.get_context("fork").Pool(options.jobs, maxtasksperchild=PROGRAMS_EACH) as pool:
            waiting = [name for name in names if name not in done]
            for result in _until_silence(pool.imap_unordered(functools.partial(compare, options.mode), waiting)):
                results.append(result)
                if options.log:
                    with options.log.open("a") as log:
                        print(json.dumps(result), file=log)
    faults = [f"{result['name']}: {fault}" for result in results for fault in result["faults"][:3]]
    faults += [f"{name}: ended its worker" for name in set(names).difference(it["name"] for it in results)]
    counts = sum((Counter(result["counts"]) for result in results), Counter())
    print(*faults, json.dumps(dict(sorted(counts.items())), indent=1), sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
