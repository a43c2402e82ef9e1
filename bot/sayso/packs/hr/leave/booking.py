"""The plan for booking or moving leave."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from sqlalchemy import select

from sayso.domain.errors import ToolError
from sayso.domain.phrase import Phrase, series, usual
from sayso.domain.records import Call
from sayso.packs.hr import overlay, tables
from sayso.packs.hr.leave import cancelling, leave_types, reading, spans
from sayso.packs.hr.leave.diary import Booked, Diary
from sayso.packs.hr.leave.ledger import Account, Books
from sayso.packs.hr.leave.reading import in_days
from sayso.packs.hr.leave.spans import Span
from sayso.packs.hr.people import matching
from sayso.packs.hr.plans import Plan, check_near, check_started
from sayso.packs.hr.view import Record, View, last_day, reports_to
from sayso.store import calls
from sayso.toolkit.context import Change, Remark

_NAMED = 6


@dataclass(frozen=True)
class Wish:
    span: Span
    type: str
    """As it was typed."""
    person_id: str | None = None
    """None for the asker."""
    instead_of: date | None = None


def needs_approval(view: View, typed: str, person_id: str | None, span: Span | None) -> bool:
    """A manager or HR who logs leave for someone is the one who would have approved it."""
    diary = Diary(view, person_id)
    held = list(Books(view).of(diary.person))
    kind = leave_types.resolve(view, typed, held)
    if (
        span
        and (refunded := _refunded(diary, span, kind, held))
        and not _has_other_days(diary, span, refunded)
    ):
        return True
    return diary.is_own and not leave_types.is_notice(view, kind)


def plan_booking(view: View, leave_id: str, wish: Wish) -> Plan:
    diary, span = Diary(view, wish.person_id), wish.span
    person = diary.person
    check_near(view, span.start_date)
    reading.check_span(span.start_date, span.end_date)
    check_started(person, span.start_date)
    # Others read this card, so not even HR's may reckon with a planned exit.
    held = Books(replace(view, user=replace(view.user, roles=frozenset()))).of(person)
    kind = leave_types.resolve(view, wish.type, list(held))
    _check_year(view, span.start_date, kind)
    corrected = _corrected(view, person, wish, kind)
    # Sickness does not wait for the approval of a refund, so those days are left to a request of their own.
    apart = _refunded(diary, span, kind, list(held))
    is_notice = not diary.is_own or leave_types.is_notice(view, kind)
    apart = apart if is_notice and _has_other_days(diary, span, apart) else []
    # A correction of a move is still that move.
    old_days = filter(None, [wish.instead_of, *_days_moved(view, [request.call_id for request in corrected])])
    is_moved = any(_move(diary, day, span, kind) for day in old_days)
    if wish.instead_of and not (is_moved or corrected or diary.is_sick(kind)):
        raise diary.none_on(wish.instead_of)
    moved = len(diary.freed)
    # "vacation" is also what stands here when no type was named.
    if moved and wish.type == "vacation" and (old := diary.freed[0]).span != span:
        kind = next(iter(leave_types.among(view, old.type, list(held))), old.type or kind)
        wish = replace(wish, type=kind)
    wanted = [span]
    for day in apart:
        wanted = [rest for one in wanted for rest in one.without(Span(day, day), one.costs(diary.calendar))]
    parts = [part for one in wanted for part in _make_room(diary, one, kind, list(held))]
    booking = Booked(
        parts[0] if len(parts) == 1 else Span.from_slots(parts[0].slots[0], parts[-1].slots[1]),
        kind,
        {d: c for p in parts for d, c in p.costs(diary.calendar).items()},
    )
    if not booking.days:
        which = Phrase("days off" if person.work_days else "weekends")
        raise ToolError(
            Phrase("Those days are all {which} or public holidays, so no leave is needed.", which=which)
        )

    is_refund = any(one.span.start_date < view.today and not diary.is_sick(one.type) for one in diary.freed)
    if is_refund and not (diary.is_by_manager or view.has_approvers()):
        raise ToolError(Phrase("Days that have passed can be taken back only with approval."))

    # A type with no balance stands on the card as it was typed.
    named = kind if kind in held else " ".join(wish.type.split()) or kind
    shown = replace(booking, type=named).summary
    plan = Plan([Change("Employee", after=matching.on_a_card(view, person)), Change("Leave", after=shown)])
    for at, freed in enumerate(diary.freed):
        plan.lines.append(Change("Instead of" if at < moved else "Given back", after=freed.summary))
    for freed in diary.freed[:moved]:
        for left in freed.span.without(span, freed.costs):
            cancelling.book_again(diary, plan, replace(freed, span=left))
    if apart:
        said = (
            "{days} was booked as time off. Report it on its own, and a manager can approve giving it back."
        )
        plan.lines.append(Remark("Not yet changed", after=Phrase(said, days=Span(apart[0], apart[-1]).dates)))
    if kind in held:
        _pay(diary, plan, held, booking)
    else:
        plan.lines.append(
            Remark("Balance", after=Phrase("not checked, as none is on record for {type}", type=usual(named)))
        )
    plan.lines += [*_about_the_days(view, person, booking.span), *_about_the_team(view, person, span)]
    plan.lines += [
        Remark(
            "Replaces the request",
            after=Phrase("{type}, {span}", type=usual(r.type), span=r.span.worded),
            replaces=r.call_id,
        )
        for r in corrected
    ]
    diary.write_to(plan)
    for at, one in enumerate(parts):
        diary.add(plan, f"{leave_id}:{at}" if at else leave_id, Booked(one, kind, one.costs(diary.calendar)))
    _tell(diary, plan, booking)
    return plan


def _pay(diary: Diary, plan: Plan, held: dict[str, Account], booking: Booked) -> None:
    """Each day is paid for by its own year. The figures are remarks, so one that fits needs one click."""
    view, account, kind = diary.view, held[booking.type or ""], usual(booking.type)
    planned = defaultdict(float, booking.costs)
    for freed in diary.freed:
        if freed.status == "approved" and leave_types.among(view, freed.type, list(held)) == [booking.type]:
            planned.update({day: planned[day] - cost for day, cost in freed.costs.items()})
    after = replace(account, planned=planned)
    known, start = [day for day in booking.costs if account.is_known(day)], booking.span.start_date
    if known and (lowest := after.lowest(start)) < min(0, account.lowest(start)):
        days = sum(booking.costs[day] for day in known)
        about = {"days": in_days(days), "type": kind, "left": in_days(days + lowest)}
        if not diary.is_sick(booking.type):
            raise ToolError(Phrase("That takes {days}, and the {type} balance is {left}.", **about))
        plan.tell_hr(
            diary.person,
            Phrase("leave.over_balance", name=diary.person.name, span=booking.span.worded, **about),
        )
    for year in dict.fromkeys(map(account.books.year, sorted(booking.costs))):
        on = max(view.today, min(booking.span.end_date, year.end))
        if not account.is_known(on):
            said = Phrase(
                "The year from {day} pays for it, and its balance is not yet on record.", day=year.start
            )
            plan.lines.append(Remark("Later year", after=said))
            continue
        figures = Phrase(
            "{before} → {after}",
            before=in_days(account.balance(on).days),
            after=in_days(after.balance(on).days),
        )
        label = (
            Phrase("Balance of the year from {day}", day=year.start) if year.start > view.today else "Balance"
        )
        plan.lines += [line for line in [Remark(label, after=figures)] if line not in plan.lines]


def _check_year(view: View, start: date, kind: str) -> None:
    """In December, "11 January" is easily given the present year. Sickness is often reported late."""
    if (view.today - start).days > (300 if leave_types.kind_of(view, kind) == "sick" else 92):
        raise ToolError(
            Phrase(
                "{start} is long past. Is {year} meant? If not, HR can import that leave from a file.",
                start=start,
                year=start.year + 1,
            )
        )


def _corrected(view: View, person: Record, wish: Wish, kind: str) -> list[reading.Waiting]:
    """The asker's requests that this one replaces. Falling ill corrects no plan for a vacation."""
    own = view.stored_call()
    # Those that it has replaced already no longer wait, so they would not be found again.
    found = [reading.Waiting.of(call) for call in _calls(view, own.snapshot.replaces if own else [])]
    if person.id != view.user.employee_id or (own and own.state != "pending"):
        return found
    others = [r for r in reading.waiting(view, person) if r.call_id != view.call_id and r not in found]
    span, placed = spans.beside(wish.span, [request.span for request in others])
    is_sick = leave_types.kind_of(view, kind) == "sick"
    for request, theirs in zip(others, placed, strict=True):
        day = wish.instead_of
        is_named = day and (day == request.instead_of or theirs.start_date <= day <= theirs.end_date)
        if (is_named or theirs.shared_with(span)) and (
            not is_sick or leave_types.kind_of(view, request.type) == "sick"
        ):
            found.append(request)
    return found


