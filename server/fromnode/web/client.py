"""Talks to a running server."""

from typing import Any
from urllib.parse import urlsplit

from fromnode.files import Files
from fromnode.settings import is_loopback
from fromnode_graphs.errors import FromnodeError

_PATIENCE_SECONDS = 300


def _sendable(name: str) -> str:
    """A file's name can hold bytes that are not text."""
    return "".join(letter if letter.isprintable() and letter not in '"\\' else "_" for letter in name) or " "


class Client:
    def __init__(self, url: str, token: str = "") -> None:
        # A token that is read from a file or a secret store often ends in a line break.
        self._token = token.strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise FromnodeError("The token holds a line break or a letter that no token has; copy it again.")
        self.url = url.rstrip("/")

    def is_fromnode(self) -> bool:
        try:
            return bool(self.call("/api/health", timeout=3).get("service") == "fromnode")
        except FromnodeError:
            return False

    def upload(self, files: Files, **fields: str | None) -> dict[str, Any]:
        """`fields` say how the ETDumps are to be read."""
        files = files.without_weights()
        sent = [("file", (_sendable(it.name), it.read(-1))) for it in (*files.parts, *files.dumps)]
        form = {field: value for field, value in fields.items() if value and files.dumps}
        return self._send("POST", "/api/models", _PATIENCE_SECONDS, {}, files=sent, data=form)

    def call(
        self,
        path: str,
        body: bytes | None = None,
        content_type: str = "application/json",
        timeout: float = _PATIENCE_SECONDS,
    ) -> dict[str, Any]:
        """A GET, or a POST if there is a body."""
        method = "GET" if body is None else "POST"
        return self._send(method, path, timeout, {"Content-Type": content_type}, content=body)

    def _send(self, method: str, path: str, timeout: float, headers: dict[str, str], **body: Any) -> dict[str, Any]:
        # Imported here, so that `fromnode FILE` does not wait for them.
        import ssl

        import httpx

        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        try:
            response = httpx.request(
                method,
                self.url + path,
                headers=headers,
                timeout=timeout,
                # A redirected POST would arrive without its body.
                follow_redirects=method == "GET",
                trust_env=not is_loopback(urlsplit(self.url).hostname or ""),
                # The system's certificates, where a company keeps its own.
                verify=ssl.create_default_context(),
                **body,
            )
            if response.is_success:
                return dict(response.json())
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, TypeError) as error:
            raise FromnodeError(f"No fromnode server answers at {self.url} ({error}); check the address.") from None
        if response.next_request:
            there = str(response.next_request.url).removesuffix(path)
            raise FromnodeError(f"{self.url} redirects to {there}; if that is the server, pass that address.")
        if response.status_code == 401 and not self._token:
            raise FromnodeError("This server needs its token; pass --token, or set FROMNODE_TOKEN.")
        try:
            detail = str(response.json()["detail"])
        except (ValueError, KeyError, TypeError):
            detail = f"The server answered with status {response.status_code}; check the address."
        raise FromnodeError(detail)
