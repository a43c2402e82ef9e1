"""From a file, a folder or a zip to a book, stored in place of the one that has the same audience."""

import re
import secrets
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urlsplit

from sqlalchemy import delete, insert, select

from sayso.domain.errors import SetupError
from sayso.packs.handbook import formats, html_pages, meaning, words
from sayso.packs.handbook.files import File, Walk
from sayso.packs.handbook.pages import (
    MAX_CHARACTERS,
    MAX_PAGES,
    MAX_PASSAGES,
    MAX_TEXT_MEGABYTES,
    MEGABYTE,
    Page,
    Unreadable,
)
from sayso.packs.handbook.splitting import shorten, split
from sayso.packs.handbook.tables import books, passages
from sayso.store import lanes
from sayso.store.db import Database, Tx
from sayso.text_files import decode

_TEXT_READERS = {
    **dict.fromkeys((".md", ".markdown"), formats.read_markdown),
    **dict.fromkeys((".html", ".htm"), html_pages.read),
    ".txt": formats.read_plain,
}
_DOCUMENT_READERS = {".docx": formats.read_docx, ".pdf": formats.read_pdf}
_FORMATS = (
    "Sayso reads Markdown (.md), text (.txt), HTML, DOCX and PDF. From Confluence, export the space as HTML."
)
_NAME_ENCODING = "Save it as UTF-8, or name its encoding as in --encoding cp1252 or gbk."
_NOTION_ID = re.compile(r" ([0-9a-f]{32})$")
# PostgreSQL stores no NUL, and neither database half of a surrogate pair.
_UNSTORABLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufeff\xad]")


@dataclass
class Row:
    page: str
    heading: str
    link: str | None
    updated: str | None
    text: str


@dataclass
class Book:
    rows: list[Row] = field(default_factory=list)
    pages: int = 0
    characters: int = 0
    empty: list[str] = field(default_factory=list)
    drafts: list[str] = field(default_factory=list)
    embedding: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    guessed: set[str] = field(default_factory=set)
    """Files whose encoding could only be guessed, each with some of its text to check."""

    @property
    def language(self) -> str:
        return words.language(" ".join(row.text[:300] for row in self.rows))


def load(
    db: Database, path: Path, *, url: str | None = None, country: str | None = None, role: str | None = None
) -> None:
    """Import without asking. `country` is a code such as "DE" or "DE-BY". Raises SetupError."""
    store(db, read(Path(path), url), country, role)


def store(db: Database, book: Book, country: str | None, role: str | None) -> None:
    book_id, language = secrets.token_hex(8), book.language
    rows = [{"book_id": book_id, "position": number, **vars(row)} for number, row in enumerate(book.rows)]
    with db.writing() as tx:
        _delete(tx, country, role)
        tx.conn.execute(
            insert(books).values(
                id=book_id, country=country, role=role, language=language, imported_at=tx.now
            )
        )
        tx.conn.execute(insert(passages), rows)
        lanes.wake(tx, meaning.LANE)
        values = {"kind": "handbook", "country": country, "role": role, "pages": book.pages}
        tx.audit("imported", values=values)


def audiences(db: Database) -> list[tuple[str | None, str | None]]:
    """The country and role of each book."""
    with db.reading() as tx:
        return [
            (row.country, row.role) for row in tx.conn.execute(select(books).order_by(books.c.imported_at))
        ]


def remove(db: Database, country: str | None, role: str | None) -> None:
    with db.writing() as tx:
        _delete(tx, country, role)
        tx.audit("removed", values={"kind": "handbook", "country": country, "role": role})


def _delete(tx: Tx, country: str | None, role: str | None) -> None:
    theirs = (books.c.country == country) & (books.c.role == role)
    tx.conn.execute(delete(passages).where(passages.c.book_id.in_(select(books.c.id).where(theirs))))
    tx.conn.execute(delete(books).where(theirs))


