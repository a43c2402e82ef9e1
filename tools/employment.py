"""Changes to someone's employment, which HR approves. A manager may propose a new job or pay."""

import asyncio
from datetime import date
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from sayso import Change, Context, Remark, tool

from ._examples import EXAMPLES

Effective = Annotated[date | None, Field(description="Omit for at once")]
_change = partial(tool, risk="high", allow="hr", approvers="hr", idempotent=True, needs="people")


@_change(
    subject="employee_name",
    or_manager=True,
    previews_itself=True,
    in_preview=["employee_name", "title", "department", "manager", "effective_date"],
    examples=EXAMPLES["change_job"],
    finds={"manager": "person", "department": "team"},
)
def change_job(
    ctx: Context,
    employee_name: str,
    title: str | None = None,
    department: str | None = None,
    manager: str | None = None,
    effective_date: Effective = None,
) -> list[Change]:
    """Change someone's title, department or manager. Not pay."""
    return ctx.directory.change_job(
        employee_name,
        title=title,
        department=department,
        manager=manager,
        effective=effective_date,
        preview=ctx.is_preview,
    )


@_change(
    quorum=2,
    subject="employee_name",
    or_manager=True,
    private=True,
    needs="pay",
    previews_itself=True,
    in_preview=["employee_name", "salary", "effective_date"],
    examples=EXAMPLES["change_salary"],
    finds={
        "currency": {
            "GBP": "£, GBP, pound",
            "USD": "$, USD, dollar",
            "EUR": "€, EUR, euro",
            "CNY": "CNY, RMB, yuan, 人民币",
        }
    },
)
def change_salary(
    ctx: Context,
    employee_name: str,
    salary: float,
    effective_date: Effective = None,
    currency: Annotated[str | None, Field(description="Its code or sign, if one was named")] = None,
) -> list[Change]:
    """Set someone's salary, in its present currency and period. Not bonuses."""
    return ctx.directory.change_salary(
        employee_name,
        salary,
        effective=effective_date,
        currency=currency,
        or_manager=True,
        preview=ctx.is_preview,
    )


@_change(
    quorum=2,
    subject="employee_name",
    private=True,
    in_preview=["employee_name", "last_day"],
    examples=EXAMPLES["offboard"],
    finds={"reports_go_to": "person"},
)
def offboard(
    ctx: Context,
    employee_name: str,
    last_day: date,
    reports_go_to: Annotated[str | None, Field(description="New manager of their team, if named")] = None,
) -> list[Change]:
    """Record someone's exit; this closes no accounts. Not for time off."""
    return ctx.directory.offboard(employee_name, last_day, new_manager=reports_go_to)


@offboard.preview
async def _(ctx: Context, employee_name: str, last_day: date, reports_go_to: str | None) -> list[Change]:
    lines = await asyncio.to_thread(
        ctx.directory.offboard, employee_name, last_day, new_manager=reports_go_to, preview=True
    )
    leaver = await asyncio.to_thread(ctx.directory.person, employee_name)
    account = leaver.slack_id or leaver.email
    roles = await ctx.roles_of(account) if account else []
    return [*lines, Remark("Roles that end with it", after=", ".join(roles))] if roles else lines


@_change(
    private=True,
    previews_itself=True,
    in_preview=["name", "email", "start_date", "title", "department", "manager", "location", "country"],
    examples=EXAMPLES["add_hire"],
    finds={"department": "team", "manager": "person", "location": "place"},
)
def add_hire(
    ctx: Context,
    name: str,
    email: str,
    start_date: date,
    title: str | None = None,
    department: str | None = None,
    manager: str | None = None,
    location: str | None = None,
    country: str | None = None,
    reason: str | None = None,
) -> list[Change]:
    """Add a new employee."""
    job: dict[str, Any] = {"title": title, "department": department, "manager": manager, "location": location}
    return ctx.directory.hire(
        name, email, start_date, **job, country=country, reason=reason, preview=ctx.is_preview
    )


@_change(
    subject="employee_name",
    or_manager=True,
    private=True,
    previews_itself=True,
    in_preview=["employee_name", "work_days", "effective_date"],
    examples=EXAMPLES["change_work_days"],
)
def change_work_days(
    ctx: Context,
    employee_name: str,
    work_days: Annotated[str, Field(description='Such as "Mon Tue Wed", "Mon-Thu" or "full time"')],
    effective_date: Effective = None,
) -> list[Change]:
    """Set the weekdays on which someone works. Not for time off."""
    return ctx.directory.change_work_days(
        employee_name, work_days, effective=effective_date, preview=ctx.is_preview
    )


@_change(
    # Its preview brings in the approvers of the tool that made the change.
    approvers="requester",
    subject="employee_name",
    private=True,
    previews_itself=True,
    in_preview=["employee_name", "change"],
    examples=EXAMPLES["undo_change"],
    finds={
        "change": {
            "hire": "hire, hiring, 入职",
            "exit": "exit, resignation, offboarding, 离职, 辞职",
            "job": "job, promotion, transfer, 调岗, 晋升",
            "salary": "salary, raise, pay, 调薪",
            "balance": "balance, adjustment, 余额",
        }
    },
)
def undo_change(
    ctx: Context, employee_name: str, change: Literal["hire", "exit", "job", "salary", "balance"], reason: str
) -> list[Change]:
    """Undo someone's latest approved change of one kind. Not for leave or pending requests."""
    return ctx.directory.undo(employee_name, change, reason, preview=ctx.is_preview)
