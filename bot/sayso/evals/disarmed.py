"""A toolbox from which no change can be had. This, and not the cases or the policy, keeps an eval safe."""

from dataclasses import fields
from functools import cached_property
from typing import Any

from sayso.toolkit.base import Arguments, Tool
from sayso.toolkit.context import Change, Context
from sayso.toolkit.loader import Toolbox


class DisarmedToolbox(Toolbox):
    """Disarms tools as they are handed out, so that those which an MCP server adds later are covered."""

    def get(self, name: str) -> Tool | None:
        tool = super().get(name)
        return tool and _disarm(tool)

    def all(self) -> list[Tool]:
        return [_disarm(tool) for tool in super().all()]


def _disarm(tool: Tool) -> Tool:
    return tool if tool.risk == "read" else _Disarmed(tool)


class _Disarmed(Tool):
    """The same tool to the model and to the gate, but entering it does nothing."""

    def __init__(self, tool: Tool) -> None:
        super().__init__(**{field.name: getattr(tool, field.name) for field in fields(Tool)})
        self._tool = tool

    @cached_property
    def definition(self) -> dict[str, Any]:
        return self._tool.definition

    @property
    def has_preview(self) -> bool:
        return self._tool.has_preview

    def validate(self, given: dict[str, Any]) -> Arguments:
        return self._tool.validate(given)

    async def is_low_risk(self, ctx: Context, arguments: Arguments) -> bool:
        return await self._tool.is_low_risk(ctx, arguments)

    async def changes(self, ctx: Context, arguments: Arguments) -> list[Change]:
        return await self._tool.changes(ctx, arguments)

    async def invoke(self, ctx: Context, arguments: Arguments) -> object:
        return None
