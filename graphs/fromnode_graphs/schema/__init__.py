"""The documents that describe a model: what is stored, and what the page reads. One module for each family."""
