"""Telling people, once and in good time, of days that they are about to lose."""

from datetime import date, timedelta

from sqlalchemy import insert, select

from sayso.domain.phrase import Phrase, usual
from sayso.packs.hr import overlay, plans
from sayso.packs.hr.leave.ledger import Books
from sayso.packs.hr.leave.reading import in_days
from sayso.packs.hr.policy import HrPolicy
from sayso.packs.hr.tables import lapse_notices
from sayso.packs.hr.view import PEOPLE, Record, View
from sayso.scheduler.lane import Lane
from sayso.store.db import Database, Tx
from sayso.threads import in_thread

LANE = "leave_year:"
_NOTICE = timedelta(weeks=6)
_DAY = 86400

_Lapse = tuple[Record, str, float, date]


class Yearly:
    """No balance depends on this lane. It also puts the policy's rules on record at each start."""

    def __init__(self, db: Database, policy: HrPolicy) -> None:
        self._db = db
        self._policy = policy

    async def work(self, lane: Lane) -> None:
        await lane.write(lambda tx: Books(View.unasked(tx, self._policy)).keep_rules())
        # Outside the write, which everyone else would wait for.
        await lane.write(self._tell, lane, await in_thread(self._lapses))

    def _lapses(self) -> list[_Lapse]:
        with self._db.reading() as tx:
            view = View.unasked(tx, self._policy)
            books, horizon = Books(view), view.today + _NOTICE
            ends = {f"{books.this_year.end:%m-%d}", *(rule.carry_over_until for rule in books.types.values())}
            if not any(
                f"{view.today + timedelta(days=ahead):%m-%d}" in ends for ahead in range(_NOTICE.days + 1)
            ):
                return []
            people = view.rows(PEOPLE.where(overlay.people.c.standing == "active"))
            return [
                (person, account.type, *lapsing)
                for person, accounts in books.accounts(people)
                for account in accounts
                if (lapsing := account.balance().lapsing) and lapsing[1] <= horizon
            ]

    def _tell(self, tx: Tx, lane: Lane, lapses: list[_Lapse]) -> None:
        view, plan = View.unasked(tx, self._policy), plans.Plan()
        told = {
            tuple(row) for row in view.rows(select(lapse_notices).where(lapse_notices.c.day >= view.today))
        }
        for person, kind, days, last in lapses:
            notice = Phrase("leave.lapsing", days=in_days(days), type=usual(kind), day=last)
            if (person.id, kind, last) not in told and plan.tell(view, person, notice):
                tx.conn.execute(insert(lapse_notices).values(person_id=person.id, type=kind, day=last))
        plans.send_notes(tx, plan)
        lane.sleep_until(tx, (tx.now // _DAY + 1) * _DAY + 9 * 3600)
