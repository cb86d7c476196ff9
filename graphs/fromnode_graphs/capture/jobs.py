"""What a worker process does. Importing this module is what makes a worker warm."""

import logging
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from fromnode_graphs.capture.failures import explain
from fromnode_graphs.capture.load.operators import silenced
from fromnode_graphs.capture.load.rebuild import SavedProgram
from fromnode_graphs.capture.lowering import lower_saved
from fromnode_graphs.capture.recipe import Report, recipes
from fromnode_graphs.capture.recipes.program import proving
from fromnode_graphs.capture.shortcuts import quick_setup
from fromnode_graphs.derived import with_derived
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.kinds import PROGRAM, chosen_kind
from fromnode_graphs.provenance.places import Places
from fromnode_graphs.read.pte.files import unpacked
from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.graph import Graph

Result = TypeVar("Result")

_log = logging.getLogger(__name__)


def _explained(work: Callable[[], Result], graph: Graph) -> Result:
    try:
        with silenced(), quick_setup():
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


def make_stage(program: bytes, stage: str, report: Report) -> Graph:
    """Makes one stage from a serialized program. Every failure is raised as a FromnodeError."""
    # torch copies chains recursively, and its default limit ends at about 150 entries.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))
    report("Checking the program")
    text, shipped = unpacked(program)
    saved = SavedProgram(text)
    kind = chosen_kind(stage, {})
    shipped = shipped if kind.recipe == PROGRAM else None
    recipe = (proving(shipped) if shipped else recipes()[kind.recipe]).making(kind)
    graph = _explained(lambda: lower_saved(recipe, saved, report, is_proved=bool(shipped)), saved.graph)
    return with_derived(graph, Places([saved.graph, graph]))
