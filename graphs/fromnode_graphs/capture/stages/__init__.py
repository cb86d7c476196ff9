"""One module for each kind of stage. It holds a `KIND` literal (see kinds.py) and `make(program, report)`."""
