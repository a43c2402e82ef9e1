"""Checklists as a pack. One pass holds the tasks against the roster, whatever has changed that."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from sqlalchemy import select, update

from sayso.approvals.clients import Submission
from sayso.approvals.service import Approvals
from sayso.domain.errors import Refusal, ToolError
from sayso.domain.people import Subject
from sayso.domain.phrase import Phrase
from sayso.packs.hr.checklists import lists
from sayso.packs.hr.checklists.lists import ASKER, Task
from sayso.packs.hr.checklists.section import Checklists, Item
from sayso.packs.hr.people import identity, news
from sayso.packs.hr.plans import PEOPLE_LANE, Plan, send_notes
from sayso.packs.hr.tables import checklists
from sayso.packs.hr.view import View
from sayso.scheduler.lane import Lane
from sayso.store import calls
from sayso.store.db import Database, Tx
from sayso.toolkit.pack import Pack, Served, Worker

_LAST_ZONE = timezone(timedelta(hours=-12))
_RETRY_SECONDS = 600


class ChecklistsPack(Pack):
    name = "checklists"
    section = Checklists
    needs = ("checklists",)
    core: Approvals
    policy: Checklists

    def __init__(self, core: Approvals, policy: Checklists) -> None:
        super().__init__(core, policy)
        self._hr = core.policy.sections["hr"]
        # Where the company's zone is not known, a day counts once it has begun everywhere.
        self._zone: tzinfo = ZoneInfo(self._hr.digest.timezone) if self._hr.digest else _LAST_ZONE
        for kind, items in policy:
            for item in items:
                terms = {"done_by": item.by, "private": True}
                core.policy.add_task(
                    ASKER, _action(kind, item), item.task, terms, ["first_day", "last_day", "due"]
                )

    @classmethod
    def faults(cls, policy: Checklists, roles: Collection[str]) -> Iterable[str]:
        return policy.faults(roles)

    def available(self, tx: Tx) -> frozenset[str]:
        is_on = (self.policy.hire or self.policy.exit) and "people" in identity.datasets(tx)
        return frozenset(self.needs if is_on else ())

    def for_tools(self, served: Served) -> "Overview":
        return Overview(self.core.db, self.policy, served)

    def lanes(self) -> dict[str, Worker]:
        return {PEOPLE_LANE: self._work}

    async def _work(self, lane: Lane) -> None:
        # By key: whether it was Slack that failed, which is soon worth another try.
        refused: dict[str, bool] = {}
        while steps := await lane.write(self._steps_or_sleep, lane, refused):
            for step in steps:
                if isinstance(step, str):
                    await self.core.clients.withdraw(ASKER, step)
                    continue
                try:
                    await self.core.clients.submit(ASKER, _submission(step))
                except Refusal as refusal:
                    refused[step.key] = refusal.reason.key == "refused.lookup_failed"
                    if not refused[step.key]:
                        await lane.write(self._tell_hr, step)

    def _view(self, tx: Tx) -> View:
        today = max(datetime.fromtimestamp(tx.now, zone).date() for zone in (UTC, self._zone))
        return View.unasked(tx, self._hr, today)

    def _steps_or_sleep(self, tx: Tx, lane: Lane, refused: dict[str, bool]) -> list[str] | list[Task]:
        """The ids of calls to withdraw, or else the tasks to give out."""
        view, today = self._view(tx), datetime.fromtimestamp(tx.now, self._zone).date()
        days, tasks = [news.tell(view, today)], []
        # A first sync writes its rows in several steps, and only the last one says that there are people.
        if "people" in identity.datasets(tx):
            lists.follow_people(view, self.policy)
            tasks = lists.tasks(view, self.policy) if self.policy.hire or self.policy.exit else []
        dues = {task.open_call: str(task.due) for task in tasks}
        unsettled = calls.unsettled(tx, ASKER.id)
        if stale := [call.id for call in unsettled if dues.get(call.id) != call.snapshot.arguments["due"]]:
            return stale
        waiting = [task for task in tasks if not (task.open_call or task.outcome)]
        if due := [task for task in waiting if task.due <= today and task.key not in refused]:
            return due
        days += [max(task.due, today + timedelta(days=1)) for task in waiting]
        times = [datetime.combine(day, time(), self._zone).timestamp() for day in days if day]
        times += [tx.now + _RETRY_SECONDS] if any(refused.values()) else []
        lane.sleep_until(tx, min(times, default=None))
        return []

    def _tell_hr(self, tx: Tx, task: Task) -> None:
        this = checklists.c.id == task.checklist.id
        stuck = tx.conn.scalar(select(checklists.c.stuck).where(this))
        if stuck is not None and task.item.task not in stuck:
            tx.conn.execute(update(checklists).where(this).values(stuck=[*stuck, task.item.task]))
            said = 'Nobody in `{role}` can be given "{task}" for {name}. Add someone to that role.'
            plan = Plan()
            plan.tell_hr(
                task.person, Phrase(said, role=task.item.by, task=task.item.task, name=task.person.name)
            )
            send_notes(tx, plan)


def _action(kind: str, item: Item) -> str:
    return f"{kind} checklist: {item.task}"


def _submission(task: Task) -> Submission:
    person, kind = task.person, task.checklist.kind
    shown = {"employee": person.name, "title": person.title, "department": person.department}
    shown |= {"first_day" if kind == "hire" else "last_day": task.checklist.day, "due": task.due}
    arguments = {name: str(value) for name, value in shown.items() if value}
    about = Subject(person.id, person.name, person.email, person.slack_id)
    return Submission(task.key, _action(kind, task.item), arguments, None, about=about)


@dataclass(frozen=True)
class Overview:
    """Tools find it at `ctx.packs["checklists"]`."""

    _db: Database
    _section: Checklists
    _served: Served

    def rows(self) -> list[tuple[str, str, date, Phrase, str]]:
        """Whose, what, when, its state and who does it, for each task that is not done. For HR, by DM."""
        user, today = self._served.user, self._served.now.date()
        if "hr" not in user.roles or not self._served.origin.reply_place.is_dm:
            raise ToolError(Phrase("Only HR may see the checklists, in a direct message."))
        with self._db.reading() as tx:
            tasks = lists.tasks(View(tx, user, today), self._section)
        return [
            (task.person.name, task.item.task, task.due, _state(task, today), task.item.by)
            for task in tasks
            # Being in HR is no way to learn of one's own exit.
            if task.outcome != "done" and (task.checklist.kind, task.person.id) != ("exit", user.employee_id)
        ]


def _state(task: Task, today: date) -> Phrase:
    if task.outcome:
        return Phrase("cannot be done")
    if task.open_call:
        return Phrase("late") if task.due < today else Phrase("open")
    return Phrase("nobody to do it") if task.item.task in task.checklist.stuck else Phrase("not yet due")
