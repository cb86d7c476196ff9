"""What takes seconds to record or lower is made by the first test process that needs it, and read by the others."""

import functools
import hashlib
import os
import pickle
import tempfile
from pathlib import Path

from filelock import FileLock

_own = tempfile.TemporaryDirectory(prefix="shared-")
FOLDER = Path(os.environ.setdefault("SHARED_BETWEEN_TESTS", _own.name))


def new_folder():
    return Path(tempfile.mkdtemp(dir=FOLDER))


def once_per_run(make):
    """As `functools.cache`, across processes. The arguments are known by their repr, and the result is pickled."""

    @functools.cache
    @functools.wraps(make)
    def shared(*args, **options):
        kept = FOLDER / hashlib.sha256(repr((make.__module__, make.__name__, args, options)).encode()).hexdigest()
        with FileLock(kept.with_suffix(".lock")):
            if not kept.exists():
                kept.write_bytes(pickle.dumps(make(*args, **options)))
        return pickle.loads(kept.read_bytes())

    return shared
