"""Prompts to try. Each fits a tool's examples, so it works with or without a model."""

from datetime import date, timedelta

from sayso.demo import company
from sayso.hr.workdays import each_day


def for_person(user: str, today: date) -> list[dict[str, str]]:
    monday = today + timedelta(days=21 - today.weekday())
    first, last = (f"{day.day} {day:%B}" for day in (monday, monday + timedelta(days=2)))
    leave = f"book leave from {first} to {last}"
    prompts = [
        ("read", "Status of Atlas", "what is the status of Atlas?"),
        ("read", "Who is out?", "who is out today?"),
        ("read", "Two at once", "when did Priya Nair start, and who is in Design?"),
        ("read", "张伟入职多久了", "张伟入职多久了？"),
        ("read", "Does leave carry over?", "what does the handbook say about carrying over leave?"),
        ("change", "Mark Atlas at risk", "mark Atlas as At risk"),
        (
            "change",
            "Three changes, one card",
            "mark Atlas as Done, and mark Beacon as On track, and mark Compass as At risk",
        ),
        ("change", "Post an announcement", "announce in #announcements: The office closes at 3pm on Friday."),
        ("private", "My salary", "what is my salary?"),
        ("private", "Book leave", leave),
        ("private", "Ask HR", "ask HR: Could I have a letter of employment for my bank?"),
        (
            "private",
            "Report a sick day",
            f"book sick leave on {_working_day(user, today - timedelta(days=7))}",
        ),
    ]
    if user == "UMAYA":
        booked = _working_day(user, today + timedelta(days=72))
        prompts.append(("private", "Cancel one day", f"cancel my leave on {booked}"))
    if user in company.HR:
        prompts.append(("private", "Give Maya a raise", "raise Maya Okafor's salary to 92,000"))
        prompts.append(("private", "Leave for payroll", "last month's leave for payroll"))
    else:
        prompts.append(("private", "Someone else’s salary", "what is Grace Holloway's salary?"))
    # These work for one person only, whom the page becomes first.
    borrowed = [
        ("UDANIEL", "As Daniel: delegate", f"delegate my approvals to 张伟 until {last}"),
        ("UALEXK", "As Alex: manager away", leave),
    ]
    return [
        *({"kind": kind, "label": label, "text": text} for kind, label, text in prompts),
        *({"kind": "private", "label": label, "text": text, "user": who} for who, label, text in borrowed),
    ]


def _working_day(user: str, since: date) -> date:
    calendar = company.calendar_of(user)
    return next(day for day in each_day(since, since + timedelta(days=30)) if calendar.is_working(day))
