"""One person's bookings, while a plan takes days out of them and puts days in.

No booking is ever shortened. It is cancelled whole, and what is left of it is booked anew at the cost at
which it was approved, which is also how HR systems take it.
"""

from dataclasses import dataclass, replace
from datetime import date

from sayso.domain.errors import ToolError
from sayso.domain.phrase import Phrase, series, usual
from sayso.packs.hr import tables
from sayso.packs.hr.leave import leave_types, reading, spans
from sayso.packs.hr.leave.reading import in_days
from sayso.packs.hr.leave.spans import Costs, Span
from sayso.packs.hr.people import matching
from sayso.packs.hr.plans import Edit, Plan
from sayso.packs.hr.view import Record, View
from sayso.toolkit.context import Remark


@dataclass(frozen=True)
class Booked:
    """A booking as the plan leaves it so far. Without `row`, the plan has made it."""

    span: Span
    type: str | None
    costs: Costs
    status: str = "approved"
    row: Record | None = None

    @property
    def days(self) -> float:
        return sum(self.costs.values())

    @property
    def summary(self) -> Phrase:
        kind = usual(self.type or "leave")
        return Phrase("{type}, {span}, {days}", type=kind, span=self.span.worded, days=in_days(self.days))


class Diary:
    def __init__(self, view: View, person_id: str | None) -> None:
        """Of the asker, or of someone for whom they may book."""
        self.view, self.person = view, _person(view, person_id)
        self.calendar = view.calendar(self.person)
        self.bookings = [self.booked(row) for row in reading.standing(view, self.person.id)]
        self.freed: list[Booked] = []
        self._rows = [booking.row for booking in self.bookings if booking.row]

    @property
    def is_own(self) -> bool:
        return bool(self.person.id == self.view.user.employee_id)

    @property
    def is_by_manager(self) -> bool:
        """They are who would have approved it."""
        return self.view.is_above(self.person.id)

    def booked(self, row: Record) -> Booked:
        return Booked(Span.of(row), row.type, spans.costs_of(row, self.calendar), row.status, row)

    def is_sick(self, name: str | None) -> bool:
        return leave_types.kind_of(self.view, name) == "sick"

    def free(self, booking: Booked, days: Span) -> None:
        shared = booking.span.shared_with(days) or days
        costs = spans.costs_of(booking.row, self.calendar, shared) if booking.row else booking.costs
        back = shared.part_of(costs)
        left = {day: cost - back.get(day, 0) for day, cost in costs.items()}
        rest = [Booked(part, booking.type, part.part_of(left)) for part in booking.span.without(days, left)]
        if rest and (booking.status == "pending" or booking.span.end_date.year == date.max.year):
            said = "Only the HR system can shorten the {status} leave of {span}."
            raise ToolError(Phrase(said, status=usual(booking.status), span=booking.span.worded))
        self.bookings = [other for other in self.bookings if other is not booking] + rest
        self.freed.append(replace(booking, span=shared, costs=back))

    def write_to(self, plan: Plan) -> None:
        kept = {booking.row.id for booking in self.bookings if booking.row}
        gone = [row for row in self._rows if row.id not in kept]
        plan.edits += [
            Edit("leave", row.id, "status", row.status, "cancelled", self.view.today) for row in gone
        ]
        for booking in self.bookings:
            if booking.row is None:
                first, last = booking.span.slots
                paid_on = next((row.paid_on for row in gone if Span.of(row).shared_with(booking.span)), None)
                self.add(plan, f"{self.view.call_id}:{first}-{last}", booking, paid_on)

    def add(self, plan: Plan, leave_id: str, booking: Booked, paid_on: date | None = None) -> None:
        row = {"id": leave_id, "person_id": self.person.id, "type": booking.type, "paid_on": paid_on}
        row |= {"call_id": self.view.call_id, "days": booking.days, "costs": spans.as_stored(booking.costs)}
        plan.rows.append((tables.leave, row | vars(booking.span)))
        plan.edits.append(
            Edit("leave", leave_id, "booked", None, str(booking.summary), booking.span.start_date)
        )

    def tell_them(self, plan: Plan, *notices: Phrase) -> None:
        told = [plan.tell(self.view, self.person, notice) for notice in notices]
        if not all(told):
            said = Phrase("{name} has no email of their own on record.", name=self.person.name)
            plan.lines.append(Remark("Not told", after=said))

    def none_on(self, days: object) -> ToolError:
        ahead = [b.span.worded for b in self.bookings if b.span.end_date >= self.view.today]
        waiting = [request.span.worded for request in reading.waiting(self.view, self.person)]
        said = "Coming leave: {ahead}."
        if waiting:
            said = "Coming leave: {ahead}. Still waiting, and can be withdrawn: {waiting}."
        coming = Phrase(said, ahead=series(ahead) if ahead else Phrase("none"), waiting=series(waiting))
        return ToolError(
            Phrase("{name} has no leave on {day}. {coming}", name=self.person.name, day=days, coming=coming)
        )


def _person(view: View, person_id: str | None) -> Record:
    if person_id in (None, "", view.user.employee_id):
        return matching.own_record(view)
    row = view.employee(person_id)
    if row is None or not (view.is_hr or view.is_above(row.id)):
        raise ToolError(Phrase("Not allowed: only their managers and HR can log leave for someone else."))
    if row.standing == "left":
        raise ToolError(Phrase("{name} has left, so no leave can be logged for them here.", name=row.name))
    return row
