"""From DOCX or PDF to a page. Their readers are an extra."""

import io
import logging
import zipfile
from importlib.util import find_spec

from sayso.handbook import html_pages
from sayso.handbook.limits import MAX_CHARACTERS, MAX_DOCX_MEGABYTES, MAX_PAGES, MEGABYTE
from sayso.handbook.pages import Page, Section, Unreadable
from sayso.handbook.text_pages import paragraphs

_MAX_DRAWING_MEGABYTES = 5


def read_docx(data: bytes) -> Page:
    _need("mammoth")
    import mammoth  # type: ignore[import-untyped]

    try:
        unpacked = _without_media(data)
        html = mammoth.convert_to_html(
            unpacked, convert_image=lambda image: [], style_map="p.Title => h1:fresh"
        ).value
    except Unreadable:
        raise
    except Exception:  # A damaged file can raise anything in the reader.
        raise Unreadable("is damaged, or has a password. Save it again as DOCX, without one.") from None
    return html_pages.read(html)


def read_pdf(data: bytes) -> Page:
    _need("pypdf")
    import pypdf

    # It logs each small fault that it works around.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    sections, size = [], 0
    try:
        pages = pypdf.PdfReader(io.BytesIO(data)).pages
        if len(pages) > MAX_PAGES:
            raise Unreadable(f"has more than {MAX_PAGES:,} pages. Import a part of it.")
        for number, page in enumerate(pages, 1):
            content = page.get_contents()
            if content is not None and len(content.get_data()) > _MAX_DRAWING_MEGABYTES * MEGABYTE:
                raise Unreadable(
                    f"has over {_MAX_DRAWING_MEGABYTES} MB of drawing on page {number}. Leave that page out."
                )
            text = page.extract_text()
            if (size := size + len(text)) > MAX_CHARACTERS:
                raise Unreadable(f"has more than {MAX_CHARACTERS:,} characters. Import a part of it.")
            sections.append(Section((f"p. {number}",), paragraphs(text), number))
    except Unreadable:
        raise
    except (pypdf.errors.FileNotDecryptedError, pypdf.errors.DependencyError):
        raise Unreadable("is encrypted. Save a copy without a password.") from None
    except Exception:  # A damaged file can raise anything in the reader.
        raise Unreadable("is damaged, or is not a PDF. Export it again.") from None
    return Page(sections)


def _without_media(data: bytes) -> io.BytesIO:
    """The reader unpacks without a limit, so it gets a copy that is known to be small."""
    copy, room = io.BytesIO(), MAX_DOCX_MEGABYTES * MEGABYTE
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(copy, "w") as target:
        for entry in source.infolist():
            if not entry.filename.endswith((".xml", ".rels")):
                continue
            if (room := room - entry.file_size) < 0:
                raise Unreadable(f"unpacks to more than {MAX_DOCX_MEGABYTES} MB of XML. Split it.")
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile
            with source.open(entry) as part:
                target.writestr(entry.filename, part.read(entry.file_size))
    return copy


def _need(reader: str) -> None:
    if find_spec(reader) is None:
        raise Unreadable('needs an extra: pip install ".[handbook]" in the checkout.')
