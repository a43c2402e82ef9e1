"""What a search of the handbook finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Passage:
    page: str
    heading: str
    text: str
    link: str | None
    date: str
    """Its page's own date if it has one, or else the day of the import."""
    language: str
    country: str | None
    role: str | None
    """Whom its book is for, if not everyone."""
