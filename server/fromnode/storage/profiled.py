"""An ETDump as a profile's JSON. Each function is pure, so that `Capped.run` can take it."""

import io
import os
from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import IO, Any

from fromnode.storage.ingest import printable_name
from fromnode.storage.packed import PackedGraph
from fromnode_graphs.allowance import spend
from fromnode_graphs.read.etdump import check_size
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.schema import Graph
from fromnode_graphs.timing.profile import make_profile


def _placed(dump: IO[bytes], name: str, graphs: list[Graph], options: dict[str, Any]) -> bytes:
    check_size(size := dump.seek(0, os.SEEK_END))
    spend(size)
    dump.seek(0)
    return make_profile(
        graphs, dump.read(), printable_name(PureWindowsPath(name).name) or "ETDump", **options
    ).to_json()


def on_stages(dump: IO[bytes], name: str, graphs: Sequence[PackedGraph], options: dict[str, Any]) -> bytes:
    return _placed(dump, name, [packed.open() for packed in graphs], options)


def on_upload(dump: IO[bytes], name: str, archive: bytes, options: dict[str, Any]) -> list[bytes]:
    """For one model that needs no lowering. The profiles that it carries follow."""
    bundle = find_members(io.BytesIO(archive))[0].read()
    return [_placed(dump, name, bundle.graphs, options), *(it.to_json() for it in bundle.profiles or ())]
