"""Spelling out characters that could make a card read differently from what runs."""

import regex

# Emoji as keyboards make them. They hold joiners, selectors and tags, which are hidden anywhere else.
_PICTURE = r"\p{Extended_Pictographic}(?:\p{Emoji_Modifier}|\ufe0f)?"
_TAG_FLAGS = (
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
)
_EMOJI = "|".join([*_TAG_FLAGS, rf"{_PICTURE}(?:\u200d{_PICTURE})*", r"[0-9#*]\ufe0f\u20e3"])
# The spaces that are left alone are those of ordinary English, French and Chinese text.
# U+2800, the blank of Braille, has no property that says it is blank.
_HIDDEN = (
    r"[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Cn}\p{Z}\u2800"
    r"--[\n\t \u00a0\u202f\u3000]]"
)
_PATTERN = regex.compile(f"{_EMOJI}|({_HIDDEN})", regex.VERSION1)


def spelled_out(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    return _PATTERN.sub(
        lambda found: found[1].encode("unicode_escape").decode() if found[1] else found[0], text
    )
