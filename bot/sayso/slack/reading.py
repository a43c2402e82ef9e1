"""What a Slack message says, as plain text: the author's own words, and all that came with them.

Apps fill these payloads freely, so any field may be missing, null or of another type.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from sayso.domain import limits
from sayso.slack.text import Json, readable

# Slack's own shapes are less than half as deep.
_DEEPEST = 20
_ATTACHED = "\n\nAttached to the message:\n"
_CUT = " [cut]"
# What Slack puts where an app gave no text.
_PLACEHOLDERS = ("[no preview available]", "This content can't be displayed.")
# Rich text's leaves that stand for something: the field that names it, and how that is written.
_NAMED = {
    "user": ("user_id", "<@{}>"),
    "channel": ("channel_id", "<#{}>"),
    "usergroup": ("usergroup_id", "@subteam^{}"),
    "emoji": ("name", ":{}:"),
    "broadcast": ("range", "@{}"),
    "image": ("alt_text", "[Image: {}]"),
}


@dataclass(frozen=True)
class Content:
    text: str
    """What the author typed. For an app's message with no useful text, its blocks."""
    attached: str
    """Everything else, which is outside text. Empty if there is nothing."""
    outside_authors: list[str]
    """If anything is attached: "attachment", and the id of each forwarded message's author."""

    def whole(self) -> str:
        """The author did not choose how long an attachment is, so that is cut to fit a request."""
        room = limits.REQUEST_CHARACTERS - len(self.text + _ATTACHED + _CUT)
        if not self.attached or room <= 0:
            return self.text
        attached = self.attached if len(self.attached) <= room else self.attached[:room] + _CUT
        return (self.text + _ATTACHED + attached).strip()


def read(message: Json, own_id: str) -> Content:
    reader, message = _Reader(own_id), _object(message)
    is_from_app = bool(message.get("bot_id")) or message.get("subtype") == "bot_message"
    text, rest = reader.body(message.get("text"), _objects(message.get("blocks")), is_from_app, 0)
    attached = _joined([rest, *reader.extras(message, 0)], "\n\n")
    return Content(text, attached, list(dict.fromkeys(["attachment", *reader.authors])) if attached else [])


def marks(message: Json, content: Content) -> list[str]:
    """Its outside authors. A program may have written what a person sent through an app."""
    return content.outside_authors + (["app"] if message.get("bot_id") else [])


def files(message: Json) -> dict[str, str]:
    """Their names, by their ids."""
    return {_line(file.get("id")): _line(file.get("name")) for file in _objects(message.get("files"))}


