"""Flags for the fields of Settings."""

import argparse
import dataclasses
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


_FLAGS: dict[str, tuple[Callable[[str], Any], str]] = {
    "host": (str, "the address to listen on"),
    "port": (_number(int, 0, 65535), "the port to listen on; 0 picks a free one"),
    "data_dir": (Path, "where models are stored"),
    "workers": (_number(int, 1, 256), "how many stages are made at once"),
    "max_upload_gib": (_number(float, 0, 2**20), "the largest upload"),
    "max_queue": (_number(int, 1, 10**6), "how many jobs may wait or run"),
    "worker_seconds": (_number(float, 0, 10**7), "how long one stage may take"),
    "worker_gib": (_number(float, 0, 2**20), "how much memory one stage may take"),
}


def add_settings(parser: argparse.ArgumentParser, names: Iterable[str] = _FLAGS) -> None:
    defaults = Settings()
    for name in names:
        kind, purpose = _FLAGS[name]
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, type=kind, default=getattr(defaults, name), help=f"{purpose} (%(default)s)")


def read_settings(options: argparse.Namespace) -> Settings:
    names = {field.name for field in dataclasses.fields(Settings)}
    return Settings(**{name: value for name, value in vars(options).items() if name in names})