def _calls(view: View, ids: list[str]) -> list[Call]:
    return [call for id_ in ids if (call := calls.get(view.tx, id_)) and call.stored_snapshot]


def _days_moved(view: View, ids: list[str]) -> Iterator[date | None]:
    """The `instead_of` of these requests, and of those that they replaced in turn."""
    for call in _calls(view, ids):
        yield reading.Waiting.of(call).instead_of
        yield from _days_moved(view, call.snapshot.replaces)


def _move(diary: Diary, day: date, new: Span, kind: str) -> bool:
    """Fewer new days than the booking has take the place of as many, from `day` on. Else it all moves."""
    today, old = diary.view.today, [one for one in diary.bookings if one.span.shared_with(Span(day, day))]
    # Sickness takes only its own days out of a vacation.
    for booking in [one for one in old if diary.is_sick(one.type)] if diary.is_sick(kind) else old:
        ahead = sorted(each for each in booking.costs if each >= day)
        count = len(new.costs(diary.calendar)) or 1
        is_whole = count > 1 and (
            count >= len(booking.costs) or count > len(ahead) or booking.span.shared_with(new)
        )
        gone = Span(today, date.max) if is_whole else Span(day, max([day, *ahead[:count]]))
        if (booking.span.end_date if is_whole else day) < today:
            raise ToolError(
                Phrase("{day} has passed. Ask to cancel it, which your manager can approve.", day=day)
            )
        diary.free(booking, gone)
    return bool(diary.freed)


