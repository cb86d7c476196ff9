"""What a signed-in browser holds in place of the token, and which of those have been signed out.

A session proves itself, so that a member can still sign in to a full store and delete something.
"""

import hashlib
import hmac
import re
import secrets
import time

from fromnode.storage import layout
from fromnode.storage.blobs import Blobs

SESSION_SECONDS = 30 * 24 * 3600

_NAME = re.compile(r"([0-9]{1,12})-[0-9a-f]{32}")
_COOKIE = re.compile(rf"(?P<name>{_NAME.pattern})\.(?P<proof>[0-9a-f]{{64}})")


def _has_lapsed(name: str) -> bool:
    match = _NAME.fullmatch(name)
    return not match or int(match[1]) < time.time()


def _proof(token: str, name: str) -> str:
    return hmac.new(token.encode(), f"session {name}".encode(), hashlib.sha256).hexdigest()


def session_value(token: str) -> str:
    name = f"{int(time.time()) + SESSION_SECONDS}-{secrets.token_hex(16)}"
    return f"{name}.{_proof(token, name)}"


class Sessions:
    def __init__(self, blobs: Blobs, token: str) -> None:
        self._blobs = blobs
        self._token = token

    def is_open(self, cookie: str) -> bool:
        name = self._proven_name(cookie)
        return name is not None and not self._blobs.exists(f"{layout.SIGNED_OUT}/{name}")

    def end(self, cookie: str) -> None:
        """For every copy of the cookie, and every server on the store."""
        if name := self._proven_name(cookie):
            self._blobs.put(f"{layout.SIGNED_OUT}/{name}", b"")

    def forget_lapsed(self) -> None:
        for name in filter(_has_lapsed, self._blobs.names(layout.SIGNED_OUT)):
            self._blobs.delete(f"{layout.SIGNED_OUT}/{name}")

    def _proven_name(self, cookie: str) -> str | None:
        match = _COOKIE.fullmatch(cookie)
        if not self._token or not match or _has_lapsed(match["name"]):
            return None
        return match["name"] if hmac.compare_digest(match["proof"], _proof(self._token, match["name"])) else None
