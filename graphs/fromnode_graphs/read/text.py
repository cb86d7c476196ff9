"""Bytes as text, for every file that a person or a tool has saved."""

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def decoded(content: bytes, looked_at: int = 200_000) -> str:
    """The encoding is told from the first `looked_at` bytes."""
    # Most commands read no text, and this takes long to import.
    import chardet

    found = chardet.detect(content, max_bytes=looked_at or 1, include_encodings=_ENCODINGS)
    return content.decode(found["encoding"] or "utf-8", "replace")
