"""Hides home directories, which name their owners, from whoever gets a link or a saved page."""

import json
import re
from pathlib import Path

# All of this is matched in JSON text, where a backslash stands doubled, and doubled again inside a quoted path.
_SLASH = rb"(?:/|(?:\\\\){1,2})"
_PATH_START = rb"(?:(?<![\w/.~-])|(?<=\\[nrt])|(?<=file://)|(?<=-[IL]))"
_ABOVE = rb"(?:/?[A-Za-z]:)?(?:%b[\w.$-]+){0,6}?%b(?:home|[Uu]sers)%b" % (_SLASH, _SLASH, _SLASH)
_OWNER = rb"(?:[^/\\\"]+(?=%b)|[^/\\\"'\s,;:)]+)" % _SLASH
_NAME_END = rb"(?![\w.-])"
# A JSON string's text, from a word that a home directory would have.
_SUSPECT = rb"(?:home|sers|/root|%b)[^\"]*"


def without_home(document: bytes) -> bytes:
    """Writes every home directory in a JSON document as `~`."""
    own = json.dumps(str(Path.home()), ensure_ascii=False)[1:-1].encode()
    own = re.escape(own if len(own) > 1 else b"/root")
    home = re.compile(rb"%b(?:(?:%b|/root)%b|%b%b)" % (_PATH_START, own, _NAME_END, _ABOVE, _OWNER))
    parts, done = [], 0
    # Trying the whole pattern at every byte of a large graph would take ten times as long.
    for suspect in re.finditer(_SUSPECT % own, document):
        start = document.rfind(b'"', 0, suspect.start()) + 1
        parts += [document[done:start], home.sub(b"~", document[start : suspect.end()])]
        done = suspect.end()
    return b"".join([*parts, document[done:]])
