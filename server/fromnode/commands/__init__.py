"""One module for each command. It has `add_arguments(parser)` and `run(options)`, which returns the exit code."""
