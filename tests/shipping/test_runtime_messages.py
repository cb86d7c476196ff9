"""Every message that the installed runtime can log while it loads or runs a program is accounted for."""

import platform
import re
import sys
from pathlib import Path

import pytest

from fromnode_graphs.findings.device.calls import Calls
from fromnode_graphs.findings.device.messages import runtime_findings
from fromnode_graphs.findings.methods import methods_of
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read.logs.log import read_log
from tests.support.runtime_messages import logged_formats
from tests.support.scripts import bundle_of, ran

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="It reads x86-64 ELF."
)

OUT_OF_REACH = Path(__file__).with_name("messages_out_of_reach.txt")
START = 60
TEXTS = {"operator %s.%s": "operator aten::add.out", "] %s": "] aten::add.out", "kernel '%s": "kernel 'aten::add.out"}
TEXTS |= {"Re-registering %s": "Re-registering aten::add.out"}


def filled(text, file):
    """As the runtime would log it."""
    for field, word in {"Program": "ET12", "FlatTensor": "FT01"}.items():
        text = text.replace("%.4s", word) if text.startswith(field) else text
    for field, words in TEXTS.items():
        text = text.replace(field, words)
    for field, value in {r"%[\dlhz]*[dui]": "1", r"%[\dlhz]*[xX]": "12", "%p": "0x10", "%f": "1.5"}.items():
        text = re.sub(field, value, text)
    return f"[{file}:1] " + re.sub(r"%[.*\d]*s", "Name", text)


def unknown(formats):
    listed = {line for line in OUT_OF_REACH.read_text().splitlines() if not line.startswith("#")}
    unlisted = (it for it in formats.items() if it[0].replace("\n", " ")[:START].strip() not in listed)
    return [text for text, file in unlisted if not read_log(filled(text, file).encode()).messages]


@pytest.fixture(scope="module")
def formats():
    return logged_formats()


def test_each_is_understood_or_listed_as_out_of_reach(formats):
    assert len(formats) > 300 and "external_data_map is null" in formats
    assert unknown(formats) == []


def test_one_that_a_release_adds_is_noticed():
    assert unknown({"Input %zu is upside down": "method.cpp"}) == ["Input %zu is upside down"]


def test_each_that_is_understood_gets_a_sentence_and_advice(formats):
    stages = Stages(bundle_of(ran("mixed").recording).graphs)
    calls = Calls(stages, methods_of(stages), is_bare=False)
    for text, file in formats.items():
        if messages := [it for it in read_log(filled(text, file).encode()).messages if it.form != "check"]:
            findings = runtime_findings(calls, messages)
            assert findings and all(it.text.endswith(".") and it.advice and "None" not in it.text for it in findings), (
                text
            )
