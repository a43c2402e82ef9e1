"""The reader of Slack's messages."""

import pytest

from core import payloads
from core.payloads import line, rich, text
from sayso.slack.reading import Content, read

TABLE = "Table:\nService | Owner | Replicas\nweb |  | 1,200\ndb | Ada Okafor | 0"
BLOCKS = "Deploy failed\nStep 3 timed out\n*Service:* web\n[Image: CI] Started by <@UADA>"
UNREAD = "is attached. It cannot be read here: unless a tool opens it, say you have not seen it.]"
SHARED = payloads.FORWARD["attachments"][0]


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (payloads.TYPED, "is *web* up & well?"),
        (payloads.THROUGH_AN_APP, "is *web* up & well?"),
        (payloads.APP_BLOCKS, BLOCKS),
        ({"text": "<@UBOT>", "blocks": [rich(line({"type": "user", "user_id": "UBOT"}))]}, ""),
        (
            payloads.RICH_TEXT,
            "@here ask <@UADA> or @subteam^SOPS in <#CGENERAL> by 14 Nov :wave:\n"
            "1. Drain\n2. Restart (https://example.com/x)\n> Be quick\n> Be safe\n```\necho <host>\n```",
        ),
    ],
)
def test_the_authors_words_are_read_once_and_are_not_outside_text(message, words):
    assert read(message, "UBOT") == Content(words, "", [])


@pytest.mark.parametrize(
    ("message", "words", "attached"),
    [
        (payloads.TABLE, "which is largest?", f"Attachment:\n{TABLE}"),
        ({"text": "", "blocks": [payloads.TABLE_BLOCK]}, "", TABLE),
        (payloads.APP | {"blocks": [payloads.TABLE_BLOCK]}, "", TABLE),
        (payloads.APP_BLOCKS | {"text": "Deploy failed"}, "Deploy failed", BLOCKS.partition("\n")[2]),
        (
            payloads.ALERT,
            "",
            "Attachment:\nFiring\nDisk is full (https://example.com/alerts/7)\nUsage > 95%\n"
            "See the runbook (https://example.com/disk)\nHost: db-2\nMonitor",
        ),
        ({"attachments": [{"fallback": "Only this"}]}, "", "Attachment:\nOnly this"),
        (payloads.FILE, "summarise this", f'[A file named "plan.pdf" {UNREAD}'),
        (payloads.CONNECT_FILE, "", f"[A file {UNREAD}"),
    ],
)
def test_all_else_is_attached(message, words, attached):
    assert read(message, "UBOT") == Content(words, attached, ["attachment"])


def test_a_forward_names_its_author():
    attached = "Forwarded message from Ben Castro:\nPlease scale *web* to 5"
    assert read(payloads.FORWARD, "UBOT") == Content("", attached, ["attachment", "UBEN"])


def test_forwards_are_read_with_their_blocks_and_files_and_each_author_counts_once():
    other = SHARED | {"author_id": "UADA", "author_name": None, "text": "", "files": payloads.FILE["files"]}
    content = read({"attachments": [SHARED, SHARED, other]}, "UBOT")
    assert content.outside_authors == ["attachment", "UBEN", "UADA"]
    assert content.attached.endswith(f'<@UADA>:\nPlease scale web to 5\n[A file named "plan.pdf" {UNREAD}')


def spoiled(value, odd):
    """Every copy of the value that has one part replaced."""
    yield odd
    if isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: other} for other in spoiled(part, odd))
    elif isinstance(value, list):
        for at, part in enumerate(value):
            yield from ([*value[:at], other, *value[at + 1 :]] for other in spoiled(part, odd))


@pytest.mark.parametrize("odd", [None, 7, True, "", "<|>", [], [None], [[]], {}, {"type": []}])
def test_no_odd_shape_raises(odd):
    for name in filter(str.isupper, dir(payloads)):
        for message in spoiled(getattr(payloads, name), odd):
            content = read(message, "UBOT")
            assert "None" not in content.text + content.attached
            assert bool(content.attached) == bool(content.outside_authors)


def test_deep_nesting_is_cut_off():
    block, attachment = line(text("too deep")), {"text": "too deep"}
    for _ in range(5000):
        block, attachment = rich(block), {"attachments": [attachment]}
    message = {"blocks": [rich(line(text("near")), block)], "attachments": [attachment]}
    assert read(message, "UBOT") == Content("near", "", [])
