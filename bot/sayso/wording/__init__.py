"""Putting phrases and records into words: for a person in their language, and for the model.

Each language is one file here. `model.toml` holds what only the model reads. Both fall back on English.
"""

import tomllib
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from sayso.domain.phrase import Phrase
from sayso.domain.result import Facts, Note, Part, Quote, Table


class Words:
    """One reader's wording. Call it with a key and its values, or with a phrase."""

    def __init__(self, name: str, *, is_exact: bool = False) -> None:
        self._is_exact = is_exact
        self._sentences = _load("en") | _load(name)
        # A long table has the same few days over and over.
        self._day = lru_cache(self._worded_day)

    def __call__(self, what: Phrase | str, /, **values: Any) -> str:
        key, values = (what.key, what.values) if isinstance(what, Phrase) else (what, values)
        if key == "verbatim" and "shown" in values and not self._is_exact:
            return self.value(values["shown"])
        if key == "usual":
            return str(self._sentences.get(f"usual.{values['text'].casefold()}", values["text"]))
        if key == "series":
            return self("format.semicolon").join(map(self.value, values["items"]))
        # Numbers stay as they are, for the formats in the sentence.
        shown = {name: v if type(v) in (str, int, float) else self.value(v) for name, v in values.items()}
        if isinstance(values.get("title"), str):
            shown["title"] = self.term(values["title"])
        return (self._sentences.get(key) or self.term(key)).format_map(shown)

    def term(self, english: str | Phrase) -> str:
        """A tool's title, label or sentence, if the language's file has it. Rows keep the English."""
        if isinstance(english, Phrase):
            return self(english)
        return self._sentences.get(f"terms.{english}", english)

    def value(self, value: object) -> str:
        """Any value of a record."""
        match value:
            case Phrase():
                return self(value)
            case date() if type(value) is date:
                return self._day(value)
            case list() | tuple():
                return self("format.comma").join(filter(None, map(self.value, value)))
            case bool():
                return self("format.yes" if value else "format.no")
            case float():
                return f"{value:.15g}"
        return "" if value is None else str(value)

    def _worded_day(self, day: date) -> str:
        month = self("format.months").split()[day.month - 1]
        return self("format.date", day=day.day, month=month, year=day.year, iso=day.isoformat())

    def lines(self, parts: Iterable[Part], bullet: str = "- ") -> str:
        """A record as plain text, which is how a model is told it."""
        return "\n".join(filter(None, (line for part in parts for line in self._lines(part, bullet))))

    def _lines(self, part: Part, bullet: str) -> Iterator[str]:
        match part:
            case Facts():
                yield ": ".join(filter(None, map(self.value, (part.title, part.lead))))
                yield from (
                    f"{bullet}{self.term(label)}: {self.value(fact)}" for label, fact in part.facts.items()
                )
                yield part.link or ""
            case Table():
                yield self.value(part.title)
                yield from (
                    " | ".join(map(self.value, row))
                    for row in [list(map(self.term, part.columns)), *part.rows]
                )
                yield self("record.first_rows", count=len(part.rows), total=part.total) if part.total else ""
            case Quote():
                yield f"[{self.value(part.source)}]\n{part.text}"
            case Note():
                yield f"({self.value(part.text)})"
            case str() | Phrase():
                yield self.value(part)


@cache
def languages() -> list[str]:
    names = (
        file.name.removesuffix(".toml") for file in files(__name__).iterdir() if file.name.endswith(".toml")
    )
    return sorted(name for name in names if name != "model")


def check_language(language: str) -> str:
    if (known := language_for(language, "")) == "":
        raise ValueError(f"there is no wording for {language!r}. Known: {', '.join(languages())}")
    return known


def language_for(locale: str | None, otherwise: str) -> str:
    """The file for a locale such as zh-CN."""
    tag = (locale or "").replace("_", "-").lower()
    known = {name.lower(): name for name in languages()}
    return known.get(tag) or known.get(tag.partition("-")[0], otherwise)


@cache
def for_person(language: str = "en") -> Words:
    return Words(language)


@cache
def for_model() -> Words:
    return Words("model", is_exact=True)


@cache
def for_audit() -> Words:
    return Words("en", is_exact=True)


def _load(name: str) -> dict[str, str]:
    sentences = {}
    for section, entries in tomllib.loads(
        files(__name__).joinpath(f"{name}.toml").read_text("utf-8")
    ).items():
        if isinstance(entries, str):
            sentences[section] = entries
        else:
            sentences |= {f"{section}.{key}": sentence for key, sentence in entries.items()}
    return sentences
