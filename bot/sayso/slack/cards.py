"""Drawing an approval card from stored state, and from nothing else."""

from sayso.approvals import display
from sayso.approvals.display import Line
from sayso.domain.records import Call
from sayso.slack.text import Json, button, clip, context, escape, mrkdwn, plain, section, when

_STATES = {
    "pending": ("⏳", "Waiting for approval"),
    "approved": ("👍", "Approved"),
    "started": ("⚙️", "Running"),
    "done": ("✅", "Done"),
    "failed": ("❌", "Failed"),
    "unknown": ("❓", "Outcome unknown"),
    "rejected": ("🚫", "Rejected"),
    "expired": ("💤", "Expired"),
    "withdrawn": ("↩️", "Withdrawn"),
    "refused": ("⚠️", "Not run"),
}
_WHY_CONFIRM = {
    "edited": "someone else edited it",
    "outside": "it was proposed after reading other people's messages or outside text",
    "voter": "an approver also wrote in the conversation that led to it",
    "leak": "it would send data outside the company from a conversation that holds private data",
    "stale": "its facts have changed",
}
_NAMED_VOTERS = 15
_SHORT = 120
_PAIRS_PER_SECTION = 5


def card(call: Call, viewer: str | None = None, *, whole: bool = False) -> list[Json]:
    """`viewer` is the one reader of a DM or App Home, who gets only the buttons that are theirs.

    `whole` puts every line on the card, where otherwise long arguments go in messages before it.
    """
    terms = call.shown
    blocks = [section(mrkdwn(heading(call)))]
    if terms.summary:
        blocks.append(context(plain(terms.summary)))
    *before, last = [display.lines(terms)] if whole else display.pages(terms)
    if before:
        blocks.append(context(mrkdwn(f"*This card continues the {len(before)} message(s) just above it.*")))
    blocks += _details(last)
    blocks += [section(mrkdwn(remark)) for remark in _remarks(call)]
    if call.result and call.state in ("failed", "unknown", "rejected", "refused"):
        blocks.append(section(plain(f"Reason: {clip(call.result, 1500)}")))
    blocks.append(context(*map(mrkdwn, _history(call))))
    if buttons := _buttons(call, viewer):
        blocks.append({"type": "actions", "elements": buttons})
    return blocks


def part(call: Call, number: int) -> list[Json]:
    pages = display.pages(call.shown)
    title = (
        f"*{escape(call.shown.title)}*, part {number + 1} of {len(pages)}. The buttons follow the last part."
    )
    return [context(mrkdwn(title)), *_details(pages[number])]


def heading(call: Call) -> str:
    icon, state = _STATES[call.state]
    if call.state == "pending" and len(call.votes) >= call.shown.quorum:
        state = "Waiting for confirmation"
    return f"{icon} *{state}:* {escape(call.shown.title)}"


def reference(call: Call) -> str:
    """All that a button holds. Buttons outlive releases, so this form is for keeps."""
    return f"{call.id}:{call.revision}"


def _details(lines: list[Line]) -> list[Json]:
    blocks: list[Json] = []
    for number, line in enumerate(lines):
        if line.is_change and not (number and lines[number - 1].is_change):
            blocks.append(context(mrkdwn("*What changes*")))
        # A value is always plain text in a box of its own, so it cannot pass for a label or a link.
        label, value = mrkdwn(f"*{escape(line.label)}*"), plain(line.text)
        if len(line.text) > _SHORT or "\n" in line.text:
            blocks += [section(label), section(value)]
        elif blocks and 0 < len(blocks[-1].get("fields", [])) < 2 * _PAIRS_PER_SECTION:
            blocks[-1]["fields"] += [label, value]
        else:
            blocks.append({"type": "section", "fields": [label, value]})
    return blocks


def _remarks(call: Call) -> list[str]:
    remarks = []
    if call.state == "pending" and call.stale:
        remarks.append(
            "🔄 *Things have changed since this was first shown,* so nothing ran. These are today's values."
        )
    if call.state == "pending" and call.confirm and not call.confirmed:
        remarks.append(f"✋ <@{call.requester}> must confirm this, because {_WHY_CONFIRM[call.confirm]}.")
    if call.state == "unknown":
        remarks.append(
            "It may or may not have happened, and it will not be run again. Please check, and say."
        )
    return remarks


def _history(call: Call) -> list[str]:
    terms = call.shown
    lines = [f"Asked by <@{call.requester}> {when(call.created_at)}"]
    if call.edited_by:
        lines.append(f"Edited by <@{call.edited_by}>")
    if call.votes:
        votes = list(call.votes.items())[:_NAMED_VOTERS]
        lines.append("Approved by " + ", ".join(f"<@{voter}> {when(time)}" for voter, time in votes))
    if call.confirm and call.confirmed:
        lines.append(f"Confirmed by <@{call.requester}>")
    if call.state != "pending":
        by = f" by <@{call.decided_by}>" if call.decided_by else ""
        recorded = "Outcome recorded" if by and call.state in ("done", "failed") else _STATES[call.state][1]
        return lines if call.state == "approved" else [*lines, f"{recorded}{by} {when(call.changed_at)}"]
    if terms.quorum > 1:
        lines.append(f"*{len(call.votes)} of {terms.quorum} approvals*")
    if len(call.votes) < terms.quorum:
        left = [f"<@{voter}>" for voter in terms.voters if voter not in call.votes]
        more = f" and {len(left) - _NAMED_VOTERS} more" if len(left) > _NAMED_VOTERS else ""
        lines.append(f"May approve: {', '.join(left[:_NAMED_VOTERS])}{more}")
    if call.escalated_to:
        lines.append(f"Escalated to {escape(call.escalated_to)}")
    return [*lines, f"Expires {when(call.expires_at)}"] if call.expires_at else lines


def _buttons(call: Call, viewer: str | None) -> list[Json]:
    terms, value = call.shown, reference(call)
    asked = viewer in (None, call.requester)
    votes = terms.quorum > 0 and (viewer != call.requester or viewer in terms.voters)
    if call.state == "unknown" and (votes or not terms.quorum):
        return [
            button("It happened", "happened", value),
            button("It did not happen", "did_not_happen", value),
        ]
    if call.state == "approved" and asked:
        return [button("Withdraw", "withdraw", value)]
    if call.state != "pending":
        return []
    needs_vote = len(call.votes) < terms.quorum and viewer not in call.votes
    wanted = [
        (votes and needs_vote, button("Approve", "approve", value, "primary")),
        (asked and call.confirm and not call.confirmed, button("Confirm", "confirm", value, "primary")),
        (votes, button("Reject", "reject", value, "danger")),
        (terms.arguments, button("Edit", "edit", value)),
        (asked, button("Withdraw", "withdraw", value)),
    ]
    return [element for shown, element in wanted if shown]
