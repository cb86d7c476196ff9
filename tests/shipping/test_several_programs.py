"""A script that writes several .pte files is answered about each of them, by its name."""

import json
import sys

import pytest
import torch

import fromnode
from fromnode_graphs.errors import BadInputError
from tests.support import commands
from tests.support.project import recorded_project
from tests.support.release import released
from tests.support.scripts import python

LOOK_UP = """
import sys, torch
from executorch.runtime import Runtime
Runtime.get().load_program(sys.argv[1]).load_method("forward").execute([torch.tensor([1, 2, int(sys.argv[2])])])
"""
ALIKE = """
import os, torch
from executorch.exir import to_edge

class Encoder(torch.nn.Embedding):
    def forward(self, x):
        return super().forward(x).relu()

class Decoder(torch.nn.Embedding):
    def forward(self, x):
        return super().forward(x).sigmoid()

for name, model in {"encoder": Encoder(8, 4), "decoder": Decoder(100, 4), "other/decoder": Decoder(100, 4)}.items():
    os.makedirs("other", exist_ok=True)
    with open("partial", "wb") as file:
        to_edge(torch.export.export(model, (torch.tensor([1, 2, 3]),))).to_executorch().write_to_file(file)
    os.replace("partial", f"{name}.pte")
"""


@pytest.fixture(scope="module")
def alike(tmp_path_factory):
    """Three programs that begin with the same instruction."""
    folder = tmp_path_factory.mktemp("alike")
    (folder / "ship.py").write_text(ALIKE)
    (folder / "look_up.py").write_text(LOOK_UP)
    result = python("-m", "fromnode", "run", "ship.py", cwd=folder)
    assert f"of encoder.pte, {folder.name}/decoder.pte and other/decoder.pte.\n" in result.stderr, result.stderr
    return folder


def test_each_is_reported_and_held_to_the_budgets():
    project = recorded_project()
    sizes = {name: (project / name).stat().st_size for name in ("decoder.pte", "encoder.pte")}
    budget = min(sizes.values()) - 1
    result = commands.fromnode("report", "export.fromnode", "--json", "--max-size", budget, cwd=project)
    report = json.loads(result.stdout)
    assert {it["name"]: it["pte_bytes"] for it in report["programs"]} == sizes
    assert [(it["program"], it["name"]) for it in report["methods"]] == [(name, "forward") for name in sizes]
    over = [
        f"Over budget: the size of {name} is {size:,}, and --max-size allows {budget:,}."
        for name, size in sizes.items()
    ]
    assert (result.returncode, result.stderr.splitlines()) == (1, over)
    text = commands.fromnode("report", "export.fromnode", cwd=project).stdout
    assert all(f"{name}: forward: " in text and f"{name} is " in text for name in sizes)


def test_recording_with_one_of_them_is_about_that_one_alone():
    project = recorded_project()
    report = fromnode.report(project / "export.fromnode", project / "encoder.pte")
    assert (report.programs, len(report.methods)) == (None, 1)
    assert {row.line.file for row in report.sizes.by_line if row.line} == {"users/a.py"}


def explained(folder, pte, index):
    log = python("look_up.py", pte, index, cwd=folder).stderr
    findings = fromnode.explain(folder / "ship.fromnode", text=log).findings
    return {it.program.removeprefix(f"{folder.name}/"): (it.text, [line.line for line in it.lines]) for it in findings}


def test_log_is_explained_by_the_program_that_it_fits(alike):
    ((name, (text, lines)),) = explained(alike, "encoder.pte", 50).items()
    assert (name, lines, "alike" in text) == ("encoder.pte", [7], False)


def test_log_that_fits_several_names_each(alike):
    found = explained(alike, "decoder.pte", 500)
    assert {name: lines for name, (_, lines) in found.items()} == {"decoder.pte": [11], "other/decoder.pte": [11]}
    assert all("decoder.pte alike" in text for text, _ in found.values())


