"""Sending the outbox: one lane for each channel or DM, so that a throttled one holds up no other."""

from dataclasses import dataclass, replace

from sayso import wording
from sayso.approvals.audiences import Audiences
from sayso.domain import rules
from sayso.domain.errors import LookupFailed
from sayso.domain.records import BATCH, ROLE, Message
from sayso.logs import current_run, log, log_fault
from sayso.scheduler.lane import Fenced, JobWorker, Lane
from sayso.slack import messages, rerouting
from sayso.slack.agent_view import AgentView
from sayso.slack.client import Client, SlackError
from sayso.slack.messages import Outgoing
from sayso.slack.text import Json
from sayso.slack.workspace import SlackWorkspace
from sayso.store import calls, files, lanes, origins, outbox
from sayso.store.db import Database, Tx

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


@dataclass(frozen=True)
class _Outsiders:
    """A guest or another organisation could read it in that channel, so nothing was sent."""

    why: str


class _Withheld:
    """Its reader may no longer see it, so nothing was sent."""


@dataclass(frozen=True)
class _Resolved:
    """It was addressed to an email or a role, and these people are each to get a copy."""

    people: list[str]


_Result = _Sent | _Outsiders | _Withheld | _Resolved | SlackError


class Delivery(JobWorker[Outgoing]):
    """Draws each message from the rows when its turn comes, and sends it if its reader may still see it."""

    def __init__(
        self,
        db: Database,
        client: Client,
        workspace: SlackWorkspace,
        audiences: Audiences,
        agent_view: AgentView,
    ) -> None:
        self._agent_view = agent_view
        self._workspace = workspace
        self._audiences = audiences
        self._db = db
        self._client = client

    def take(self, tx: Tx, lane: Lane) -> Outgoing | None:
        """The next message that may go now. Posts to one thread keep their order."""
        held: set[str | None] = set()
        times = []
        # Further ahead than this, it was paced before the clock stepped back.
        lane.paced_to = lane.paced_to if lane.paced_to <= tx.now + _BURST else tx.now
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
                message = outbox.save(tx, message, replace(message, state="sending"))
            is_about_a_call = message.kind in ("card", "part", "notice")
            shown = calls.on_card(tx, message) if message.call_id and is_about_a_call else []
            origin = origins.get(tx, message.origin_id) if message.origin_id and message.is_dm else None
            if message.kind == "card" and message.body == BATCH:
                return Outgoing(message, origin, None, in_doubt, shown)
            return Outgoing(message, origin, next(iter(shown), None), in_doubt)
        lane.sleep_until(tx, min(times, default=None))
        return None

    async def do(self, lane: Lane, job: Outgoing) -> Outgoing | None:
        current_run.set(job.message.origin_id)
        result = await self._attempt(job)
        try:
            return await lane.write(self._record_and_take, lane, job, result)
        except Fenced:
            # The lane is lost, but that the message went out is still true.
            if isinstance(result, _Sent):
                await self._db.write(_record_sent, job, result)
            raise

    def _record_and_take(self, tx: Tx, lane: Lane, outgoing: Outgoing, result: _Result) -> Outgoing | None:
        match result:
            case _Sent():
                _record_sent(tx, outgoing, result)
            case _Outsiders(why):
                rerouting.leave_channel(tx, outbox.get(tx, outgoing.message.id), why)
            case _Withheld():
                rerouting.withhold(tx, outbox.get(tx, outgoing.message.id))
            case _Resolved(people):
                rerouting.send_to_each(tx, outgoing.message, people)
            case SlackError():
                _record_error(tx, lane, outgoing, result)
        return self.take(tx, lane)

    async def _attempt(self, outgoing: Outgoing) -> _Result:
        try:
            return await self._send(outgoing)
        except SlackError as error:
            if error.retry_after is None:
                log.warning("Slack did not take a message: %s", error.code)
            return error
        except LookupFailed as error:
            return SlackError(
                (error.code or "lookup_failed") if error.lasting else "unreachable",
                retry_after=error.retry_after,
            )
        except Exception as error:
            log_fault("A message could not be drawn", error)
            return SlackError("internal_fault")

    async def _send(self, outgoing: Outgoing) -> _Result:
        message, call = outgoing.message, outgoing.call
        if message.address.startswith(ROLE) or "@" in message.address:
            return _Resolved(await self._audiences.behind(message.address, message.not_for or []))
        if message.roles is not None and not await self._audiences.holds(message.address, message.roles):
            return _Withheld()
        if message.kind == "file":
            return await self._upload(outgoing)
        # Slack takes a person's id for their DM, and answers with the channel's.
        channel = message.channel or _channel(outgoing) or message.address
        if message.kind == "status":
            await self._agent_view.send_status(channel, message.thread_ts, message.body)
            return _Sent(channel, None)
        if outgoing.in_doubt and (found := await self._find(outgoing)):
            return found
        if outgoing.items and message.is_dm:
            items = [item for item in outgoing.items if await self._audiences.may_see(message.address, item)]
            if not (outgoing := replace(outgoing, items=items)).items:
                return _Withheld()
        mentions = [person for person in message.mentions or [] if await self._may_see(person, outgoing)]
        if not (mentions if message.mentions else await self._may_send(outgoing)):
            return _Withheld()
        if message.kind == "double":
            await self._client.post("chat.delete", channel=channel, ts=message.ts)
            return _Sent(channel, message.ts)
        if not message.is_dm and message.kind not in ("pointer", "note"):
            if await self._workspace.is_shared(channel):
                return _Outsiders("shared_channel")
            if await self._audiences.is_kept_from_guests(channel, message.origin_id):
                return _Outsiders("guest_in_channel")
        say = await self._workspace.words(message.address if message.is_dm else message.user_id)
        content = {"channel": channel, **messages.content(say, outgoing, mentions), **messages.AS_WRITTEN}
        if message.ts:
            is_far = message.is_dm and call is not None and message.address not in rules.involved(call)
            await self._client.post(
                "chat.update", **content, ts=message.ts, can_wait=is_far or bool(call and call.progress)
            )
            return _Sent(channel, message.ts)
        content["thread_ts"] = message.thread_ts
        if _is_ephemeral(message):
            await self._client.post("chat.postEphemeral", **content, user=message.user_id)
            return _Sent(channel, None)
        extras: Json = {"metadata": messages.metadata(message), **messages.NO_UNFURLS}
        posted = await self._client.post("chat.postMessage", **content, **extras)
        return _Sent(posted["channel"], posted["ts"])

    async def _upload(self, outgoing: Outgoing) -> _Sent:
        """A file carries no metadata to look for, so one that is in doubt is sent again."""
        message, channel = outgoing.message, await self._channel_id(outgoing)
        name = wording.for_person()(message.notice or "")
        # One that is kept with a request has its id for a body.
        data = (
            await self._db.read(files.content, message.call_id, message.body)
            if message.call_id
            else message.body.encode()
        )
        await self._client.upload(name, data, channel, message.thread_ts)
        return _Sent(channel, None)

    async def _channel_id(self, outgoing: Outgoing) -> str:
        if channel := _channel(outgoing):
            return channel
        return str(
            (await self._client.post("conversations.open", users=outgoing.message.address))["channel"]["id"]
        )

    async def _may_send(self, outgoing: Outgoing) -> bool:
        message, origin = outgoing.message, outgoing.origin
        if message.kind == "answer" and origin and origin.holds_private_data:
            return await self._audiences.may_read(origin)
        return not message.is_dm or await self._may_see(message.address, outgoing)

    async def _may_see(self, user_id: str, outgoing: Outgoing) -> bool:
        return outgoing.call is None or await self._audiences.may_see(user_id, outgoing.call)

    async def _find(self, outgoing: Outgoing) -> _Sent | None:
        """Slack has no idempotency key, so a post that may have landed is looked for by its metadata."""
        message, channel = outgoing.message, await self._channel_id(outgoing)
        method = "conversations.replies" if message.thread_ts else "conversations.history"
        where = {"channel": channel, "ts": message.thread_ts, "oldest": f"{message.created_at - _SKEW:.6f}"}
        try:
            async for page in self._client.pages(
                method, "messages", **where, include_all_metadata=True, limit=200
            ):
                for posted in page:
                    if messages.key_of(posted) == message.key:
                        return _Sent(channel, posted["ts"], was_found=True)
        except SlackError as error:
            # Where we may never look, a message sent twice is better than one that is lost.
            if not error.lasting:
                raise
        return None


