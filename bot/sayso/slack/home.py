"""App Home: what waits for me, my own requests, and what I can ask for."""

import json
import re

from sayso.approvals import states
from sayso.approvals.gate import Gate
from sayso.domain.records import Call
from sayso.hr.identity import datasets
from sayso.slack import cards
from sayso.slack.text import Json, button, clip, context, escape, mrkdwn, plain, section, when
from sayso.store import calls
from sayso.store.db import Tx
from sayso.toolkit.base import Tool
from sayso.toolkit.context import User

# Slack allows 100 blocks and 250 kB. The rest is room for a heading and the pager.
_BLOCKS = 96
_BYTES = 200_000
_INBOX = 500
_PAST = 5


async def view(gate: Gate, user_id: str, page: int) -> Json:
    user = await gate.people.user(user_id, await gate.db.read(datasets))
    if user is None:
        return _home([section(plain("Sayso is for full members of this workspace."))])
    pages = _paged(await gate.db.read(lambda tx: _sections(tx, gate, user)))
    page = max(0, min(page, len(pages) - 1))
    if len(pages) == 1:
        return _home(pages[0])
    buttons = [
        button(label, f"home_{label.lower()}", str(target))
        for label, target in (("Previous", page - 1), ("Next", page + 1))
        if 0 <= target < len(pages)
    ]
    pager = [context(plain(f"Page {page + 1} of {len(pages)}")), {"type": "actions", "elements": buttons}]
    return _home(pages[page] + pager)


def _sections(tx: Tx, gate: Gate, user: User) -> dict[str, list[list[Json]]]:
    addressed = calls.addressed_to(tx, states.audiences(user), _INBOX)
    inbox = [
        call for call in addressed if states.may_vote(user, call, [call.approvers]) and _needs(call, user)
    ]
    own = [call for call in calls.unsettled(tx, user.id) if call.id not in {other.id for other in inbox}]
    waiting = [_entry(call, user) for call in inbox]
    if len(addressed) == _INBOX:
        waiting.append([context(plain("These are the oldest. More appear as they are decided."))])
    requests = [_entry(call, user) for call in own] + [
        [context(mrkdwn(f"{cards.heading(call)}, {when(call.changed_at)}"))]
        for call in calls.lately_settled(tx, user.id, _PAST)
    ]
    return {
        "Waiting for you": waiting or [[context(plain("Nothing is waiting for you."))]],
        "Your requests": requests or [[context(plain("You have no requests."))]],
        "What you can ask for": [_offer(gate, tool) for tool in gate.offered(user, datasets(tx))],
    }


def _needs(call: Call, user: User) -> bool:
    return call.state == "unknown" or (user.id not in call.votes and len(call.votes) < call.shown.quorum)


def _entry(call: Call, user: User) -> list[Json]:
    blocks = [*cards.card(call, user.id, whole=True), {"type": "divider"}]
    if _fits(blocks):
        return blocks
    # No buttons without all of the arguments.
    return [section(mrkdwn(cards.heading(call))), context(plain("Too long to show here. Use its card."))]


def _offer(gate: Gate, tool: Tool) -> list[Json]:
    approval = {"high": " _(needs approval)_", "varies": " _(may need approval)_"}
    lines = [f"*{escape(tool.title)}*{approval.get(gate.policy.rule(tool).risk, '')}", escape(tool.summary)]
    for example in tool.examples[:1]:
        worded = re.sub(r"\{(\w+)\}", lambda slot: f"‹{slot[1].replace('_', ' ')}›", example)
        lines.append(f"“{escape(clip(worded, 200))}”")
    return [section(mrkdwn("\n".join(lines)))]


def _paged(sections: dict[str, list[list[Json]]]) -> list[list[Json]]:
    pages: list[list[Json]] = [[]]
    for title, entries in sections.items():
        header = [{"type": "header", "text": plain(title)}]
        for number, entry in enumerate(entries):
            blocks = entry if number else header + entry
            if pages[-1] and not _fits(pages[-1] + blocks):
                pages.append([])
                blocks = header + entry
            pages[-1] += blocks
    return pages


def _fits(blocks: list[Json]) -> bool:
    return len(blocks) <= _BLOCKS and len(json.dumps(blocks)) <= _BYTES


def _home(blocks: list[Json]) -> Json:
    return {"type": "home", "blocks": blocks}
