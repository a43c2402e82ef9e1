"""Sending the outbox: one lane for each channel or DM, so that a throttled one holds up no other."""

from dataclasses import dataclass
from functools import partial

from sayso.domain.records import Message
from sayso.logs import current_run, log, log_fault
from sayso.slack import messages, rerouting
from sayso.slack.client import Client, SlackError
from sayso.slack.messages import Outgoing
from sayso.store import calls, lanes, outbox, runs
from sayso.store.db import Database, Tx
from sayso.store.lanes import Fenced, Lane

# Slack allows one post a second in a channel, and short bursts.
_BURST = 4
# With the backoff below, about two hours.
_ATTEMPTS = 20
_LONGEST_PAUSE = 600
_OUTAGE_PAUSE = 60
# How far Slack's clock may be behind ours, when a message is looked for by its time.
_SKEW = 600


@dataclass(frozen=True)
class _Sent:
    channel: str
    ts: str | None
    was_found: bool = False


class _Shared:
    """The channel is shared with another organisation, so nothing was sent."""


_Result = _Sent | _Shared | SlackError


class Delivery:
    def __init__(self, db: Database, client: Client) -> None:
        self._db = db
        self._client = client
        self._dms: dict[str, str] = {}

    async def work(self, lane: Lane) -> None:
        outgoing = await lane.write(partial(_take, lane))
        while outgoing:
            current_run.set(outgoing.message.run_id)
            taken, result = outgoing, await self._attempt(outgoing)
            try:
                outgoing = await lane.write(partial(_record_and_take, lane, taken, result))
            except Fenced:
                # The lane is lost, but that the message went out is still true.
                if isinstance(result, _Sent):
                    await self._db.write(partial(_record_sent, taken, result))
                raise

    async def _attempt(self, outgoing: Outgoing) -> _Result:
        try:
            return await self._send(outgoing)
        except SlackError as error:
            log.warning("Slack did not take a message: %s", error.code)
            return error
        except Exception as error:
            log_fault("A message could not be drawn", error)
            return SlackError("internal_fault")

    async def _send(self, outgoing: Outgoing) -> _Result:
        message = outgoing.message
        channel = message.channel or await self._channel(outgoing)
        if message.kind == "double":
            await self._client.post("chat.delete", channel=channel, ts=message.ts)
            return _Sent(channel, message.ts)
        if outgoing.in_doubt and (ts := await self._find(message, channel)):
            return _Sent(channel, ts, was_found=True)
        # Never cached: a channel can become shared at any moment of a wait.
        if not message.is_dm and message.kind not in ("pointer", "note"):
            info = (await self._client.get("conversations.info", channel=channel))["channel"]
            if info.get("is_ext_shared") or info.get("is_pending_ext_shared"):
                return _Shared()
        content = {"channel": channel, **messages.content(outgoing)}
        if message.ts:
            await self._client.post("chat.update", **content, ts=message.ts)
            return _Sent(channel, message.ts)
        content["thread_ts"] = message.thread_ts
        if _is_ephemeral(message):
            await self._client.post("chat.postEphemeral", **content, user=message.user_id)
            return _Sent(channel, None)
        extras = {"metadata": messages.metadata(message), **messages.NO_UNFURLS}
        return _Sent(channel, (await self._client.post("chat.postMessage", **content, **extras))["ts"])

    async def _channel(self, outgoing: Outgoing) -> str:
        address, run = outgoing.message.address, outgoing.run
        if not outgoing.message.is_dm:
            return address
        if run and run.is_dm and run.user_id == address:
            return run.channel
        if address not in self._dms:
            self._dms[address] = (await self._client.post("conversations.open", users=address))["channel"][
                "id"
            ]
        return self._dms[address]

    async def _find(self, message: Message, channel: str) -> str | None:
        """Slack has no idempotency key, so a post that may have landed is looked for by its metadata."""
        method = "conversations.replies" if message.thread_ts else "conversations.history"
        where = {"channel": channel, "ts": message.thread_ts, "oldest": f"{message.created_at - _SKEW:.6f}"}
        try:
            async for page in self._client.pages(
                method, "messages", **where, include_all_metadata=True, limit=200
            ):
                for posted in page:
                    if messages.key_of(posted) == message.key:
                        return str(posted["ts"])
        except SlackError as error:
            # Where we may never look, a message sent twice is better than one that is lost.
            if not error.lasting:
                raise
        return None


