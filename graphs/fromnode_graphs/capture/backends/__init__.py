"""One module for each backend. It holds a `BACKEND` and its `RECIPE`, and imports torch only when that is run."""
