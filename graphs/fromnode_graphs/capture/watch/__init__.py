"""The one watcher. An upload, `show` and `record` all go this way: watch, snapshot, link, finish."""