def _is_ephemeral(message: Message) -> bool:
    return message.kind == "note" and not message.is_dm


def _is_post(message: Message) -> bool:
    return message.ts is None and not _is_ephemeral(message)


def _take(lane: Lane, tx: Tx) -> Outgoing | None:
    """The next message that may go now. Posts to one thread keep their order."""
    held: set[str | None] = set()
    times = []
    for message in outbox.unsent(tx, lane.name.removeprefix(lanes.OUTBOX)):
        is_post = _is_post(message)
        if is_post and message.thread_ts in held:
            continue
        ready_at = max(message.retry_at or 0, lane.paced_to - _BURST + 1 if is_post else 0)
        if ready_at > tx.now:
            times.append(ready_at)
            held |= {message.thread_ts} if is_post else set()
            continue
        in_doubt = message.state == "sending"
        if is_post:
            lane.paced_to = max(lane.paced_to, tx.now) + 1
            outbox.save(tx, message, state="sending")
        call = (
            calls.get(tx, message.call_id) if message.call_id and message.kind in ("card", "part") else None
        )
        run = runs.get(tx, message.run_id) if message.run_id and message.is_dm else None
        return Outgoing(message, run, call, in_doubt)
    lane.rest(tx, min(times, default=None))
    return None


def _record_and_take(lane: Lane, outgoing: Outgoing, result: _Result, tx: Tx) -> Outgoing | None:
    if isinstance(result, _Sent):
        _record_sent(outgoing, result, tx)
    elif isinstance(result, _Shared):
        rerouting.leave_shared_channel(tx, outbox.get(tx, outgoing.message.id))
    else:
        _record_error(lane, outgoing, result, tx)
    return _take(lane, tx)


def _record_sent(outgoing: Outgoing, sent: _Sent, tx: Tx) -> None:
    drawn, message = outgoing.message, outbox.get(tx, outgoing.message.id)
    if message.ts and sent.ts and message.ts != sent.ts:
        # A frozen worker and its successor both posted it. The copy that was recorded second goes.
        outbox.queue(tx, "double", message.place, channel=sent.channel, ts=sent.ts, run_id=message.run_id)
        return
    is_outdated = message.kind != drawn.kind or (
        message.kind == "card" and (sent.was_found or calls.get(tx, message.call_id or "") != outgoing.call)
    )
    state = "queued" if is_outdated else "sent"
    outbox.save(tx, message, state=state, channel=sent.channel, ts=sent.ts, attempts=0, retry_at=None)
    if is_outdated:
        lanes.wake(tx, lanes.OUTBOX + message.address)


def _record_error(lane: Lane, outgoing: Outgoing, error: SlackError, tx: Tx) -> None:
    message = outbox.get(tx, outgoing.message.id)
    if message.ts != outgoing.message.ts:
        # An earlier worker's post has been recorded meanwhile.
        return
    in_doubt = _is_post(message) and (error.in_doubt or outgoing.in_doubt)
    state = "sending" if in_doubt else "queued"
    if error.retry_after is not None:
        outbox.save(tx, message, state=state, retry_at=tx.now + error.retry_after)
        if _is_post(message):
            lane.paced_to = tx.now + error.retry_after + _BURST - 1
    elif error.is_outage:
        # No fault of this message, so it costs no attempt, however long it lasts.
        pause = min(max(1, (tx.now - message.created_at) / 2), _OUTAGE_PAUSE)
        outbox.save(tx, message, state=state, retry_at=tx.now + pause)
    elif error.lasting or message.attempts + 1 >= _ATTEMPTS:
        rerouting.give_up(tx, message, error.code)
    else:
        pause = min(2**message.attempts, _LONGEST_PAUSE)
        outbox.save(tx, message, state=state, attempts=message.attempts + 1, retry_at=tx.now + pause)
