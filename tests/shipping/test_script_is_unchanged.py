"""Scripts that do unusual things do the same under `fromnode run`, and are recorded."""

import pytest

import fromnode
from tests.support.preloading import OWN_IMPORT
from tests.support.scripts import python

EXPORT = "import io, sys, torch; program = torch.export.export(torch.nn.ReLU(), (torch.ones(2),)); print('exported')\n"
PICKLES = """
import atexit, pickle
class Settings: pass
atexit.register(lambda: print(pickle.dumps(Settings())))
"""
LATE = """
print([name for name in ("executorch", "torchao") if name in sys.modules])
import logging; logging.basicConfig(level=logging.INFO, stream=sys.stdout, format="%(name)s")
from executorch.exir import to_edge
print(len(to_edge(program).to_executorch().buffer), type(sys.modules["executorch.exir"].__loader__))
"""
IN_A_LOOP = """
import gc, weakref, torch
from executorch.exir import to_edge

def ship(width):
    model = torch.nn.Linear(2, width)
    program = torch.export.export(model, (torch.ones(2),))
    program.module()(torch.ones(2))
    to_edge(program).to_executorch()
    return torch.multiprocessing.reductions.StorageWeakRef(model.weight.untyped_storage())

weights = [ship(width) for width in (2, 3, 4)]
gc.collect(); gc.collect()
print([it.expired() for it in weights[:-1]])
"""


def both_ways(folder, text, *how, **options):
    (folder / "ship.py").write_text(text)
    plain, watched = (python(*lead, *how, cwd=folder, **options) for lead in ([], ["-m", "fromnode", "run"]))
    assert (watched.returncode, watched.stdout) == (plain.returncode, plain.stdout), watched.stderr[-3000:]
    # The Triton of newer torches can end a process with a notice of its own.
    own = watched.stderr.partition("nanobind: leaked")[0]
    assert own.endswith("\n") and "fromnode: The recording is" in own
    return plain.stdout


@pytest.mark.parametrize(
    "ending",
    [
        "sys.stdout.close(); sys.stderr.close()",
        "sys.stdout = None",
        "class Log:\n    def write(self, text): pass\n"
        "    def flush(self): print('flushed', file=sys.__stdout__)\nsys.stdout = Log()",
    ],
    ids=["closed", "none", "replaced"],
)
def test_script_may_close_or_replace_its_streams(tmp_path, ending):
    assert both_ways(tmp_path, EXPORT + ending, "ship.py").startswith("exported")


def test_module_pickles_its_own_class_at_exit(tmp_path):
    (tmp_path / "ship.py").write_text(PICKLES)
    plain, watched = (python(*lead, "-m", "ship", cwd=tmp_path, env={}) for lead in ([], ["-m", "fromnode", "run"]))
    assert "Settings" in plain.stdout and watched.stdout == plain.stdout


def test_executorch_is_imported_only_when_the_script_imports_it(tmp_path):
    (tmp_path / "ship.py").write_text(EXPORT + LATE)
    result = python("-m", "fromnode", "run", "--measure", "ship.py", cwd=tmp_path, env=OWN_IMPORT)
    lines = result.stdout.splitlines()
    assert (lines[:2], lines[-1].endswith("SourceFileLoader'>")) == (["exported", "[]"], True), result.stderr[-3000:]
    (method,) = fromnode.report(tmp_path / "ship.fromnode").methods
    assert (method.kernels, method.measured.error) == (["aten::relu.out"], None)


def test_weights_of_a_model_that_the_script_is_done_with_are_freed(tmp_path):
    assert both_ways(tmp_path, IN_A_LOOP, "ship.py") == "[True, True]\n"
    assert len(fromnode.report(tmp_path / "ship.fromnode").programs) == 3
