"""`sayso request`. It runs in other people's jobs, so it reads no settings of the bot and loads little."""

import json
import logging
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from sayso.client import Approval, ApprovalError, Expired, Rejected, Unreachable
from sayso.domain.clock import parse_duration

app = typer.Typer()

# From sysexits.h and the shell, which few commands use for anything else.
_STATUSES = {Rejected: 77, Expired: 75, Unreachable: 69}
_EDITED, _NOT_GRANTED, _CANNOT_RUN, _NOT_FOUND, _SIGNALLED = 65, 70, 126, 127, 128
_PREFIX = "SAYSO_ARG_"


class _Stop(BaseException):
    """Ends the command with this status. It passes through the approval, which withdraws or reports."""

    def __init__(self, status: int, why: str) -> None:
        super().__init__(why)
        self.status = status


class _WithCommand(TyperCommand):
    """The parser would drop the `--`, and with it the line between arguments and command."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[at + 1 :]
        return super().parse_args(ctx, args[:at])

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- COMMAND..."]


@app.command("request", cls=_WithCommand)
def request(
    ctx: typer.Context,
    action: Annotated[str, typer.Argument(help="An action in Sayso's policy.")],
    arguments: Annotated[list[str] | None, typer.Argument(help="Each is name=text or name:=JSON.")] = None,
    key: Annotated[str | None, typer.Option(help="The same key gives the same request.")] = None,
    on_behalf_of: Annotated[str | None, typer.Option(help="An email. That person may not vote.")] = None,
    timeout: Annotated[str | None, typer.Option(help="Withdraw if nobody decides in, say, 30m.")] = None,
    retry_for: Annotated[str, typer.Option(help="How long to try while Sayso does not answer.")] = "2m",
    accept_edits: Annotated[
        bool, typer.Option("--accept-edits", help="The command reads SAYSO_ARG_*, so run it after an edit.")
    ] = False,
) -> None:
    """Ask for approval, and run a command only if it is given. Set SAYSO_URL and SAYSO_TOKEN.

    Exits with the command's status, or 77 if rejected, 75 if expired, 69 if Sayso is unreachable, 65 if
    edited, and 70 if there is no grant for another reason.
    """
    if not (command := ctx.meta["command"]):
        raise typer.BadParameter("end with -- and the command to run, as in: -- ./deploy.sh")
    asked = _parse(arguments or [])
    limit = None if timeout is None else _seconds(timeout, "--timeout")
    patience = _seconds(retry_for, "--retry-for")
    logging.basicConfig(level=logging.INFO, handlers=[_Progress()])
    child = _Child(command)
    before = {number: signal.signal(number, child.on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        # Now, and not after someone has approved it.
        if not shutil.which(command[0]):
            raise _Stop(_NOT_FOUND, f"{command[0]} is missing or not executable, so nothing was asked.")
        with Approval(
            action, asked, key=key, on_behalf_of=on_behalf_of, timeout=limit, retry_for=patience
        ) as approval:
            _carry_out(approval, child, accept_edits)
    except ApprovalError as error:
        _say(f"The command was not run. {error}")
        raise typer.Exit(_STATUSES.get(type(error), _NOT_GRANTED)) from None
    except _Stop as stop:
        _say(str(stop))
        raise typer.Exit(stop.status) from None
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Child:
    """The command. A signal stops the wait for it, or is passed on to it."""

    def __init__(self, command: list[str]) -> None:
        self._command = command
        self._process: subprocess.Popen[bytes] | None = None
        self._is_starting = False
        self._signal = 0

    def on_signal(self, number: int, _: object) -> None:
        is_first, self._signal = not self._signal, number
        if self._process:
            if self._process.poll() is not None:
                # Only the report is left, so it may finish. Another signal ends that too.
                signal.signal(number, signal.SIG_DFL)
            # A terminal sends Ctrl-C to the command too, and many take a second one as "stop at any cost".
            elif number != signal.SIGINT or not _has_terminal():
                self._process.send_signal(number)
        # A second signal must not cut off the withdrawal.
        elif is_first and not self._is_starting:
            raise _Stop(
                _SIGNALLED + number, f"Stopped by {signal.Signals(number).name}. The command was not run."
            )

    def run(self, environment: dict[str, str]) -> int:
        self._is_starting = True
        try:
            self._process = subprocess.Popen(self._command, env=environment)
        except (OSError, ValueError) as error:
            raise _Stop(_CANNOT_RUN, f"The command could not be started: {error}.") from None
        if self._signal:
            self._process.send_signal(self._signal)
        status = self._process.wait()
        return status if status >= 0 else _SIGNALLED - status


def _carry_out(approval: Approval, child: _Child, accept_edits: bool) -> None:
    try:
        # The old values may be on the command's line, in a file or in a variable. Only its author knows.
        if approval.edited and not accept_edits:
            raise _Stop(
                _EDITED,
                "The command was not run, because an approver edited the arguments. "
                f"Have it read {_PREFIX}NAME, and pass --accept-edits.",
            )
        if status := child.run(_environment(approval)):
            raise _Stop(status, f"The command exited with {status}.")
    except _Stop as stop:
        approval.result = str(stop)
        raise
    approval.result = "The command exited with 0."


def _environment(approval: Approval) -> dict[str, str]:
    token = os.environ["SAYSO_TOKEN"].strip()
    # The token under any name, and arguments of an outer request, which would pass for approved ones.
    kept = {n: v for n, v in os.environ.items() if v.strip() != token and not n.startswith(_PREFIX)}
    each = {_variable(n): v if isinstance(v, str) else json.dumps(v) for n, v in approval.arguments.items()}
    return kept | each | {"SAYSO_ARGUMENTS": json.dumps(approval.arguments), "SAYSO_REQUEST_ID": approval.id}


def _variable(name: str) -> str:
    return _PREFIX + re.sub(r"\W", "_", name, flags=re.ASCII).upper()


def _parse(pairs: list[str]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for pair in pairs:
        if not (found := re.fullmatch(r"([^:=]+)(:?=)(.*)", pair, re.DOTALL)):
            raise typer.BadParameter(f"write {pair!r} as name=text or name:=JSON, or put -- before it.")
        name, sign, value = found.groups()
        if _variable(name) in map(_variable, arguments):
            raise typer.BadParameter(f"two arguments would both be {_variable(name)}. Remove or rename one.")
        try:
            arguments[name] = json.loads(value) if sign == ":=" else value
        except (ValueError, RecursionError):
            raise typer.BadParameter(f"{name} is not JSON. For text, write {name}= with no colon.") from None
    return arguments


def _seconds(text: str, option: str) -> float:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=option) from None


def _has_terminal() -> bool:
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return os.name == "nt"


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


def _say(text: str) -> None:
    """On one line, since a terminal or a CI runner would obey what an approver put in a reason."""
    typer.echo("sayso: " + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text), err=True)
