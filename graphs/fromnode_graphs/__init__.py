"""Graphs, links and lineage of lowered PyTorch programs. Only `capture` imports torch."""
