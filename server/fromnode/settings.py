"""How one server is set up."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

GIB = 2**30


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8417
    data_dir: Path = field(default_factory=lambda: platformdirs.user_data_path("fromnode"))
    workers: int = 2
    max_upload_gib: float = 64
    max_queue: int = 200
    worker_seconds: float = 1800
    worker_gib: float = 8
    store: str = ""
    queue: str = ""
    token: str = field(default="", repr=False)
    public_url: str = ""
    quota_gib: float = 0
    expire_days: float = 0
    reader_gib: float = 2

    @property
    def is_shared(self) -> bool:
        """Whether other machines can reach the server, directly or through a proxy."""
        return bool(self.public_url) or not is_loopback(self.host)
