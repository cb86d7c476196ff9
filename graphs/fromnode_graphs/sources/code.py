"""Python source without what its author did not mean to pass on."""

import ast
import enum
import hashlib
import re
import warnings
from collections.abc import Collection

_STRING_OR_COMMENT = re.compile(
    r"""(\\.|'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+")"""
    r"|(?<![ \t])[ \t]*+#[^\n]*",
    re.DOTALL,
)


class Code(enum.Enum):
    """How much of it a recording holds."""

    NONE = enum.auto()
    STATEMENTS = enum.auto()
    WHOLE_FILES = enum.auto()


def without_comments(code: str) -> str:
    """Also for a single line out of a longer statement, which Python's own tokenizer refuses."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or "", code) if "#" in code else code


def text_digest(text: str) -> str:
    """`text` has Python's own line ends, so a checkout on Windows has the same digest."""
    return hashlib.sha256(text.removesuffix("\n").encode(errors="replace") + b"\n").hexdigest()


def _own_lines(node: ast.stmt | ast.Lambda) -> range:
    """Of a statement with a body, only the heading."""
    body = node.cases if isinstance(node, ast.Match) else getattr(node, "body", None)
    if isinstance(node, ast.Lambda) or not body:
        return range(node.lineno, (node.end_lineno or node.lineno) + 1)
    inner = min(it.lineno for it in ast.walk(body[0]) if hasattr(it, "lineno"))
    return range(node.lineno, max(inner, node.lineno + 1))


def statements(text: str, numbers: Collection[int]) -> dict[int, str]:
    """By number, the lines of the smallest statement or lambda around each of the given lines."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        # A notebook's cell can hold commands that are not Python.
        tree = ast.parse("")
    spans = [_own_lines(node) for node in ast.walk(tree) if isinstance(node, ast.stmt | ast.Lambda)]
    wanted = {it for at in numbers for it in min((span for span in spans if at in span), key=len, default=(at,))}
    lines = without_comments(text).split("\n")
    return {at: lines[at - 1] for at in sorted(wanted) if 0 < at <= len(lines) and lines[at - 1].strip()}
