"""From an outbox row to what Slack is sent."""

from dataclasses import dataclass

from sayso.domain.records import Call, Message, Run
from sayso.slack import cards
from sayso.slack.text import Json, clip, context, escape, mrkdwn, section, with_mentions

# Slack would otherwise fetch any address that a model wrote, which can leak data without a click.
NO_UNFURLS = {"unfurl_links": False, "unfurl_media": False}
_EVENT_TYPE = "sayso_message"


@dataclass(frozen=True)
class Outgoing:
    message: Message
    run: Run | None
    call: Call | None
    in_doubt: bool
    """An earlier attempt may have posted it."""


def content(outgoing: Outgoing) -> Json:
    message, run, call = outgoing.message, outgoing.run, outgoing.call
    if message.kind == "answer":
        drawn = of_markdown(message.body)
    elif message.kind == "card" and call:
        blocks = cards.card(call, message.address if message.is_dm else None)
        drawn = {"text": cards.heading(call), "blocks": blocks}
    elif message.kind == "part" and call:
        revision, number = map(int, message.body.split(":"))
        if revision != call.revision:
            return _line("This part of a request has been replaced.")
        drawn = {"text": escape(call.shown.title), "blocks": cards.part(call, number)}
    else:
        return _line(message.body)
    if run and message.is_dm and not run.is_dm and message.address == run.user_id:
        drawn["blocks"].append(context(mrkdwn(f"About your message in <#{run.channel}>")))
    return drawn


def of_markdown(text: str) -> Json:
    """`text` has been through `sayso.markdown.messages`."""
    return {"text": with_mentions(clip(text, 300)), "blocks": [{"type": "markdown", "text": text}]}


def metadata(message: Message) -> Json:
    # Anyone in the workspace can read metadata, so it holds nothing but a random key.
    return {"event_type": _EVENT_TYPE, "event_payload": {"id": message.key}}


def key_of(posted: Json) -> str | None:
    found = posted.get("metadata") or {}
    return (found.get("event_payload") or {}).get("id") if found.get("event_type") == _EVENT_TYPE else None


def _line(text: str) -> Json:
    safe = clip(with_mentions(text), 3000)
    return {"text": safe, "blocks": [section(mrkdwn(safe))]}
