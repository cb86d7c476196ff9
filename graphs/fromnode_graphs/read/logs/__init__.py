"""Logs and error messages, as people paste them."""
