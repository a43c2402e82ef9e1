"""Run the Python blocks of docs/recipes.md in the peers' environment, against a real Sayso."""

import asyncio
import json
import re
import sys
from asyncio.subprocess import PIPE

from benchmarks.contender import PEERS_PYTHON, ROOT
from benchmarks.model import _call, _reply
from benchmarks.served import serving
from benchmarks.stage import APPROVER, Failed, Stage
from sayso.testing.model import Raw, Request

_POLICY = """
[clients.agent]
token = "recipe-token"
actions = ["scale", "shell"]
[actions.scale]
channel = "CROOM0"
schema = { type = "object", properties = { service = { type = "string" }, replicas = { type = "integer" } } }
[actions.shell]
channel = "CROOM0"
schema = { type = "object", properties = { command = { type = "string" } } }
"""
_HOOK = "A coding agent's pre-tool hook"
# What the page leaves to its reader, by the heading of each block.
_MODELS = {
    _HOOK: "",
    "OpenAI Agents SDK": """
from agents import OpenAIChatCompletionsModel
from openai import AsyncOpenAI
model = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=URL))
""",
    "LangChain": """
from langchain_openai import ChatOpenAI
model = ChatOpenAI(model="scripted", base_url=URL, use_responses_api=False)
""",
    "Pydantic AI": """
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=URL))
""",
}
_CHANGE = """
def set_replicas(service, replicas):
    print("CHANGED")
    return f"{service} runs {replicas} copies"
"""
# For each button: what the card comes to show, an agent's whole output, and the hook's status and command.
_EXPECTED = {
    "Approve": ("Done", "CHANGED\nweb runs 8 copies", (0, "ls")),
    "Reject": ("Rejected", "Not done. The request was rejected: Not now.", (2, None)),
    "Edit": ("Done", "CHANGED\nweb runs 3 copies", (0, "pwd")),
}


async def main() -> None:
    stage = Stage(channels=1)
    stage.model.otherwise = _step
    async with serving(stage, _POLICY) as (_, url):
        # Nothing is inherited, so that no real key, proxy or tracing address can apply.
        environment = {
            "PYTHONPATH": str(ROOT / "bot"),
            "SAYSO_URL": url,
            "SAYSO_TOKEN": "recipe-token",
            "OPENAI_BASE_URL": stage.model.url,
            "OPENAI_API_KEY": "stand-in",
            "LANGSMITH_TRACING": "false",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
        }
        for title, block in _blocks().items():
            code = f"URL = {stage.model.url!r}\n{_MODELS[title]}{_CHANGE}{block}"
            for button in _EXPECTED:
                async with asyncio.timeout(120):
                    await _run(stage, environment, title, code, button)
                print(f"{title}, {button}: as expected", flush=True)


def _blocks() -> dict[str, str]:
    parts = re.split(r"^#+ (.+)\n", (ROOT / "docs/recipes.md").read_text(encoding="utf-8"), flags=re.M)
    found = {
        title: block[1]
        for title, text in zip(parts[1::2], parts[2::2], strict=True)
        if (block := re.search(r"```python\n(.*?)```", text, re.S))
    }
    if found.keys() != _MODELS.keys():
        raise Failed(f"The page has Python under {list(found)}, and _MODELS has {list(_MODELS)}.")
    return found


def _step(request: Request) -> Raw:
    return (
        _reply(request.results[-1])
        if request.results
        else _reply(calls=[_call("scale", service="web", replicas=8)])
    )


async def _run(stage: Stage, environment: dict[str, str], title: str, code: str, button: str) -> None:
    slack, seen = stage.slack, len(stage.slack.messages)
    shown, printed, hook_gives = _EXPECTED[button]
    process = await asyncio.create_subprocess_exec(
        PEERS_PYTHON, "-c", code, env=environment, stdin=PIPE, stdout=PIPE, stderr=PIPE
    )
    ended = asyncio.create_task(
        process.communicate(json.dumps({"tool_input": {"command": "ls"}, "tool_use_id": button}).encode())
    )
    try:
        while not (cards := [message for message in slack.messages[seen:] if message.buttons]):
            if ended.done():
                raise Failed(f"{title} ended with no card:\n{b''.join(ended.result()).decode()}")
            await asyncio.sleep(0.05)
        await slack.click(APPROVER, cards[0], button)
        if button != "Approve":
            edit = {"command": "pwd"} if title == _HOOK else {"replicas": "3"}
            while APPROVER not in slack.dialogs:  # noqa: ASYNC110 - another process opens it
                await asyncio.sleep(0.05)
            await slack.submit(APPROVER, edit if button == "Edit" else {"reason": "Not now."})
        out, err = (stream.decode().strip() for stream in await ended)
    finally:
        if process.returncode is None:
            process.kill()
    if title == _HOOK:
        command = json.loads(out)["hookSpecificOutput"]["updatedInput"]["command"] if out else None
        is_right = (process.returncode, command) == hook_gives
    else:
        is_right = (process.returncode, out) == (0, printed)
    if not is_right:
        raise Failed(f"{title}, {button}: it exited with {process.returncode}.\n{out}\n{err}")
    while shown not in cards[0].shown:  # noqa: ASYNC110 - another process updates it
        await asyncio.sleep(0.05)


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except Failed as error:
        sys.exit(str(error))
