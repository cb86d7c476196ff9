"""Two builds that differ by one known edit. The totals are checked against ExecuTorch's own figures."""

import importlib.util
import json
import random
import re
from typing import NamedTuple

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.devtools.backend_debug import get_delegation_info
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from markdown_it import MarkdownIt
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

import fromnode
from fromnode.cli import main
from fromnode_graphs.errors import BadInputError
from tests.support.scripts import SCRIPTS, python
from tests.support.sharing import new_folder
from tests.support.trials import Net, lowered, tried

SOURCE = """\
import torch
from torch import nn
{gap}
class Block(nn.Module):
    def __init__(self, width, inner):
        super().__init__()
        self.up, self.down = nn.Linear(width, inner), nn.Linear(inner, width)
{gap}
    def forward(self, x):
        hidden = self.up(x){comment}
        return x + self.down(hidden.relu())

class Gate(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.mix = nn.Linear(width, width)

    def forward(self, x):
        return x * self.mix(x).sigmoid()

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([{layers}])
        self.head = nn.Linear(32, 8)

    def forward(self, x):
{gap}
        for layer in self.layers:
            x = layer(x)
        return self.head(x.{last}())
"""


class Recipe(NamedTuple):
    layers: tuple = ("Block(32, 64)", "Block(32, 64)")
    last: str = "tanh"
    bound: int = 8
    quantized: str = ""
    gap: int = 0
    file: str = "model.py"
    comment: str = ""


class Build(NamedTuple):
    recording: object
    pte: object
    figures: dict


def saved(run, manager):
    folder = new_folder()
    (folder / "model.pte").write_bytes(manager.buffer)
    return run.save(folder / "model.fromnode"), folder / "model.pte"


