"""`sayso init`: from an empty folder to `.env` and `sayso.toml`. Nothing is written until all is checked."""

import asyncio
import difflib
import io
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar
from urllib.parse import quote

import aiohttp
import typer
from dotenv.parser import parse_stream
from pydantic import ValidationError

from sayso.approvals.policy_file import policy_path
from sayso.cli import output
from sayso.cli.checks import model as model_check
from sayso.cli.checks.slack import check_scopes
from sayso.config import (
    DEFAULT_MODEL,
    DEFAULT_MODEL_URL,
    Settings,
    explain,
    load_dotenv,
    parse_settings,
    read_text,
)
from sayso.domain.clock import Clock
from sayso.domain.errors import SetupError
from sayso.domain.people import Profile
from sayso.slack.accounts import Accounts
from sayso.slack.client import Client, SlackError
from sayso.slack.manifest import manifest
from sayso.slack.transport import check_app_token, identify

app = typer.Typer()

T = TypeVar("T")
_ENV = Path(".env")
_MODEL = ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL", "SAYSO_PLANNER")
_REPLACED = ("SLACK_API_URL", "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SAYSO_APPROVERS", *_MODEL)
_OLLAMA = "http://localhost:11434/v1"
_KINDS = Path(__file__).parents[1] / "demo" / "requests.toml"


@app.command()
def init(
    approvers: Annotated[str | None, typer.Option(help="Names, emails or ids, with commas between.")] = None,
    hr: Annotated[str | None, typer.Option(help="The people in HR, written in the same way.")] = None,
    model: Annotated[str | None, typer.Option(help="The model's name, or none.")] = None,
    local_url: Annotated[
        str | None, typer.Option(help="Where local models are. By default OPENAI_BASE_URL, or Ollama.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the two files without asking.")] = False,
) -> None:
    """Set Sayso up in this folder. With no terminal, the tokens and the key come from the environment."""
    output.without_logs()
    shell = {name: _from_environment(name) for name in _REPLACED}
    load_dotenv()
    policy = policy_path(_settings())
    for path, loss in ((_ENV, "its tokens, model and approvers"), (policy, "all of it")):
        is_at_risk = path.exists() and not force
        if is_at_risk and not (sys.stdin.isatty() and typer.confirm(f"{path} exists. Replace {loss}?")):
            raise SetupError(f"{path} exists, so nothing was changed. Add --force to replace {loss}.")

    link = quote(json.dumps(manifest("Sayso", None), separators=(",", ":")), safe="")
    output.show("Create the Slack app with this link, and install it in your workspace:\n")
    output.show(f"https://api.slack.com/apps?new_app=1&manifest_json={link}\n")
    bot_token, people = _token(
        "SLACK_BOT_TOKEN", "Bot User OAuth Token, from OAuth & Permissions", _workspace
    )
    app_token, _ = _token(
        "SLACK_APP_TOKEN",
        "App-Level Token with the scope connections:write, from Basic Information",
        _sockets,
    )
    local_url = local_url or _from_environment("OPENAI_BASE_URL") or _OLLAMA
    values = {"SLACK_BOT_TOKEN": bot_token, "SLACK_APP_TOKEN": app_token, **_model(model, local_url)}
    if url := _from_environment("SLACK_API_URL"):
        values["SLACK_API_URL"] = url
    if hr is None and not sys.stdin.isatty():
        hr = ""
    roles = {
        "approvers": _answer(
            "--approvers",
            partial(_ask, "Who approves? Names or emails, with commas between"),
            approvers,
            lambda text: _pick(text, people, at_least=1),
        ),
        "hr": _answer(
            "--hr",
            partial(_ask, "Who is in HR? Press Enter for nobody"),
            hr,
            lambda text: _pick(text, people),
        ),
    }
    _write(values, policy, roles)
    if len(roles["approvers"]) == 1:
        output.show(f"Nobody approves their own request, so add a second approver to {policy} soon.")
    output.show(f"\nWrote {_ENV} and {policy}. Examples of kinds of request are in {_KINDS}.")
    if stale := [name for name, value in values.items() if shell[name] not in (None, value)]:
        output.show(f"This shell would overrule {_ENV}. Run: unset {' '.join(stale)}")
    output.show("Check everything with `sayso doctor`, and start with `sayso run`.")


