"""An ETDump as a profile."""

import os
from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import IO, Any

from fromnode.files import printable_name
from fromnode.tasks.packed import PackedGraph
from fromnode_graphs.allowance import spend
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read.etdump import check_size
from fromnode_graphs.schema.profile import Profile
from fromnode_graphs.timing.profile import make_profile


def dump_content(dump: IO[bytes]) -> bytes:
    check_size(size := dump.seek(0, os.SEEK_END))
    spend(size)
    dump.seek(0)
    return dump.read()


def placed(content: bytes, name: str, stages: Stages, options: dict[str, Any]) -> Profile:
    return make_profile(stages, content, printable_name(PureWindowsPath(name).name) or "ETDump", **options)


def on_stages(dump: IO[bytes], name: str, graphs: Sequence[PackedGraph], options: dict[str, Any]) -> bytes:
    return placed(dump_content(dump), name, Stages(packed.open() for packed in graphs), options).to_json()
