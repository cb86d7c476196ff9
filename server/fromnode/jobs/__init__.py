"""Jobs run in a process of their own, forked from a warm parent that has imported torch."""
