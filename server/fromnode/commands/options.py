"""Flags for the fields of Settings."""

import argparse
import dataclasses
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from fromnode.settings import Settings


def _number(kind: type, lowest: float, highest: float) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            if lowest <= kind(text) <= highest:
                return kind(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from {lowest:g} to {highest:g}")

    return parse


def _web_address(text: str) -> str:
    if text and not re.fullmatch(r"https?://[^/\s?#]+(/[^\s?#]*)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not an address such as https://tools.example/fromnode")
    return text


_FLAGS: dict[str, tuple[Callable[[str], Any], str]] = {
    "host": (str, "the address to listen on"),
    "port": (_number(int, 0, 65535), "the port to listen on; 0 picks a free one"),
    "data_dir": (Path, "where models are stored"),
    "workers": (_number(int, 1, 256), "how many stages are made at once"),
    "max_upload_gib": (_number(float, 0, 2**20), "the largest upload"),
    "max_queue": (_number(int, 1, 10**6), "how many jobs may wait or run"),
    "worker_seconds": (_number(float, 0, 10**7), "how long one stage may take"),
    "worker_gib": (_number(float, 0, 2**20), "how much memory one stage may take"),
    "store": (str, "a shared directory or s3://BUCKET/PREFIX, in place of --data-dir"),
    "queue": (str, "redis://HOST:PORT, to hand stages to `fromnode worker` processes"),
    "token": (
        str,
        "what uploading, listing and deleting require; one is made up if other machines can reach the server",
    ),
    "public_url": (_web_address, "the address at which people reach the server, with any path prefix"),
    "quota_gib": (_number(float, 0, 2**30), "refuse new models once the store is this large; 0 for no quota"),
    "expire_days": (_number(float, 0, 10**6), "delete models this long after their upload; 0 for never"),
}


def add_settings(parser: argparse.ArgumentParser, names: Iterable[str] = _FLAGS) -> None:
    defaults = Settings()
    for name in names:
        kind, purpose = _FLAGS[name]
        flag = "--" + name.replace("_", "-")
        default = getattr(defaults, name)
        parser.add_argument(flag, type=kind, default=default, help=f"{purpose} ({default})" if default else purpose)


def read_settings(options: argparse.Namespace) -> Settings:
    names = {field.name for field in dataclasses.fields(Settings)}
    return Settings(**{name: value for name, value in vars(options).items() if name in names})
