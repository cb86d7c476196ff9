"""Joins ES modules into one script. Asked for one by one, they cost more than drawing the graph.

It understands named imports, bare imports of vendored scripts, exported declarations and `import("./file.js")`.
Whatever else would mean something different once joined is refused, by file and line.
"""

import re
from pathlib import Path

_IMPORT = re.compile(r'^import (\{\s*(?:[\w$]+\s*,\s*)*(?:[\w$]+\s*)?\}) from "(\.\.?/[^"\n]+)";', re.MULTILINE)
_BARE_IMPORT = re.compile(r'^import "(\.\.?/vendor/[^"\n]+)";', re.MULTILINE)
_EXPORT = re.compile(
    r"^export (?=const ([\w$]+) =|class ([\w$]+)|(?:async )?function ([\w$]+)\()",
    re.MULTILINE,
)
_LAZY_IMPORT = re.compile(r'(?<![\w$.])import\("(\.\.?/[^"\n]+)"\)')
# Comments and strings, so that the words in them are not taken for syntax, and then the words themselves.
_TOKEN = re.compile(
    r"""//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    r"|(?P<word>(?:^|(?<=[;{}]))[ \t]*(?:import|export)\b(?!\.meta|\s*:)"
    r"|(?<![\w$.])import\s*\(|^(?:const \w+ = )?await\b)",
    re.MULTILINE,
)


class ModuleSyntaxError(SyntaxError):
    """A module of the page cannot be joined."""


class _Joiner:
    def __init__(self, root: Path) -> None:
        self.parts: list[str] = []
        self._root = root
        self._joined: dict[Path, tuple[str, list[str]]] = {}
        self._unfinished: set[Path] = set()

    def add(self, path: Path) -> tuple[str, list[str]]:
        """The name of the module's scope, and of its exports."""
        if path not in self._joined:
            self._unfinished.add(path)
            source = path.read_text(encoding="utf-8")
            exports, body = self._rewrite(path, source)
            self._unfinished.remove(path)
            scope = f"module{len(self._joined)}"
            self._joined[path] = scope, exports
            self.parts.append(f"const {scope} = (() => {{\n{body}\nreturn {{ {', '.join(exports)} }};\n}})();\n")
        return self._joined[path]

    def _rewrite(self, path: Path, source: str) -> tuple[list[str], str]:
        exports, pieces, done = [], [], 0
        for token in _TOKEN.finditer(source):
            if not token["word"]:
                continue
            start = token.end() - len(token["word"].lstrip())
            place = f"{path.relative_to(self._root).as_posix()}:{source.count(chr(10), 0, start) + 1}"
            if found := _IMPORT.match(source, start):
                text = f"const {found[1]} = {self._imported(place, path.parent / found[2], found[1])};"
            elif found := _BARE_IMPORT.match(source, start):
                text = ""
                self._imported(place, path.parent / found[1], "")
            elif found := _EXPORT.match(source, start):
                text = ""
                exports.append(next(filter(None, found.groups())))
            elif found := _LAZY_IMPORT.match(source, start):
                # It stays a file of its own, and the joined script lies at the root.
                text = f'import("./{self._existing(place, path.parent / found[1]).relative_to(self._root).as_posix()}")'
            else:
                line = source[start:].partition("\n")[0]
                raise ModuleSyntaxError(
                    f'{place}: `{line}` cannot be joined; keep to `import {{ name }} from "./file.js";` '
                    "and `export const`, `class` or `function`."
                )
            pieces += [source[done:start], text]
            done = found.end()
        return exports, "".join(pieces) + source[done:]

    def _existing(self, place: str, path: Path) -> Path:
        path = path.resolve()
        if not path.is_file() or not path.is_relative_to(self._root):
            raise ModuleSyntaxError(f"{place}: the page has no file {path.name} there.")
        return path

    def _imported(self, place: str, path: Path, names: str) -> str:
        path = self._existing(place, path)
        if path in self._unfinished:
            raise ModuleSyntaxError(f"{place}: importing {path.name} makes a cycle.")
        scope, exports = self.add(path)
        for name in re.findall(r"[\w$]+", names):
            if name not in exports:
                raise ModuleSyntaxError(f"{place}: {path.name} does not export {name}.")
        return scope


def join_modules(root: Path, entry: str) -> str:
    """A module and all that it imports, each in a scope of its own. The entry's exports are `entry`."""
    joiner = _Joiner(root.resolve())
    scope, _ = joiner.add((root / entry).resolve())
    return "".join(joiner.parts) + f"const entry = {scope};\n"