def _gives_way(diary: Diary, booking: Booked, held: list[str]) -> bool:
    """Whether sickness gives its days back."""
    kind = leave_types.kind_of(diary.view, booking.type)
    is_time_off = kind == "vacation" or (kind != "sick" and leave_types.among(diary.view, booking.type, held))
    return booking.status == "approved" and bool(is_time_off)


def _refunded(diary: Diary, span: Span, kind: str, held: list[str]) -> list[date]:
    """The past days that this sickness would give back, which takes a manager."""
    if diary.is_by_manager or not diary.is_sick(kind):
        return []
    days = {day for one in diary.bookings if _gives_way(diary, one, held) for day in one.costs}
    return sorted(day for day in days if span.start_date <= day <= span.end_date and day < diary.view.today)


def _has_other_days(diary: Diary, span: Span, refunded: list[date]) -> bool:
    """Whether any other working day of it is not yet on record as sickness."""
    known = {day for one in diary.bookings if diary.is_sick(one.type) for day in one.costs}
    return bool(span.costs(diary.calendar).keys() - known - set(refunded))


def _make_room(diary: Diary, span: Span, kind: str, held: list[str]) -> list[Span]:
    """What is to be booked. Sickness takes its days from a vacation, and other leave goes round sickness."""
    bookings = list(diary.bookings)
    placed, others = spans.beside(
        span.as_worked(diary.calendar), [booking.span.as_worked(diary.calendar) for booking in bookings]
    )
    parts = [placed]
    for booking, theirs in zip(bookings, others, strict=True):
        if not (shared := theirs.shared_with(placed)):
            continue
        was_sick = diary.is_sick(booking.type)
        if diary.is_sick(kind) and not (was_sick and shared == placed):
            if _gives_way(diary, booking, held) or (was_sick and booking.status == "approved"):
                diary.free(booking, booking.span if booking.span.is_half_day else placed)
            continue
        parts = [rest for part in parts for rest in part.without(theirs, part.costs(diary.calendar))]
        if not (was_sick and parts):
            said = "That overlaps {status} leave: {span}. Choose other days, or ask to move it."
            raise ToolError(Phrase(said, status=usual(booking.status), span=booking.span.worded))
    # The second half day of a date is the other half, which has a name only if the first had one.
    day = Span(span.start_date, span.start_date)
    is_named = any(
        b.span.shared_with(day) and (b.span.half or not b.span.is_half_day) for b in diary.bookings
    )
    return parts if is_named or parts != [placed] else [span]


