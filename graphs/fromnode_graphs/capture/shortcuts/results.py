"""Runs an op on fake tensors once for each form, where passes and verifiers would run it for each node."""

from collections.abc import Callable, Hashable
from typing import Any

import torch
from executorch.exir.dialects.edge._ops import EdgeOpOverload

from fromnode_graphs.capture.patches import Patch, replaced
from fromnode_graphs.capture.shortcuts.forms import Forms, UnsoundError, UnusualError

_FAKE = torch._C._TorchDispatchModeKey.FAKE


class KnownResults:
    def __init__(self) -> None:
        self.forms = Forms(symbolic=True)
        self._results: dict[Hashable, Any] = {}

    def _form(self, mode: Any, target: Any, args: Any, kwargs: Any) -> Hashable:
        # What is known of symbolic sizes can grow, and then simplifies a result in another way.
        knowledge = mode.shape_env and mode.shape_env._version_counter
        try:
            return self.forms.of_call(target, args, kwargs), id(mode), knowledge
        except UnusualError:
            return None

    def find(self, mode: Any, target: Any, args: Any, kwargs: Any) -> Any:
        return self._results.get(self._form(mode, target, args, kwargs))

    def get(self, mode: Any, run: Callable[[], Any], target: Any, args: Any, kwargs: Any) -> Any:
        form = self._form(mode, target, args, kwargs)
        if form in self._results:
            return self._results[form]
        result = run()
        if mode.shape_env and (mode.shape_env.unbacked_symint_counter or mode.shape_env.unbacked_symfloat_counter):
            # torch keeps such a size on the tensor that it was read from, which several nodes may now share.
            raise UnsoundError("A size depends on data.")
        if form and self.forms.is_usual(result):
            self._results[form] = result
        return result


def only_faking(target: Any) -> Any:
    """The fake mode, if this is an op's call that it alone will see. Any other mode must see every call."""
    is_op = isinstance(target, torch._ops.OpOverload | EdgeOpOverload)
    return is_op and torch._C._len_torch_dispatch_stack() == 1 and torch._C._get_dispatch_mode(_FAKE)


def answered_from(known: KnownResults) -> Patch:
    original = torch.fx.Interpreter.call_function

    def call_function(interpreter: Any, target: Any, args: Any, kwargs: Any) -> Any:
        if mode := only_faking(target):
            if not target._schema.is_mutable:
                return known.get(mode, lambda: target(*args, **kwargs), target, args, kwargs)
            known.forms.forget((args, kwargs))
        return original(interpreter, target, args, kwargs)

    return replaced(torch.fx.Interpreter, "call_function", call_function)
