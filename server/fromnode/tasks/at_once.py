"""Answers straight from an upload. Each is None unless that is one model that needs no lowering."""

from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

from fromnode.files import blaming
from fromnode.tasks.dumps import placed
from fromnode_graphs.findings.explain import explain
from fromnode_graphs.findings.report import make_report
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read.logs.log import read_log
from fromnode_graphs.read.recording import Reach
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.schema.model import Bundle
from fromnode_graphs.schema.numbers import Numbers
from fromnode_graphs.schema.profile import Profile


class Reading(NamedTuple):
    dumps: Sequence[tuple[bytes, str]]
    ticks: str | None
    method: str | None


def _placed(reading: Reading, stages: Stages) -> Iterator[Profile]:
    for content, name in reading.dumps:
        with blaming(name, len(reading.dumps)):
            yield placed(content, name, stages, {"ticks": reading.ticks, "method": reading.method})


def _opened(file: IO[bytes], reading: Reading, reach: Reach) -> tuple[Stages, list[Profile], list[Numbers]] | None:
    member, *others = find_members(file)
    if others or member.program:
        return None
    read = member.read_part or (lambda _: member.read())
    bundle = read(reach)
    has_all = len(bundle.graphs) == len(bundle.titles)
    stages = Stages(bundle.graphs, None if has_all else lambda: read(Reach.STAGES).graphs)
    return stages, [*_placed(reading, stages), *(bundle.profiles or ())], bundle.numbers


def build(file: IO[bytes], reading: Reading, reach: Reach) -> Bundle | None:
    """With the profiles of its dumps."""
    member, *others = find_members(file)
    if others or member.program:
        return None
    bundle = member.read_part(reach) if member.read_part else member.read()
    bundle.profiles = [*_placed(reading, Stages(bundle.graphs)), *(bundle.profiles or ())]
    return bundle


def report(file: IO[bytes], reading: Reading, runtime: str) -> bytes | None:
    if not (opened := _opened(file, reading, Reach.STAGES)):
        return None
    return make_report(opened[0].graphs.values(), runtime, profiles=opened[1], measurements=opened[2]).to_json()


def explanation(file: IO[bytes], reading: Reading, log: bytes) -> bytes | None:
    opened = _opened(file, reading, Reach.PROGRAMS)
    return explain(opened[0], read_log(log)).to_json() if opened else None


def profiles(file: IO[bytes], reading: Reading) -> list[bytes] | None:
    opened = _opened(file, reading, Reach.PROGRAMS)
    return [it.to_json() for it in opened[1]] if opened else None
