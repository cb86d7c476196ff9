"""Notes which dim orders each of ExecuTorch's kernels insists on: python -m scripts.list_dim_order_rules SOURCE_TREE

It keeps a check only if every call reaches it, in the portable kernel and in any optimized one.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from scripts.list_kernels import LISTS, SIGNATURES, write_table

FILE = SIGNATURES.with_name("dim_orders.json")

Rule = tuple[str, tuple[int, ...]]
"""A check, and the places of the arguments that it is made on."""
Functions = dict[str, tuple[list[str], str]]
"""The parameters and body of each."""

_CHECKS = {
    "tensors_have_same_dim_order": "same",
    "tensor_is_default_dim_order": "contiguous",
    "tensor_is_default_or_channels_last_dim_order": "either",
}
_FUNCTION = re.compile(r"^(?:[\w:<>&, ]+ )?(\w+)\(([^;{}]*)\) \{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_STATEMENT = re.compile(r"^  \S.*?^(?=  [^\s}]|\Z)", re.MULTILINE | re.DOTALL)
_CALL = re.compile(r"(\w+)(?:<[^()]*>)?\(([^()]*)\)")


def _functions(tree: Path) -> Functions:
    texts = [path.read_text() for kind in ("portable", "optimized") for path in tree.glob(f"kernels/{kind}/cpu/**/*.*")]
    found: Functions = {}
    for text in (re.sub(r"//.*", "", it) for it in texts):
        for name, parameters, body in _FUNCTION.findall(text):
            names = [re.findall(r"\w+", it)[-1] for it in re.sub(r"<[^<>]*>", "", parameters).split(",") if it.strip()]
            # Of two functions with one name, it is not known which is called.
            found[name] = ([], "") if name in found else (names, body)
        for name in re.findall(r"^DEFINE_UNARY_UFUNC_\w+\(\s*(\w+),", text, re.MULTILINE):
            found[name] = ["ctx", "in", "out"], "  tensors_have_same_dim_order(in, out);\n"
    return found


def _rules(functions: Functions, name: str, depth: int = 0) -> Iterator[Rule]:
    parameters, body = functions.get(name, ([], "")) if depth < 3 else ([], "")
    for statement in _STATEMENT.findall(body):
        is_branch = statement.startswith("  if")
        # Nothing is said of a call with an empty tensor, so a return for that case hides no check.
        if is_branch and "return" in statement and "numel() == 0" not in statement and "dim_order" not in statement:
            return
        for called, given in _CALL.findall(statement) if not is_branch or statement.startswith("  if (!tens") else ():
            words = [it.strip().removesuffix("[i]") for it in given.split(",")]
            whole = [(_CHECKS[called], tuple(range(len(words))))] if called in _CHECKS else None
            for check, places in whole or _rules(functions, called, depth + 1):
                known = tuple(parameters.index(words[at]) for at in places if {*words[at : at + 1]} & {*parameters})
                if known and (check != "same" or known[1:] or "[i]" in given):
                    yield check, known


def dim_order_rules(tree: Path) -> dict[str, list[Rule]]:
    functions = _functions(tree)
    found: dict[str, set[Rule]] = {}
    for library in ("portable", "optimized"):
        listed = r"^- (?:op|func): *([\w:.]+).*?kernel_name: torch::executor::(\w+)"
        for op, function in re.findall(listed, (tree / LISTS[library]).read_text(), re.MULTILINE | re.DOTALL):
            # The first parameter is the kernel's context.
            rules = {(check, tuple(at - 1 for at in places)) for check, places in _rules(functions, function)}
            kernel = op if "::" in op else f"aten::{op}"
            found[kernel] = found.get(kernel, rules) & rules
    return {kernel: sorted(rules) for kernel, rules in found.items() if rules}


if __name__ == "__main__":
    write_table(FILE, dim_order_rules(Path(sys.argv[1])))
