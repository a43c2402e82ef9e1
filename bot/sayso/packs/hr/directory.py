"""`ctx.directory`: the company's records, as the asker may see and change them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from typing import Concatenate, Literal, ParamSpec, TypeVar

from sqlalchemy import select

from sayso.domain.errors import SetupError, ToolError
from sayso.domain.people import User
from sayso.domain.phrase import Phrase
from sayso.packs.hr import overlay, plans, projects, undoing, work_week
from sayso.packs.hr.leave import adjusting, booking, cancelling, reading
from sayso.packs.hr.leave.spans import Span
from sayso.packs.hr.people import employment, hires, matching, roster
from sayso.packs.hr.policy import NO_POLICY, HrPolicy
from sayso.packs.hr.records import Absence, Balance, Leave, Pay, People, Person, Project
from sayso.packs.hr.tables import datasets
from sayso.packs.hr.view import View, to_person
from sayso.store.db import Database, Tx
from sayso.toolkit.context import Change, Remark

P = ParamSpec("P")
T = TypeVar("T")


class Directory:
    """Every method blocks, and raises `ToolError` with the reason if it cannot comply.

    The methods for pay, leave, balances, history and plans check who is asking, and that the answer
    goes by DM: declare a tool that uses them `private`.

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
        policy: HrPolicy = NO_POLICY,
        serving: str | None = None,
        by_dm: bool = True,
        kept_to: str | None = None,
    ) -> None:
        self._sees_hires = by_dm and kept_to in ("hr", "requester") and "hr" in user.roles
        self._policy = policy
        self._serving = serving or call_id
        self._by_dm = by_dm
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
        A future hire is found only by a private tool whose answer and card stay within HR.
        """
        with self._reading() as view:
            try:
                return matching.find(view, text, exact=exact)
            except matching.NobodyError:
                if projects.exists(view, text):
                    raise ToolError(Phrase('"{text}" is a project, not a person.', text=text)) from None
                raise

    def manager_of(self, employee_id: str) -> Person | None:
        """None if they have no manager, or the manager does not work here today."""
        with self._reading() as view:
            manager = view.manager(view.employee(employee_id))
        return to_person(manager) if manager else None

    def people(
        self,
        *,
        department: str | None = None,
        location: str | None = None,
        manager: str | None = None,
        joined_since: date | None = None,
        anniversary_month: int | None = None,
        title: str | None = None,
        limit: int | None = 25,
    ) -> People:
        """Current employees who meet every condition given."""
        with self._reading() as view:
            among = roster.conditions(view, department, location, manager, title)
            return roster.search(view, among, joined_since, anniversary_month, limit)

    def planned(self) -> list[Person]:
        """Future hires, and people whose `end_date` lies ahead. For HR."""
        return self._read_privately(roster.planned)

    def milestones(
        self, start: date, end: date
    ) -> list[tuple[Person, date | None, date | None, date | None]]:
        """Those whose first day, last day or end of probation is in a period, with those days. For HR."""
        return self._read_privately(roster.milestones, start, end)

    def pay(self, employee_id: str) -> Pay | None:
        """Today's pay. For the person and HR."""
        return self._read_privately(employment.pay, employee_id)

    def leave(self, employee_id: str) -> list[Leave]:
        """This year's leave and all that is booked. For the person, the managers above them and HR."""
        return self._read_privately(reading.booked, employee_id)

    def leave_requests(self, employee_id: str) -> list[Leave]:
        """Their requests that wait for a decision in Slack. For those who may see `leave`."""
        return self._read_privately(reading.requested, employee_id)

    def leave_taken(self, start: date, end: date) -> list[tuple[Person, Leave]]:
        """Everyone's approved leave, cut to these days. For HR."""
        return self._read_privately(reading.taken, start, end)

    def history(self, employee_id: str) -> list[str]:
        """A line for each change that was approved here, past or future, the latest first. For HR."""
        return [f"{when}: {what}" for when, what in self.history_rows(employee_id)]

    def history_rows(self, employee_id: str) -> list[tuple[object, Phrase]]:
        """The same for a table: from when, and what."""
        return self._read_privately(employment.history, employee_id)

    def balances(self, employee_id: str, on: date | None = None) -> list[Balance]:
        """Today's, or as they will be on a later day. For those who may see `leave`."""
        return self._read_privately(reading.balances, employee_id, on)

    def team_balances(self, manager: str | None = None) -> list[tuple[Person, list[Balance]]]:
        """Those of a manager's reports. By default the asker's, and for HR everyone's."""
        return self._read_privately(reading.balances_of_all, manager)

    def away(
        self,
        start: date,
        end: date,
        *,
        employee_id: str | None = None,
        department: str | None = None,
        location: str | None = None,
        manager: str | None = None,
    ) -> list[Absence]:
        """Who has approved leave on any of these days."""
        with self._reading() as view:
            among = roster.conditions(view, department, location, manager)
            among += [overlay.people.c.id == employee_id] if employee_id else []
            return reading.away(view, start, end, *among)

    def holidays(self, start: date, end: date) -> dict[str, dict[date, str]]:
        """The holidays of each `place_of` an employee. "Elsewhere" has those for everyone else."""
        reading.check_span(start, end)
        with self._reading() as view:
            calendars = [view.calendar_in(place) for place in (*view.places, None)]
        found = {
            calendar.country or "Elsewhere": {
                day: f"{name} (half day)" if calendar.is_half(day) else name
                for day, name in calendar.holidays(start, end).items()
            }
            for calendar in calendars
        }
        return {place: days for place, days in found.items() if days or place != "Elsewhere"}

    def place_of(self, person: Person) -> str | None:
        """Their country, or the region that the policy gives their office."""
        return self._policy.place(person.country, person.location)

    def projects(self, name: str | None = None) -> list[Project]:
        """The projects that best match a name, or all of them."""
        return self._read(projects.search, name)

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
        project_id = self._read(projects.named, name).id
        return self._change(
            lambda view: projects.plan_update(view, projects.named(view, name), wanted),
            preview,
            [project_id],
            overlay.CHANGEABLE["projects"],
        )

    def needs_approval(
        self, leave_type: str, *, employee_id: str | None = None, days: tuple[date, date] | None = None
    ) -> bool:
        """False for a notice, or for leave that is logged for another, unless it gives past days back."""
        return self._read(booking.needs_approval, leave_type, employee_id, days and Span(*days))

    def needs_approval_to_cancel(self, day: date, until: date, *, employee_id: str | None = None) -> bool:
        """True for days that have passed, unless one of their managers takes them back."""
        return self._read(cancelling.needs_approval, employee_id, Span(day, until))

    def book_leave(
        self,
        start: date,
        end: date,
        leave_type: str,
        *,
        half_day: bool = False,
        half: Literal["morning", "afternoon"] | None = None,
        instead_of: date | None = None,
        employee_id: str | None = None,
        preview: bool = False,
    ) -> list[Change]:
        """Book approved leave for the asker, or as their manager or HR, for someone else.

        With `half_day`, only half of the last day is taken. `instead_of` is a day of the leave to move.
        """
        leave_id = ":".join(map(str, filter(None, (self._call_id, start, half, employee_id))))
        wish = booking.Wish(Span.asked(start, end, half_day, half), leave_type, employee_id, instead_of)
        return self._change(
            lambda view: booking.plan_booking(view, leave_id, wish), preview, [leave_id], ["booked"]
        )

    def cancel_leave(
        self, day: date, *, until: date | None = None, employee_id: str | None = None, preview: bool = False
    ) -> list[Change]:
        """Cancel leave from `day` to `until`, or else the whole booking that covers `day`.

        It is the asker's, or as their manager or HR, someone else's. Days that have passed need a tool
        whose risk asks `needs_approval_to_cancel`.
        """
        leave_ids = self._read(cancelling.ids_between, employee_id, day, until or day)
        return self._change(
            lambda view: cancelling.plan(view, employee_id, day, until), preview, leave_ids, ["status"]
        )

    def adjust_balance(
        self, employee_id: str, leave_type: str, days: float, reason: str, *, preview: bool = False
    ) -> list[Change]:
        """Add days to a balance, or with a negative number, take some away. For HR and their manager."""
        kind = self._read(adjusting.type_to_adjust, employee_id, leave_type)
        return self._change(
            lambda view: adjusting.plan(view, employee_id, kind, days, reason),
            preview,
            [employee_id],
            [kind],
        )

    def hire(
        self,
        name: str,
        email: str,
        start: date,
        *,
        title: str | None = None,
        department: str | None = None,
        manager: str | None = None,
        location: str | None = None,
        country: str | None = None,
        reason: str | None = None,
        preview: bool = False,
    ) -> list[Change]:
        """Add someone whom the HR system's next file will hold. For HR."""
        new = hires.Hire(name, email, start, title, department, manager, location, country, reason)
        return self._change(lambda view: hires.plan(view, new), preview, [new.id], ["hired"])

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
            lambda view: employment.plan_job(view, employee_id, title, department, manager, effective),
            preview,
            [employee_id],
            ["title", "department", "manager_id"],
        )

    def change_salary(
        self,
        employee_id: str,
        amount: float,
        *,
        effective: date | None = None,
        or_manager: bool = False,
        currency: str | None = None,
        preview: bool = False,
    ) -> list[Change]:
        """For those who may see `pay`, and with `or_manager`, their manager.

        The currency and period stay, so another `currency` is refused.
        """
        return self._change(
            lambda view: employment.plan_salary(view, employee_id, amount, effective, currency, or_manager),
            preview,
            [employee_id],
            ["salary"],
        )

    def offboard(
        self, employee_id: str, last_day: date, *, new_manager: str | None = None, preview: bool = False
    ) -> list[Change]:
        """Record an exit. Reports go to `new_manager`, or else to the leaver's manager. For HR."""
        return self._change(
            lambda view: adjusting.at_exit(
                view, employment.plan_exit(view, employee_id, last_day, new_manager), employee_id, last_day
            ),
            preview,
            [employee_id],
            ["end_date"],
        )

    def change_work_days(
        self, employee_id: str, work_days: str, *, effective: date | None = None, preview: bool = False
    ) -> list[Change]:
        """Set the days on which someone works, such as "Mon-Thu". For HR and their manager."""
        return self._change(
            lambda view: work_week.plan(view, employee_id, work_days, effective),
            preview,
            [employee_id],
            ["work_days"],
        )

    def undo(self, employee_id: str, change: str, reason: str, *, preview: bool = False) -> list[Change]:
        """Take back their latest "hire", "exit", "job", "salary" or "balance". For HR.

        A tool that shows this preview needs the approvers of the tool that makes such a change.
        """
        return self._change(
            lambda view: undoing.plan(view, employee_id, change, reason),
            preview,
            [employee_id],
            [change + plans.UNDONE],
        )

    def import_file(
        self, name: str, data: bytes, *, kind: str | None = None, options: str = "", preview: bool = False
    ) -> list[Change]:
        """As `sayso import` would, with its flags as `options`. For HR."""
        # Only a bot that is given a file pays for loading the importer.
        from sayso.packs.hr import importing
        from sayso.packs.hr.importing import slack_import

        if "hr" not in self._user.roles:
            raise ToolError(Phrase("Only HR may import a file."))
        flags = slack_import.read_flags(options, is_seen=preview or bool(self._approved))
        plan, lines = slack_import.plan(self._db, name, data, kind, flags, self._user, self._policy)
        if not preview:
            self._may_change()
            plans.check_as_approved(lines, self._approved)
            try:
                importing.apply(self._db, plan)
            except SetupError as error:
                raise ToolError(str(error)) from None
            self._on_write()
        return lines

    def sync(self, *, preview: bool = False) -> list[Change]:
        """Bring in the data of the policy's `[hr.source]`. For HR."""
        from sayso.packs.hr.sync import applying, planning
        from sayso.packs.hr.sync.sources.base import SourceError

        if "hr" not in self._user.roles or self._policy.source is None:
            raise ToolError(Phrase("Only HR may sync, and only once sayso.toml names an HR system."))

        def is_as_approved(made: planning.SyncPlan) -> bool:
            if self._approved and plans.stale(applying.preview(made), self._approved):
                raise ToolError(
                    Phrase("Its data has changed since the approval, so nothing was done. Ask again.")
                )
            self._on_write()
            return True

        try:
            if preview:
                return applying.proposed(self._db, self._policy, self._user, self._serving)
            applying.run(
                self._db, self._policy, f"<@{self._user.id}>", self._may_change(), is_as_approved, self._user
            )
        except SourceError as error:
            raise ToolError(str(error)) from None
        return list(self._approved)

    def syncs(self) -> list[str]:
        """A line for each of the last syncs, the latest first. For HR."""
        from sayso.packs.hr.sync import log

        if "hr" not in self._user.roles:
            raise ToolError(Phrase("Only HR may see the syncs."))
        with self._db.reading() as tx:
            return log.lines(tx, self._now.tzinfo, 5)

    def _may_change(self) -> str:
        if self._call_id is None:
            raise ToolError(Phrase("A read or a preview cannot change the directory."))
        return self._call_id

    @contextmanager
    def _reading(self) -> Iterator[View]:
        with self._db.reading() as tx:
            yield self._view(tx)

    def _read(self, read: Callable[Concatenate[View, P], T], *args: P.args, **named: P.kwargs) -> T:
        with self._reading() as view:
            return read(view, *args, **named)

    def _read_privately(self, read: Callable[Concatenate[View, P], T], *args: P.args, **named: P.kwargs) -> T:
        if not self._by_dm:
            raise ToolError(
                Phrase("That is private, and this tool answers in the channel. Ask in a direct message.")
            )
        return self._read(read, *args, **named)

    def _view(self, tx: Tx) -> View:
        return View(tx, self._user, self._now.date(), self._policy, self._serving, self._sees_hires)

    def _change(
        self,
        make_plan: Callable[[View], plans.Plan],
        preview: bool,
        ids: Sequence[str],
        fields: Sequence[str],
    ) -> list[Change]:
        """`ids` and `fields` tell this change from others that one call may make."""
        if preview:
            return self._read(make_plan).lines
        call_id = self._may_change()
        with self._db.writing() as tx:
            view = self._view(tx)
            if plans.is_done(view, call_id, ids, fields):
                return list(self._approved)
            plan = make_plan(view)
            plans.carry_out(view, plan, call_id, self._approved)
        self._on_write()
        # What a tool returns goes to the asker.
        return [line for line in plan.lines if not (isinstance(line, Remark) and line.for_approvers)]
