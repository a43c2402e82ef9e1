"""The ways in that need no planner: the slash command, a record's button, and a form."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from slack_bolt.async_app import AsyncAck

from sayso.agent import intake
from sayso.approvals.admission import Refused
from sayso.approvals.service import Approvals
from sayso.config import Settings
from sayso.domain.errors import LookupFailed, ToolError
from sayso.domain.people import ME, User, local_time
from sayso.domain.phrase import Phrase, usual
from sayso.domain.records import Place, Run, storable
from sayso.slack import dialogs, fields, records
from sayso.slack.client import Client, SlackError
from sayso.slack.text import Json, escape
from sayso.slack.workspace import SlackWorkspace
from sayso.store import lanes, outbox, runs
from sayso.toolkit.base import InvalidArguments, Tool
from sayso.wording import Words

# Of Slack's three seconds.
_SECONDS = 2


class Forms:
    def __init__(
        self, settings: Settings, approvals: Approvals, workspace: SlackWorkspace, client: Client
    ) -> None:
        self._settings = settings
        self._approvals = approvals
        self._db = approvals.db
        self._workspace = workspace
        self._client = client

    async def on_command(self, ack: AsyncAck, command: Json) -> None:
        name = command.get("text", "").strip()
        why = await self._open(command["user_id"], command["trigger_id"], "views.open", name, {}, {})
        say = await self._workspace.words(command["user_id"] if why else None)
        await ack(escape(say(why)) if why else "")

    async def on_button(self, ack: AsyncAck, body: Json, action: Json) -> None:
        """A whole look-up is a request of whoever presses it, as if written there. Any other has a form."""
        user_id, request, where = body["user"]["id"], json.loads(action["value"]), _where(body)
        tool = self._approvals.permissions.find(request["tool"])
        if action["action_id"] != records.FORM and tool and _is_whole_look_up(tool, request["arguments"]):
            run = self._run(user_id, action["action_ts"], where, storable(action["text"]["text"]), request)
            # Its label and its values may be from anywhere.
            await self._db.write(intake.accept, replace(run, outside_authors=["button"]), self._settings)
        else:
            method = "views.push" if (body.get("view") or {}).get("type") == "modal" else "views.open"
            if why := await self._open(
                user_id, body["trigger_id"], method, request["tool"], request["arguments"], where
            ):
                await self._db.write(outbox.queue, "note", Place(user_id, True), why)
        await ack()

    async def on_submission(self, ack: AsyncAck, body: Json, view: Json) -> None:
        """It is stored before it is acknowledged, under its view's id, so it is neither lost nor doubled."""
        user_id, kept = body["user"]["id"], json.loads(view["private_metadata"])
        tool, say = self._approvals.permissions.find(kept["tool"]), await self._workspace.words(user_id)
        values, faults = fields.read(fields.of(say, tool, {}, is_form=True), view) if tool else ({}, {})
        request = {"tool": kept["tool"], "arguments": values, "is_form": True}
        run = self._run(user_id, view["id"], kept["where"], tool.title if tool else kept["tool"], request)
        # A form with no field has no place for a fault, so its lane says what there is to say.
        if view["state"]["values"] and await self._db.peek(runs.id_at, run.channel, run.ts) is None:
            if tool is None or tool.schema_digest != kept["schema"]:
                faults = {"": Phrase("dialog.outdated")}
            elif not faults:
                faults = await self._faults(run, tool, values)
            # The same submission may have arrived meanwhile, and be what this one clashes with.
            if faults and await self._db.peek(runs.id_at, run.channel, run.ts) is None:
                worded = {name: say(fault) for name, fault in faults.items()}
                await ack(response_action="errors", errors=dialogs.errors(say, view, worded, values))
                return
        await self._db.write(intake.accept, run, self._settings)
        await ack(response_action="clear")

    async def _faults(self, run: Run, tool: Tool, values: Json) -> dict[str, Phrase]:
        """What the gate would say. If it is slow, the lane finds out instead, and says it in the answer."""
        approvals = self._approvals
        try:
            tool.validate(values)
        except InvalidArguments as error:
            return error.reasons
        except Exception:
            # The gate validates again, and reports a validator's own fault.
            return {}
        with suppress(LookupFailed, TimeoutError):
            async with asyncio.timeout(_SECONDS):
                picked = [str(v)[2:-1] for v in values.values() if fields.MENTION.fullmatch(str(v))]
                for profile in await self._workspace.profiles(picked):
                    # Binds them, so that a tool can find the employee behind the account.
                    await approvals.packs.people.employee_id(profile)
                if why := await self._db.peek(intake.over_a_limit, run, self._settings):
                    return {"": why}
                if (user := await approvals.members.user(run.requester, as_employee=True)) is None:
                    return {"": Phrase("refused.not_a_member")}
                available = await self._db.peek(approvals.packs.available)
                run = replace(run, by_dm=approvals.permissions.is_private(tool.name))
                found = await approvals.admission.assess(run, user, available, "", tool.name, values)
                return {"": found.reason} if isinstance(found, Refused) else {}
        return {}

    async def _open(
        self, user_id: str, trigger: str, method: str, name: str, values: Json, where: Json
    ) -> Phrase | None:
        """The form of that name, or else the list. Gives the reason if neither could be opened."""
        try:
            async with asyncio.timeout(_SECONDS):
                if (user := await self._approvals.members.user(user_id, as_employee=True)) is None:
                    return Phrase("refused.not_a_member")
                say, available = (
                    await self._workspace.words(user_id),
                    await self._db.peek(self._approvals.packs.available),
                )
                tools = self._approvals.permissions.offered(user, available, where.get("channel"))
                wanted = name.casefold().replace(" ", "_")
                if tool := next(
                    (
                        t
                        for t in tools
                        if wanted in (t.name.casefold(), say.term(t.title).casefold().replace(" ", "_"))
                    ),
                    None,
                ):
                    metadata = json.dumps({"tool": tool.name, "schema": tool.schema_digest, "where": where})
                    view = dialogs.form(say, tool, await self._initial(say, tool, values, user), metadata)
                else:
                    view = dialogs.menu(say, tools, say("dialog.no_form", name=name[:100]) if name else None)
            await self._client.post(method, trigger_id=trigger, view=view)
        except (LookupFailed, TimeoutError):
            return Phrase("click.unknown_person")
        except SlackError as error:
            return Phrase("click.no_dialog", error=error.code)
        return None

    async def _initial(self, say: Words, tool: Tool, given: Json, user: User) -> Json:
        """The defaults and the given values, with each person who has a Slack account as their mention."""
        properties = tool.schema["properties"]
        values = {
            name: p["default"] for name, p in properties.items() if isinstance(p, dict) and "default" in p
        } | given
        for name, value in values.items():
            takes = tool.takes(name) if name in properties and isinstance(value, str) else None
            if takes in ("person", "people"):
                values[name] = await self._mention(value, user) or value
            elif takes == "leave type" and value:
                values[name] = say.value(usual(value))
        return values

    async def _mention(self, named: str, user: User) -> str | None:
        if named in ME:
            return f"<@{user.id}>"
        with suppress(ToolError):
            person = await self._approvals.packs.people.subject(
                named, user, local_time(user, self._db.clock.now())
            )
            key = person.slack_id or person.email
            profile = await self._workspace.profile(key) if key else None
            if (
                profile
                and profile.is_member
                and await self._approvals.packs.people.employee_id(profile) == person.id
            ):
                return f"<@{profile.id}>"
        return None

    def _run(self, user_id: str, key: str, where: Json, text: str, request: dict[str, Any]) -> Run:
        """With no place of its own, it is answered in the DM, which Slack finds by the person's id."""
        channel, thread_ts = where.get("channel", user_id), where.get("thread_ts")
        return Run(
            kind="chat",
            lane=f"{lanes.THREAD}{channel}:{thread_ts or ''}",
            language=self._approvals.policy.agent.language,
            channel=channel,
            ts=key,
            thread_ts=thread_ts,
            is_dm=channel == user_id or channel.startswith("D"),
            requester=user_id,
            text=text,
            request=request,
            created_at=self._db.clock.now(),
        )


def _where(body: Json) -> Json:
    """The thread of a pressed button. One in Home or a dialog has none."""
    container = body["container"]
    if not (channel := container.get("channel_id")):
        return {}
    own = None if channel.startswith("D") else container["message_ts"]
    return {"channel": channel, "thread_ts": (body.get("message") or {}).get("thread_ts") or own}


def _is_whole_look_up(tool: Tool, arguments: Json) -> bool:
    return tool.risk == "read" and arguments.keys() >= set(tool.schema.get("required", []))
