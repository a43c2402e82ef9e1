"""`sayso doctor`: every check, in order. One that fails costs only those that depend on it."""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator

import typer
from pydantic import ValidationError

from sayso.approvals.policy import client_tokens
from sayso.cli import output
from sayso.cli.checks import Finding, data, model, slack
from sayso.config import Settings, load_dotenv, parse_settings
from sayso.domain.errors import SetupError
from sayso.domain.kinds import BY_REPLY
from sayso.packs import built_in
from sayso.toolkit.loader import Toolbox, load_tools

app = typer.Typer()


@app.command()
def doctor() -> None:
    """Check the settings, the database, MCP servers, Slack, the roles and the model. It changes nothing."""
    output.without_logs()
    levels = asyncio.run(_report())
    output.show(
        f"\n{levels['ok']} passed, {levels['FAIL']} failed, {output.plural(levels['warn'], 'warning')}, "
        f"{levels['skip']} skipped."
    )
    if levels["FAIL"]:
        raise typer.Exit(1)


async def _report() -> Counter[str]:
    levels: Counter[str] = Counter()
    async for finding in _findings():
        levels[finding.level] += 1
        text = finding.text.replace("\n", "\n" + " " * 16)
        output.show(f"{finding.level:<5} {finding.topic:<9} {text}")
    return levels


async def _findings() -> AsyncIterator[Finding]:
    try:
        load_dotenv()
    except SetupError as error:
        yield Finding("FAIL", "settings", str(error))
        # Without what .env says, a key could go to the default address instead of its own server.
        yield Finding("skip", "the rest", "Mend .env first.")
        return
    try:
        parse_settings(os.environ, slack=True)
        yield Finding("ok", "settings", "All that `sayso run` needs is set.")
    except SetupError as error:
        yield Finding("FAIL", "settings", str(error))
    settings, broken = _sound_settings()

    toolbox, policy, hr_source = Toolbox(), None, None
    try:
        toolbox = load_tools(settings.sayso_tools)
        yield Finding("ok", "tools", f"{output.plural(len(toolbox.all()), 'tool')} loaded.")
        policy = built_in.load(settings, toolbox)[1]
        hr_source = policy.sections["hr"].source
        client_tokens(settings, policy)
        yield Finding("ok", "policy", "It is sound.")
    except SetupError as error:
        yield Finding("FAIL", "policy" if toolbox.all() else "tools", str(error))

    datasets: frozenset[str] = frozenset()
    if "DATABASE_URL" in broken:
        yield Finding("skip", "database", "Mend DATABASE_URL first.")
    else:
        finding, datasets = data.check_database(settings.database_url)
        yield finding

    if "handbook" in datasets:
        yield await asyncio.to_thread(data.check_search, settings.sayso_search_model)

    if hr_source:
        datasets |= {"source"}
        for finding in await asyncio.to_thread(data.check_source, hr_source):
            yield finding

    tools, actions = toolbox.all(), []
    if policy is None:
        yield Finding("skip", "mcp", "Mend the tools or the policy first.")
    else:
        findings, remote = await data.check_mcp(policy)
        for finding in findings:
            yield finding
        tools = [t for t in [*tools, *remote] if policy.rule(t).enabled and t.needs in (None, *datasets)]
        actions = list(policy.actions.values())
        # A company that has no role hr is not to be warned that nobody can import a file or be asked.
        has_hr = "hr" in policy.roles or datasets - {"handbook"}
        tools = [
            t
            for t in tools
            if has_hr or "hr" not in (policy.rule(t).allow, t.fulfilment is BY_REPLY and t.approvers)
        ]

    async for finding in slack.check(settings, broken, policy, [*tools, *actions]):
        yield finding
    async for finding in model.check(settings, broken, tools):
        yield finding


def _sound_settings() -> tuple[Settings, set[str]]:
    """The settings without those that cannot be read, and their names. No check may use their defaults."""
    given = {name: value.strip() for name, value in os.environ.items() if value.strip()}
    try:
        return Settings.model_validate(given), set()
    except ValidationError as error:
        broken = {str(fault["loc"][0]) for fault in error.errors()}
    return parse_settings({name: given[name] for name in given.keys() - broken}), broken
