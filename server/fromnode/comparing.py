"""From one or two files to their accuracy report: `fromnode compare`, in Python and as a command."""

from fromnode.jobs.measuring import compare_paths

__all__ = ["compare_paths"]
