"""Reading a profile, beside ExecuTorch's Inspector: python -m benchmarks.profiles ETDUMP FILE ...

FILE is the dump's recording or ETRecord. The Inspector gets the ETRecord if there is one, and else the dump alone.
"""

import io
import os
import statistics
import sys
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

from executorch.devtools import Inspector

from benchmarks.shipping import cost
from fromnode_graphs.findings.stages import Stages
from fromnode_graphs.read.upload import find_members
from fromnode_graphs.timing.profile import make_profile
from tests.support.weightless import without_weights

RUNS = int(os.environ.get("RUNS", 3))
INSPECT = "from executorch.devtools import Inspector; Inspector(**{given!r}).to_dataframe()"


def cpu_seconds(work: Callable[[], object]) -> float:
    """The Inspector starts flatc, so children count."""
    before, started = os.times(), time.process_time()
    work()
    return time.process_time() - started + sum(os.times()[2:4]) - sum(before[2:4])


def compare(what: str, ours: Callable[[], float], theirs: Callable[[], float]) -> None:
    mine, inspector = (statistics.median(side() for _ in range(RUNS)) for side in (ours, theirs))
    print(f"{what}: {mine:.2f} s of CPU beside {inspector:.2f}: {inspector / mine:.1f} times as fast (at least 10)")


def main(dump: Path, *files: Path) -> None:
    records = [it for it in files if zipfile.is_zipfile(it) and "ETRECORD_V0" in zipfile.ZipFile(it).namelist()]
    given = {"etdump_path": str(dump), "etrecord": str(records[0]) if records else None}

    def read() -> None:
        graphs = find_members(io.BytesIO(without_weights(*files)))[0].read().graphs
        make_profile(Stages(graphs), dump.read_bytes(), dump.name)

    compare("Imported", lambda: cpu_seconds(read), lambda: cpu_seconds(lambda: Inspector(**given).to_dataframe()))
    command = "-m", "fromnode", "profile", dump, *files, "--top", 1
    compare("As a command", lambda: cost(*command)[0], lambda: cost("-c", INSPECT.format(given=given))[0])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
