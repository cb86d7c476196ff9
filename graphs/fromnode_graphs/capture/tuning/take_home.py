"""The Python file that applies the kept remedies. The trials run this very text."""

import ast
import inspect
import re
import sys
from collections.abc import Sequence
from types import ModuleType

from fromnode_graphs.capture.trials.remedies import applying, rewriting
from fromnode_graphs.capture.tuning.catalogue import with_needs

HEAD = '"""Written by fromnode tune.'


def _parts(module: ModuleType) -> tuple[list[str], str]:
    """Its imports, and the rest."""
    source = inspect.getsource(module)
    imports = [it for it in ast.parse(source).body if isinstance(it, ast.Import | ast.ImportFrom)]
    kept = [line for it in imports if "fromnode" not in (line := ast.unparse(it))]
    body = "\n".join(source.splitlines()[imports[-1].end_lineno :]).strip()
    return kept, f"# {(module.__doc__ or '').removesuffix('.')}.\n\n{re.sub(r'  # (type: ignore|noqa).*', '', body)}"


def applied_already() -> str | None:
    """The name of an earlier such file, if the script has applied one."""
    entry = getattr(sys.modules.get("executorch.exir"), "to_edge", None)
    module = inspect.getmodule(getattr(entry, "func", None))
    return module.__name__ if module and f'"""{module.__doc__}'.startswith(HEAD) else None


def lines_to_add(name: str) -> list[str]:
    return [f"import {name}", f"{name}.apply()"]


def take_home(
    name: str, number: int, names: Sequence[str], in_float: Sequence[str] = (), ops: int | None = None
) -> str:
    """`name` is that of the module, `number` that of the lowering in its script, and `ops` the size of its programs."""
    remedies = with_needs(names)
    modules = [*(it.module for it in remedies), rewriting, applying]
    steps = {it.step: [one.name for one in remedies if one.step == it.step] for it in remedies}
    arguments = ", ".join(f"{step}=({', '.join(its)},)" for step, its in steps.items())
    calls, listed = [f"use(Remedies({arguments}), number={number}, ops={ops})"], ""
    if in_float:
        from fromnode_graphs.capture.trials.remedies import float_modules

        modules.insert(0, float_modules)
        calls.append("float_modules(IN_FLOAT)")
        listed = "IN_FLOAT = [\n" + "".join(f"    {it!a},\n" for it in in_float) + "]\n\n\n"
    imports, bodies = zip(*map(_parts, modules), strict=True)
    lines = "".join(f"    {it}\n" for it in lines_to_add(name))
    head = f'{HEAD} Add these lines to the export script, before it quantizes or lowers:\n\n{lines}"""\n\n'
    head += "\n".join(sorted({line for its in imports for line in its}, key=lambda it: (it.startswith("from"), it)))
    apply = "def apply() -> contextlib.ExitStack:\n    undo = contextlib.ExitStack()\n"
    apply += "".join(f"    undo.push({it})\n" for it in calls) + "    return undo"
    # The names that annotations use have to be there before the remedies.
    return f"{head}\n\n" + "\n\n\n".join([f"{listed}{apply}", bodies[-2], *bodies[:-2], bodies[-1]]) + "\n"
