"""Talks to a running server, with the standard library alone."""

import io
import json
import urllib.error
import urllib.parse
import urllib.request
import uuid
import zipfile
from pathlib import Path
from typing import Any

from fromnode.settings import is_loopback
from fromnode_graphs.errors import BadInputError, FromnodeError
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


class Client:
    def __init__(self, url: str, token: str = "") -> None:
        self._token = token
        self.url = url.rstrip("/")
        local = is_loopback(urllib.parse.urlsplit(url).hostname or "")
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if local else None))

    def is_fromnode(self) -> bool:
        try:
            return bool(self.call("/api/health", timeout=3).get("service") == "fromnode")
        except FromnodeError:
            return False

    def upload(self, name: str, archive: bytes) -> dict[str, Any]:
        boundary = uuid.uuid4().hex
        safe_name = "".join(letter if letter.isprintable() and letter not in '"\\' else "_" for letter in name)
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{safe_name}"\r\n\r\n'
        body = b"".join((head.encode(), archive, f"\r\n--{boundary}--\r\n".encode()))
        return self.call("/api/models", body, f"multipart/form-data; boundary={boundary}")

    def call(
        self, path: str, body: bytes | None = None, content_type: str = "application/json", timeout: float = 300
    ) -> dict[str, Any]:
        try:
            request = urllib.request.Request(self.url + path, body, {"Content-Type": content_type})
            if self._token:
                request.add_unredirected_header("Authorization", f"Bearer {self._token}")
            with self._opener.open(request, timeout=timeout) as response:
                return dict(json.load(response))
        except urllib.error.HTTPError as error:
            raise FromnodeError(_detail(error)) from None
        except (OSError, ValueError, TypeError) as error:
            raise FromnodeError(f"No fromnode server answers at {self.url} ({error}); check the address.") from None


def _detail(error: urllib.error.HTTPError) -> str:
    try:
        return str(json.load(error)["detail"])
    except (ValueError, KeyError, TypeError):
        return f"The server answered with status {error.code}; check the address."
