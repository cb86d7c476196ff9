"""Which expression makes each op, from running the model. Shares no code with fromnode, and reads no stack trace.

An exported op is matched to the eager call that gave the very same numbers.
"""

import copy
import inspect
import linecache
import sysconfig
from collections import defaultdict
from pathlib import Path
from unittest import mock

import torch
import torchao
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

NOT_THE_MODEL = (*(f"{Path(it.__file__).parent}/" for it in (torch, torchao)), __file__, "<")
INDEXING = ("unsqueeze", "slice", "select", "alias", "index", "copy", "fill")
STANDARD = sysconfig.get_path("stdlib")


def _expression(frame):
    """The file's name, and the first and last line and column."""
    while (file := frame.f_code.co_filename).startswith(NOT_THE_MODEL) or (
        file.startswith(STANDARD) and "site-packages" not in file
    ):
        frame = frame.f_back
    at = inspect.getframeinfo(frame, 0).positions
    ends = ((at.lineno, at.col_offset), (at.end_lineno, at.end_col_offset))
    start, end = ((line, len(linecache.getline(file, line).encode()[:column].decode())) for line, column in ends)
    return Path(file).name, *start, *end


def _numbers(result):
    tensors = [it for it in pytree.tree_leaves(result) if isinstance(it, torch.Tensor)]
    plain = (it for it in tensors if not torch._C._functorch.is_functorch_wrapped_tensor(it))
    return [(it.dtype, it.shape, hash(it.detach().to(torch.complex128).numpy().tobytes())) for it in plain]


def _name(function):
    name = getattr(function, "__name__", "")
    return name.partition(".")[0].strip("_")


class _Calls(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.giving = defaultdict(set)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        # An assignment gives nothing, but its ops give the part that was written.
        for numbers in _numbers(args[0][args[1]] if _name(function) == "setitem" else result):
            self.giving[numbers].add((_name(function), _expression(inspect.currentframe())))
        return result


class _Results(torch.fx.Interpreter):
    def __init__(self, module, found):
        super().__init__(module)
        self.found = found

    def run_node(self, node):
        result = super().run_node(node)
        self.found[node] = _numbers(result) if node.op == "call_function" else []
        return result

    def get_attr(self, target, args, kwargs):
        body = super().get_attr(target, args, kwargs)
        return _Results(body, self.found).run if isinstance(body, torch.fx.GraphModule) else body


def eager_calls(model, inputs):
    """A library takes another path while it is being exported, so it is told that it is."""
    model, inputs = copy.deepcopy((model, inputs))
    with mock.patch.multiple(torch.compiler, _is_compiling_flag=True, _is_exporting_flag=True), _Calls() as calls:
        model(*inputs)
    return calls.giving


def expressions_of(program, inputs, calls):
    """For each op that gives a tensor, the expressions that may have made it: one, unless calls gave equal numbers."""
    results = {}
    state = program.state_dict | program.constants
    given = iter(pytree.tree_leaves(inputs, is_leaf=lambda it: it is None))
    specs = program.graph_signature.input_specs
    values = [state[it.target] if it.target else next(given) for it in specs]
    _Results(program.graph_module, results).run(*pytree.tree_map_only(torch.Tensor, torch.clone, values))
    found = {}
    for node, numbers in reversed(results.items()):
        if numbers and not isinstance(node.target, torch._ops.HigherOrderOperator):
            alike = calls.get(numbers[0], ())
            names = {_name(node.target), *["getitem", "setitem"] * (_name(node.target) in INDEXING)}
            named = {at for name, at in alike if name in names}
            # One call, such as x[0, 1:], can make several ops, of which only the last gives its result.
            later = {at for user in node.users if len(node.users) == 1 for at in found.get(user, ())}
            is_a_step = all(_name(it.target) in INDEXING for it in (node, *node.users))
            found[node] = named | (later if is_a_step else set()) if named else {at for _, at in alike} | later
    return found
