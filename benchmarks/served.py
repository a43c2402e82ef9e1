"""A Sayso with API clients, as a process of its own."""

import asyncio
import socket
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from benchmarks.contender import SAYSO, Contender, running
from benchmarks.stage import Stage


@asynccontextmanager
async def serving(stage: Stage, policy: str) -> AsyncIterator[tuple[Contender, str]]:
    """It, and its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="sayso-bench-") as folder:
        config = Path(folder, "sayso.toml")
        await asyncio.to_thread(config.write_text, policy)
        settings = {"SAYSO_CONFIG": str(config), "SAYSO_HOST": "127.0.0.1", "PORT": str(port)}
        async with running(SAYSO, stage, verify=False, **settings) as sayso:
            yield sayso, f"http://127.0.0.1:{port}"
