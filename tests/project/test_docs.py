"""The manual's code runs, and its links lead somewhere."""

import os
import re
import subprocess
import sys
import webbrowser
from pathlib import Path

import nbformat
import pytest
import torch
from nbclient import NotebookClient
from playwright.sync_api import expect

from scripts.reference import reference
from tests.support.programs import Then, X

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "page", ["numbers.md", *(pytest.param(it, marks=pytest.mark.large) for it in ("pipeline.md", "backends.md"))]
)
def test_code_of_a_how_to_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(webbrowser, "open", lambda _: True)
    model = Then(torch.relu).eval()
    scope = {"model": model, "inputs": (X,), "program": torch.export.export(model, (X,))}
    torch.export.save(scope["program"], "model.pt2")
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert blocks
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for language, code in blocks:
        if language == "python":
            exec(code, scope)
        else:
            result = subprocess.run(
                ["sh", "-ec", code], env=os.environ | {"PATH": path}, capture_output=True, text=True
            )
            assert (result.returncode, result.stderr) == (0, ""), code


@pytest.mark.parametrize("short", [True, pytest.param(False, marks=pytest.mark.large)], ids=["short", "whole"])
def test_tutorial_runs_and_prints_what_it_shows(tmp_path, short):
    """The short form exports one layer with random weights, so the figures of its own recordings differ."""
    for folder in ("tests", "frontend"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "FROMNODE_NO_BROWSER": "1"}
    blocks = re.findall(r"```(sh|text)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    assert len(blocks) > 1
    for language, code in blocks:
        if language == "sh":
            if short:
                code = re.sub(r"^fromnode (run|tune) .*", r"PRELOAD_THIS=1 \g<0> --small", code, flags=re.MULTILINE)
                code = code.replace("fromnode tune", "fromnode tune --budget 1")
            result = subprocess.run(["sh", "-ec", code], env=env, cwd=tmp_path, capture_output=True, text=True)
            assert result.returncode == 0, result.stderr
        else:
            shown, printed = code, result.stdout
            if short and "examples/" not in result.args[-1]:
                shown, printed = (re.sub(r"[\d.]+(%| [KM]iB)", "FIGURE", text) for text in (shown, printed))
            assert [line for line in shown.splitlines() if line not in printed] == []


def test_reference_is_what_the_code_says():
    assert (ROOT / "docs/reference.md").read_text() == reference()


@pytest.mark.large
def test_notebook_runs_in_a_real_kernel_and_its_output_traces(new_page, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    notebook = NotebookClient(nbformat.read(ROOT / "docs/examples/notebook.ipynb", 4), timeout=300).execute()
    page = new_page()
    page.set_content(notebook.cells[-1].outputs[-1].data["text/html"])
    frame = page.frame_locator("iframe")
    frame.locator('[data-node="silu"]').click()
    expect(frame.locator(".curve.traced")).to_have_count(2)


def test_links_between_pages_resolve():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