def _about_the_days(view: View, person: Record, span: Span) -> list[Change]:
    calendar, lines = view.calendar(person), []
    if calendar.country is None and (person.country or not view.rows(select(tables.holidays).limit(1))):
        lines.append(
            Change("Public holidays", after=Phrase("not allowed for, as no known country is on record"))
        )
    holidays = calendar.holidays(span.start_date, span.end_date)
    for label, is_half in (("Not counted", False), ("Half holidays", True)):
        if days := [
            Phrase("{name} ({facts})", name=name, facts=day)
            for day, name in holidays.items()
            if calendar.is_half(day) == is_half
        ]:
            lines.append(Change(label, after=Phrase("{days}", days=days)))
    if span.half_end:
        lines.append(Remark("Half day", after=Phrase("It ends at noon on {day}.", day=span.end_date)))
    if person.work_days:
        lines.append(Remark("Working days", after=person.work_days))
    if span.start_date < view.today:
        said = "The start of this leave lies in the past. Today is {today}."
        if span.end_date < view.today:
            said = "This leave lies in the past. Today is {today}."
        lines.append(Remark("In the past", after=Phrase(said, today=view.today)))
    return lines


def _about_the_team(view: View, person: Record, span: Span) -> list[Change]:
    if person.manager_id in (None, person.id):
        return []
    others = reading.away(
        view, span.start_date, span.end_date, reports_to(person.manager_id), overlay.people.c.id != person.id
    )
    named = [
        Phrase("{name} ({facts})", name=one.person.name, facts=Span(one.start, one.end).dates)
        for one in others
    ]
    more = [Phrase("record.more", count=len(named) - _NAMED)] * (len(named) > _NAMED)
    return [Remark("Also out in the team", after=series([*named[:_NAMED], *more]))] if named else []


def _tell(diary: Diary, plan: Plan, booking: Booked) -> None:
    view, person = diary.view, diary.person
    about = {"name": person.name, "days": booking.span.worded}
    days = series(one.span.worded for one in diary.freed)
    gone = [Phrase("leave.freed", name=person.name, days=days)] if diary.freed else []
    if not diary.is_own:
        diary.tell_them(plan, Phrase("leave.logged", by=view.user.name, leave=booking.summary), *gone)
    call = view.stored_call()
    if not (call and call.votes) and (not diary.is_own or leave_types.is_notice(view, booking.type or "")):
        key = "leave.given_notice" if diary.is_own else "leave.logged_for_report"
        for notice in (Phrase(key, by=view.user.name, **about), *gone):
            plan.tell_manager(view, person, notice)
    # Neither a refusal nor a line on the card, since either would give a planned exit away.
    if (end := last_day(person)) and booking.span.end_date > end:
        plan.tell_hr(person, Phrase("leave.after_exit", last_day=end, **about))
