"""One module for each command. Its `run` is a click command, which returns the exit code."""

COMMANDS = (
    "serve",
    "run",
    "tune",
    "report",
    "explain",
    "profile",
    "diff",
    "trace",
    "export",
    "check",
    "compare",
    "push",
    "worker",
    "doctor",
)
