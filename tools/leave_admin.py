"""HR's own jobs about leave."""

from collections import defaultdict
from datetime import date, timedelta

from sayso import Change, Context, tool

from ._wording import answer, count, done, fit

_COLUMNS = ("id", "name", "email", "department", "type", "from", "to", "days")


@tool(
    risk="high",
    allow="hr",
    approvers="hr",
    subject="employee_name",
    private=True,
    idempotent=True,
    needs="balances",
    examples=[
        "give {employee_name} {days} more days because {reason}",
        "给{employee_name}加{days}天假，原因是{reason}",
    ],
)
def adjust_balance(
    ctx: Context, employee_name: str, days: float, reason: str, leave_type: str = "vacation"
) -> str:
    """Add days to someone's leave balance; negative days take some away."""
    return done(ctx.directory.adjust_balance(employee_name, leave_type, days, reason))


@adjust_balance.preview
def _(ctx: Context, employee_name: str, days: float, reason: str, leave_type: str) -> list[Change]:
    return ctx.directory.adjust_balance(employee_name, leave_type, days, reason, preview=True)


@tool(
    risk="read",
    allow="hr",
    private=True,
    needs="people",
    examples=["last month's leave for payroll", "上个月的休假报表"],
)
def leave_report(ctx: Context, start_date: date | None = None, end_date: date | None = None) -> str:
    """Send everyone's leave as a file, by default last month's."""
    first = start_date or (end_date or ctx.now.date().replace(day=1) - timedelta(days=1)).replace(day=1)
    last = end_date or (first.replace(day=1) + timedelta(days=31)).replace(day=1) - timedelta(days=1)
    taken = ctx.directory.leave_taken(first, last)
    if not taken:
        return answer(ctx, "leave", f"Nobody has approved leave from {first} to {last}.")
    name = f"leave-{first}-to-{last}.csv"
    rows = ((p.id, p.name, p.email, p.department, a.type, a.start, a.end, f"{a.days:g}") for p, a in taken)
    ctx.attach(name, [_COLUMNS, *rows])
    days: defaultdict[str, float] = defaultdict(float)
    for _, leave in taken:
        days[leave.type or "no type"] += leave.days
    head = f"The approved leave has been sent by DM, as {name}: {count(len(taken), 'row')}."
    totals = [f"{kind}: {count(round(total, 2), 'day')}" for kind, total in sorted(days.items())]
    return answer(ctx, "leave", head, *fit(totals))
