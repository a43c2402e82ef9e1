"""Slack's mrkdwn and Markdown as trees of elements, from which the page builds its DOM.

No HTML is ever made or parsed, so text cannot turn into markup on the way.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from rich.emoji import Emoji

from sayso.domain.kinds import asker_of
from sayso.testing.slack import FakeSlack
from sayso.testing.slack.blocks import unescape

Node = str | dict[str, Any]

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_TOKEN = re.compile(r"<([@#!][^<>]+)>")
_STYLES = {"*": "strong", "_": "em", "~": "s"}
# A style ends before the next mark that could open one. Looking further would take quadratic time.
_INLINE = re.compile(
    r"`(?P<code>[^`\n]+)`|<(?P<token>[^<>\n]+)>"
    r"|(?<![\w\\])(?P<mark>[*_~])"
    r"(?P<styled>\S(?:(?:(?!(?<![\w\\])(?P=mark)\S)[^\n])*?\S)??)(?P=mark)(?!\w)"
)


def node(tag: str, *children: Node, **attributes: str) -> Node:
    """`tag` may carry classes, as in "span.mention"."""
    return {"tag": tag, "attributes": attributes, "children": children}


def emojify(text: str) -> str:
    return re.sub(r":[a-z0-9_+-]+:", lambda code: Emoji.replace(code[0]), text)


@dataclass(frozen=True)
class Reader:
    """Text as one person sees it: names for ids, and times in their zone."""

    slack: FakeSlack
    user: str

    def time(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, ZoneInfo(self.slack.users[self.user].tz))

    def name(self, user_id: str) -> str:
        return self.slack.users[user_id].name if user_id in self.slack.users else asker_of(user_id).name

    def plain(self, text: str) -> str:
        """Text with its tokens spelled out."""
        return _TOKEN.sub(lambda token: self._label(token[1]), text)

    def mrkdwn(self, text: str) -> list[Node]:
        nodes: list[Node] = []
        for position, part in enumerate(re.split(r"\n?```\n?(.+?)\n?```\n?", text, flags=re.DOTALL)):
            nodes += [node("pre", unescape(part))] if position % 2 else self._quotes(part)
        return nodes

    def markdown(self, text: str) -> list[Node]:
        return self._branches(_parse(text))

    def _quotes(self, text: str) -> list[Node]:
        nodes: list[Node] = []
        for position, part in enumerate(re.split(r"((?:^(?:>|&gt;).*\n?)+)", text, flags=re.MULTILINE)):
            if position % 2:
                inner = re.sub(r"^(>|&gt;) ?", "", part.rstrip("\n"), flags=re.MULTILINE)
                nodes.append(node("blockquote", *self._inline(inner)))
            else:
                nodes += self._inline(part)
        return nodes

    def _inline(self, text: str) -> list[Node]:
        nodes: list[Node] = []
        end = 0
        for match in _INLINE.finditer(text):
            nodes.append(emojify(unescape(text[end : match.start()])))
            end = match.end()
            if match["code"]:
                nodes.append(node("code", unescape(match["code"])))
            elif match["token"]:
                nodes.append(self._token(match["token"]))
            else:
                nodes.append(node(_STYLES[match["mark"]], *self._inline(match["styled"])))
        return [*nodes, emojify(unescape(text[end:]))]

    def _token(self, token: str) -> Node:
        if token.startswith("!date^"):
            return self._label(token)
        if token[0] in "@#!":
            return node("span.mention.me" if token == f"@{self.user}" else "span.mention", self._label(token))
        address, _, label = unescape(token).partition("|")
        return link(address, label or address)

    def _label(self, token: str) -> str:
        target, _, label = token.partition("|")
        sign, id = target[:1], target[1:]
        if sign == "#":
            return f"#{self.slack.channels[id].name if id in self.slack.channels else label or id}"
        if date := re.match(r"!date\^([0-9]{1,11})\^([^^]*)", target):
            return self._date(int(date[1]), date[2])
        return f"@{self.name(id)}" if sign == "@" else label or f"@{id}"

    def _date(self, seconds: int, pattern: str) -> str:
        then = self.time(seconds)
        days = (then.date() - self.time(self.slack.now()).date()).days
        if self.slack.users[self.user].locale.startswith("zh"):
            day = {-1: "昨天", 0: "今天", 1: "明天"}.get(days, f"{then.year}年{then.month}月{then.day}日")
        else:
            day = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get(days, f"{then:%b} {then.day}, {then.year}")
        return pattern.replace("{date_short_pretty}", day).replace("{time}", f"{then:%H:%M}")

    def _branches(self, tree: SyntaxTreeNode) -> list[Node]:
        return [each for child in tree.children for each in self._branch(child)]

    def _branch(self, tree: SyntaxTreeNode) -> list[Node]:
        match tree.type:
            case "text":
                parts = enumerate(_TOKEN.split(tree.content))
                return [self._token(part) if position % 2 else emojify(part) for position, part in parts]
            case "code_inline":
                return [node("code", tree.content)]
            case "fence" | "code_block":
                return [node("pre", tree.content.rstrip("\n"))]
            case "softbreak" | "hardbreak":
                return [node("br")]
            case "link" | "image":
                return [link(str(tree.attrs.get("href") or tree.attrs.get("src")), *self._branches(tree))]
            case _ if tree.type == "inline" or tree.hidden:
                return self._branches(tree)
            case "ordered_list":
                return [node("ol", *self._branches(tree), start=str(tree.attrs.get("start", 1)))]
            case _:
                return [node(tree.tag, *self._branches(tree))]


@lru_cache(maxsize=512)
def _parse(text: str) -> SyntaxTreeNode:
    return SyntaxTreeNode(_MARKDOWN.parse(text))


def link(address: str, *label: Node) -> Node:
    if re.match(r"https?://|mailto:", address):
        return node("a", *label, href=address, target="_blank", rel="noreferrer")
    return node("span", *label)
