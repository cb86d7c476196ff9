"""How flags and their variables are read."""

import json

import pytest

from fromnode import __version__, cli
from tests.support.files import SAMPLES

RECORDING = str(SAMPLES / "recording-1.fromnode")


@pytest.mark.parametrize(
    ("words", "variables", "as_json"),
    [
        (["--json", RECORDING, "--worker-seconds=9", "--output", "a.html"], {}, True),
        (["-o", "a.html", "--", RECORDING], {"FROMNODE_JSON": "anything"}, True),
        ([RECORDING], {"FROMNODE_OUTPUT": "a.html", "FROMNODE_JSON": "No", "FROMNODE_WORKER_GIB": ""}, False),
        ([RECORDING, "-oa.html"], {"FROMNODE_OUTPUT": "b.html"}, False),
    ],
)
def test_flags_are_mixed_or_set_by_variables(words, variables, as_json, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert cli.main(["export", *words]) == 0
    printed = capsys.readouterr().out.strip()
    assert (json.loads(printed)["output"] if as_json else printed) == "a.html"
    assert [path.name for path in tmp_path.iterdir()] == ["a.html"]


def test_stages_of_the_variable_come_before_those_of_the_flag(monkeypatch, capsys):
    monkeypatch.setenv("FROMNODE_STAGE", "memory,passes")
    assert cli.main(["check", RECORDING, "--stage", "inductor"]) == 2
    assert "No stage 'memory' can be made" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "code", "printed"),
    [
        (["--version"], 0, f"fromnode {__version__}"),
        (["worker", "-h"], 0, "FROMNODE_SOME_FLAG"),
        (["--port", "70000"], 2, "--port"),
        (["--worker-gib", "nan"], 2, "--worker-gib"),
        (["--public-url", "tools.example"], 2, "not an address"),
        (["trace", "--worker-second", "1", "a", "b"], 2, "--worker-seconds"),
        (["trace", "only-a-file"], 2, "NODE"),
    ],
)
def test_help_and_misuse_end_the_process(words, code, printed, capsys):
    with pytest.raises(SystemExit) as ending:
        cli.main(words)
    assert (ending.value.code, printed in capsys.readouterr()[bool(code)]) == (code, True)
