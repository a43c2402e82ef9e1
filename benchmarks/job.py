"""The two tools that every contender offers. Both environments import this, so it needs no package."""

import asyncio
import os
from pathlib import Path

# In the contender's working folder: a line for each time that the change ran.
CHANGES = Path("changes.log")

_READ_SECONDS = float(os.environ.get("BENCH_READ_SECONDS", 0))


async def get_status(service: str) -> str:
    """Whether a service is up."""
    if _READ_SECONDS:
        await asyncio.sleep(_READ_SECONDS)
    return f"{service} is up"


async def scale(service: str, replicas: int) -> str:
    """Set how many copies of a service run."""
    _record(service)
    return f"{service} runs {replicas} copies"


def _record(service: str) -> None:
    with CHANGES.open("a") as changes:
        changes.write(f"{service}\n")
