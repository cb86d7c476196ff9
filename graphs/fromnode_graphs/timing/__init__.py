"""An ETDump, placed on the instructions and source lines of its program. No torch."""
