"""The page, as the server hands it out and as one file that needs no server."""
