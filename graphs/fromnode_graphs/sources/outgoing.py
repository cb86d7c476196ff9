"""A document as it may leave its owner: with short paths, and no comments in its source lines.

This works on the JSON itself, since parsing a large graph would take many times its size.
"""

import json
import re
from collections.abc import Iterator, Mapping

from fromnode_graphs.sources.code import without_comments
from fromnode_graphs.sources.paths import in_package, is_absolute, lone_name

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_FILE = re.compile(rb'"file":(%b),"line"' % _STRING)
# An op's arguments are the model itself, and a slash after a letter is that of a node's id.
_ARGUMENTS = rb'"args":\[(?:\[%b,%b\],?)*+\]' % (_STRING, _STRING)
_PLAIN_STRING = rb'"(?!file":|code":)(?:[^"/\\]++|(?<=\w)(?<!-[IL])/)*+"'
# Whole files are there only because the user asked for them, and a recording's statements have no comments.
_SOURCE_TEXTS = rb'"(?:files|lines)":\{(?:%b:%b,?)*+\}' % (_STRING, _STRING)
_UNTOUCHED = b"|".join([rb'[^"]++', _ARGUMENTS, _SOURCE_TEXTS, _PLAIN_STRING])
_NEXT_TEXT = re.compile(rb'((?:%b)*+(?:"(file|code)": ?)?)(%b|\Z)' % (_UNTOUCHED, _STRING))
_ROOT, _SLASH = r"(?:/?[A-Za-z]:(?:\\{1,2}|/)|/)", r"(?:\\{1,2}|/)"
_QUOTED_PATH = rf"(?<=['\"]){_ROOT}(?:[^/\\'\"\n]++{_SLASH})++[^/\\'\"\n]*+(?=['\"])"
_PATH_START = r"(?:(?<![\w/.~)\]}>:…-])|(?<=file://)|(?<=-[IL]))"
_PATH = re.compile(rf"{_QUOTED_PATH}|{_PATH_START}{_ROOT}(?:[^/\\'\"\s]++{_SLASH})++[^/\\'\"\s,;:)]*+")
# As Python writes a frame, and as torch does above a node of a printed graph.
_QUOTED_CODE = re.compile(
    r'(File "[^"\n]*+", line \d++[^\n]*+\n[ \t]*+(?![^\n]*?File ")|# File: \S++ in \S++ code: )(.*)'
)
_LONGEST_PATH = 8192


def files_named(chunks: Iterator[bytes]) -> set[str]:
    """The files of a document's frames."""
    found, before = set(), b""
    for chunk in chunks:
        found.update(_FILE.findall(before + chunk))
        before = chunk[-_LONGEST_PATH:]
    return {json.loads(it) for it in found}


def outgoing_text(text: str, names: Mapping[str, str], *, with_code: bool = True) -> str:
    """For a sentence, a traceback or generated code. `names` holds the short name of each source file."""

    def shortened(found: re.Match[str]) -> str:
        path = found[0].replace("\\\\", "\\")
        # The last part of a folder's path can be its owner's name.
        is_file = "." in lone_name(path) and path.replace("\\", "/").count("/") > 2
        return names.get(path) or in_package(path) or (f"…/{lone_name(path)}" if is_file else "…")

    text = _QUOTED_CODE.sub(lambda found: found[1] + without_comments(found[2]) * with_code, text)
    # Outside quotes, nothing else says where a path with a space in it ends.
    for path in sorted((it for it in names if " " in it and is_absolute(it)), key=len, reverse=True):
        text = text.replace(path, names[path])
    return _PATH.sub(shortened, text)


def outgoing(document: bytes, names: Mapping[str, str]) -> bytes:
    def rewritten(found: re.Match[bytes]) -> bytes:
        if not found[3]:
            return found[0]
        text = json.loads(found[3])
        if found[2] == b"file":
            new = names.get(text) or lone_name(text)
        elif found[2] == b"code" and "\n" not in text:
            new = without_comments(text)
        else:
            new = outgoing_text(text, names)
        return found[0] if new == text else found[1] + json.dumps(new, ensure_ascii=False).encode()

    return _NEXT_TEXT.sub(rewritten, document)