def build(recipe):
    path = new_folder() / recipe.file
    gap = "# a remark\n" * recipe.gap
    path.write_text(SOURCE.format(gap=gap, layers=", ".join(recipe.layers), last=recipe.last, comment=recipe.comment))
    spec = importlib.util.spec_from_file_location("edited", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    torch.manual_seed(0)
    inputs, sizes = (torch.randn(4, 32),), ({0: torch.export.Dim("rows", min=2, max=recipe.bound)},)
    with fromnode.record() as run:
        program = torch.export.export(module.Model().eval(), inputs, dynamic_shapes=sizes)
        if recipe.quantized:
            quantizer = XNNPACKQuantizer().set_module_name(recipe.quantized, get_symmetric_quantization_config())
            observed = prepare_pt2e(program.module(), quantizer)
            observed(*inputs)
            program = torch.export.export(convert_pt2e(observed), inputs, dynamic_shapes=sizes)
        edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
        partitions = get_delegation_info(edge.exported_program().graph_module).num_delegated_subgraphs
        manager = edge.to_executorch()
    arena = sum(manager.executorch_program.execution_plan[0].non_const_buffer_sizes)
    return Build(
        *saved(run, manager), {"pte_bytes": len(manager.buffer), "arena_bytes": arena, "partitions": partitions}
    )


def recorded(model, *inputs, **options):
    with fromnode.record() as run:
        manager = lowered(model, *inputs, **options)
    return saved(run, manager)[0]


def edited(edit, rng):
    """The two recipes, and the kind, module and words of the change."""
    layers = [rng.choice(["Block(32, 64)", "Block(32, 48)"]) for _ in range(rng.randint(2, 4))]
    at, old = rng.randrange(len(layers)), Recipe(tuple(layers))
    with_gate = old._replace(layers=(*layers[:at], "Gate(32)", *layers[at:]))
    wider = old._replace(layers=(*layers[:at], "Block(32, 256)", *layers[at + 1 :]))
    op, bound = rng.choice(["erf", "sigmoid", "sinh"]), rng.choice([64, 512])
    return {
        "add": (old, with_gate, "added", f"layers.{at}", "added linear, sigmoid and mul"),
        "remove": (with_gate, old, "removed", f"layers.{at}", "removed linear, sigmoid and mul"),
        "widen": (old, wider, "changed", f"layers.{at}.up", "to float32[256, 32]"),
        "requantize": (
            old,
            old._replace(quantized=f"layers.{at}.up"),
            "lowered",
            f"layers.{at}.up",
            "from float32 to qint8",
        ),
        "swap": (old, old._replace(last=op), "replaced", "", f"tanh became {op}"),
        "bound": (old, old._replace(bound=bound), "changed", "", f"the bound of rows went from 8 to {bound}"),
    }[edit]


def assert_adds_up(diff):
    for total, part in (("pte_bytes", "pte_bytes"), ("arena_bytes", "peak_bytes"), ("outside_ops", "outside_ops")):
        old, new = getattr(diff.totals, total)
        assert sum(getattr(it, part) for it in diff.changes) == new - old


@pytest.mark.parametrize("seed", [0, *(pytest.param(it, marks=pytest.mark.large) for it in range(1, 10))])
@pytest.mark.parametrize("edit", ["add", "remove", "widen", "requantize", "swap", "bound"])
def test_one_known_edit_is_the_top_change(edit, seed):
    rng = random.Random(f"{edit} {seed}")
    before, after, kind, module, words = edited(edit, rng)
    old, new = build(before), build(after._replace(gap=rng.randint(1, 9), file=rng.choice(["model.py", "net.py"])))
    diff = fromnode.diff(old.recording, new.recording)
    top = diff.changes[0]
    assert (top.kind, top.module, words in top.text) == (kind, module, True), top.text
    assert {name: getattr(diff.totals, name) for name in old.figures} == {
        name: (old.figures[name], new.figures[name]) for name in old.figures
    }
    assert_adds_up(diff)
    edits = [it for it in diff.changes if it.kind in ("added", "removed", "replaced", "changed")]
    assert len(edits) == {"widen": 2, "requantize": 0}.get(edit, 1)
    if edit == "add":
        assert (top.pte_bytes, top.lines[0].code) == (4 * 33 * 32, "return x * self.mix(x).sigmoid()")
    if edit == "remove":
        assert (top.lines[0].file, top.lines[0].line) == ("model.py", 19)
    if edit == "requantize":
        assert top.parts_at == "convert_pt2e"


@pytest.fixture(scope="module")
def plain():
    return build(Recipe())


@pytest.fixture(scope="module")
def wider():
    return build(Recipe(layers=("Block(32, 128)", "Block(32, 128)"), comment="  # wider", last="erf"))


def test_comments_and_a_new_file_name_are_no_change(plain):
    diff = fromnode.diff(plain.recording, build(Recipe(gap=5, comment="  # up", file="net.py")).recording)
    assert (diff.summary, diff.changes, diff.new_findings, diff.gone_findings, diff.notes) == (
        "No change.",
        [],
        [],
        [],
        [],
    )


def test_layers_that_changed_alike_are_one_row(plain, wider):
    top = fromnode.diff(plain.recording, wider.recording).changes[0]
    assert (top.module, top.modules, top.pte_bytes) == ("layers.*.up", ["layers.0.up", "layers.1.up"], 2 * 4 * 64 * 33)


def test_an_op_that_left_the_backend_comes_with_its_reason(plain, wider):
    diff = fromnode.diff(plain.recording, wider.recording)
    (swap,) = (it for it in diff.changes if it.kind == "replaced")
    assert (swap.outside_ops, "erf left the backend" in swap.text, "XNNPACK" in swap.reason) == (1, True, True)
    assert diff.kernels.added == ["aten::erf.out"]
    assert [it.kind for it in diff.new_findings] == ["unquantized_weight", "partition_break"]
    assert [it.text for it in fromnode.diff(wider.recording, plain.recording).gone_findings] == [
        it.text for it in diff.new_findings
    ]


def test_an_argument_says_from_what_to_what():
    old, new = (
        recorded(Net(lambda _, a, b, at=at: torch.cat([a, b, (a, b)[at]])), torch.ones(2), torch.ones(2))
        for at in (0, 1)
    )
    (change,) = (it for it in fromnode.diff(old, new).changes if it.kind == "changed")
    assert change.text == "cat: tensors went from [inputs_0, inputs_1, inputs_0] to [inputs_0, inputs_1, inputs_1]"


def test_the_same_source_with_another_result_names_the_partitioner():
    model = Net(lambda _, x: x.sigmoid().erf())
    old, new = (recorded(model, torch.ones(4), xnnpack=it) for it in (True, False))
    top = fromnode.diff(old, new).changes[0]
    assert (top.kind, top.text, top.parts_at) == ("lowered", "sigmoid left the backend", "the partitioner")


def test_bare_programs_and_a_program_beside_a_recording(plain, wider):
    for old, new in (
        (plain.pte, wider.pte),
        (plain.recording, wider.pte),
        ([plain.recording, plain.pte], wider.recording),
    ):
        diff = fromnode.diff(old, new)
        assert diff.totals.pte_bytes == (plain.figures["pte_bytes"], wider.figures["pte_bytes"])
        assert sum(it.pte_bytes for it in diff.changes if it.kind != "rest") == 2 * 4 * 64 * 65
        assert_adds_up(diff)
    assert fromnode.diff(plain.recording, plain.pte).summary == "No change."


def test_unrelated_models_are_refused(plain):
    other = recorded(
        torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU(), torch.nn.MaxPool2d(2)), torch.ones(1, 3, 8, 8)
    )
    with pytest.raises(BadInputError, match="unrelated"):
        fromnode.diff(plain.recording, other)


