"""The Web API over HTTP: tokens, scopes, rate limits, and faults made to order."""

import math
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiohttp import web

from sayso.testing.slack import files, methods  # noqa: F401 - loading them fills METHODS
from sayso.testing.slack.blocks import Json
from sayso.testing.slack.calls import METHODS, need_scope
from sayso.testing.slack.transports import Sockets
from sayso.testing.slack.workspace import RateLimited, Refusal, SlackError, Workspace

Hook = Callable[[str, Json], Awaitable[None]]

_CONNECT = "apps.connections.open"
_POST_BURST = 10


@dataclass
class _Fault:
    method: str
    fault: str | int
    times: float
    when: Callable[[Json], bool] | None


class WebApi(Workspace):
    def __init__(self, now: Callable[[], float]) -> None:
        super().__init__(now)
        self.sockets = Sockets(self.app_id)
        self.record = True
        self.requests: list[tuple[str, Json]] = []
        # The method and the error of each call that broke a limit.
        self.refusals: list[tuple[str, str]] = []
        self.before_call: Hook | None = None
        # Runs after the call has taken effect, and before its reply.
        self.after_call: Hook | None = None
        self.rate_limits = True
        # Each method's own limit: a minute's allowance at once, and then its rate.
        self.tier_limits = False
        self.throttled: Counter[str] = Counter()
        self._faults: list[_Fault] = []
        self._buckets: dict[str, tuple[float, float]] = {}

    def fail(
        self,
        method: str,
        fault: str | int,
        *,
        times: int | None = 1,
        when: Callable[[Json], bool] | None = None,
    ) -> None:
        """Make calls fail, for ever if `times` is None.

        The fault is a Slack error code, an HTTP status, or "drop": the call takes effect, and then the
        connection is lost. The methods "upload" and "download" are a file's bytes, and take a status.
        """
        self._faults.append(_Fault(method, fault, math.inf if times is None else times, when))

    async def serve_call(self, request: web.Request) -> web.Response:
        method, args = request.match_info["method"], await _arguments(request)
        token = args.pop("token", None) or request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.record:
            self.requests.append((method, args))
        if self.before_call:
            await self.before_call(method, args)
        fault = self._take_fault(method, args)
        if fault == 429:
            return self._refuse(RateLimited(1))
        if isinstance(fault, int):
            return web.Response(status=fault, text="Server Error")
        if fault and fault != "drop":
            return self._refuse(SlackError(fault))
        try:
            self._check_token(method, token)
            body = (
                {"url": self.sockets.invite(request.host)} if method == _CONNECT else self._run(method, args)
            )
            response = self._reply({"ok": True, **body})
        except SlackError as error:
            self.throttled[method] += isinstance(error, RateLimited)
            # Only a refusal tells an app where a method's real limit lies, so meeting one is no fault.
            if isinstance(error, Refusal) and (
                method == "chat.postMessage" or not isinstance(error, RateLimited)
            ):
                self.refusals.append((method, error.code))
            response = self._refuse(error)
        if self.after_call:
            await self.after_call(method, args)
        if fault == "drop" and request.transport:
            request.transport.abort()
        return response

    async def serve_upload(self, request: web.Request) -> web.Response:
        if fault := self._take_fault("upload", dict(request.match_info)):
            return web.Response(status=int(fault), text="Server Error")
        return await files.take_bytes(self, request)

    async def serve_download(self, request: web.Request) -> web.Response:
        if fault := self._take_fault("download", dict(request.match_info)):
            return web.Response(status=int(fault), text="Server Error")
        return files.give_bytes(self, request)

    def _run(self, name: str, args: Json) -> Json:
        if name not in METHODS:
            raise Refusal("unknown_method")
        method = METHODS[name]
        if method.scope:
            need_scope(self, method.scope)
        if self.rate_limits and name == "chat.postMessage":
            self._spend(f"{name} {args.get('channel')}", per_second=1, burst=_POST_BURST)
        if self.tier_limits and method.per_minute:
            self._spend(name, per_second=method.per_minute / 60, burst=method.per_minute)
        return method.run(self, args)

    def _check_token(self, method: str, token: str) -> None:
        if not token:
            raise SlackError("not_authed")
        if token not in (self.bot_token, self.app_token):
            raise SlackError("invalid_auth")
        if (token == self.app_token) != (method == _CONNECT):
            raise SlackError("not_allowed_token_type")

    def _take_fault(self, method: str, args: Json) -> str | int | None:
        for fault in self._faults:
            if fault.method == method and fault.times > 0 and (fault.when is None or fault.when(args)):
                fault.times -= 1
                return fault.fault
        return None

    def _spend(self, bucket: str, *, per_second: float, burst: int) -> None:
        now = self.now()
        left, then = self._buckets.get(bucket, (burst, now))
        left = min(burst, left + max(0, now - then) * per_second)
        # Times since the epoch are rounded, so a caller that paces itself exactly may seem a hair early.
        if left < 0.999:
            raise RateLimited(math.ceil((1 - left) / per_second))
        self._buckets[bucket] = (left - 1, now)

    def _reply(self, body: Json) -> web.Response:
        return web.json_response(body, headers={"x-oauth-scopes": ",".join(sorted(self.scopes))})

    def _refuse(self, error: SlackError) -> web.Response:
        if isinstance(error, RateLimited):
            return web.json_response(error.body, status=429, headers={"Retry-After": str(error.retry_after)})
        return self._reply(error.body)


async def _arguments(request: web.Request) -> Json:
    if request.content_type == "application/json" and request.can_read_body:
        return {**request.query, **await request.json()}
    return {**request.query, **await request.post()}
