"""The one place where a file's bytes become text, and where text becomes a cell that is safe to open."""

import re
from json import detect_encoding
from typing import NamedTuple

from sayso.domain.errors import SetupError

# With the names that people know. Among all code pages, a short file would be taken for an exotic one.
_GUESSES = {"cp1252": "CP1252", "gb18030": "GBK", "utf_16_le": "UTF-16", "utf_16_be": "UTF-16"}
# Apostrophes count too, so that a text which already starts with one survives the way back.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])")
_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")


class Decoded(NamedTuple):
    text: str
    encoding: str
    guess: str | None = None
    """The encoding's usual name, if it is a guess."""


def decode(data: bytes, name: object, fix: str, encoding: str | None = None, guess: bool = False) -> Decoded:
    """As Unicode if it is valid as that, or else in `encoding`: any file may turn to UTF-8 one day.

    With `guess`, a person must see the result. Raises SetupError, with the file's `name` and the `fix`.
    """
    # ISO-2022 has only bytes that are valid as UTF-8 too.
    is_escaped = encoding and "2022" in encoding and data.isascii()
    for each in filter(None, (None if is_escaped else detect_encoding(data), encoding)):
        try:
            return Decoded(data.decode(each), each)
        except LookupError:
            raise SetupError(f'{name}: "{each}" is not an encoding. Try utf-8, cp1252 or gbk.') from None
        except UnicodeError as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
    if guess and not encoding:
        # Only here, since every process reads its settings through this module.
        from charset_normalizer import from_bytes

        # Or a value such as `?client_encoding=cp1252` would pass for the file's own encoding.
        best = from_bytes(data, cp_isolation=list(_GUESSES), preemptive_behaviour=False).best()
        if best is not None:
            return Decoded(str(best), best.encoding, _GUESSES[best.encoding])
    raise SetupError(f"{name}, line {line}: this is not {(encoding or 'utf-8').upper()} text. {fix}")


def safe_cell(value: object) -> str:
    """The value as text, behind an apostrophe if a spreadsheet could take it for a formula."""
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def original_cell(text: str) -> str:
    """What `safe_cell` was given."""
    return text[1:] if text.startswith("'") and safe_cell(text[1:]) == text else text
