"""One module for each standard lowering. It holds a `RECIPE`, and imports torch only when that is run."""