def test_two_core_ml_builds_are_no_change():
    from executorch.backends.apple.coreml.partition import CoreMLPartitioner

    model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU())
    old, new = (recorded(model, torch.ones(1, 4), partitioners=[CoreMLPartitioner()]) for _ in range(2))
    assert old.with_suffix(".pte").read_bytes() != new.with_suffix(".pte").read_bytes()
    diff = fromnode.diff(old, new)
    assert (diff.summary, diff.changes, diff.notes) == ("No change.", [], [])


def test_the_route_the_command_and_the_function_give_one_document(plain, wider, server, capsys):
    files = [("file", (f"{at}.fromnode", it.recording.read_bytes())) for at, it in enumerate((plain, wider))]
    pair = server.http.post("/api/models", files=files).json()
    assert main(["diff", str(plain.recording), str(wider.recording), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == server.http.get(f"/api/models/{pair['id']}/diff").json()
    assert printed == json.loads(fromnode.diff(plain.recording, wider.recording).to_json())
    report = server.http.get(f"/api/models/{pair['id']}/report").json()
    assert [(it["name"], it["pte_bytes"]) for it in report["programs"]] == [
        ("old", plain.figures["pte_bytes"]),
        ("new", wider.figures["pte_bytes"]),
    ]


def test_budgets_on_growth_set_the_exit_code(plain, wider, capsys):
    def code(*flags, builds=(plain, wider)):
        return main(["diff", *(str(it.recording) for it in builds), *flags])

    growth = wider.figures["pte_bytes"] - plain.figures["pte_bytes"]
    share = 100 * growth / plain.figures["pte_bytes"]
    assert [
        code("--max-size-growth", it) for it in (str(growth), str(growth - 1), f"{share + 1}%", f"{share - 1}%")
    ] == [0, 1, 0, 1]
    assert [code("--max-partition-growth", it) for it in "01"] == [1, 0]
    assert code("--max-size-growth", "0", builds=(wider, plain)) == 0
    assert code("--max-time-growth", "5%") == 2
    assert "a --measure that succeeds, or an ETDump of each" in capsys.readouterr().err


def test_a_verdict_that_turns_to_fails_sets_the_exit_code(capsys):
    def script(order):
        lowered(Net(lambda _, x: x * torch.ones(3, 1, 1)), torch.ones(1, 3, 2, 2).to(memory_format=order))

    old, new = (
        str(tried(lambda it=it: script(it)).save(new_folder() / "it.fromnode"))
        for it in (torch.contiguous_format, torch.channels_last)
    )
    assert [main(["diff", *it]) for it in ((old, new), (new, old), (new, new))] == [1, 0, 0]
    assert capsys.readouterr().out.startswith("The new build fails.")


def test_names_and_code_stay_text_in_a_comment(capsys):
    name = "a|`<img src=x>`@someone **b**"
    old, new = (
        recorded(Net(lambda self, x: getattr(self, name)(x), **{name: torch.nn.Linear(4, it)}), torch.ones(4))
        for it in (4, 8)
    )
    assert main(["diff", str(old), str(new), "--markdown"]) == 0
    page = MarkdownIt("commonmark").enable("table").render(capsys.readouterr().out)
    outside_code = re.sub("<code>.*?</code>", "", page)
    assert "&lt;img src=x&gt;`@someone **b**</code>" in page
    assert not re.search("<img|@|<strong>b", outside_code)


def test_run_says_what_changed_since_the_last_run(tmp_path):
    script = (SCRIPTS / "mixed.py").read_text()
    words = "-m", "fromnode", "run", "--no-trial", "export.py", "model.pte"
    endings = []
    for text in (script, script.replace(".erf()", ".sinh()")):
        (tmp_path / "export.py").write_text(text)
        endings.append(python(*words, cwd=tmp_path).stderr.partition("Since the last run: ")[2])
    assert (endings[0], endings[1].startswith("1 change"), "erf became sinh" in endings[1]) == ("", True, True)


def test_measure_finds_the_slower_build_and_its_file(plain):
    slow = build(Recipe(layers=("Block(32, 64)", "Block(32, 16384)")))
    diff = fromnode.diff([plain.recording, plain.pte], [slow.recording, slow.pte], measure=True)
    (time,) = (it.time for it in diff.methods)
    assert time.ms == diff.totals.ms and "one thread of this machine" in time.source
    assert sum(it.ms or 0 for it in diff.changes) == pytest.approx(time.ms[1] - time.ms[0])
    (note,) = fromnode.diff(plain.recording, slow.recording, measure=True).notes
    assert (
        note == "forward was not timed, since the .pte of model.fromnode is not beside it; add it with --old or --new."
    )


def test_measure_finds_the_weights_beside_the_pte(tmp_path):
    def ship():
        config = ExecutorchBackendConfig(external_constants=True)
        manager = lowered(torch.nn.Sequential(torch.nn.Linear(8, 8)), torch.ones(2, 8), config=config)
        with (tmp_path / "model.pte").open("wb") as file:
            manager.write_to_file(file)
        manager.write_tensor_data_to_file(str(tmp_path))

    files = [tried(ship).save(tmp_path / "model.fromnode"), tmp_path / "model.pte"]
    assert fromnode.diff(files, files, measure=True).methods[0].time
    next(tmp_path.glob("*.ptd")).unlink()
    assert "needs its one .ptd" in fromnode.diff(files, files, measure=True).notes[0]


def test_finding_on_an_edited_line_is_neither_new_nor_gone():
    parts = {"a": torch.nn.Linear(8, 8), "b": torch.nn.Linear(8, 8)}
    old = recorded(Net(lambda net, x: net.b(net.a(x).erf()).relu(), **parts), torch.ones(2, 8), xnnpack=True)
    new = recorded(Net(lambda net, x: net.b(net.a(x).erf()).sigmoid(), **parts), torch.ones(2, 8), xnnpack=True)
    diff = fromnode.diff(old, new)
    assert fromnode.report(old).findings and (diff.new_findings, diff.gone_findings) == ([], [])


def test_quantization_is_not_put_on_a_later_pass(plain):
    top = fromnode.diff(plain.recording, build(Recipe(quantized="head")).recording).changes[0]
    assert top.module == "head" and top.parts_at in (None, "convert_pt2e")