def test_instruction_that_several_have_needs_its_program(alike):
    unsaid = commands.fromnode("trace", "ship.fromnode", "0:0", cwd=alike)
    assert (unsaid.returncode, "'encoder.pte: forward'" in unsaid.stderr) == (2, True)
    assert (
        "ship.py:7" in commands.fromnode("trace", "ship.fromnode", "0:0", "--method", "encoder.pte", cwd=alike).stdout
    )


@pytest.mark.parametrize(
    "how",
    [
        "threading.Thread(target=ship, args=('late',)).start()",
        "pool = concurrent.futures.ThreadPoolExecutor(); pool.submit(ship, 'late').result()",
    ],
    ids=["thread", "pool"],
)
def test_export_on_a_second_thread_is_recorded(tmp_path, how):
    lines = [
        "import concurrent.futures, pathlib, threading, torch; from executorch.exir import to_edge",
        "def ship(name):",
        "    program = torch.export.export(torch.nn.Linear(2, len(name)), (torch.ones(2),))",
        "    pathlib.Path(f'{name}.pte').write_bytes(to_edge(program).to_executorch().buffer)",
        f"ship('early'); {how}",
    ]
    (tmp_path / "ship.py").write_text("\n".join(lines))
    python("-m", "fromnode", "run", "ship.py", cwd=tmp_path, timeout=300)
    assert [it.name for it in fromnode.report(tmp_path / "ship.fromnode").programs] == ["late.pte", "early.pte"]


def test_export_in_a_subprocess_is_named_as_the_cause_of_an_empty_recording(tmp_path):
    (tmp_path / "ship.py").write_text(f"import subprocess; subprocess.run([{sys.executable!r}, '-c', 'import torch'])")
    result = commands.fromnode("run", "ship.py", cwd=tmp_path)
    assert "Nothing was recorded. The script ran other processes" in result.stderr


@pytest.mark.parametrize(
    ("target", "call"),
    [
        pytest.param("AOTInductor", "torch._inductor.aoti_compile_and_package(program)", marks=pytest.mark.large),
        ("ONNX", "torch.onnx.export(program, f='model.onnx', verbose=False)"),
    ],
)
def test_script_for_another_target_is_told_that_it_is_not_analysed(tmp_path, target, call):
    (tmp_path / "ship.py").write_text(
        f"import torch\nprogram = torch.export.export(torch.nn.ReLU(), (torch.ones(2),))\n{call}"
    )
    sentence = f"compiles for {target}, which fromnode does not analyse"
    result = python("-m", "fromnode", "run", "ship.py", cwd=tmp_path)
    assert (result.returncode, sentence in result.stderr) == (0, True), result.stderr[-3000:]
    report = commands.fromnode("report", "ship.fromnode", cwd=tmp_path).stdout
    assert sentence in report and "No findings" not in report


def test_log_is_held_to_the_program_that_it_fits(alike):
    logs = [python(alike / "look_up.py", alike / f"{it}.pte", 500).stderr for it in ("encoder", "other/decoder")]
    both = fromnode.explain(alike / "ship.fromnode", text="".join(logs)).findings
    assert {it.program for it in both} >= {"encoder.pte", "other/decoder.pte"}
    torch.export.save(torch.export.export(torch.nn.Embedding(100, 4), (torch.tensor([1]),)), alike / "decoder.pt2")
    assert [it.kind for it in fromnode.explain(alike / "decoder.pt2", text=logs[0]).findings] == ["other_build"]


def test_two_recordings_are_not_answered_as_if_they_were_one():
    builds = [released() / f"{name}-a.fromnode" for name in ("slope", "portable_slope")]
    assert [it.name for it in fromnode.report(*builds).programs] == ["old", "new"]
    with pytest.raises(BadInputError, match="two exports side by side"):
        fromnode.explain(*builds, text="KernelCall failed at instruction 0:0 in operator aten::relu.out: 0x12")
