"""From documents to findings: one module for each kind. None needs torch."""
