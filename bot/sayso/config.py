"""Settings, from the environment or `.env`."""

import io
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from sayso.domain.clock import parse_duration
from sayso.domain.errors import SetupError
from sayso.text_files import decode

VARIABLE = re.compile(r"\$\{([^{}]*)\}")
DEFAULT_MODEL_URL = "https://api.openai.com/v1"
DEFAULT_MODEL = "gpt-6.1-terra"
_OPENAI_HOSTS = (
    ".api.openai.com",
    ".openai.azure.com",
    ".services.ai.azure.com",
    ".cognitiveservices.azure.com",
)


def check_member(entry: str) -> str:
    """One entry of a role: a user id, a user-group id or an email."""
    entry = entry.strip()
    if re.fullmatch(r"[UWS][A-Z0-9]+", entry):
        return entry
    if re.fullmatch(r"[^@\s,;<>]+@[^@\s,;<>]+\.[^@\s,;<>]+", entry):
        return entry.lower()
    raise ValueError(f"{entry!r} is not a Slack user id (U…), a user-group id (S…) or an email")


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it is not a URL. Start it with http:// or https://")
    try:
        _ = parts.port
    except ValueError:
        raise ValueError("its port is not a number up to 65535. A slash may be missing after it") from None
    return url


def _check_secret(secret: str) -> str:
    if not (secret.isascii() and secret.isprintable()):
        raise ValueError("it holds a character that no key has, such as a curly quote. Copy it again")
    return secret


def parse_url(typed: str) -> URL:
    """A `DATABASE_URL` as people and hosts type it."""
    hint = "Use sqlite:///sayso.db or postgresql://user:password@host/database."
    try:
        url = make_url(typed)
    except (ArgumentError, ValueError):
        raise SetupError(f"DATABASE_URL is not a database URL. {hint}") from None
    backend = url.drivername.partition("+")[0]
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise SetupError(f"DATABASE_URL names {backend}, which Sayso cannot use. {hint}")
    if not url.database or url.database == ":memory:":
        raise SetupError(f"DATABASE_URL names no file, so approvals would not survive a restart. {hint}")
    return url.set(drivername="sqlite")


def _check_database(url: str) -> str:
    try:
        parse_url(url)
    except SetupError as error:
        raise ValueError(str(error).replace("DATABASE_URL", "it", 1).rstrip(".")) from None
    return url


def _token(prefix: str, where: str) -> AfterValidator:
    def check(token: str) -> str:
        if not token.startswith(prefix):
            raise ValueError(f"it should start with {prefix}. {where}")
        return _check_secret(token)

    return AfterValidator(check)


def _split_on(separators: str) -> BeforeValidator:
    return BeforeValidator(lambda text: [part for part in re.split(separators, text) if part.strip()])


_BOT_TOKEN = "Copy the Bot User OAuth Token from your Slack app's OAuth & Permissions page"
_APP_TOKEN = "Make one with the scope connections:write under Basic Information, App-Level Tokens"

Member = Annotated[str, AfterValidator(check_member)]
Duration = Annotated[float, BeforeValidator(parse_duration)]
_Url = Annotated[str, AfterValidator(_check_url)]
_Port = Annotated[int, Field(ge=0, le=65535)]


class Settings(BaseModel):
    """Each field is the environment variable of the same name in capitals."""

    model_config = ConfigDict(frozen=True, alias_generator=str.upper)

    slack_bot_token: Annotated[str, _token("xoxb-", _BOT_TOKEN)] | None = Field(None, repr=False)
    slack_app_token: Annotated[str, _token("xapp-", _APP_TOKEN)] | None = Field(None, repr=False)
    slack_signing_secret: str | None = Field(None, repr=False)
    slack_api_url: _Url = "https://slack.com/api/"
    port: _Port | None = None
    sayso_host: str = "0.0.0.0"

    openai_api_key: Annotated[str, AfterValidator(_check_secret)] | None = Field(None, repr=False)
    openai_base_url: _Url | None = None
    openai_model: str = DEFAULT_MODEL
    sayso_planner: Literal["native", "guided", "none"] | None = None
    sayso_model_api: Literal["responses", "chat"] | None = None
    sayso_model_timeout: Duration = 60
    sayso_model_temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    sayso_reasoning_effort: str | None = None

    database_url: Annotated[str, AfterValidator(_check_database)] = Field("sqlite:///sayso.db", repr=False)
    sayso_approvers: Annotated[tuple[Member, ...], _split_on(r"[,;\s]+")] = ()
    sayso_tools: Annotated[tuple[Path, ...], _split_on(re.escape(os.pathsep))] = ()
    sayso_config: Path | None = None
    sayso_search_model: str = "Xenova/all-MiniLM-L6-v2"

    sayso_requests_per_hour: Annotated[int, Field(gt=0)] = 60
    sayso_daily_tokens: Annotated[int, Field(gt=0)] | None = None
    sayso_retention: Duration | None = None
    sayso_grace: Duration = 25
    sayso_metrics_port: _Port | None = None
    sayso_metrics_host: str = "127.0.0.1"
    sayso_log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = (
        "info"
    )

    @property
    def has_model(self) -> bool:
        return bool(self.openai_api_key or self.openai_base_url)

    @property
    def planner(self) -> str:
        return self.sayso_planner or ("native" if self.has_model else "none")

    @property
    def is_openai(self) -> bool:
        """Whether the server is OpenAI's own or Azure's, and not merely compatible."""
        url = self.openai_base_url
        return url is None or f".{urlsplit(url).hostname}".endswith(_OPENAI_HOSTS)

    @property
    def model_api(self) -> Literal["responses", "chat"]:
        return self.sayso_model_api or ("responses" if self.is_openai else "chat")