def read(path: Path, url: str | None = None, encoding: str | None = None, *, is_seen: bool = False) -> Book:
    """Raises SetupError for a file that is broken or past a limit. `is_seen` allows a guessed encoding."""
    if url is not None:
        _check(url)
    book, suffixes = Book(), {*_TEXT_READERS, *_DOCUMENT_READERS}

    def as_text(data: bytes, name: object, declared: str | None = None) -> str:
        found = decode(data, name, _NAME_ENCODING, declared or encoding, guess=is_seen)
        if found.guess and (sample := re.search(r"[^\x00-\x7f].{0,20}", found.text)):
            book.guessed.add(_clean(f'{name} as {found.guess}: "{sample[0].strip()}"'))
        return found.text

    # A book that is too large is refused by its listing, before any page is read.
    list(Walk(suffixes, as_text, only_lists=True).files(path))
    walk = Walk(suffixes, as_text)
    alone = path.suffix.lower() != ".zip" and not path.is_dir()
    folders: list[str] = []
    for file in walk.files(path):
        if file.path.name == "index.html" and b"Available Pages:" in file.data:
            walk.skipped.append(file.path)  # Confluence's list of every title would match any query.
            continue
        try:
            page = _page(file, as_text)
        except Unreadable as fault:
            raise SetupError(f"{_clean(str(file.path))} {fault}") from None
        if page.is_draft:
            book.drafts.append(_clean(str(file.path)))
            continue
        _add(book, file.path, page, url if alone or url is None else _link(url, file.path))
        folders += [_NOTION_ID.sub("", file.path.parent.name)] * (len(book.rows) - len(folders))
    _tell_namesakes_apart(book.rows, folders)
    book.skipped = [_clean(str(name)) for name in walk.skipped]
    if book.empty and not book.rows:
        raise SetupError(f"{path} has no text. If it is a scan, run it through OCR first.")
    if book.drafts and not book.rows:
        raise SetupError(f"{path} has only drafts. Remove `draft` or `published` from their front matter.")
    if not book.rows:
        raise SetupError(f"{path} has nothing to import. {_FORMATS}")
    return book


def _page(file: File, as_text: Callable[[bytes, object, str | None], str]) -> Page:
    suffix = file.path.suffix.lower()
    if suffix in _DOCUMENT_READERS:
        return _DOCUMENT_READERS[suffix](file.data)
    if len(file.data) > MAX_TEXT_MEGABYTES * MEGABYTE:
        raise Unreadable(f"is over {MAX_TEXT_MEGABYTES} MB. Split it, or save it without its images.")
    declared = html_pages.charset(file.data) if suffix.startswith(".htm") else None
    if "\0" in (text := as_text(file.data, _clean(str(file.path)), declared)):
        raise Unreadable("is not text: it holds a NUL character. Remove that, or save it again as UTF-8.")
    return _TEXT_READERS[suffix]("\n".join(text.lstrip("\ufeff").rstrip().splitlines()))


def _add(book: Book, path: PurePosixPath, page: Page, link: str | None) -> None:
    own = page.title or _NOTION_ID.sub("", path.stem)
    title = _clean(shorten(" > ".join((*page.parents[-1:], own))))
    pieces = [(section, text) for section in page.sections for text in split(section)]
    if not pieces:
        book.empty.append(_clean(str(path)))
        return
    if page.embeds:
        book.embedding.append(_clean(str(path)))
    numbered = [section for section in page.sections if section.number]
    book.empty += [_clean(f"{path}, page {each.number}") for each in numbered if not each.blocks]
    book.pages += len(numbered) or 1
    for section, text in pieces:
        headings = list(map(shorten, section.headings))
        if headings and headings[0].casefold() == shorten(own).casefold():
            del headings[0]
        target = f"{link.partition('#')[0]}#page={section.number}" if link and section.number else link
        book.rows.append(Row(title, _clean(" > ".join(headings)), target, page.updated, _clean(text)))
        book.characters += len(text)
    for count, limit, unit in (
        (book.pages, MAX_PAGES, "pages"),
        (len(book.rows), MAX_PASSAGES, "passages"),
        (book.characters, MAX_CHARACTERS, "characters"),
    ):
        if count > limit:
            raise SetupError(f"With {path}, the book has over {limit:,} {unit}. Leave some out.")


def _tell_namesakes_apart(rows: list[Row], folders: list[str]) -> None:
    """Two pages called "Leave" become "Canada > Leave" and "Germany > Leave"."""
    homes = Counter(
        page for page, _ in {(row.page, folder) for row, folder in zip(rows, folders, strict=True)}
    )
    for row, folder in zip(rows, folders, strict=True):
        if folder and homes[row.page] > 1:
            row.page = f"{_clean(shorten(folder))} > {row.page}"


def _check(url: str) -> None:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.username is None
    except ValueError:
        sound = False
    # These would end a link early in Slack.
    if not sound or not url.isprintable() or re.search(r"[ <>|]", url):
        raise SetupError(
            "--url must be an http or https address with no spaces and no password, "
            "such as https://wiki.example.com/handbook."
        )


def _link(url: str, path: PurePosixPath) -> str:
    name = _clean(path.stem)
    notion = _NOTION_ID.search(name)
    places = {
        "{path}": _clean(str(path)),
        "{page}": _clean(str(path.parent if name.lower() in ("index", "readme") else path.with_suffix(""))),
        "{id}": notion[1] if notion else name.rpartition("_")[2],
    }
    if not any(place in url for place in places):
        parts = urlsplit(url)
        url = parts._replace(path=parts.path.rstrip("/") + ("/{id}" if notion else "/{path}")).geturl()
    for place, value in places.items():
        url = url.replace(place, "" if value == "." else quote(value))
    return url


def _clean(text: str) -> str:
    # macOS may write a letter and its accent apart, and a search would then miss the word.
    return unicodedata.normalize("NFC", _UNSTORABLE.sub("", text))
