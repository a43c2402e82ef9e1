"""Syncs with the HR system, for HR."""

from sayso import Change, Context, tool


@tool(
    risk="high",
    allow="hr",
    approvers="hr",
    private=True,
    timeout="30m",
    needs="source",
    examples=["sync with the HR system", "与人事系统同步"],
)
def sync_hr_system(ctx: Context) -> str:
    """Bring in the HR system's data now."""
    ctx.directory.sync()
    return ctx.directory.syncs()[0]


@sync_hr_system.preview
def _(ctx: Context) -> list[Change]:
    return ctx.directory.sync(preview=True)


@tool(
    risk="read",
    allow="hr",
    private=True,
    needs="source",
    examples=["when was the last sync", "上次同步是什么时候"],
)
def list_syncs(ctx: Context) -> str:
    """When the last syncs with the HR system ran, who approved them and how they ended."""
    return "\n".join(f"- {line}" for line in ctx.directory.syncs()) or "No sync has run yet."
