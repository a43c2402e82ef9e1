"""A contender as a process of its own, measured from outside. Linux only."""

import asyncio
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks import job
from benchmarks.stage import APPROVER, Failed, Stage
from sayso.agent.prompt import INSTRUCTIONS

ROOT = Path(__file__).resolve().parent.parent
PEERS_PYTHON = ROOT / ".venv-peers/bin/python"
SAYSO = "sayso"
PEERS = {"langgraph": "LangGraph", "openai_agents": "OpenAI Agents SDK", "pydantic_ai": "Pydantic AI"}
BASELINE = "baseline"
TITLES = {SAYSO: "Sayso", BASELINE: "Sayso, the other checkout", **PEERS}

_START_SECONDS = 120
_STOP_SECONDS = 30
# A process is at rest once a tenth of a second passes in which it uses under a fifth of a millisecond.
_REST_WINDOW, _REST_CPU, _REST_WINDOWS = 0.1, 0.0002, 100


@dataclass(eq=False)
class Contender:
    name: str
    stage: Stage
    pid: int

    def cpu_seconds(self) -> float:
        """User and system time of all its threads, to the nanosecond; /proc counts only in ticks."""
        # What clock_getcpuclockid(3) returns, which Python does not wrap.
        return time.clock_gettime(~self.pid << 3 | 2)

    def resident_mb(self) -> float:
        rollup = Path(f"/proc/{self.pid}/smaps_rollup").read_text()
        return int(rollup.partition("Rss:")[2].split()[0]) * 1024 / 1e6

    async def rest(self) -> None:
        """Wait for the work that follows the last visible message."""
        for _ in range(_REST_WINDOWS):
            before = self.cpu_seconds()
            await asyncio.sleep(_REST_WINDOW)
            if self.cpu_seconds() - before < _REST_CPU:
                return
        raise Failed(f"{TITLES[self.name]} never came to rest.")


@asynccontextmanager
async def running(
    name: str, stage: Stage, *, verify: bool = True, **settings: str
) -> AsyncIterator[Contender]:
    """Start it on a stage. On leaving, stop it and check every request that it was given."""
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sayso-bench-")))
        for server in (stage.slack, stage.model):
            await server.start()
            stack.push_async_callback(server.stop)
        log, changes = folder / "output.log", folder / job.CHANGES
        changes.touch()
        env = _environment(stage) | settings
        peer = [str(PEERS_PYTHON), "-m", f"benchmarks.peers.{name}"]
        command = peer if name in PEERS else await asyncio.to_thread(_sayso, folder, env)
        with log.open("w") as output:
            process = await asyncio.create_subprocess_exec(
                *command, cwd=folder, env=env, stdout=output, stderr=output
            )
        try:
            await _connected(process, stage)
            contender = Contender(name, stage, process.pid)
            yield contender
            if verify:
                await contender.rest()
                stage.verify(changes.read_text().split())
        except (Failed, OSError) as error:
            unusual = [line for line in log.read_text().splitlines() if '"level": "info"' not in line]
            ending = "\n".join(unusual[-15:])
            error.add_note(f"--- The output of {TITLES[name]} ended with:\n{ending}")
            raise
        finally:
            await _stop(process)


def _sayso(folder: Path, env: dict[str, str]) -> list[str]:
    # The built-in tools are loaded as ever, and count towards memory, but the model is not offered them.
    # Another checkout has other tools, so each is asked for its own.
    listing = "from sayso.toolkit.loader import load_tools; print(*(t.name for t in load_tools().all()))"
    names = subprocess.check_output([sys.executable, "-c", listing], cwd=folder, env=env, text=True).split()
    policy = "".join(f"[tools.{name}]\nenabled = false\n" for name in names)
    (folder / "sayso.toml").write_text(policy)
    return [sys.executable, "-m", "sayso", "run"]


def _environment(stage: Stage) -> dict[str, str]:
    """Nothing is inherited, so that no real key, proxy or tracing address can apply."""
    return {
        "PYTHONPATH": f"{ROOT}/bot:{ROOT}",
        "SLACK_API_URL": stage.slack.api_url,
        "SLACK_BOT_TOKEN": stage.slack.bot_token,
        "SLACK_APP_TOKEN": stage.slack.app_token,
        "OPENAI_BASE_URL": stage.model.url,
        "OPENAI_API_KEY": "stand-in",
        "OPENAI_MODEL": "bench",
        "SAYSO_APPROVERS": APPROVER,
        "SAYSO_TOOLS": str(ROOT / "benchmarks/sayso_tools"),
        "SAYSO_REQUESTS_PER_HOUR": "1000000",
        "BENCH_INSTRUCTIONS": INSTRUCTIONS,
        "LANGSMITH_TRACING": "false",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
    }


async def _connected(process: asyncio.subprocess.Process, stage: Stage) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not stage.slack.sockets.any_open.is_set():
        if process.returncode is not None or time.monotonic() > deadline:
            raise Failed("A contender did not connect to the Slack stand-in.")
        await asyncio.sleep(0.05)


async def _stop(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        process.terminate()
    try:
        await asyncio.wait_for(process.wait(), _STOP_SECONDS)
    except TimeoutError:
        process.kill()
        await process.wait()
