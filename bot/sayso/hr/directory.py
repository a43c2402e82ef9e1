"""`ctx.directory`: the company's records, as the asker may see and change them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime

from sqlalchemy import select

from sayso.domain.errors import ToolError
from sayso.domain.people import User
from sayso.hr import current, jobs, leave, matching, plans, projects, roster
from sayso.hr.records import Absence, Balance, Leave, Pay, People, Person, Project
from sayso.hr.tables import datasets
from sayso.hr.view import View, to_person
from sayso.hr.workdays import Calendar
from sayso.store.db import Database
from sayso.toolkit.context import Change


class Directory:
    """Every method blocks, and raises `ToolError` with the reason if it cannot comply.

    `pay`, `leave`, `balances` and `planned` check who is asking, but not where the answer goes: a
    tool that uses them must be `private`.

    A method that changes something returns what it changed. With `preview=True` it only says what it
    would; return that from the tool's preview, and the change is made only if it still holds. Made
    again under the same call id, it does nothing.
    """

    def __init__(
        self,
        db: Database,
        user: User,
        now: datetime,
        call_id: str | None = None,
        changes: Sequence[Change] = (),
        *,
        on_write: Callable[[], None] = lambda: None,
    ) -> None:
        self._db = db
        self._user = user
        self._now = now
        self._call_id = call_id
        self._approved = changes
        self._on_write = on_write

    def as_of(self, dataset: str) -> date | None:
        """When "people", "pay", "projects", "leave" or "balances" was last imported."""
        with self._db.reading() as tx:
            at = tx.conn.scalar(select(datasets.c.imported_at).where(datasets.c.name == dataset))
        return None if at is None else datetime.fromtimestamp(at, self._now.tzinfo).date()

    def person(self, text: str, exact: bool = True) -> Person:
        """The present or past employee meant by an id, "me", a mention, an email or a name.

        With `exact=False`, pinyin, part of a name or a small typo will do if only one person fits.
        """
        with self._reading() as view:
            try:
                return matching.find(view, text, exact=exact)
            except matching.NobodyError:
                if projects.exists(view, text):
                    raise ToolError(f'"{text}" is a project, not a person.') from None
                raise

    def manager_of(self, employee_id: str) -> Person | None:
        """None if they have no manager, or the manager does not work here today."""
        with self._reading() as view:
            row = view.employee(employee_id)
            manager = view.employee(row.manager_id) if row and row.manager_id != row.id else None
        return to_person(manager) if manager and manager.standing == "active" else None

    def people(
        self,
        *,
        department: str | None = None,
        location: str | None = None,
        manager: str | None = None,
        joined_since: date | None = None,
        anniversary_month: int | None = None,
        title: str | None = None,
        limit: int = 25,
    ) -> People:
        """Current employees who meet every condition given."""
        with self._reading() as view:
            return roster.search(
                view,
                department=department,
                location=location,
                manager=manager,
                joined_since=joined_since,
                anniversary_month=anniversary_month,
                title=title,
                limit=limit,
            )

    def planned(self) -> list[Person]:
        """Future hires, and people whose `end_date` lies ahead. For HR."""
        with self._reading() as view:
            return roster.planned(view)

    def pay(self, employee_id: str) -> Pay | None:
        """Today's pay. For the person and HR."""
        with self._reading() as view:
            return jobs.pay(view, employee_id)

    def leave(self, employee_id: str) -> list[Leave]:
        """This year's leave and all that is booked. For the person, the managers above them and HR."""
        with self._reading() as view:
            return leave.booked(view, employee_id)

    def balances(self, employee_id: str) -> list[Balance]:
        """For those who may see `leave`."""
        with self._reading() as view:
            return leave.balances(view, employee_id)

    def away(
        self, start: date, end: date, *, employee_id: str | None = None, department: str | None = None
    ) -> list[Absence]:
        """Who has approved leave on any of these days."""
        with self._reading() as view:
            return leave.away(view, start, end, employee_id, department)

    def holidays(self, start: date, end: date) -> dict[str, dict[date, str]]:
        """The public holidays of each country that has employees."""
        leave.check_span(start, end)
        with self._reading() as view:
            calendars = map(Calendar, roster.values_of(view, "country"))
        return {calendar.country: calendar.holidays(start, end) for calendar in calendars if calendar.country}

    def projects(self, name: str | None = None) -> list[Project]:
        """The projects that best match a name, or all of them."""
        with self._reading() as view:
            return projects.search(view, name)

    def update_project(
        self,
        name: str,
        *,
        status: str | None = None,
        owner: str | None = None,
        due_date: date | None = None,
        summary: str | None = None,
        preview: bool = False,
    ) -> list[Change]:
        wanted = {"status": status, "owner": owner, "due_date": due_date, "summary": summary}
        with self._reading() as view:
            project_id = projects.named(view, name).id
        return self._change(
            lambda view: projects.plan_update(view, projects.named(view, name), wanted),
            preview,
            [project_id],
            current.CHANGEABLE["projects"],
        )

    def book_leave(
        self, start: date, end: date, leave_type: str, *, half_day: bool = False, preview: bool = False
    ) -> list[Change]:
        """Book approved leave for the asker. With `half_day`, only half of the last day is taken."""
        leave_id = f"{self._call_id}:{start}"
        return self._change(
            lambda view: leave.plan_booking(view, leave_id, start, end, leave_type, half_day),
            preview,
            [leave_id],
            ["booked"],
        )

    def cancel_leave(self, day: date, *, preview: bool = False) -> list[Change]:
        """Cancel the whole of the asker's leave that covers this day, unless it began before today."""
        with self._reading() as view:
            leave_ids = leave.own_ids_on(view, day)
        return self._change(lambda view: leave.plan_cancellation(view, day), preview, leave_ids, ["status"])

    def change_job(
        self,
        employee_id: str,
        *,
        title: str | None = None,
        department: str | None = None,
        manager: str | None = None,
        effective: date | None = None,
        preview: bool = False,
    ) -> list[Change]:
        """Who may ask for this is left to the tool's `allow`."""
        return self._change(
            lambda view: jobs.plan_job(view, employee_id, title, department, manager, effective),
            preview,
            [employee_id],
            ["title", "department", "manager_id"],
        )

    def change_salary(
        self, employee_id: str, amount: float, *, effective: date | None = None, preview: bool = False
    ) -> list[Change]:
        """The currency and period stay. For those who may see `pay`."""
        return self._change(
            lambda view: jobs.plan_salary(view, employee_id, amount, effective),
            preview,
            [employee_id],
            ["salary"],
        )

    def offboard(
        self, employee_id: str, last_day: date, *, new_manager: str | None = None, preview: bool = False
    ) -> list[Change]:
        """Record an exit. Reports go to `new_manager`, or else to the leaver's manager. For HR."""
        return self._change(
            lambda view: jobs.plan_exit(view, employee_id, last_day, new_manager),
            preview,
            [employee_id],
            ["end_date"],
        )

    @contextmanager
    def _reading(self) -> Iterator[View]:
        with self._db.reading() as tx:
            yield View(tx, self._user, self._now.date())

    def _change(
        self,
        make_plan: Callable[[View], plans.Plan],
        preview: bool,
        ids: Sequence[str],
        fields: Sequence[str],
    ) -> list[Change]:
        """`ids` and `fields` tell this change from others that one call may make."""
        if preview:
            with self._reading() as view:
                return make_plan(view).lines
        if self._call_id is None:
            raise ToolError("A read or a preview cannot change the directory.")
        with self._db.writing() as tx:
            view = View(tx, self._user, self._now.date())
            if plans.is_done(view, self._call_id, ids, fields):
                return list(self._approved)
            plan = make_plan(view)
            plans.carry_out(view, plan, self._call_id, self._approved)
        self._on_write()
        return plan.lines
