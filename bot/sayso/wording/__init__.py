"""Putting notices into words: for a person in their language, and for the model.

Each language is one file here. `model.toml` holds what only the model reads. Both fall back on English.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from sayso.domain.notice import Notice


class Words:
    """One reader's wording. Call it with a key and its values, or with a notice."""

    def __init__(self, name: str) -> None:
        self._sentences = _load("en") | _load(name)

    def __call__(self, what: Notice | str, /, **values: Any) -> str:
        key, values = (what.key, what.values) if isinstance(what, Notice) else (what, values)
        return self._sentences[key].format_map(values)


@cache
def for_person(language: str = "en") -> Words:
    return Words(language)


@cache
def for_model() -> Words:
    return Words("model")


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
