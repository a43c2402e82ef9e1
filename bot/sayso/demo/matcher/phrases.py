"""The phrases by which a tool is asked for."""

import tomllib
from functools import cache
from pathlib import Path

import sayso
from sayso import bundled
from sayso.toolkit.base import Tool

_MORE: dict[str, list[str]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def of(tool: Tool) -> list[str]:
    return [*tool.examples, *(_MORE.get(tool.name, ()) if is_built_in(tool) else ())]


@cache
def is_built_in(tool: Tool) -> bool:
    """Not by its name, which a user's own tool may have taken."""
    folders = (bundled.folder("tools"), Path(sayso.__file__).parent)
    return any(Path(tool.source).is_relative_to(folder) for folder in folders)
