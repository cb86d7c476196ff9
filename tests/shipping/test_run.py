"""`fromnode run` changes nothing of what a script does, and records what ExecuTorch says that it made."""

import hashlib
import re

import pytest

from fromnode_graphs.findings.report import make_report
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.programs import stage_states
from tests.support.preloading import OWN_IMPORT
from tests.support.release import released
from tests.support.scripts import SCRIPTS, bundle_of, python, ran, stock

SMALL = [("mixed",), ("branches",)]
REAL = [
    pytest.param(it, marks=pytest.mark.large) for it in [("minilm", "--small"), ("minilm",), ("resnet",), ("llama",)]
]


@pytest.mark.parametrize("script", [*SMALL, *REAL], ids=" ".join)
def test_figures_and_file_equal_executorchs_and_every_call_has_a_line(script):
    run, (pte, figures) = ran(*script), stock(*script)
    assert run.pte.read_bytes() == pte.read_bytes()
    for files in ([run.recording], [pte, *run.data, run.recording]):
        bundle = bundle_of(*files)
        report = make_report(bundle.graphs)
        assert (
            {it.name: it.model_dump(exclude_none=True, exclude={"trial", "memory_bytes"}) for it in report.methods},
            report.pte_bytes,
        ) == (
            figures,
            pte.stat().st_size,
        )
    stages = Stages(bundle.graphs)
    for graph in filter(lambda graph: graph.program, bundle.graphs):
        calls = [node for node in graph.nodes if node.instruction is not None]
        assert [node.instruction for node in calls] == list(range(figures[graph.method]["instructions"]))
        # torch itself adds the read of an input's dynamic size, and gives it no real line.
        lineless = [(node.target, *node.inputs) for node in calls if not stages.lines(graph, node.id)]
        assert [it for it in lineless if not re.fullmatch(r"aten::sym_size\.int input_\d+", " ".join(it))] == []

    sizes = report.sizes
    assert sizes.total == sum(path.stat().st_size for path in (pte, *run.data))
    for table in (sizes.by_weight, sizes.by_module, sizes.by_line, sizes.by_dtype, sizes.by_delegate):
        assert sum(row.bytes for row in table) == sizes.total and min(row.bytes for row in table) > 0
    # What is not accounted for is alignment: at most 128 bytes for each piece.
    pieces = sum(len(graph.program.stored) + 4 for graph in bundle.graphs if graph.program)
    assert sum(row.bytes for row in sizes.by_weight if "padding" in row.name) <= 128 * pieces

    alone = make_report(bundle_of(pte).graphs)
    assert {it.name: it.model_dump(exclude_none=True) for it in alone.methods} == {
        name: {key: value for key, value in it.items() if key != "delegated_ops"} for name, it in figures.items()
    }


def test_each_milestone_is_a_stage():
    bundle = bundle_of(ran("minilm", "--small").recording)
    assert list(bundle.titles) == ["exported", "quantized", "edge", "delegated", "final", "program"]
    assert {"prepare_pt2e", "convert_pt2e"} <= {step.title for step in bundle.graphs[1].steps}


@pytest.mark.large
def test_each_method_keeps_its_name():
    states = stage_states(bundle_of(ran("llama", "--small").recording))
    titles = ["Exported", "Edge", "Delegated", "Final", "Program"]
    assert [(it.method, it.title) for it in states] == [(name, it) for name in ("prefill", "decode") for it in titles]


def test_recording_holds_the_hash_of_its_source_and_no_weights():
    (recorded,) = bundle_of(ran("mixed").recording).sources.recorded.items()
    digest = hashlib.sha256((SCRIPTS / "mixed.py").read_bytes()).hexdigest()
    assert (recorded[0], recorded[1].digest) == ("tests/scripts/mixed.py", digest)
    large = ran("minilm", "--small")
    assert large.recording.stat().st_size < large.pte.stat().st_size / 10


TALKATIVE = """
import atexit, os, sys
import sibling
print(__name__, __file__, sys.argv, sys.path[0], sibling.NAME, "torch" in sys.modules)
print("to stderr", file=sys.stderr)
os.chdir("/")
atexit.register(print, "at exit")
{}
"""


