"""From the messages of a log to one finding for each fault, the newest first."""

import re
from collections.abc import Callable, Iterator, Sequence

from fromnode_graphs.findings.device.calls import Calls
from fromnode_graphs.findings.device.codes import code_finding
from fromnode_graphs.findings.device.inputs import Inputs
from fromnode_graphs.findings.device.instructions import SIZE_SEEN, Instructions
from fromnode_graphs.findings.device.loading import PLAIN, Loading
from fromnode_graphs.read.logs.log import Message
from fromnode_graphs.schema.answers import Finding

Fault = tuple[Message, list[Message]]
"""A message, and those before it that say why."""

# These say why, and the message that says where comes shortly after.
_CAUSES = (
    *("check", "assertion", "dim_orders", "dim_order", "unhandled_dtype", "resize", "rank"),
    *("node_refused", "tensor_refused", "xnnpack_setup", "xnnpack_shapes", "xnnpack_rank", "xnnpack_run"),
)
_SAYS_WHERE = ("kernel_failed", "delegate_failed", "backend_init", "input_size")
# A failure is passed up through the runtime, and each level logs it again in vaguer words.
_ECHOES = {
    "backend_init": (
        "xnnpack_scheme",
        "cut_off",
        "no_named_data",
        "no_data",
        "new_file",
        "damaged",
        "out_of_memory",
        "arena",
    ),
    "method_pool": ("arena", "out_of_memory"),
    "no_named_data": ("other_data", "cut_off"),
    "delegate_failed": ("in_progress",),
    "damaged": ("cut_off", "data_cut_off"),
}
_CODES = ("error_code", "forward_failed")
_INVALID_ARGUMENT, _NOT_SUPPORTED = 0x12, 0x10
_NEAR = 4000
_MOST_FAULTS = 20


def _alone(causes: list[Message]) -> Iterator[Fault]:
    """A failed check says little by itself, unless it names its kernel's file."""
    telling = [it for it in causes if it.form != "check"] or [it for it in causes if it.name][:1]
    return ((it, []) for it in telling)


def _faults(messages: Sequence[Message]) -> Iterator[Fault]:
    causes: list[Message] = []
    last: Message | None = None
    for message in (it for it in messages if it.form not in (*_CODES, "method")):
        if causes and (message.at - causes[-1].at > _NEAR or message.form not in (*_CAUSES, *_SAYS_WHERE)):
            yield from _alone(causes)
            causes = []
        if message.form in _CAUSES:
            causes.append(message)
        elif not (last and message.at - last.at < _NEAR and last.form in _ECHOES.get(message.form, ())):
            yield message, causes
            causes, last = [], message
    yield from _alone(causes)


def _distinct(messages: Sequence[Message]) -> list[Fault]:
    numbered = {message.op for message in messages if message.form == "missing_operator"}
    distinct: dict[tuple[object, ...], Fault] = {}
    keys: dict[Message, tuple[object, ...]] = {}
    for message, causes in _faults(messages):
        if message.form != "kernel_not_found" or message.op not in numbered:
            # One instruction can fail for two causes, and two programs can fail at the same one.
            why = [(it.form, re.sub(r"\d+", "", it.rest), *SIZE_SEEN.findall(it.rest)) for it in causes[-1:]]
            said = message._replace(at=0)
            if not why and said in keys:
                key, causes = keys[said], distinct[keys[said]][1]
            else:
                key = keys[said] = (said, *why)
            distinct.pop(key, None)
            distinct[key] = message, causes
    return list(distinct.values())[::-1]


def _answers(calls: Calls) -> dict[str, Callable[[Message, Sequence[Message]], Finding]]:
    instructions, inputs, loading = Instructions(calls), Inputs(calls), Loading(calls)

    def code(message: Message, _causes: Sequence[Message]) -> Finding:
        if message.code:
            return code_finding(calls, [message.code])
        return code_finding(calls, [_INVALID_ARGUMENT, _NOT_SUPPORTED], "The method failed, and this text has no code.")

    return {
        **dict.fromkeys(_CAUSES, instructions.cause_alone),
        "kernel_failed": instructions.kernel_failed,
        "delegate_failed": instructions.delegate_failed,
        **dict.fromkeys(("missing_operator", "kernel_not_found"), instructions.missing_operator),
        "missing_backend": instructions.missing_backend,
        "backend_unavailable": instructions.backend_unavailable,
        "backend_init": instructions.backend_init,
        "qnn_refused": instructions.qnn_refused,
        **dict.fromkeys(("input_size", "input_dtype"), inputs.wrong_tensor),
        **dict.fromkeys(("resize", "rank"), inputs.resize_alone),
        **dict.fromkeys(("input_kind", "input_value", "input_layout", "input_data"), inputs.wrong_otherwise),
        **dict.fromkeys(("input_buffer", "input_type_in_app"), inputs.not_made),
        "input_count": inputs.wrong_count,
        "input_unset": inputs.unset,
        **dict.fromkeys(PLAIN, loading.plain),
        **dict.fromkeys(("no_data", "no_named_data"), loading.no_data),
        **dict.fromkeys(("cut_off", "data_cut_off"), loading.cut_off),
        **dict.fromkeys(("arena", "no_arena", "out_of_memory"), loading.no_memory),
        "damaged": loading.damaged,
        "other_format": loading.other_format,
        "no_method": loading.no_method,
        "rank_too_large": loading.rank_too_large,
        **dict.fromkeys(_CODES, code),
    }


def runtime_findings(calls: Calls, messages: Sequence[Message]) -> list[Finding]:
    faults = _distinct(messages)[:_MOST_FAULTS]
    codes = [it for it in messages if it.form == "error_code"] or [it for it in messages if it.form in _CODES]
    # A code is the newest error only if nothing near it says more.
    if codes and (not faults or codes[-1].at - max(it.at for it, _ in faults) > _NEAR):
        faults.insert(0, (codes[-1], []))
    answers = _answers(calls)
    return [answers[message.form](message, causes) for message, causes in faults]
