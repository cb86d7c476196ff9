"""Named bytes in an S3 bucket. Credentials and the endpoint come from the usual AWS variables."""

import contextlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from fromnode.errors import StorageError


@contextlib.contextmanager
def _translated(*harmless: str) -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        code = error.response.get("Error", {}).get("Code") if isinstance(error, ClientError) else type(error).__name__
        if code not in harmless:
            raise StorageError(
                f"The S3 store failed ({code}); check the bucket and its credentials, then try again."
            ) from None


_MOST_CONFLICTS = 5


def _pause_after_conflict(response: tuple[object, dict[str, Any]] | None, attempts: int, **_: object) -> float | None:
    """AWS answers so to a conditional write that races with another, and asks for it to be tried again."""
    is_conflict = response and response[1].get("Error", {}).get("Code") == "ConditionalRequestConflict"
    return 0.05 * 2**attempts if is_conflict and attempts <= _MOST_CONFLICTS else None


class S3Blobs:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self._bucket = parts.netloc
        self._prefix = f"{parts.path.strip('/')}/".lstrip("/")
        config = Config(max_pool_connections=64, connect_timeout=5, retries={"mode": "standard"})
        self._client = boto3.session.Session().client("s3", config=config)
        self._client.meta.events.register("needs-retry.s3.PutObject", _pause_after_conflict)  # type: ignore[arg-type]

    def get(self, key: str) -> bytes | None:
        with _translated("NoSuchKey"):
            return self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)["Body"].read()
        return None

    def exists(self, key: str) -> bool:
        with _translated("404", "NoSuchKey"):
            return bool(self._client.head_object(Bucket=self._bucket, Key=self._prefix + key))
        return False

    def put(self, key: str, content: bytes, *, replace: bool = True) -> None:
        with _translated("PreconditionFailed"):
            if replace:
                self._client.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=content)
            else:
                self._client.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=content, IfNoneMatch="*")

    def _list(self, folder: str, delimiter: str = "") -> dict[str, int]:
        """Sizes by name, below a folder."""
        prefix = self._prefix + f"{folder.strip('/')}/".lstrip("/")
        found: dict[str, int] = {}
        with _translated():
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=prefix, Delimiter=delimiter):
                found |= {item["Key"]: item["Size"] for item in page.get("Contents", ())}
                found |= {item["Prefix"].rstrip("/"): 0 for item in page.get("CommonPrefixes", ())}
        return {name.removeprefix(prefix): size for name, size in found.items() if name != prefix}

    def names(self, folder: str) -> list[str]:
        return sorted(name for name in self._list(folder, "/") if not name.startswith("."))

    def keys(self, folder: str) -> set[str]:
        return set(self._list(folder))

    def size(self) -> int:
        return sum(self._list("").values())

    def delete(self, key: str) -> None:
        with _translated("NoSuchKey"):
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    def delete_folder(self, folder: str) -> None:
        for name in self._list(folder):
            self.delete(f"{folder.rstrip('/')}/{name}")

    def delete_unfinished(self) -> None:
        """A bucket keeps nothing of a write that did not end."""
