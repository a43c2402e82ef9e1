"""The one place where a file's bytes become text."""

from charset_normalizer import CharsetMatch, from_bytes

# Among all code pages, a short file would be taken for an exotic one.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "gb18030"]
GUESSES = {"cp1252": "CP1252", "gb18030": "GBK"}
"""The encodings that no file can prove, with the names that people know them by."""


def decode(data: bytes) -> CharsetMatch | None:
    """`str()` of the result is the text. None if the bytes are not text in any of the encodings."""
    # Or a value such as `?client_encoding=cp1252` would pass for the file's own encoding.
    return from_bytes(data, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
