"""Everything that imports torch or ExecuTorch. The server runs it only in a worker process."""
