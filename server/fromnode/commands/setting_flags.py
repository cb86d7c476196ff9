"""Flags for the fields of Settings."""

import math
import re
from pathlib import Path
from typing import Any

import click

from fromnode.commands.flags import Decorator, flag, together
from fromnode.settings import Settings


class _Amount(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        # NaN is outside no range.
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


def _web_address(text: str) -> str:
    if text and not re.fullmatch(r"https?://[^/\s?#]+(/[^\s?#]*)?", text):
        raise ValueError(f"{text!r} is not an address such as https://tools.example/fromnode")
    return text


_FLAGS: dict[str, tuple[Any, str]] = {
    "host": (str, "the address to listen on"),
    "port": (click.IntRange(0, 65535), "the port to listen on; 0 picks a free one"),
    "data_dir": (Path, "where models are stored"),
    "workers": (click.IntRange(1, 256), "how many jobs run at once"),
    "max_upload_gib": (_Amount(0, 2**20), "the largest upload"),
    "max_queue": (click.IntRange(1, 10**6), "how many jobs may wait or run"),
    "worker_seconds": (_Amount(0, 10**7), "how long one job may take"),
    "worker_gib": (_Amount(0, 2**20), "how much memory one job may take"),
    "reader_gib": (_Amount(0, 2**20), "how much memory reading one large file or graph may take"),
    "store": (str, "a shared directory or s3://BUCKET/PREFIX, in place of --data-dir"),
    "queue": (str, "redis://HOST:PORT, to hand stages to `fromnode worker` processes"),
    "token": (
        str,
        "what uploading, listing and deleting require; one is made up if other machines can reach the server",
    ),
    "public_url": (_web_address, "the address at which people reach the server, with any path prefix"),
    "quota_gib": (_Amount(0, 2**30), "refuse new models once the store is this large; 0 for no quota"),
    "expire_days": (_Amount(0, 10**6), "delete models this long after their last upload; 0 for never"),
}


def setting_flags(*names: str) -> Decorator:
    """For those fields, or for all. The command gets each under the field's name."""
    defaults = Settings()
    flags = []
    for name in names or _FLAGS:
        kind, purpose = _FLAGS[name]
        default = getattr(defaults, name)
        shown = {"help": purpose, "show_default": bool(default), "metavar": name.rpartition("_")[2].upper()}
        flags.append(flag("--" + name.replace("_", "-"), type=kind, default=default, **shown))
    return together(*flags)
