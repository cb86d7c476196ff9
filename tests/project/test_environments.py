"""fromnode where it may not fork, and where there is no torch."""

import importlib.metadata

import psutil
import pytest

from fromnode.page.assets import STATIC
from fromnode_graphs.versions import untested_notice
from tests.support.archives import sample
from tests.support.preloading import OWN_IMPORT
from tests.support.scripts import python
from tests.support.server import Server


def test_worker_that_does_not_fork_makes_the_same_stage_and_ends_with_its_server(server, tmp_path):
    expected = server.get(server.lowered(sample("conv")), "/links", **{"from": "exported", "to": "edge"})
    with Server(tmp_path, "--workers", 1, env=OWN_IMPORT | {"FROMNODE_NO_FORK": "1"}) as own:
        parent = psutil.Process(own.process.pid)
        assert own.get(own.lowered(sample("conv")), "/links", **{"from": "exported", "to": "edge"}) == expected
        while not (workers := [it for it in parent.children() if it.status() != psutil.STATUS_ZOMBIE]):
            pass
        parent.kill()
        assert psutil.wait_procs(workers, timeout=30)[1] == []


@pytest.fixture
def no_torch(tmp_path):
    for name in ("torch", "executorch"):
        (tmp_path / f"{name}.py").write_text("raise OSError('a library is missing')")
    return {"PYTHONPATH": str(tmp_path)}


def test_what_is_recorded_opens_where_torch_cannot_be_imported(no_torch):
    def command(*words, **options):
        return python("-m", "fromnode", *words, env=no_torch, cwd=STATIC / "examples", **options)

    log = (STATIC / "examples/minilm.log").read_text()
    assert "self.word_embeddings(input_ids)" in command("explain", "minilm.fromnode", input=log).stdout
    assert "float32 embedding" in command("report", "minilm.fromnode").stdout
    assert "fromnode doctor" in command("trace", "conv_net.pt2", "edge:aten_convolution_default").stderr
    doctor = command("doctor")
    assert (doctor.returncode, "no   Lowering a .pt2: OSError: a library is missing" in doctor.stdout) == (1, True)


def test_doctor_knows_what_works_here():
    doctor = python("-m", "fromnode", "doctor", env=OWN_IMPORT)
    assert (doctor.returncode, doctor.stderr) == (0, "")
    assert importlib.metadata.version("executorch") in doctor.stdout and "yes  The XNNPACK backend" in doctor.stdout


def test_untested_pair_is_named():
    assert untested_notice({"torch": "2.13.0+cpu", "executorch": "1.4.1"}) is None
    assert "torch 2.15.0 with ExecuTorch 1.4.1" in untested_notice({"torch": "2.15.0", "executorch": "1.4.1"})
