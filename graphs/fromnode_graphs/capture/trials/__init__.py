"""Runs shipped programs on the runtime of this machine, in processes of their own."""