def _from_environment(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _settings(**values: str) -> Settings:
    """Without those that are being replaced, so that a faulty old one stops nothing."""
    try:
        Settings.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise SetupError(f"{fault['loc'][0]}: {explain(fault)}.") from None
    kept = {k: v for k, v in os.environ.items() if k not in _REPLACED or k == "SLACK_API_URL"}
    return parse_settings(kept | values)


def _ask(question: str, default: str = "") -> str:
    return str(typer.prompt(question, default=default, show_default=bool(default))).strip()


def _ask_secret(question: str, variable: str) -> str:
    old = _from_environment(variable) or ""
    hint = "hidden; Enter keeps the present one" if old else "hidden"
    return str(typer.prompt(f"{question} ({hint})", default=old, show_default=False, hide_input=True)).strip()


def _answer(source: str, ask: Callable[[], str], given: str | None, check: Callable[[str], T]) -> T:
    """Asks until `check` takes the answer. With no terminal, the flag or variable `source` gives it."""
    if given is None and not sys.stdin.isatty():
        raise SetupError(f"There is no terminal to ask at, so set {source}.")
    while True:
        try:
            return check(ask() if given is None else given)
        except SetupError as error:
            if not sys.stdin.isatty():
                raise
            output.show(str(error))
            given = None


def _token(variable: str, question: str, check: Callable[[str], Coroutine[None, None, T]]) -> tuple[str, T]:
    """A terminal is always asked, or a token that works could never be replaced."""
    given = None if sys.stdin.isatty() else _from_environment(variable)
    ask = partial(_ask_secret, question, variable)
    return _answer(variable, ask, given, lambda token: (token, asyncio.run(check(token))))


async def _workspace(token: str) -> list[Profile]:
    client = Client(_settings(SLACK_BOT_TOKEN=token), Clock())
    try:
        identity = await identify(client)
        for finding in check_scopes(client.scopes):
            if finding.level == "FAIL":
                raise SetupError(finding.text)
        output.show(f"The bot token is @{identity.get('user')} in {identity.get('team')}.")
        return await Accounts(client, Clock(), identity).members()
    except SlackError as error:
        raise SetupError(f"Slack did not list its people ({error.code}). Try again in a minute.") from None
    finally:
        await client.close()


async def _sockets(token: str) -> None:
    client = Client(_settings(SLACK_APP_TOKEN=token), Clock())
    try:
        await check_app_token(client, token)
    finally:
        await client.close()
    output.show("The app token can open Socket Mode.")


def _model(name: str | None, local_url: str) -> dict[str, str]:
    has_key = _from_environment("OPENAI_API_KEY") is not None
    # A key in the environment settles it, unless there is someone to ask.
    is_hosted = has_key and name != "none" and (name is not None or not sys.stdin.isatty())
    found = [] if name == "none" or is_hosted else asyncio.run(_local_models(local_url))
    menu = {one: f"{one}, at {local_url}" for one in found} | {"key": "A hosted model", "none": "No model"}

    def ask() -> str:
        # By number, so that nobody is led to paste a key where it would be shown.
        numbered = {str(number): choice for number, choice in enumerate(menu, 1)}
        output.show("".join(f"\n  {number}. {menu[choice]}" for number, choice in numbered.items()))
        if choice := numbered.get(_ask("Which model? Type its number")):
            return choice
        raise SetupError(f"Type a number from 1 to {len(menu)}.")

    def choose(choice: str) -> dict[str, str]:
        if choice == "none":
            output.show("No model is used. Look-ups and forms work without one.")
            return {"SAYSO_PLANNER": "none"}
        if choice == "key":
            return _tried(_hosted(None if name == "key" else name))
        if choice not in found:
            offered = ", ".join(found) or "no model"
            raise SetupError(f"{local_url} offers {offered}. Choose another, or none, or set OPENAI_API_KEY.")
        # A server does not say how large a model is. `guided` suits any, and the doctor tells if more would.
        return _tried({"OPENAI_BASE_URL": local_url, "OPENAI_MODEL": choice, "SAYSO_PLANNER": "guided"})

    given = "key" if is_hosted else name
    if given is None and not sys.stdin.isatty() and len(found) < 2:
        given = found[0] if found else "none"
    return _answer(f"--model to one of {', '.join(found)}", ask, given, choose)


def _hosted(name: str | None) -> dict[str, str]:
    values = {key: value for key in _MODEL if (value := _from_environment(key))}
    values |= {"OPENAI_MODEL": name} if name else {}
    key = _ask_secret("Its key", "OPENAI_API_KEY") if sys.stdin.isatty() else values.get("OPENAI_API_KEY")
    if not key:
        raise SetupError("A hosted model needs a key, OPENAI_API_KEY.")
    if not sys.stdin.isatty():
        return values
    return {
        "OPENAI_API_KEY": key,
        "OPENAI_BASE_URL": _ask("The address of its API", values.get("OPENAI_BASE_URL", DEFAULT_MODEL_URL)),
        "OPENAI_MODEL": _ask("Its name", values.get("OPENAI_MODEL", DEFAULT_MODEL)),
    }


async def _local_models(url: str) -> list[str]:
    _settings(OPENAI_BASE_URL=url)
    try:
        async with aiohttp.request(
            "GET", f"{url.rstrip('/')}/models", timeout=aiohttp.ClientTimeout(5), raise_for_status=True
        ) as answer:
            return [str(one["id"]) for one in (await answer.json())["data"]]
    except (aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError):
        return []


def _tried(values: dict[str, str]) -> dict[str, str]:
    if values.get("SAYSO_PLANNER") == "none":
        del values["SAYSO_PLANNER"]
    settings = _settings(**values)
    asyncio.run(model_check.greet(settings))
    output.show(f"{settings.openai_model} answers, and will use the planner {settings.planner}.")
    return values


def _pick(text: str, people: list[Profile], at_least: int = 0) -> list[Profile]:
    """A role is a grant, so a part of a name only brings suggestions."""
    picked = {}
    for name in filter(None, (" ".join(part.split()) for part in re.split("[,;，；、]", text))):
        key = name.removeprefix("@").casefold()
        same = [one for one in people if key in (one.name.casefold(), one.email, one.id.casefold())]
        if len(same) != 1:
            names = [one.name.casefold() for one in people]
            alike = {*difflib.get_close_matches(key, names, cutoff=0.8), *(n for n in names if key in n)}
            near = same or [one for one in people if one.name.casefold() in alike]
            fault = "Several people are" if same else "No full member of the workspace is"
            listed = "".join(f"\n  - {one.name}, {one.email or one.id}" for one in near[:10])
            raise SetupError(f"{fault} called that. For {name!r}, give a whole name or an email.{listed}")
        picked[same[0].id] = same[0]
    if len(picked) < at_least:
        raise SetupError("Name at least one approver.")
    return list(picked.values())


def _write(values: dict[str, str], policy: Path, roles: dict[str, list[Profile]]) -> None:
    old = parse_stream(io.StringIO(read_text(_ENV) if _ENV.exists() else ""))
    kept = "".join(line.original.string for line in old if line.key not in _REPLACED)
    # Unquoted, as `docker run --env-file` needs them.
    env = "".join(f"{name}={value}\n" for name, value in values.items()) + kept
    toml = f"# Kinds of request, such as expenses, go in this file too. Copy the examples in\n# {_KINDS}\n"
    toml += "\n[roles]\n"
    for role, people in roles.items():
        if people:
            entries = "".join(f'  "{one.id}",  # {output.visible(one.name)}\n' for one in people)
            toml += f"{role} = [\n{entries}]\n"
    try:
        policy.write_text(toml, encoding="utf-8")
        # It has mode 600 from its first byte, whatever the mode of the file that it replaces.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=".", prefix=".env", delete=False) as new:
            new.write(env)
        Path(new.name).replace(_ENV)
    except OSError as error:
        raise SetupError(f"Cannot write {error.filename or _ENV}: {error.strerror}.") from None