def _channel(outgoing: Outgoing) -> str | None:
    """None for a DM whose channel we have not been told."""
    message, origin = outgoing.message, outgoing.origin
    if not message.is_dm:
        return message.address
    is_there = origin and origin.channel.startswith("D") and origin.requester == message.address
    return origin.channel if origin and is_there else None


def _is_ephemeral(message: Message) -> bool:
    return message.kind == "note" and not message.is_dm


def _is_post(message: Message) -> bool:
    return message.ts is None and message.kind != "status" and not _is_ephemeral(message)


def _record_sent(tx: Tx, outgoing: Outgoing, sent: _Sent) -> None:
    drawn = outgoing.message
    # A card that was found may be of any earlier version.
    may_be_old = sent.was_found and drawn.call_id and drawn.kind in ("card", "pointer")
    if not may_be_old and outbox.mark_sent(tx, drawn, sent.channel, sent.ts):
        return
    message = outbox.get(tx, drawn.id)
    posted = replace(message, state="queued", channel=sent.channel, ts=sent.ts, attempts=0, retry_at=None)
    if message.ts and sent.ts and message.ts != sent.ts:
        # A frozen worker and its successor both posted it. The copy that was recorded second goes.
        outbox.add(tx, replace(posted, kind="double", body="", notice=None, mentions=None, call_id=None))
    else:
        outbox.save(tx, message, posted)
        lanes.wake(tx, lanes.OUTBOX + message.address)


def _record_error(tx: Tx, lane: Lane, outgoing: Outgoing, error: SlackError) -> None:
    message = outbox.get(tx, outgoing.message.id)
    if message.ts != outgoing.message.ts:
        # An earlier worker's post has been recorded meanwhile.
        return
    in_doubt = _is_post(message) and (error.in_doubt or outgoing.in_doubt)
    waiting = replace(message, state="sending" if in_doubt else "queued")
    if error.retry_after is not None:
        outbox.save(tx, message, replace(waiting, retry_at=tx.now + error.retry_after))
        if _is_post(message):
            lane.paced_to = tx.now + _BURST
    elif error.is_outage:
        # No fault of this message, so it costs no attempt, however long it lasts.
        pause = min(max(1, (tx.now - message.created_at) / 2), _OUTAGE_PAUSE)
        outbox.save(tx, message, replace(waiting, retry_at=tx.now + pause))
    elif error.lasting or message.attempts + 1 >= _ATTEMPTS:
        rerouting.give_up(tx, message, error.code)
    else:
        pause = min(2**message.attempts, _LONGEST_PAUSE)
        outbox.save(tx, message, replace(waiting, attempts=message.attempts + 1, retry_at=tx.now + pause))
