"""The page's files, and the requests that it makes."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, TypeVar
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import Base64Bytes, BaseModel, Field, ValidationError

from sayso.demo import company, suggestions
from sayso.demo.page import panel
from sayso.demo.page.markup import Reader
from sayso.demo.page.screen import HOME, Screens
from sayso.demo.process import BotProcess
from sayso.demo.tour import Tour
from sayso.store.db import Database
from sayso.testing.slack import FakeSlack, Message, Reply
from sayso.testing.slack.blocks import Json, escape
from sayso.testing.slack.fake import Place

_STATIC = Path(__file__).with_name("static")
# Named here because the system's own table may call a script text/plain, which browsers refuse.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILE_LIMIT = 10 * 2**20
# Room for a file as base64, and the message beside it.
_BODY_LIMIT = 2 * _FILE_LIMIT
_TOO_LARGE = f"That file is too large. The demo takes up to {_FILE_LIMIT // 2**20} MB."
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class _Visit(BaseModel):
    user: str
    place: str = HOME


class _Attachment(BaseModel):
    name: Annotated[str, Field(min_length=1, max_length=255)]
    content: Base64Bytes


class _Say(_Visit):
    text: Annotated[str, Field(max_length=40_000)]
    file: _Attachment | None = None
    thread: str | None = None


class _Click(_Visit):
    ts: str | None = None
    in_dialog: bool = False
    label: str
    value: str | None = None


class _Submit(_Visit):
    values: dict[str, str | _Attachment]


class _Skip(_Visit):
    hours: Annotated[float, Field(gt=0, le=24 * 30)]


class _TourMove(_Visit):
    move: Literal["begin", "act", "end"]


V = TypeVar("V", bound=_Visit)


class Page:
    """`model` names the real model, or is None when there is none."""

    db: Database
    bot: BotProcess
    tour: Tour
    request: str
    """These are set once the bot exists, which is after the server has its port."""

    def __init__(self, slack: FakeSlack, model: str | None) -> None:
        self._slack, self._model = slack, model
        self._screens = Screens(slack)
        app = slack.web_app
        app.middlewares.append(_guard)
        for file in _STATIC.iterdir():
            if file.suffix in _TYPES:
                app.router.add_get(
                    "/" if file.name == "index.html" else f"/{file.name}", partial(_serve, file)
                )
        app.router.add_get("/page/file", self._download)
        self._route("state", _Visit, self._state)
        self._route("say", _Say, self._say)
        self._route("click", _Click, self._click)
        self._route("submit", _Submit, self._submit)
        self._route("cancel", _Visit, self._cancel)
        self._route("home", _Visit, self._home)
        self._route("skip", _Skip, self._skip)
        self._route("tour", _TourMove, self._move_tour)

    def _route(self, name: str, shape: type[V], act: Callable[[V], Awaitable[Json]]) -> None:
        async def handle(request: web.Request) -> web.Response:
            if not hasattr(self, "db"):
                raise web.HTTPServiceUnavailable(text="The bot is starting.")
            try:
                visit = shape.model_validate_json(await request.clone(client_max_size=_BODY_LIMIT).read())
            except web.HTTPRequestEntityTooLarge:
                raise web.HTTPBadRequest(text=_TOO_LARGE) from None
            except ValidationError as error:
                raise web.HTTPBadRequest(text=error.errors()[0]["msg"]) from None
            if visit.user not in self._slack.users or self._slack.users[visit.user].bot:
                raise web.HTTPBadRequest(text="There is no such person.")
            return web.json_response(await act(visit))

        self._slack.web_app.router.add_post(f"/page/{name}", handle)

    async def _state(self, visit: _Visit) -> Json:
        reader = Reader(self._slack, visit.user)
        today = reader.time(self._slack.now()).date()
        return {
            "tour": await self.tour.view(),
            "waiting": await self.db.read(lambda tx: panel.waiting(tx, self._slack, visit.place)),
            "isUp": self._slack.sockets.any_open.is_set(),
            "runs": await self.db.read(lambda tx: panel.runs(tx, reader)),
            **self._screens.show(visit.user, visit.place),
            "company": company.NAME,
            "fileLimit": _FILE_LIMIT,
            "model": self._model,
            "request": self.request,
            "prompts": [each._asdict() for each in suggestions.for_person(visit.user, today)],
        }

    async def _say(self, say: _Say) -> Json:
        channel = self._slack.channels.get(say.place)
        if channel is None or say.user not in channel.members:
            raise web.HTTPBadRequest(text="You are not in that channel.")
        if not say.text and not say.file:
            raise web.HTTPBadRequest(text="There is nothing to send.")
        if say.file and len(say.file.content) > _FILE_LIMIT:
            raise web.HTTPBadRequest(text=_TOO_LARGE)
        if command := re.fullmatch(r"/sayso(?:\s+(.*))?", say.text, re.DOTALL):
            if say.thread or say.file:
                raise web.HTTPBadRequest(text="As in Slack, /sayso works outside threads, and takes no file.")
            return _outcome(await self._slack.command(say.user, channel.id, command[1] or ""))
        uploads = {say.file.name: say.file.content} if say.file else None
        message = await self._slack.say(
            say.user, channel.id, self._encode(say.text), say.thread, uploads=uploads
        )
        if channel.dm_with or self._slack.bot_user_id in message.pings:
            return _outcome(Reply(message.acked))
        return {"notice": "In a channel, Sayso answers only when you mention @Sayso."}

    async def _download(self, request: web.Request) -> web.Response:
        user, file = request.query.get("user", ""), self._slack.files.get(request.query.get("id", ""))
        holders = (message for message in self._slack.messages if file in message.files)
        if file is None or file.deleted or not any(self._screens.can_see(user, each) for each in holders):
            raise web.HTTPNotFound(text="There is no such file.")
        # Never under its own type: a page or an SVG would run with this origin's rights.
        return web.Response(
            body=file.content,
            content_type="application/octet-stream",
            headers={"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"},
        )

    async def _click(self, click: _Click) -> Json:
        try:
            where: Place = self._message(click) if click.ts else "dialog" if click.in_dialog else "home"
            payload = self._slack.click_payload(click.user, where, click.label, value=click.value)
        except LookupError:
            return {"notice": "That button has just changed. Have another look."}
        return _outcome(await self._slack.interact(payload))

    async def _submit(self, submit: _Submit) -> Json:
        files = {name: file for name, file in submit.values.items() if isinstance(file, _Attachment)}
        if large := [name for name, file in files.items() if len(file.content) > _FILE_LIMIT]:
            return {"errors": dict.fromkeys(large, _TOO_LARGE)}
        values = submit.values | {name: (file.name, file.content) for name, file in files.items()}
        try:
            reply = await self._slack.submit(submit.user, values)
        except LookupError:
            raise web.HTTPBadRequest(text="That dialog is no longer open.") from None
        return {"errors": reply.body["errors"]} if "errors" in reply.body else _outcome(reply)

    async def _cancel(self, visit: _Visit) -> Json:
        self._slack.close_dialog(visit.user)
        return {}

    async def _home(self, visit: _Visit) -> Json:
        return _outcome(await self._slack.open_home(visit.user))

    async def _skip(self, skip: _Skip) -> Json:
        self.bot.skip(skip.hours * 3600)
        # Home is kept current only for a while after it was opened, and the clock has jumped past that.
        return await self._home(skip) if skip.place == HOME else {}

    async def _move_tour(self, visit: _TourMove) -> Json:
        if visit.move == "act":
            await self.tour.act()
        elif visit.move == "begin":
            self.tour.begin()
        else:
            self.tour.end()
        return {}

    def _message(self, click: _Click) -> Message:
        for message in self._slack.messages:
            if message.ts == click.ts and self._screens.can_see(click.user, message):
                return message
        raise LookupError(click.ts)

    def _encode(self, text: str) -> str:
        """Typed text as Slack's client sends it: escaped, with mentions as tokens."""
        slack = self._slack
        tokens = {f"@{user.name}".lower(): f"<@{user.id}>" for user in slack.users.values()}
        tokens |= {
            f"#{each.name}": f"<#{each.id}|{each.name}>" for each in slack.channels.values() if each.name
        }
        names = "|".join(map(re.escape, sorted(tokens, key=len, reverse=True)))
        typed = re.compile(rf"(?<!\w)({names})(?![\w-])", re.IGNORECASE | re.ASCII)
        return typed.sub(lambda name: tokens[name[0].lower()], escape(text))


async def _serve(file: Path, request: web.Request) -> web.FileResponse:
    return web.FileResponse(file, headers={"Content-Type": f"{_TYPES[file.suffix]}; charset=utf-8"})


def _outcome(reply: Reply) -> Json:
    return {} if reply.acked else {"notice": "Sayso did not respond in time. See the terminal."}


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Keeps other web sites away, since the demo may hold a model's key and the visitor's own tools."""
    # A name that an attacker has pointed at 127.0.0.1 still arrives as the Host.
    if request.host.partition(":")[0] not in ("127.0.0.1", "localhost"):
        raise web.HTTPForbidden(text="The demo answers only as 127.0.0.1 or localhost.")
    own = f"http://{request.host}"
    # An image or a link sends no Origin, and the Web API takes GET.
    embedded = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and request.path != "/"
    if embedded or request.headers.get("Origin", own) != own:
        raise web.HTTPForbidden(text="The demo takes requests from its own page only.")
    response = await handler(request)
    if not response.prepared:
        response.headers.update(_HEADERS)
    return response
