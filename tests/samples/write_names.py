"""Prints a release's public names and signatures. Run it with that release's Python, and keep what it prints."""

import ast
import importlib
import inspect
import json
import pkgutil
import re

EXEMPT = {"capture", "worker", "routes", "commands", "__main__"}


def parameters(function):
    """Each as it would be written, without its annotation, and with `...` for a default that is no plain value."""
    found = []
    for parameter in inspect.signature(function).parameters.values():
        plain = isinstance(parameter.default, str | int | float | tuple | None)
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}" if plain else "=..."
        star = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": "*,"}.get(parameter.kind.name, "")
        found.append(star + parameter.name + default)
    return [text for text in found if text not in ("self", "cls")]


def defined_in(body):
    for statement in body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield statement.name, statement
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            for target in getattr(statement, "targets", None) or [statement.target]:
                yield from ((it.id, statement) for it in ast.walk(target) if isinstance(it, ast.Name))


def names_of(module):
    for name, statement in defined_in(ast.parse(inspect.getsource(module)).body):
        if name.startswith("_"):
            continue
        value = getattr(module, name)
        yield name, parameters(value) if isinstance(statement, ast.FunctionDef) else None
        if isinstance(statement, ast.ClassDef):
            for member, inner in defined_in(statement.body):
                if not member.startswith("_") or member.endswith("__"):
                    method = isinstance(inner, ast.FunctionDef) and callable(getattr(value, member))
                    yield f"{name}.{member}", parameters(getattr(value, member)) if method else None
            for attribute in re.findall(r"\bself\.([a-z]\w*)(?::[^=\n]+)? = ", ast.unparse(statement)):
                yield f"{name}.{attribute}", None


def modules_of(name):
    yield (module := importlib.import_module(name))
    for part in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if part.name not in EXEMPT:
            yield from modules_of(f"{name}.{part.name}")


if __name__ == "__main__":
    modules = [*modules_of("fromnode"), *modules_of("fromnode_graphs")]
    lines = [
        f"{json.dumps(f'{it.__name__}:{name}')}: {json.dumps(how)}" for it in modules for name, how in names_of(it)
    ]
    print("{\n  " + ",\n  ".join(dict.fromkeys(lines)) + "\n}")
