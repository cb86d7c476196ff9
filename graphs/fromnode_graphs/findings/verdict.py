"""Will it run? What the trial runs of a model's methods showed, and what was not tried."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from fromnode_graphs.findings.device.calls import Calls
from fromnode_graphs.findings.device.messages import runtime_findings
from fromnode_graphs.findings.methods import Method
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.findings.text import listed, place_text
from fromnode_graphs.read.logs.log import read_log
from fromnode_graphs.read.pte.instructions import in_control_flow
from fromnode_graphs.schema.answers import Finding, Verdict
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.trials import Attempt, TrialRun
from fromnode_graphs.targets import JUMP, op_stem

_SIZES_FROM_VALUES = ("local_scalar_dense", "nonzero", "masked_select", "repeat_interleave")
_WHATEVER_THE_VALUES = ("mixed_dim_order", "unhandled_dtype", "missing_kernel", "delegate_init", "input_size")
_STATIC = "its kernels and their dim orders were checked"
_USE_RUN = "`fromnode run` on the script tries it"
_AT_A_BOUND = "Narrow that size's Dim to what the model takes, or make this op take the whole range."


def _may_be_for_the_values(graph: Graph, node_id: str) -> bool:
    """Whether other values of the same inputs could get past an op: it takes indexes or sizes that come from them."""
    valued: set[str] = set()
    sized: set[str] = set()
    indexes: set[str] = set()
    has_branched = False
    for node in (it for it in graph.nodes if "/" not in it.id):
        stem, is_fed = op_stem(node.target), not valued.isdisjoint(node.inputs)
        if has_branched or not sized.isdisjoint(node.inputs) or (is_fed and stem in _SIZES_FROM_VALUES):
            sized.add(node.id)
        if node.id == node_id:
            return node.id in sized or not indexes.isdisjoint(node.inputs)
        if node.role == "input" or (is_fed and stem not in ("sym_size", "sym_numel")):
            valued.add(node.id)
            values = (graph.values[it] for it in node.values)
            indexes.update(node.id for it in values if it.shape is not None and it.dtype.startswith(("int", "bool")))
        has_branched |= node.target == JUMP and is_fed
    return False


def _explained(stages: Stages, method: Method, attempt: Attempt) -> list[Finding]:
    graph, log = method.last, read_log((attempt.log or "").encode(errors="replace"))
    found = runtime_findings(Calls(stages, [method], is_bare=False), log.messages)[::-1]
    said = [it for it in found if it.kind not in ("other_build", "error_code")]
    if ended := [node for node in graph.nodes if attempt.why and node.instruction == attempt.instruction is not None]:
        why = next((it.text.partition(". It ")[0].partition(": ")[2].rstrip(".") for it in said), "")
        text = f"Instruction {attempt.instruction}, {ended[0].target}, ended the process with {attempt.why}"
        advice = "Use other ops, dtypes or arguments in its place."
        return [stages.finding("crash", f"{text}{why and f': {why}'}.", advice, graph, [ended[0].id])]
    last_words = (attempt.log or "").strip().rpartition("\n")[2][:300].rstrip(".")
    text = f"The runtime ended the process with {attempt.why}" if attempt.why else "The runtime failed"
    return said or [stages.finding("crash", f"{text}{last_words and f', saying: {last_words}'}.", None, graph, [])]


class Tried:
    """One method's trial run, judged."""

    def __init__(self, stages: Stages, method: Method, trial: TrialRun) -> None:
        self.method, self.runtime = method, trial.runtime
        self.findings: list[Finding] = []
        self.ran = [it.inputs for it in trial.attempts if it.status == "runs"]
        self.failed: list[str] = []
        self.untried = [it for it in trial.attempts if it.status == "untried"]
        self.excused: list[str] = []
        """The inputs on which it failed, and that only fromnode made up, each with its place."""
        self._has_open_bound = False
        """Whether such inputs were of a size that the script declares, which then is not known to work."""
        self._has_made_up = any(it.made_up for it in trial.attempts[1:] if it.status == "runs")
        for attempt in (it for it in trial.attempts if it.status == "fails"):
            self._judge(attempt, _explained(stages, method, attempt))

    def _judge(self, attempt: Attempt, findings: list[Finding]) -> None:
        by_chance = all(
            it.kind not in _WHATEVER_THE_VALUES
            and any(_may_be_for_the_values(self.method.last, at.node) for at in it.nodes)
            for it in findings
        )
        if attempt.made_up == "sizes" or (attempt.made_up and by_chance):
            self.excused.append(attempt.inputs + _at(findings[0]))
            self._has_open_bound |= attempt.made_up == "values"
            return
        self.failed.append(attempt.inputs)
        for finding in findings:
            if self.ran and attempt.made_up:
                finding.text, finding.advice = f"On {attempt.inputs}: {finding.text}", _AT_A_BOUND
            finding.method, finding.program = self.method.name, self.method.file
            if not any((it.kind, it.nodes) == (finding.kind, finding.nodes) for it in self.findings):
                self.findings.append(finding)

    @property
    def is_sound(self) -> bool:
        return bool(self.ran) and not self.failed and not self.untried and not self._has_open_bound

    def outcome(self) -> str:
        """As words that follow the method's name."""
        parts = [f"fails on {listed(self.failed)}"] * bool(self.failed)
        parts += [f"runs on {listed(self.ran)}{' (with made-up values)' * self._has_made_up}"] * bool(self.ran)
        if self.ran and in_control_flow(self.method.last):
            parts.append("has branches or loops, and ran only those that these inputs take")
        for why, its in groupby(self.untried, lambda it: it.why):
            inputs = f" on {listed([it.inputs for it in its])}" if self.ran or self.failed else ""
            parts.append(f"was not tried{inputs}, since {why}")
        if self.excused:
            parts.append(
                f"failed on {listed(self.excused)}, where made-up inputs do not count, so try real ones of that size"
            )
        return "; it ".join(parts)


