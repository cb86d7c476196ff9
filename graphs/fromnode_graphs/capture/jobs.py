"""What a worker process does. Importing this module is what makes a worker warm."""

import importlib
import logging
import sys

from fromnode_graphs.capture.lowering import Report, explain
from fromnode_graphs.capture.rebuild import SavedProgram
from fromnode_graphs.errors import FromnodeError
from fromnode_graphs.kinds import stage_kinds
from fromnode_graphs.schema import Document

_log = logging.getLogger(__name__)


def make_stage(program: bytes, stage: str, report: Report) -> Document:
    """Makes one stage from a serialized program. Every failure is raised as a FromnodeError."""
    # torch copies chains recursively, and its default limit ends at about 150 entries.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))
    report("Checking the program")
    saved = SavedProgram(program)
    module = importlib.import_module(f"fromnode_graphs.capture.stages.{stage_kinds()[stage].id}")
    try:
        document: Document = module.make(saved, report)
    except FromnodeError:
        raise
    except Exception as error:
        _log.debug("The %s stage failed", stage, exc_info=True)
        raise explain(error, saved.graph) from error
    return document
