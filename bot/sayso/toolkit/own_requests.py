"""The tools for people's own requests and approvals. They reach into the core, unlike `tools/`."""

from datetime import date
from typing import Annotated

from pydantic import Field

from sayso.toolkit.base import Tool
from sayso.toolkit.context import Change, Context
from sayso.toolkit.tool import tool


@tool(
    risk="read",
    private=True,
    examples=["did my leave get approved", "what is waiting for me"],
)
async def list_requests(ctx: Context) -> str:
    """The asker's own requests for approval, and those that wait for them to approve or reject."""
    return await ctx._requests.describe()


@tool(risk="low", examples=["withdraw my request", "撤回我的申请"])
async def withdraw_request(
    ctx: Context,
    request: Annotated[str | None, Field(description="A word of it, if there are several")] = None,
) -> str:
    """Take back a request that still waits for approval. Not for sickness or booked leave."""
    await ctx._requests.withdraw(request, shown_as=ctx.changes[0].after)
    return f"Withdrawn: {ctx.changes[0].after}."


@withdraw_request.preview
async def _(ctx: Context, request: str | None) -> list[Change]:
    return [Change("Withdraws", after=await ctx._requests.name(request))]


@tool(
    risk="low",
    private=True,
    idempotent=True,
    examples=["let {to} approve for me until {until}", "请{to}代我审批到{until}"],
)
async def delegate_approvals(
    ctx: Context,
    to: Annotated[str, Field(description="A person, or 'nobody' to end it")],
    until: date | None = None,
) -> str:
    """Let someone decide requests in the asker's place, until a date."""
    await ctx._delegation.apply(to, until)
    return "; ".join(f"{change.label}: {change.after}" for change in ctx.changes)


@delegate_approvals.preview
async def _(ctx: Context, to: str, until: date | None) -> list[Change]:
    return await ctx._delegation.preview(to, until)


delegate_approvals.always_confirm = delegate_approvals.for_approvers = True

TOOLS: list[Tool] = [list_requests, withdraw_request, delegate_approvals]
