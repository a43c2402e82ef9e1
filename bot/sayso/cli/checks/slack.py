"""Whether Slack takes both tokens, and has granted the scopes."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack

from sayso.approvals.policy import Policy
from sayso.cli.checks import roles
from sayso.cli.checks.finding import Finding
from sayso.config import Settings
from sayso.domain.clock import Clock
from sayso.domain.errors import SetupError
from sayso.slack.client import Client
from sayso.slack.manifest import OPTIONAL_SCOPES, SCOPES
from sayso.slack.transport import check_app_token, identify
from sayso.slack.workspace import SlackWorkspace
from sayso.toolkit.base import Tool


async def check(
    settings: Settings, broken: set[str], policy: Policy | None, tools: list[Tool]
) -> AsyncIterator[Finding]:
    if "SLACK_API_URL" in broken:
        yield Finding("skip", "slack", "Mend SLACK_API_URL first. Roles are not checked either.")
        return
    async with AsyncExitStack() as stack:
        client = Client(settings, Clock())
        stack.push_async_callback(client.close)
        yield await _app_token(client, settings, broken)
        if settings.slack_bot_token is None:
            yield Finding("skip", "slack", "The scopes and roles need SLACK_BOT_TOKEN.")
            return
        try:
            identity = await identify(client)
        except SetupError as error:
            yield Finding("FAIL", "slack", str(error))
            yield Finding("skip", "slack", "The scopes and roles need a bot token that works.")
            return
        yield Finding("ok", "slack", f"The bot token is @{identity.get('user')} in {identity.get('team')}.")
        for finding in _scopes(client.scopes):
            yield finding
        if policy is None or "SAYSO_APPROVERS" in broken:
            yield Finding("skip", "roles", "Mend the tools, the policy or SAYSO_APPROVERS first.")
            return
        async for finding in roles.check(SlackWorkspace(client, Clock(), identity), policy, tools):
            yield finding


async def _app_token(client: Client, settings: Settings, broken: set[str]) -> Finding:
    if settings.slack_app_token is None:
        if settings.slack_signing_secret is None or "SLACK_APP_TOKEN" in broken:
            return Finding("skip", "slack", "Socket Mode needs SLACK_APP_TOKEN.")
        return Finding("skip", "slack", "Events come by HTTP. Only a request from Slack can test the secret.")
    try:
        # This asks for an address and does not connect to it, so a running bot loses no event to us.
        await check_app_token(client, settings.slack_app_token)
    except SetupError as error:
        return Finding("FAIL", "slack", str(error))
    return Finding("ok", "slack", "The app token can open Socket Mode.")


def _scopes(granted: set[str] | None) -> Iterator[Finding]:
    if granted is None:
        yield Finding("warn", "scopes", "Slack did not list them. Compare the app's with `sayso manifest`.")
        return
    fix = "these Bot Token Scopes under OAuth & Permissions, then reinstall the app:"
    if missing := _missing(SCOPES, granted):
        yield Finding("FAIL", "scopes", f"Add {fix}{missing}")
    else:
        yield Finding("ok", "scopes", f"All {len(SCOPES)} that Sayso needs are granted.")
    if missing := _missing(OPTIONAL_SCOPES, granted):
        yield Finding("warn", "scopes", f"Sayso can do more if you add {fix}{missing}")


def _missing(scopes: dict[str, str], granted: set[str]) -> str:
    return "".join(f"\n  - {scope}, for {use}" for scope, use in scopes.items() if scope not in granted)