def tried_methods(stages: Stages, methods: Sequence[Method]) -> list[Tried]:
    trials = ((it, it.last.program and it.last.program.trial) for it in methods)
    return [Tried(stages, method, trial) for method, trial in trials if trial]


def _at(finding: Finding) -> str:
    return f" at {place_text(finding.lines[0])}" if len(finding.lines) == 1 else ""


def _outcomes(tried: Sequence[Tried]) -> Iterator[str]:
    alike: dict[str, list[str]] = {}
    for one in sorted(tried, key=lambda it: (not it.failed, it.is_sound)):
        alike.setdefault(one.outcome(), []).append(one.method.label)
    for outcome, labels in alike.items():
        yield f"{'Each of ' * (len(labels) > 1)}{listed(labels)} {outcome}."


def _of_trials(tried: Sequence[Tried], foreseen: str) -> Verdict:
    outcomes = f"{' '.join(_outcomes(tried))} The runtime was the exporting machine's ({tried[0].runtime})."
    if failing := [it for it in tried if it.failed]:
        return Verdict(status="fails", text=f"It fails{_at(failing[0].findings[0])}. {outcomes}")
    if not all(it.is_sound for it in tried):
        lead = "It was only partly tried" if any(it.ran for it in tried) else "It was not tried"
        static = f" Without a run, only {_STATIC}." * any(it.untried or not it.ran for it in tried)
        return Verdict(status="untried", text=f"{lead}.{foreseen} {outcomes}{static}")
    if foreseen:
        return Verdict(status="untried", text=f"It was only partly tried.{foreseen} {outcomes}")
    return Verdict(status="runs", text=f"It runs. {outcomes}")


def verdict_on(
    methods: Sequence[Method],
    tried: Sequence[Tried],
    stopped: Sequence[Finding],
    foreseen: Sequence[Finding],
    *,
    is_bare: bool,
) -> Verdict:
    """`stopped` kept the program from being made, and `foreseen` would keep it from running, by the static checks."""
    if stopped:
        lead = "ExecuTorch refuses to lower it" if is_bare else "The export fails"
        return Verdict(status="fails", text=f"{lead}{_at(stopped[0])}.")
    warning = f" The checks foresee that it will fail{_at(foreseen[0])}." if foreseen else ""
    if tried and len(tried) == len(methods):
        return _of_trials(tried, warning)
    if is_bare:
        checked = f"it lowers for XNNPACK, and {_STATIC}" if methods[0].program else "nothing is known of its kernels"
        text = f"It was not run. A .pt2 is not yet a program; {checked}."
    elif any(it.program for it in methods):
        text = f"It was not run. Only {_STATIC}."
    else:
        text = "It was not run. These files hold no .pte, so its kernels, size and memory were not checked."
        return Verdict(status="untried", text=text + warning)
    return Verdict(status="untried", text=f"{text}{warning} {_USE_RUN}.")
