"""A file's JSON as a live program: screened, then rebuilt without its weights."""
