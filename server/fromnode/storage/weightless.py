"""A file without its weights, which is all that a store takes."""

import io
import zipfile
from pathlib import Path

from fromnode_graphs.errors import BadInputError
from fromnode_graphs.read.archive import read_entries


def without_weights(path: Path) -> bytes:
    """An archive of the file's graph entries alone, as the browser would send."""
    try:
        with path.open("rb") as file:
            entries = read_entries(file)
    except OSError as error:
        raise BadInputError(f"Cannot read {str(path)!r} ({error.strerror}); check the path.") from None
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for entry in entries:
            archive.writestr(entry.path, entry.content)
    return packed.getvalue()