class _Reader:
    def __init__(self, own_id: str) -> None:
        self._own_id = own_id
        self.authors: list[str] = []

    def body(self, typed: object, blocks: list[Json], is_from_app: bool, depth: int) -> tuple[str, str]:
        """The author's words, and what the blocks add to them."""
        text = self._markup(typed)
        own, rest = [], []
        for block in blocks:
            words, kind = self._block(block, depth), block.get("type")
            # A table is pasted or computed, so it is never the author's words.
            may_be_own = kind != "table" if is_from_app else kind == "rich_text"
            if may_be_own and not text:
                own.append(words)
            # A person's rich text is their text again. An app's blocks may be, or may say more.
            elif not may_be_own or (is_from_app and _squeezed(words) not in _squeezed(text)):
                rest.append(words)
        return text or _joined(own), _joined(rest)

    def extras(self, message: Json, depth: int) -> list[str]:
        if depth > _DEEPEST:
            return []
        attachments = [self._attachment(each, depth + 1) for each in _objects(message.get("attachments"))]
        # Files first, since a long attachment is cut.
        return [_file(file) for file in _objects(message.get("files"))] + attachments

    def _attachment(self, attachment: Json, depth: int) -> str:
        blocks = _objects(attachment.get("blocks"))
        for wrapper in _objects(attachment.get("message_blocks")):
            blocks += _objects(_object(wrapper.get("message")).get("blocks"))
        is_forward = bool(attachment.get("is_share") or attachment.get("is_msg_unfurl"))
        author = _line(attachment.get("author_name"))
        lines = [
            self._markup(attachment.get("pretext")),
            "" if is_forward else author,
            _link(self._markup(attachment.get("title")), _string(attachment.get("title_link"))),
            # A forward does not say whether an app wrote it, so only blocks that repeat the text are dropped.
            *self.body(attachment.get("text"), blocks, True, depth),
            *(
                _joined([self._markup(field.get("title")), self._markup(field.get("value"))], ": ")
                for field in _objects(attachment.get("fields"))
            ),
            *self.extras(attachment, depth),
        ]
        words = _joined(lines) or self._markup(attachment.get("fallback"))
        words = _joined([words, self._markup(attachment.get("footer"))])
        if not is_forward:
            return words and f"Attachment:\n{words}"
        if author_id := _line(attachment.get("author_id")):
            self.authors.append(author_id)
        name = author or (f"<@{author_id}>" if author_id else "an unknown author")
        return _joined([f"Forwarded message from {name}:", words])

    def _block(self, block: object, depth: int) -> str:
        """A block, or any element of one."""
        if depth > _DEEPEST or not isinstance(block, dict):
            return ""

        def each(items: object) -> list[str]:
            return [self._block(item, depth + 1) for item in _list(items)]

        text, elements = block.get("text"), block.get("elements")
        match kind := _string(block.get("type")):
            case "mrkdwn":
                return self._markup(text)
            case "text" | "plain_text" | "raw_text" | "markdown":
                return _string(text)
            case "raw_number":
                return _string(text) or _string(block.get("value"))
            case "link":
                return _link(_string(text), _string(block.get("url")))
            case "date":
                return _string(block.get("fallback")) or _string(block.get("timestamp"))
            case "user" if block.get("user_id") == self._own_id:
                return ""
            case _ if kind in _NAMED:
                field, form = _NAMED[kind]
                name = _line(block.get(field))
                return name and form.format(name)
            case "rich_text_section":
                return "".join(each(elements)).strip()
            case "rich_text_quote":
                return "\n".join(f"> {line}" for line in "".join(each(elements)).splitlines())
            case "rich_text_preformatted":
                return f"```\n{''.join(each(elements))}\n```"
            case "rich_text_list":
                is_ordered = block.get("style") == "ordered"
                items = enumerate(each(elements), 1)
                return "\n".join(f"{n}. {item}" if is_ordered else f"- {item}" for n, item in items)
            case "table":
                # An empty cell keeps its place, so that the others stay under their headings.
                rows = [" | ".join(map(_line, each(row))) for row in _list(block.get("rows"))]
                return _joined(["Table:", *rows]) if any(rows) else ""
            case "context":
                return _joined(each(elements), " ")
            case "actions":
                return ""
            case _:
                # Sections, headers and rich text, and whatever Slack adds that is built like them.
                return _joined(
                    [self._markup(text), *each([text]), *each(block.get("fields")), *each(elements)]
                )

    def _markup(self, value: object) -> str:
        text = readable(_string(value), self._own_id)
        return "" if text in _PLACEHOLDERS else text


def _file(file: Json) -> str:
    # Slack Connect sends only an id.
    name = _line(file.get("name")) or _line(file.get("title"))
    which = f'A file named "{name}"' if name else "A file"
    return f"[{which} is attached. It cannot be read here: unless a tool opens it, say you have not seen it.]"


def _link(label: str, address: str) -> str:
    if not label or not address:
        return label or address
    return label if address.partition("://")[2] == label or address == label else f"{label} ({address})"


def _squeezed(text: str) -> str:
    """Without the marks and spaces in which two renderings of the same words differ."""
    return re.sub(r"[\s*_~`>•-]", "", text)


def _joined(parts: Iterable[str], between: str = "\n") -> str:
    return between.join(part for part in parts if part.strip())


def _line(value: object) -> str:
    return " ".join(_string(value).split())


def _string(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) else ""


def _list(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[Json]:
    return [item for item in _list(value) if isinstance(item, dict)]