def is_loopback(url: str) -> bool:
    """A server on this machine, which a company's proxy could not reach."""
    return urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")


def load_dotenv() -> None:
    """Read `.env` into the environment, where tools find their own settings too."""
    for name, value in _read_dotenv(Path(".env")).items():
        try:
            if not os.environ.get(name, "").strip():
                os.environ[name] = value
        except ValueError:
            raise SetupError(
                f".env: {name} holds a character that the environment cannot. Remove it, or set PYTHONUTF8=1."
            ) from None


def load_settings(*, slack: bool = False) -> Settings:
    load_dotenv()
    return parse_settings(os.environ, slack=slack)


def parse_settings(environ: Mapping[str, str], *, slack: bool = False) -> Settings:
    """Raises one error that names every fault. `slack` says whether the command needs Slack."""
    given = {name: value.strip() for name, value in environ.items() if value.strip()}
    faults = _missing(given, slack=slack)
    try:
        settings = Settings.model_validate(given)
    except ValidationError as error:
        faults += [f"{fault['loc'][0]}: {explain(fault)}." for fault in error.errors()]
    if faults:
        listed = "\n".join(f"  - {fault}" for fault in faults)
        raise SetupError(f"Mend these settings, in the environment or in .env:\n{listed}")
    return settings


def explain(fault: Mapping[str, Any]) -> str:
    """One of pydantic's errors, without its preamble."""
    return str(fault["msg"]).removeprefix("Value error, ")


def from_environment(value: str, place: str) -> str:
    """A value of the policy file, with each ${NAME} filled in."""

    def look_up(found: re.Match[str]) -> str:
        if not (text := os.environ.get(found[1], "").strip()):
            raise SetupError(
                f"{place} needs {found[1]}, which is not set. Set it in the environment or in .env."
            )
        return text

    return VARIABLE.sub(look_up, value)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}.") from None
    except (RecursionError, ValueError):
        raise SetupError(
            f"{path} has a value that is nested too deeply or is too long. Simplify it."
        ) from None


def read_text(path: Path) -> str:
    try:
        return io.StringIO(
            decode(path.read_bytes(), path, "Save the file as UTF-8.").text, newline=None
        ).read()
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None


def _read_dotenv(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    text = read_text(path)
    for binding in parse_stream(io.StringIO(text)):
        if binding.error or (binding.key and binding.value is None):
            written = binding.original.string
            line = binding.original.line + written[: len(written) - len(written.lstrip())].count("\n")
            raise SetupError(f"{path}, line {line}: write NAME=value, and close any quotes.")
    return {name: value for name, value in dotenv_values(stream=io.StringIO(text)).items() if value}


def _missing(given: Mapping[str, str], *, slack: bool) -> list[str]:
    faults = []
    if slack and "SLACK_BOT_TOKEN" not in given:
        faults.append(f"SLACK_BOT_TOKEN is not set. {_BOT_TOKEN}.")
    if slack and not given.keys() & {"SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET"}:
        faults.append(f"SLACK_APP_TOKEN is not set. {_APP_TOKEN}, or set SLACK_SIGNING_SECRET to use HTTP.")
    if given.get("SAYSO_PLANNER") in ("native", "guided") and not given.keys() & {
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
    }:
        faults.append("OPENAI_API_KEY is not set. Set it, or set OPENAI_BASE_URL to a server of your own.")
    return faults
