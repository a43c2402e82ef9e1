"""Bolt's listeners. Each parses, commits through one function, and only then is acknowledged."""

import asyncio
import json
import re
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import asdict, replace
from typing import get_args

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from sayso.agent import intake
from sayso.approvals.gate import reason_for
from sayso.approvals.service import Approvals
from sayso.config import Settings
from sayso.domain.errors import LookupFailed, ToolError
from sayso.domain.phrase import Phrase
from sayso.domain.records import CardButton, Click, Place, Run, storable
from sayso.logs import log, log_fault
from sayso.slack import batch_cards, cards, dialogs, fields, reading, records
from sayso.slack.agent_view import AgentView
from sayso.slack.client import Client, SlackError, library_log
from sayso.slack.forms import Forms
from sayso.slack.text import Json
from sayso.slack.workspace import CHANGE_EVENTS, SlackWorkspace
from sayso.store import files, homes, lanes, runs

_LOOKUP_SECONDS = 2
_FROM_A_PERSON = (None, "thread_broadcast", "file_share")


class Listeners:
    """The Bolt app: all that Slack sends comes in here."""

    def __init__(
        self,
        settings: Settings,
        approvals: Approvals,
        workspace: SlackWorkspace,
        client: Client,
        agent_view: AgentView,
        identity: Json,
    ) -> None:
        self._settings = settings
        self._agent = approvals.policy.agent
        self._db = approvals.db
        self._permissions = approvals.permissions
        self._decisions = approvals.decisions
        self._workspace = workspace
        self._client = client
        self._agent_view = agent_view
        self._own_id = identity["user_id"]
        self.afterwards: set[asyncio.Task[None]] = set()

        # Bolt's own first `auth.test` is lazy, and an event is acknowledged and lost if it fails.
        async def authorize() -> AuthorizeResult:
            return AuthorizeResult(
                enterprise_id=identity.get("enterprise_id"),
                team_id=identity["team_id"],
                bot_user_id=identity["user_id"],
                bot_id=identity.get("bot_id"),
                bot_token=settings.slack_bot_token,
            )

        self.bolt = AsyncApp(
            # Bolt sets the level of the logger that has this name, so it must not be ours.
            name="sayso_bolt",
            client=client.web,
            logger=library_log,
            signing_secret=settings.slack_signing_secret or "",
            authorize=authorize,
            # The acknowledgement waits for the listener, and a listener that raises gets none.
            process_before_response=True,
            attaching_conversation_kwargs_enabled=False,
        )
        forms = Forms(settings, approvals, workspace, client)
        # Bolt tries them in turn, so the most used come first.
        self.bolt.event(_one_of("app_mention", "message"))(self._on_message)
        self.bolt.action(_one_of(*get_args(CardButton), batch_cards.LEAVE_OUT))(self._on_click)
        self.bolt.action(re.compile(f"^{records.ASK}"))(forms.on_button)
        self.bolt.view("form")(forms.on_submission)
        self.bolt.command(re.compile(".*"))(forms.on_command)
        self.bolt.event("app_home_opened")(self._on_home_opened)
        self.bolt.event(_one_of(*CHANGE_EVENTS))(self._on_change)
        self.bolt.action(_one_of(*batch_cards.ACTIONS))(self._on_batch_click)
        self.bolt.action(re.compile(f"^{cards.FILE}"))(self._on_file)
        self.bolt.action(re.compile("^home_"))(self._on_page)
        self.bolt.view(_one_of(*dialogs.WORDED))(self._on_words)
        self.bolt.view("edit")(self._on_edit)
        self.bolt.error(self._on_error)

    async def _on_message(self, body: Json, event: Json) -> None:
        channel, thread_ts = event.get("channel") or "", event.get("thread_ts")
        # A mention in a DM may come as `app_mention` too, which has no `channel_type`.
        is_dm = channel.startswith("D")
        if not event.get("user") or event.get("subtype") not in _FROM_A_PERSON:
            return
        thread_ts = None if thread_ts == event["ts"] else thread_ts
        if is_dm and self._agent_view.is_on:
            # There each conversation is a thread, and only a thread can have a status.
            thread_ts = thread_ts or event["ts"]
        lane = f"{lanes.THREAD}{channel}:{thread_ts or ('' if is_dm else event['ts'])}"
        is_for_us = (
            is_dm or event["type"] == "app_mention" or (thread_ts and await self._follows_up(lane, event))
        )
        if not is_for_us or (event.get("bot_id") and await self._is_bot(event["user"])):
            return
        if body.get("is_ext_shared_channel"):
            self._workspace.forget({"type": "channel_shared", "channel": channel})
        content = reading.read(event, self._own_id)
        run = Run(
            kind="chat",
            lane=lane,
            language=self._agent.language,
            channel=channel,
            ts=event["ts"],
            thread_ts=thread_ts,
            is_dm=is_dm,
            requester=event["user"],
            text=storable(content.whole()),
            files=reading.files(event) or None,
            by_dm=bool(body.get("is_ext_shared_channel")) and not is_dm,
            outside_authors=reading.marks(event, content),
            created_at=self._db.clock.now(),
        )
        if await self._db.write(intake.accept, run, self._settings):
            self._later(self._react(run))

    def _later(self, courtesy: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(courtesy)
        self.afterwards.add(task)
        task.add_done_callback(self.afterwards.discard)

    async def _follows_up(self, lane: str, event: Json) -> bool:
        """A reply by someone who has asked in this thread, unless it starts by turning to someone else."""
        if not self._agent.follow_ups or re.match(rf"\s*<[@!](?!{self._own_id}\b)", event.get("text") or ""):
            return False
        # In turn behind the writes, since the mention may still be on its way into the rows.
        return await self._db.read(runs.has_asked_in, lane, event["user"])

    async def _is_bot(self, user_id: str) -> bool:
        """A person's post through an app carries a `bot_id` too. In doubt it is taken, and judged later."""
        with suppress(LookupFailed, TimeoutError):
            async with asyncio.timeout(_LOOKUP_SECONDS):
                profile = await self._workspace.profile(user_id)
                return profile is None or profile.is_bot
        return False

    async def _react(self, run: Run) -> None:
        """A courtesy, which neither delays the acknowledgement nor is tried again."""
        if self._client.scopes is not None and "reactions:write" not in self._client.scopes:
            return
        try:
            await self._client.post("reactions.add", channel=run.channel, timestamp=run.ts, name="eyes")
        except SlackError as error:
            log.debug("A reaction was not shown: %s", error.code)

    async def _on_change(self, event: Json) -> None:
        self._workspace.forget(event)

    async def _on_click(self, ack: AsyncAck, body: Json, action: Json) -> None:
        user_id, container, place = body["user"]["id"], body.get("container") or {}, _place_of(body)
        call_id, _, revision = storable(str(action.get("value"))).partition(":")
        click = Click(
            action["action_id"], call_id, int(revision) if revision.isdecimal() else 0, user_id, place
        )
        from_home = container.get("type") == "view"
        if click.action in (*dialogs.WORDED, "edit"):
            await self._open_dialog(click, body["trigger_id"], from_home)
        elif action["action_id"] == batch_cards.LEAVE_OUT:
            await self._decisions.leave_out(click)
        else:
            await self._decisions.decide(click)
        await self._finish(ack, click, from_home)

    async def _on_file(self, ack: AsyncAck, body: Json, action: Json) -> None:
        call_id, _, file_id = storable(str(action.get("value"))).partition(":")
        await self._decisions.send_file(
            Click("ask", call_id, 0, body["user"]["id"], _place_of(body), file=file_id)
        )
        await ack()

    async def _on_batch_click(self, ack: AsyncAck, body: Json, action: Json) -> None:
        ids, wish = (
            batch_cards.items_of(storable(str(action.get("value")))),
            batch_cards.ACTIONS[action["action_id"]],
        )
        await self._decisions.decide_all(
            [Click(wish, id_, 1, body["user"]["id"], _place_of(body)) for id_ in ids]
        )
        await ack()

    async def _open_dialog(self, click: Click, trigger_id: str, from_home: bool) -> None:
        try:
            call = await self._decisions.check(click)
        except LookupFailed:
            return await self._decisions.decline(click, Phrase("click.unknown_person"))
        if call is None:
            return None
        metadata = json.dumps({**asdict(click), "from_home": from_home})
        tool, say = self._permissions.find(call.tool), await self._workspace.words(click.user_id)
        takes_files = self._client.scopes is None or "files:read" in self._client.scopes
        view = (
            dialogs.with_words(say, call, click.action, metadata, takes_files=takes_files)
            if click.action in dialogs.WORDED
            else tool and dialogs.edit(say, call, tool, metadata)
        )
        if view is None:
            return await self._decisions.decline(click, Phrase("click.nothing_to_edit"))
        try:
            await self._client.post("views.open", trigger_id=trigger_id, view=view)
        except SlackError as error:
            await self._decisions.decline(click, Phrase("click.no_dialog", error=error.code))
        return None

    async def _on_words(self, ack: AsyncAck, body: Json, view: Json) -> None:
        click, from_home = _click_behind(view, body)
        name, is_required, _ = dialogs.WORDED[click.action]
        words, file_id = storable((fields.entered(view, name) or "").strip()), fields.entered(view, "file")
        faults = (
            {name: Phrase("dialog.reply_empty" if name == "reply" else "dialog.empty")}
            if is_required and not words
            else {}
        )
        if file_id and not faults:
            try:
                async with asyncio.timeout(_LOOKUP_SECONDS):
                    file = files.File(file_id, *await self._workspace.file(file_id, click.user_id))
                await self._db.write(files.keep, click.call_id, file)
            except ToolError as error:
                faults["file"] = reason_for(error)
            except (LookupFailed, TimeoutError):
                faults["file"] = Phrase("edit.slow")
        if faults:
            say = await self._workspace.words(click.user_id)
            await ack(response_action="errors", errors={name: say(why) for name, why in faults.items()})
            return
        await self._decisions.decide(replace(click, why=words or None, file=file_id))
        await self._finish(ack, click, from_home)

    async def _on_edit(self, ack: AsyncAck, body: Json, view: Json) -> None:
        click, from_home = _click_behind(view, body)
        faults: dict[str, Phrase] = {}
        changed: Json = {}
        try:
            call = await self._decisions.check(click)
        except LookupFailed:
            call, faults = None, {"": Phrase("edit.slow")}
        if call:
            if tool := self._permissions.find(call.tool):
                changed, cleared, faults = dialogs.edits(await self._workspace.words(None), call, tool, view)
                faults = faults or await self._decisions.edit(click, call, changed, cleared)
            else:
                faults = {"": Phrase("edit.no_tool")}
        if faults:
            say = await self._workspace.words(click.user_id)
            worded = {name: say(fault) for name, fault in faults.items()}
            await ack(response_action="errors", errors=dialogs.errors(say, view, worded, changed))
        else:
            await self._finish(ack, click, from_home)

    async def _finish(self, ack: AsyncAck, click: Click, from_home: bool) -> None:
        if from_home:
            await self._db.write(homes.use, click.user_id)
        await ack()

    async def _on_home_opened(self, event: Json) -> None:
        if event.get("tab") == "home":
            await self._db.write(homes.open_afresh, event["user"])
        elif event.get("tab") == "messages":
            self._later(self._agent_view.suggest(event["user"], event["channel"]))

    async def _on_page(self, ack: AsyncAck, body: Json, action: Json) -> None:
        await self._db.write(homes.use, body["user"]["id"], int(action["value"]))
        await ack()

    async def _on_error(self, error: Exception) -> None:
        log_fault("Left unacknowledged, so that Slack sends it again", error)


def _one_of(*names: str) -> re.Pattern[str]:
    return re.compile(f"^({'|'.join(names)})$")


def _place_of(body: Json) -> Place:
    """Where a note to a clicker goes."""
    container = body.get("container") or {}
    if (channel := container.get("channel_id")) and not channel.startswith("D"):
        message = body.get("message", {})
        thread_ts = container.get("thread_ts") or message.get("thread_ts")
        # A top-level card that has replies names its own thread, which the clicker need not have open.
        is_top_level = thread_ts == (container.get("message_ts") or message.get("ts"))
        return Place(channel, False, None if is_top_level else thread_ts)
    return Place(body["user"]["id"], True)


def _click_behind(view: Json, body: Json) -> tuple[Click, bool]:
    kept = json.loads(view["private_metadata"])
    click = Click(
        kept["action"], kept["call_id"], kept["revision"], body["user"]["id"], Place(**kept["place"])
    )
    return click, kept["from_home"]
