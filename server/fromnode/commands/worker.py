"""`fromnode worker`"""

from typing import Any

from fromnode.commands.flags import command
from fromnode.commands.setting_flags import setting_flags
from fromnode.commands.terminal import stop_on_hangup
from fromnode.errors import needs_extra
from fromnode.settings import Settings
from fromnode.storage.blobs import open_blobs
from fromnode.storage.store import Store
from fromnode_graphs.errors import BadInputError


@command
@setting_flags("queue", "store", "data_dir", "worker_seconds", "worker_gib")
def run(**fields: Any) -> int:
    """Make stages for servers that were started with --queue. Run as many as needed, on any machine."""
    settings = Settings(**fields)
    if not settings.queue:
        raise BadInputError("A worker needs the servers' queue; pass --queue redis://HOST:PORT.")
    with needs_extra("redis"):
        from fromnode.jobs.redis_worker import work
    stop_on_hangup()
    work(Store(open_blobs(settings)), settings)
    return 0
