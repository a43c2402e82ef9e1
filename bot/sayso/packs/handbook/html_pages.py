"""From HTML to a page. Markdown and DOCX come this way too."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from html.parser import HTMLParser
from xml.etree.ElementTree import Element, TreeBuilder

from sayso.packs.handbook.pages import MAX_CHARACTERS, MAX_DEPTH, Block, Page, Section, Unreadable

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_UNSEEN = {"title", "script", "style", "template", "noscript", "svg", "iframe", "nav", "footer", "select"}
_UNSEEN |= {"del", "s", "strike"}  # A rule that is struck out no longer holds.
_UNSEEN_ROLES = {"navigation", "banner", "contentinfo", "search"}
# Tables of contents, and the anchors beside headings.
_UNSEEN_CLASSES = {"toc", "toc-macro", "table_of_contents", "headerlink"}
_UNSEEN_STYLE = re.compile(r"display:none|visibility:hidden|text-decoration[^;]*line-through")
# Confluence's names for its tick and its cross.
_ICONS = {"(tick)": "yes", "(error)": "no"}
_FILE_NAME = re.compile(r".*\.(?:png|jpe?g|gif|svg|webp)|image|untitled", re.IGNORECASE)
_DATES = {
    r"\d{4}-\d\d-\d\d": "%Y-%m-%d",
    r"\d\d?\.\d\d?\.\d{4}": "%d.%m.%Y",
    r"[A-Z][a-z]{2} \d\d?, \d{4}": "%b %d, %Y",
    r"\d\d? [A-Z][a-z]{2} \d{4}": "%d %b %Y",
}
_BLOCKS = {"p", "div", "section", "article", "main", "aside", "header", "blockquote", "pre", "figure", "hr"}
_BLOCKS |= {"dl", "dt", "dd", "details", "summary", "caption", "ul", "ol", "li", "table", "tr", "td", "th"}
_BLOCKS |= _HEADINGS
_MAX_SPAN = 50
_CHARSET = re.compile(
    rb"<!--.*?(?:-->|\Z)|<(?:meta|\?xml)\b[^<>]{0,200}?(?:charset|encoding) *= *[\"']? *([\w-]+)", re.I | re.S
)
# Pages declare the first, and use the second.
_SUPERSETS = {"ascii": "cp1252", "iso8859-1": "cp1252", "iso8859-9": "cp1254", "gb2312": "gb18030"}
_SUPERSETS |= {"gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
# End tags that may be left out: what a start tag closes, and what it does not look beyond.
_IMPLIED = {
    **dict.fromkeys(("p", "table", "ul", "ol", *_HEADINGS), ({"p", *_HEADINGS}, {"td", "th", "li", "div"})),
    **dict.fromkeys(("td", "th"), ({"td", "th"}, {"table"})),
    **dict.fromkeys(("dt", "dd"), ({"dt", "dd"}, {"dl"})),
    "tr": ({"tr"}, {"table"}),
    "li": ({"li"}, {"ul", "ol"}),
    "option": ({"option"}, {"select"}),
    "body": ({"head"}, {"html"}),
}


def charset(html: bytes) -> str | None:
    """The encoding that a page declares, as a browser takes it. Unicode needs no declaring."""
    for found in _CHARSET.finditer(html):
        with suppress(LookupError):
            name = codecs.lookup((found[1] or b"").decode().removeprefix("x-")).name
            return None if name.startswith("utf") else _SUPERSETS.get(name, name)
    return None


def read(html: str) -> Page:
    root = _parse(html)
    confluence = root.find(".//*[@id='main-content']")
    mains = (confluence, root.find(".//main"), root.find(".//*[@role='main']"))
    reader = _Reader()
    main = next((each for each in mains if each is not None), root)
    embeds = main.find(".//iframe") is not None
    reader.walk(main)
    reader.flush()
    named = root.find(".//head/title")
    title = "" if named is None else " ".join("".join(named.itertext()).split())
    if (crumbs := root.find(".//*[@id='breadcrumbs']")) is not None and " : " in title:
        # Confluence: the title is "Space : Page", and the first crumb is the space.
        parents = tuple(_line(crumb) for crumb in crumbs.iter("li"))[1:]
        return Page(reader.sections, title.partition(" : ")[2], parents, _updated(root), embeds=embeds)
    title = reader.tops[0] if _is_titled(reader) else title
    return Page(reader.sections, title, updated=_updated(root), embeds=embeds)


def _updated(root: Element) -> str | None:
    texts = [_line(each) for each in root.iterfind(".//*[@class='page-metadata']")]
    for meta in root.iter("meta"):
        if "modified" in (meta.get("name") or meta.get("property") or "").lower():
            texts.append(meta.get("content", ""))
    days = []
    for pattern, form in _DATES.items():
        for text in re.findall(pattern, " ".join(texts)):
            with suppress(ValueError):
                days.append(datetime.strptime(text, form).replace(tzinfo=UTC).date().isoformat())
    return max(days, default=None)


class _Reader:
    def __init__(self) -> None:
        self.sections = [Section(())]
        self.tops: list[str] = []
        self._path: list[tuple[str, str]] = []
        self._text: list[str] = []
        self._bullet = ""
        self._lead = ""
        self._lists = 0
        self._in_tables = 0

    def walk(self, element: Element) -> None:
        self._text.append(element.text or "")
        number = int(start) if (start := element.get("start", "")).isdecimal() and len(start) < 9 else 1
        for child in element:
            if child.tag == "li":
                self.flush()
                if (value := child.get("value", "")).isdecimal() and len(value) < 9:
                    number = int(value)
                mark = f"{number}. " if element.tag == "ol" else "- "
                self._bullet = "  " * (self._lists - 1) + ("" if "data-labelled" in child.attrib else mark)
                number += 1
            if not _is_unseen(child):
                self._visit(child)
            self._text.append(child.tail or "")

    def flush(self) -> None:
        if text := " ".join("".join(self._text).split()):
            self.sections[-1].blocks.append(Block(self._bullet + text, self._lead))
            self._bullet = ""
        self._text = []

    def _visit(self, element: Element) -> None:
        tag = element.tag
        if tag in _BLOCKS or tag == "br":
            self.flush()
        if tag in _HEADINGS:
            self._heading(tag, _line(element, plain=True))
        # A table with headings in it is a page's layout.
        elif tag == "table" and not any(each.tag in ("h1", "h2") for each in element.iter()):
            self._table(element)
        elif tag in ("ul", "ol"):
            self._list(element)
        else:
            self.walk(element)
            self._text.append(_unwritten(element))
        if tag in _BLOCKS:
            self.flush()

    def _heading(self, tag: str, text: str) -> None:
        if not text:
            return
        if tag == "h1":
            self.tops.append(text)
        last = self.sections[-1]
        if self._path and not last.blocks and self._path[-1][0] >= tag:
            # Nothing stands under that heading, so it may be a sentence in large type.
            last.blocks.append(Block(self._path[-1][1]))
        self._path = [*(above for above in self._path if above[0] < tag), (tag, text)]
        self.sections.append(Section(tuple(heading for _, heading in self._path)))
        self._lead = ""

    def _list(self, element: Element) -> None:
        outer = self._lead
        self._lead = outer or self._lead_in()
        self._lists += 1
        self.walk(element)
        self.flush()
        self._lists -= 1
        self._lead, self._bullet = outer, ""

    def _table(self, table: Element) -> None:
        blocks = self.sections[-1].blocks
        blocks += [Block(text) for caption in table.findall("caption") if (text := _line(caption))]
        lead = self._lead_in()
        in_header = True
        for number, (row, is_header) in enumerate(_rows(table)):
            # Repeating merged cells can make a small file very large.
            self._in_tables += len(row)
            if self._in_tables > MAX_CHARACTERS:
                raise Unreadable(f"has tables of over {MAX_CHARACTERS:,} characters. Leave some out.")
            blocks.append(Block(row, lead))
            in_header = number == 0 or (in_header and is_header and number < 4)
            if in_header:
                lead = f"{lead}\n{row}".strip()

    def _lead_in(self) -> str:
        blocks = self.sections[-1].blocks
        return blocks[-1].text if blocks and blocks[-1].text.endswith((":", "：")) else ""


def _is_titled(reader: _Reader) -> bool:
    """Whether one heading stands above all the others."""
    return len(reader.tops) == 1 and reader.sections[1].headings[0] == reader.tops[0]


def _rows(table: Element) -> Iterator[tuple[str, bool]]:
    """A merged cell is repeated, or the values beside it would slip into other columns."""
    above: dict[int, tuple[str, int]] = {}
    head = set(table.findall("thead/tr"))
    for row in (row for part in table for row in ([part] if part.tag == "tr" else part.findall("tr"))):
        if _is_unseen(row):
            continue
        cells = {column: text for column, (text, _) in above.items()}
        above = {column: (text, left - 1) for column, (text, left) in above.items() if left > 1}
        column = 0
        for cell in (cell for cell in row if cell.tag in ("td", "th")):
            text = _line(cell)
            for _ in range(_span(cell, "colspan")):
                while column in cells:
                    column += 1
                cells[column] = text
                # Only a label is worth repeating.
                text = text if len(text) <= 80 else ""
                if column < _MAX_SPAN and (height := _span(cell, "rowspan")) > 1:
                    above[column] = text, height - 1
                if column >= _MAX_SPAN:
                    break
        if any(cells.values()):
            yield " | ".join(cells[column] for column in sorted(cells)), row in head or row.find("td") is None


def _span(cell: Element, name: str) -> int:
    value = cell.get(name, "")
    return min(max(int(value[:3]), 1), _MAX_SPAN) if value.isdecimal() else 1


def _line(element: Element, *, plain: bool = False) -> str:
    return " ".join("".join(_texts(element, plain)).split())


def _texts(element: Element, plain: bool) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        gap = " " if child.tag in _BLOCKS or child.tag == "br" else ""
        if not _is_unseen(child):
            yield from (gap, *_texts(child, plain), "" if plain else _unwritten(child), gap)
        yield child.tail or ""


def _unwritten(element: Element) -> str:
    """What a picture stands for, or the address of a link whose words leave it out."""
    if element.tag == "img":
        alt = element.get("alt", "")
        return "" if not alt or _FILE_NAME.fullmatch(alt) else f" {_ICONS.get(alt, alt)} "
    href = element.get("href", "")
    if element.tag == "a" and href.startswith(("https://", "http://")):
        return "" if href in "".join(element.itertext()) else f" ({href})"
    email = href.removeprefix("mailto:").partition("?")[0]
    return f" ({email})" if href.startswith("mailto:") and email not in "".join(element.itertext()) else ""


def _is_unseen(element: Element) -> bool:
    return (
        element.tag in _UNSEEN
        or "hidden" in element.attrib
        or element.get("role") in _UNSEEN_ROLES
        or not _UNSEEN_CLASSES.isdisjoint(element.get("class", "").split())
        or bool(_UNSEEN_STYLE.search(element.get("style", "").replace(" ", "").lower()))
    )


def _parse(html: str) -> Element:
    parser = _Parser()
    # The last tag flushes the text before it. `close` would too, but can take minutes over broken markup.
    try:
        parser.feed(html + "<br>")
    except (AssertionError, ValueError):  # The parser's answers to `<![what]>` and to an endless `&#999`.
        raise Unreadable("has HTML that cannot be read. Open it in a browser, and save it again.") from None
    if parser.rawdata:
        raise Unreadable("has an HTML tag, comment or script that never ends. Close it, or export it again.")
    parser.close_to(0)
    return parser.tree.close()


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.tree = TreeBuilder()
        self.tree.start(":root", {})
        self._open = [":root"]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _IMPLIED:
            self._close(*_IMPLIED[tag])
        if len(self._open) > MAX_DEPTH:
            raise Unreadable(f"nests HTML more than {MAX_DEPTH} deep. Simplify it, or save it as Markdown.")
        self.tree.start(tag, {name: value or "" for name, value in attrs})
        if tag in _VOID:
            self.tree.end(tag)
        else:
            self._open.append(tag)

    def handle_endtag(self, tag: str) -> None:
        self._close({tag}, set())

    def handle_data(self, data: str) -> None:
        self.tree.data(data)

    def close_to(self, depth: int) -> None:
        while len(self._open) > depth:
            self.tree.end(self._open.pop())

    def _close(self, tags: set[str], within: set[str]) -> None:
        for depth in reversed(range(len(self._open))):
            if self._open[depth] in tags:
                self.close_to(depth)
                return
            if self._open[depth] in within:
                return
