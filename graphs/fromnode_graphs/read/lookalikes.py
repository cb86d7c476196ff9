"""Says what a file is when it is not a .pt2, and how to get one."""

import re
from collections.abc import Sequence

from fromnode_graphs.read.etdump import is_etdump

HEAD_BYTES = 64

_EXPORT = "save the model with torch.export.save(torch.export.export(model, args), 'model.pt2')"
EMPTY_RECORD = "This ETRecord holds no edge graph; lower with generate_etrecord=True and save get_etrecord() again."
LONE_DUMP = "An ETDump holds only times; give it together with its recording, its ETRecord, or its .pt2 and .pte."
LONE_LOG = "This is a log; give it together with the recording, ETRecord, .pt2 or .pte of the build that wrote it."
NO_FILE = "There is no file to read; give a recording, an ETRecord, a .pt2 or a .pte."

_TEXT = re.compile(rb"\xff\xfe|\xfe\xff|[^\0-\x08\x0e-\x1a]+\Z")
_SCRIPT = re.compile(rb'#!.*python|"""|(#.*\n|\s)*(import \w|from [\w.]+ import )')


def may_be_a_log(head: bytes) -> bool:
    return bool(_TEXT.match(head)) and not _SCRIPT.match(head)


def describe_bytes(head: bytes) -> str:
    """For a file that does not open as a zip, given its first HEAD_BYTES bytes."""
    if not head:
        return "This file is empty; copy or download it again."
    if is_etdump(head):
        return LONE_DUMP
    if head.startswith(b"PK"):
        return (
            "This is a cut-off or damaged zip archive, as left by an interrupted download; download or copy it again."
        )
    if head.startswith(b"version https://git-lfs"):
        return "This is a Git LFS pointer, not the model itself; run 'git lfs pull' and open the file again."
    if head[:1] == b"\x80" and head[1:2] in (b"\x02", b"\x03", b"\x04", b"\x05"):
        return f"This is a pickle, such as an old torch.save checkpoint, which fromnode never loads; {_EXPORT}."
    if head[8:10] == b'{"':
        return f"This is a safetensors file, which holds weights but no graph; {_EXPORT}."
    if head.startswith(b"GGUF"):
        return f"This is a GGUF file, which holds weights but no graph; {_EXPORT}."
    if head[:1] == b"\x08" and head[2:3] in (b"\x12", b"\x1a", b"\x22", b"\x28", b"\x32", b"\x3a", b"\x42"):
        return f"This looks like an ONNX model, not a PyTorch export; {_EXPORT}."
    if head.lstrip().lower().startswith((b"<!doctype", b"<html")):
        return "This is a web page, as left by a failed download; download the raw file instead."
    if _SCRIPT.match(head):
        return "This looks like a Python script, not a model; record what it exports with 'fromnode run'."
    if re.match(rb"[^\0\n]*[,;\t][^\0\n]*\n", head):
        return "This looks like a table, not a model; open its model first, and then drop the table on that page."
    if _TEXT.match(head):
        return (
            "This is text, and neither a .pt2 file nor a log with an error that fromnode knows; "
            "give a model's files, and for `explain` the runtime's whole log."
        )
    return f"This is not a .pt2 file, since it is not a zip archive; {_EXPORT}."


def describe_entries(names: Sequence[str]) -> str:
    """For a zip that holds no graph."""
    paths = ["/" + name for name in names]
    if any(path.endswith("/ETRECORD_V0") for path in paths):
        return EMPTY_RECORD
    if any(path.endswith(".pte") for path in paths):
        return "This zip archive holds a .pte; unzip it first."
    if any("/data/aotinductor/" in path for path in paths):
        return f"This is an AOTInductor package with compiled code but no graph; {_EXPORT}."
    if any(path.endswith("/constants.pkl") or "/code/__torch__" in path for path in paths):
        return f"This is a TorchScript archive from torch.jit.save, not an exported program; {_EXPORT}."
    if any(path.endswith("/data.pkl") for path in paths):
        return f"This is a torch.save checkpoint or state dict, which holds no graph; {_EXPORT}."
    if any(path.endswith("/archive_format") for path in paths):
        return f"This is a PT2 package with no graph in it; {_EXPORT}."
    return f"This zip archive holds no exported program; {_EXPORT}."
