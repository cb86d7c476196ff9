"""Reads archives into graphs, without torch. Nothing here unpickles, evaluates or imports from a file."""
