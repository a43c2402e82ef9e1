"""`sayso import handbook`."""

from collections.abc import Callable, Iterator
from contextlib import closing

import typer

from sayso.config import Settings, load_settings
from sayso.domain.errors import SetupError
from sayso.packs import built_in
from sayso.packs.handbook import importing
from sayso.packs.handbook.importing import Book
from sayso.packs.handbook.pages import MAX_MEGABYTES, MAX_PAGES
from sayso.packs.hr import countries
from sayso.store.disks import lasting
from sayso.store.schema import open_database

HELP = (
    "A handbook is a file, a folder or a zip of Markdown, text, HTML, DOCX or PDF, such as Notion and "
    "Confluence export. It replaces the book that has the same --country and --role. "
    f"Its limits are {MAX_PAGES:,} pages and {MAX_MEGABYTES} MB."
)
_SHOWN = 10


def add(
    read: Callable[[], Book],
    country: str | None,
    role: str | None,
    verbose: bool,
    consent: Callable[[], bool],
) -> None:
    settings = load_settings()
    country = _code(country)
    _check_role(settings, role)
    whom = _whom(country, role)
    with closing(open_database(lasting(settings.database_url))) as db:
        book = read()
        typer.echo("\n".join(_describe(book, verbose)))
        existing = importing.audiences(db)
        typer.echo(f"It {'replaces the' if (country, role) in existing else 'is a new'} book for {whom}.")
        for other in existing:
            if other != (country, role):
                typer.echo(f"The book for {_whom(*other)} stays.")
        if consent():
            importing.store(db, book, country, role)
            typer.echo(f"Imported the handbook for {whom}.")


def remove(country: str | None, role: str | None, consent: Callable[[], bool]) -> None:
    # The role is not checked, so that a book can be removed after its role has left the policy.
    country = _code(country)
    whom = _whom(country, role)
    with closing(open_database(lasting(load_settings().database_url))) as db:
        existing = importing.audiences(db)
        if (country, role) not in existing:
            others = "; ".join(_whom(*other) for other in existing)
            hint = f" There are books for: {others}. Name one with --country and --role." if others else ""
            raise SetupError(f"There is no book for {whom}.{hint}")
        typer.echo(f"This removes the book for {whom}.")
        if consent():
            importing.remove(db, country, role)
            typer.echo(f"Removed the handbook for {whom}.")


def _code(typed: str | None) -> str | None:
    if typed is None:
        return None
    country = countries.find(typed)
    if country is None:
        raise SetupError(
            f"--country: {typed!r} is not a country. Give a name or a code, such as DE or DE-BY."
        )
    if country.region and not countries.region_of(country):
        raise SetupError(
            f"--country: {country.code} has no region {country.region}. Write its ISO code, as in DE-BY."
        )
    return "-".join(filter(None, country))


def _check_role(settings: Settings, role: str | None) -> None:
    if role is not None and role not in (known := built_in.load(settings)[1].roles):
        raise SetupError(
            f"--role: the policy has no role {role!r}. "
            f"Add it under [roles] in the policy file, or use one of: {', '.join(sorted(known))}."
        )


def _whom(country: str | None, role: str | None) -> str:
    return (f"the role {role}" if role else "everyone") + (f" in {country}" if country else "")


def _describe(book: Book, verbose: bool) -> Iterator[str]:
    language = {"en": " Searched as English.", "zh": " Searched as Chinese."}.get(book.language, "")
    yield f"Pages: {book.pages:,}. Passages: {len(book.rows):,}.{language}"
    lists = {
        "Titles": list(dict.fromkeys(row.page for row in book.rows)),
        "Left out, with no text; a scan needs OCR first": book.empty,
        "Left out, as drafts": book.drafts,
        "These embed an outside page, whose text is not imported": book.embedding,
        "Skipped, as not pages": book.skipped,
        "Check these, whose encoding is a guess; beside --yes, name it with --encoding": sorted(book.guessed),
    }
    for label, names in lists.items():
        if names:
            yield f"{label} ({len(names):,}):"
            yield from (f"  {name}" for name in (names if verbose else names[:_SHOWN]))
            if not verbose and len(names) > _SHOWN:
                yield f"  and {len(names) - _SHOWN:,} more, which --verbose lists"
    link = book.rows[0].link
    yield f"Check that this link opens: {link}" if link else "Sources will have no links. --url adds them."
