"""What is kept of source code and its paths, and what of that others may see."""
