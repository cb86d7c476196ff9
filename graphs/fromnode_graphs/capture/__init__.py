"""Everything that imports torch or ExecuTorch. The server reaches it only through a worker process."""
