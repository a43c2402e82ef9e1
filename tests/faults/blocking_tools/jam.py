"""A tool that blocks its process's event loop, and one that does not."""

import os
from pathlib import Path

from sayso import tool


def _wait_for_the_pipe():
    Path(f"entered-{os.getpid()}").touch()
    return Path("pipe").read_text()


@tool(risk="read")
async def jam() -> str:
    """Look, which lasts until someone writes to the pipe."""
    return _wait_for_the_pipe()


@tool(risk="high")
def pay() -> str:
    """Pay."""
    return "paid"
