"""Where each node came from. Pure functions of graphs."""
