"""The forms under which a name is indexed and looked up.

A key is a mark for how much a match proves, followed by folded words.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from string import ascii_lowercase

FULL = "="
"""A whole name, which is enough to act on."""
NEAR = "~"
"""Pinyin, or two words of a longer name."""
PART = "."
"""One word of a name."""

# Letters that Unicode does not take apart into a base and an accent.
_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i", "'": "", "’": ""}
)
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
# Latin, Greek and Cyrillic accents only: in other scripts a mark makes a different letter.
_ACCENTS = re.compile("[\u0300-\u036f]")
_HANZI = re.compile("[\u3400-\u9fff\U00020000-\U0003134f]+")


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


@lru_cache(maxsize=1000)
def fold(text: str) -> str:
    """Text without case, accents or punctuation, and with single spaces."""
    text = unaccented(text.casefold())
    letters = (c if unicodedata.category(c)[0] in "LMN" else " " for c in text.translate(_LETTERS))
    return " ".join("".join(letters).split())


def keys(name: str, aliases: Iterable[str] = ()) -> set[str]:
    """Every key that should lead to this person."""
    own = _words(name)
    found = set(_keys(own))
    if not name.isascii():
        found.update(_keys(_words(name.casefold().translate(_UMLAUTS))))
    for alias in map(_words, aliases):
        if len(alias) != 1 or _HANZI.fullmatch(alias[0]):
            found.update(_keys(alias))
            continue
        found.add(PART + alias[0])
        if len(own) > 1:
            found.add(_full([alias[0], own[-1]]))
        elif own and _HANZI.fullmatch(own[0]):
            found.update(NEAR + alias[0] + surname for surname in _pinyin(own[0])[0])
    return found


def searches(text: str) -> list[list[str]]:
    """The keys to try for what someone typed, the surest first. Only the first list is no guess."""
    words = _words(text)
    near = [NEAR + "".join(words[turn:] + words[:turn]) for turn in range(len(words))]
    if len(words) > 2:
        near += [NEAR + words[0] + words[-1], _full([words[0], words[-1]])]
    return [[_full(words)], near + ([PART + words[0]] if len(words) == 1 else [])]


def closest(text: str, choices: Sequence[str]) -> list[str]:
    """The choices that `text` spells; else those that it is part of or contains; else the nearest."""
    wanted = fold(text)
    folded = {choice: fold(choice) for choice in choices}
    if same := [choice for choice in choices if folded[choice] == wanted]:
        return same
    if overlapping := [c for c in choices if _within(wanted, folded[c]) or _within(folded[c], wanted)]:
        return overlapping
    from rapidfuzz import fuzz, process

    nearest = process.extractOne(wanted, folded, scorer=fuzz.ratio, score_cutoff=80)
    return [nearest[2]] if nearest else []


def is_a_typo(typed: str, name: str) -> bool:
    from rapidfuzz.distance import OSA

    return typed[0] == name[:1] and OSA.distance(typed, name, score_cutoff=1) == 1


def slips(text: str) -> set[str]:
    """The text, and all that one wrong keystroke makes of it."""
    found = {text}
    for at in range(len(text) + 1):
        head, tail = text[:at], text[at:]
        found |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        found |= {head + letter + rest for letter in f"{ascii_lowercase} " for rest in (tail, tail[1:])}
    return found


def listed(choices: Sequence[str], limit: int) -> str:
    more = f" and {len(choices) - limit} more" if len(choices) > limit else ""
    return ", ".join(choices[:limit]) + more


def _within(part: str, whole: str) -> bool:
    # By whole words, or "IT" would be found in "Security". Chinese has no spaces to go by.
    return bool(part) and (part in whole if _HANZI.search(part) else f" {part} " in f" {whole} ")


def _words(name: str) -> list[str]:
    # Rosters pad two-character names to line up with longer ones: "张  伟".
    words = fold(name).split()
    return ["".join(words)] if _HANZI.fullmatch("".join(words)) else words


def _full(words: list[str]) -> str:
    return FULL + " ".join(sorted(words))


def _keys(words: list[str]) -> Iterator[str]:
    if not words:
        return
    yield _full(words)
    if len(words) > 1:
        yield from (PART + word for word in words if len(word) > 1)
    if len(words) > 2:
        # Nobody types a middle initial. Any other word may be the middle name, or half of a surname.
        if all(len(word) == 1 for word in words[1:-1]):
            yield _full([words[0], words[-1]])
        else:
            yield from (NEAR + a + b for a, b in (words[:2], words[-2:], (words[0], words[-1])))
    for word in filter(_HANZI.fullmatch, words):
        surnames, given = _pinyin(word)
        for surname in surnames:
            yield NEAR + surname + given
            yield NEAR + given + surname
        if len(word) > 2:
            yield PART + word[-2:]


def _pinyin(hanzi: str) -> tuple[set[str], str]:
    """Each reading of the first character, since surnames have their own (曾 is Zeng), and the rest."""
    from pypinyin import Style, lazy_pinyin, pinyin

    readings = pinyin(hanzi[0], style=Style.NORMAL, heteronym=True)[0]
    # 吕 is typed Lv, Lu or Lyu.
    surnames = {reading.replace("v", spelling) for reading in readings for spelling in ("v", "u", "yu")}
    return surnames, "".join(lazy_pinyin(hanzi[1:]))