@pytest.mark.parametrize("ending", ["", "sys.exit(7)", "sys.exit('why')", "1 / 0", "def broken(:"])
@pytest.mark.parametrize("how", [["talk.py"], ["-m", "talk"]], ids=" ".join)
def test_script_sees_and_prints_what_it_would_under_python(tmp_path, how, ending):
    (tmp_path / "talk.py").write_text(TALKATIVE.format(ending))
    (tmp_path / "sibling.py").write_text("NAME = 'sibling'")
    words = [*how, "-o", "x", "--no-b", "--help"]
    plain, watched = (python(*lead, *words, env=OWN_IMPORT, cwd=tmp_path) for lead in ([], ["-m", "fromnode", "run"]))
    assert (watched.returncode, watched.stdout) == (plain.returncode, plain.stdout)
    assert (
        watched.stderr
        == plain.stderr + "fromnode: The script never exported or loaded a program, so nothing was recorded.\n"
    )


def test_script_imports_torch_itself_and_is_recorded_from_a_loaded_file(tmp_path):
    lines = [
        "import os; os.environ['OMP_NUM_THREADS'] = '1'",
        "from torch.export import load; import torch; from executorch.exir import to_edge",
        f"program = load({str(ran('mixed').pte.with_suffix('.pt2'))!r})",
        "print(torch.get_num_threads(), program.module()(torch.arange(3)).shape); os.chdir('/')",
        "to_edge(program).to_executorch()",
    ]
    (tmp_path / "load.py").write_text("\n".join(lines))
    result = python("-m", "fromnode", "run", "load.py", env=OWN_IMPORT, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "1 torch.Size([3, 4])\n"), result.stderr
    # Running the module once is a dead end, and no part of the way to the .pte.
    assert list(bundle_of(tmp_path / "load.fromnode").titles) == ["exported", "edge", "final", "program"]


@pytest.mark.parametrize(
    ("words", "sentence"),
    [
        (["nothing.py"], "no file"),
        (["-o", "no/folder", SCRIPTS / "mixed.py"], "Cannot write"),
        (["-o", "mixed.pte", SCRIPTS / "mixed.py"], "ends like a model"),
        (["-o", "notes", SCRIPTS / "mixed.py"], "is not a recording"),
    ],
)
def test_what_cannot_work_is_refused_before_the_script_runs(tmp_path, words, sentence):
    (tmp_path / "notes").write_text("mine")
    result = python("-m", "fromnode", "run", *words, env={}, cwd=tmp_path)
    assert (result.returncode, sentence in result.stderr) == (2, True)


def test_recording_replaces_an_older_one_but_not_what_the_script_wrote_there(tmp_path):
    lines = ["import torch", "torch.export.export(torch.nn.ReLU(), (torch.ones(2),))", "open('out', 'w').write('mine')"]
    (tmp_path / "write.py").write_text("\n".join(lines))
    (tmp_path / "out").write_bytes((released() / "export.fromnode").read_bytes())
    result = python("-m", "fromnode", "run", "-o", "out", "write.py", cwd=tmp_path)
    assert (result.returncode, (tmp_path / "out").read_bytes()) == (0, b"mine")
    assert list(bundle_of(tmp_path / "out-2.fromnode").titles) == ["exported"] and "out-2.fromnode" in result.stderr


@pytest.mark.large
def test_executorchs_own_export_llm_is_recorded(tmp_path):
    (tmp_path / "params.json").write_text('{"dim": 64, "n_heads": 4, "n_layers": 2, "vocab_size": 512}')
    options = ["++base.params=params.json", "++model.use_kv_cache=True", "++backend.xnnpack.enabled=True"]
    module = ["-m", "executorch.extension.llm.export.export_llm"]
    result = python("-m", "fromnode", "run", *module, *options, "++export.output_name=m.pte", cwd=tmp_path)
    assert result.returncode == 0, result.stderr[-3000:]
    bundle = bundle_of(tmp_path / "export_llm.fromnode", tmp_path / "m.pte")
    stages, program = Stages(bundle.graphs), bundle.graphs[-1]
    assert len(stages.with_ancestors(program)) == len(bundle.graphs)
    lineless = [it for it in program.nodes if it.instruction is not None and not stages.lines(program, it.id)]
    # torch itself adds the read of the prompt's length, and gives it no real line.
    assert [(it.target, it.inputs) for it in lineless] == [("aten::sym_size.int", ["input_0"])]
