"""Run schemathesis on the API of a bot on loopback. Arguments are passed on to it."""

import asyncio
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from benchmarks.contender import ROOT
from benchmarks.served import serving
from benchmarks.stage import APPROVER, Stage

_POLICY = """
[clients.fuzz]
token = "fuzz-token"
actions = ["deploy", "scale"]
[actions.deploy]
channel = "CROOM0"
[actions.scale]
channel = "CROOM1"
schema = { type = "object", properties = { replicas = { type = "integer" } } }
"""
# Left to chance, every request would name an unknown action or reuse a key, and end at the first check.
_HOOKS = """
import uuid
import schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    body = case.body
    if isinstance(body, dict) and isinstance(body.get("action"), str) and len(body["action"]) % 5:
        body["action"] = "scale" if len(body["action"]) % 5 == 4 else "deploy"
        if case.headers and case.headers.get("Idempotency-Key"):
            case.headers["Idempotency-Key"] = uuid.uuid4().hex
"""
_CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


async def main() -> int:
    stage = Stage(channels=2)
    with tempfile.TemporaryDirectory(prefix="sayso-fuzz-") as folder:
        await asyncio.to_thread(Path(folder, "hooks.py").write_text, _HOOKS)
        async with serving(stage, _POLICY) as (_, url):
            approving = asyncio.create_task(_approve_all(stage))
            process = await asyncio.create_subprocess_exec(
                *(ROOT / ".venv-fuzz/bin/schemathesis", "run", f"{url}/api/v1/openapi.json"),
                *("--header", "Authorization: Bearer fuzz-token", "--checks", _CHECKS),
                *("--request-timeout", "40", *sys.argv[1:]),
                cwd=folder,
                env={"SCHEMATHESIS_HOOKS": "hooks", "PYTHONPATH": folder, "PYTHONUTF8": "1"},
            )
            status = await process.wait()
            approving.cancel()
    print(f"Slack took {len(stage.slack.messages)} messages, and refused {len(stage.slack.refusals)}.")
    return status or int(bool(stage.slack.refusals))


async def _approve_all(stage: Stage) -> None:
    """So that long polls end, and claims find something to take."""
    while True:
        for card in list(stage.slack.messages):
            if "Approve" in card.buttons:
                with suppress(LookupError):
                    await stage.slack.click(APPROVER, card, "Approve")
        await asyncio.sleep(0.1)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
