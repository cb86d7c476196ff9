"""A user's project with planted secrets, recorded once, and a search for them in whatever fromnode gives out."""

import base64
import contextlib
import gzip
import io
import json
import re
import shutil
import zipfile

from tests.support.scripts import SCRIPTS, python
from tests.support.sharing import new_folder, once_per_run


def copy_of_project(folder):
    return shutil.copytree(SCRIPTS / "project", folder / "planted-user/project")


@once_per_run
def recorded_project():
    project = copy_of_project(new_folder())
    result = python("-m", "fromnode", "run", "export.py", cwd=project)
    assert result.returncode == 0, result.stderr[-3000:]
    return project


def inflated(content):
    """The bytes, with all that is packed inside them."""
    inside = []
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            inside = [*map(archive.read, archive.namelist())]
    elif saved := re.search(rb'id="saved">(.*?)</script>', content):
        inside = [*map(base64.b64decode, json.loads(saved[1])["documents"].values())]
    else:
        with contextlib.suppress(gzip.BadGzipFile):
            inside = [gzip.decompress(content)] if content else []
    return b"\n".join([content, *map(inflated, inside)])


def planted_in(content):
    """Which of `secret`, `comment` and `user` it gives away."""
    return {it.decode() for it in re.findall(rb"planted-(secret|comment|user)", inflated(content))}
