"""The two tools for people's own requests. They reach into approvals, so they are not in `tools/`."""

from typing import Annotated

from pydantic import Field

from sayso.toolkit.base import Tool
from sayso.toolkit.context import Change, Context
from sayso.toolkit.tool import tool


@tool(
    risk="read",
    private=True,
    examples=[
        "did my leave get approved",
        "what is waiting for me",
        "has my request been approved",
        "我的申请批了吗",
        "has my manager approved it yet",
        "what are my requests",
        "list my requests",
    ],
)
async def list_requests(ctx: Context) -> str:
    """The asker's own requests for approval, and those that wait for them to approve or reject."""
    return await ctx._requests.describe()


@tool(risk="low", examples=["withdraw my request", "撤回我的申请", "withdraw my {request} request"])
async def withdraw_request(
    ctx: Context,
    request: Annotated[str | None, Field(description="A word of it, if there are several")] = None,
) -> str:
    """Take back the asker's request that is still waiting for approval."""
    await ctx._requests.withdraw(request, shown_as=ctx.changes[0].after)
    return f"Withdrawn: {ctx.changes[0].after}."


@withdraw_request.preview
async def _(ctx: Context, request: str | None) -> list[Change]:
    return [Change("Withdraws", after=await ctx._requests.name(request))]


TOOLS: list[Tool] = [list_requests, withdraw_request]
