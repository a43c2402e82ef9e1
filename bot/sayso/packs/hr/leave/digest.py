"""The daily post on who is out, who has joined, and whose anniversary it is. It never says why."""

from datetime import date, datetime, timedelta
from itertools import accumulate
from zoneinfo import ZoneInfo

from sqlalchemy import Text, func, insert, select, type_coerce

from sayso import wording
from sayso.domain.phrase import verbatim
from sayso.domain.records import Place
from sayso.packs.hr import overlay, tables
from sayso.packs.hr.leave import reading
from sayso.packs.hr.policy import WEEKDAYS, Digest, HrPolicy
from sayso.packs.hr.tables import digests
from sayso.packs.hr.view import View
from sayso.packs.hr.workdays import each_day
from sayso.scheduler.lane import Lane
from sayso.store import outbox
from sayso.store.db import Tx
from sayso.wording import Words

LANE = "digest:"

_people = overlay.people.c
_CATCH_UP = timedelta(days=7)
# Three lists of this size fit one block of a message.
_LIST_CHARACTERS = 850
# More than can fit such a list.
_MOST_OUT = 100
_YEARS_OF_SERVICE = 80


class Digests:
    """A day's digest is queued in the transaction that records the day, so it goes out once."""

    def __init__(self, policy: HrPolicy, digest: Digest, language: str) -> None:
        self._policy, self._digest = policy, digest
        self._say = wording.for_person(language)

    async def work(self, lane: Lane) -> None:
        await lane.write(self._post_if_due, lane)

    def _post_if_due(self, tx: Tx, lane: Lane) -> None:
        digest = self._digest
        today = datetime.fromtimestamp(tx.now, ZoneInfo(digest.timezone)).date()
        times = {day: _time(digest, day) for day in each_day(today, today + timedelta(days=7))}
        last: date | None = tx.conn.scalar(select(func.max(digests.c.day)))
        # After downtime only today's is posted, and it names those who joined meanwhile.
        if (due := times[today]) and due <= tx.now and (last is None or last < today):
            since = max(last + timedelta(days=1), today - _CATCH_UP) if last else today
            said = text(self._say, View.unasked(tx, self._policy, today), since)
            tx.conn.execute(insert(digests).values(day=today))
            outbox.queue(tx, "notice", Place(digest.channel, False), verbatim(said))
        lane.sleep_until(tx, min(time for time in times.values() if time and time > tx.now))


def _time(digest: Digest, day: date) -> float | None:
    is_on = WEEKDAYS[day.weekday()] in digest.days
    return datetime.combine(day, digest.at, ZoneInfo(digest.timezone)).timestamp() if is_on else None


def text(say: Words, view: View, since: date) -> str:
    today = view.today
    out = [
        say(
            f"digest.{away.half or 'half'}" if away.half_day else "digest.back",
            name=away.person.name,
            day=away.back,
        )
        for away in reading.away(view, today, today, most=_MOST_OUT)
    ]
    joined, anniversaries = [], []
    days = {(day.month, day.day): day for day in each_day(since, today)}
    if (3, 1) in days:
        days.setdefault((2, 29), days[3, 1])
    columns = (_people.name, _people.title, _people.hire_date, _people.service_date)
    # No index knows a day of the year, so each year's date is looked up.
    years = range(today.year - _YEARS_OF_SERVICE, today.year)
    dates = [f"{year}-{month:02}-{day:02}" for year in years for month, day in days]
    hired_on, serving_from = (
        type_coerce(tables.people.c[name], Text) for name in ("hire_date", "service_date")
    )
    is_news = hired_on.between(str(since), str(today)) | hired_on.in_(dates) | serving_from.in_(dates)
    theirs = _people.id.in_(select(tables.people.c.id).where(is_news))
    for name, title, hired, service in view.rows(
        select(*columns).where(theirs, _people.standing == "active").order_by(_people.name)
    ):
        start = service or hired
        if hired and hired >= since:
            joined.append(f"{name} ({title})" if title else name)
        elif start and (day := days.get((start.month, start.day))) and day.year > start.year:
            anniversaries.append(say("digest.years", name=name, count=day.year - start.year))
    lists = {"out": out, "joined": joined, "anniversaries": anniversaries}
    counts = {"out": reading.count_away(view, today)}
    lines = [
        say(f"digest.{key}", day=today, people=_fitted(say, people, counts.get(key, len(people))))
        for key, people in lists.items()
        if people
    ]
    return "\n".join(lines if out else [say("digest.nobody_out", day=today), *lines])


def _fitted(say: Words, people: list[str], count: int) -> str:
    ends = accumulate(len(person) + 2 for person in people)
    kept = [person for person, end in zip(people, ends, strict=True) if end <= _LIST_CHARACTERS]
    more = f" {say('digest.more', count=count - len(kept))}" if count > len(kept) else ""
    return ", ".join(kept) + more
