"""fromnode shows where every node of a lowered PyTorch graph came from."""

__version__ = "0.1.0"
