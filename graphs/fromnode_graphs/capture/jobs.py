"""What a worker process does. Importing this module is what makes a worker warm."""

import importlib
import logging
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from fromnode_graphs.capture.lowering import Report, explain
from fromnode_graphs.capture.rebuild import SavedProgram
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.kinds import stage_kinds
from fromnode_graphs.schema import Document, Graph

_log = logging.getLogger(__name__)


def _explained(work: Callable[[], Document], graph: Graph) -> Document:
    try:
        return work()
    except FromnodeError:
        raise
    except Exception as error:
        _log.debug("The job failed", exc_info=True)
        raise explain(error, graph) from error


def run_job(job: Mapping[str, str], folder: Path, report: Report) -> Document:
    """A stage, from the program in the folder, or an accuracy report, from whole files."""
    if "stage" in job:
        return make_stage((folder / "input").read_bytes(), job["stage"], report)
    from fromnode_graphs.capture.accuracy.compare import ModelFile, compare_files

    files = [ModelFile.read(Path(job[name]), job[f"{name}_id"]) for name in ("first", "second") if name in job]
    inputs = job.get("inputs", "example")
    return _explained(lambda: compare_files(files, inputs, report), files[0].saved.graph)


def make_stage(program: bytes, stage: str, report: Report) -> Document:
    """Makes one stage from a serialized program. Every failure is raised as a FromnodeError."""
    # torch copies chains recursively, and its default limit ends at about 150 entries.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))
    report("Checking the program")
    saved = SavedProgram(program)
    module = importlib.import_module(f"fromnode_graphs.capture.stages.{stage_kinds()[stage].id}")
    return _explained(lambda: module.make(saved, report), saved.graph)
