"""The HR tables. Times are seconds since the epoch; days are `datetime.date`.

`people`, `projects` and `leave` hold what the imported files said, and an approved change never
overwrites that. It is a row in `changes`, which `sayso.packs.hr.overlay` lays over the imported value
from its effective day on. So a change dated next month needs no timer, and no import can undo a
change by accident. An import compares the file with each open change (`settled` is null):

- The file has the `after` value: the HR system has caught up. The import settles that change, and
  the earlier ones to the same field, as "caught_up".
- The file has anything else: a conflict, to be reported. The change stays in force, unless the
  operator prefers the file and the import settles it as "overruled".
"""

from datetime import date

from sqlalchemy import (
    JSON,
    Boolean,
    CheckConstraint,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    TypeDecorator,
    false,
    text,
)

from sayso.store.tables import metadata


class Day(TypeDecorator[date]):
    """A date kept as ISO text, so that both databases can swap it for the text of a change."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: date | None, dialect: Dialect) -> str | None:
        return None if value is None else value.isoformat()

    def process_result_value(self, value: str | None, dialect: Dialect) -> date | None:
        return None if value is None else date.fromisoformat(value)


def _one_of(column: str, *values: str) -> CheckConstraint:
    return CheckConstraint(f"{column} IN ({', '.join(map(repr, values))})", name=column)


people = Table(
    "people",
    metadata,
    # The file's own id, or a made-up one that the next import of the same person arrives at again.
    Column("id", Text, primary_key=True),
    Column("id_made_up", Boolean, nullable=False, default=False),
    # As it is shown: "Ada Lovelace", "张伟".
    Column("name", Text, nullable=False),
    # Nicknames and names in another script, one to a line.
    Column("aliases", Text),
    # In lower case. Two people may share one.
    Column("email", Text, index=True),
    Column("title", Text, index=True),
    Column("department", Text, index=True),
    Column("location", Text, index=True),
    # As the file has it: a code or a name. It picks the public holidays.
    Column("country", Text),
    # A `people.id`. Not a foreign key, so that rows can arrive in any order.
    Column("manager_id", Text, index=True),
    # Only for a manager who has no row.
    Column("manager_name", Text, index=True),
    # The latest start. For a rehire, `service_date` is the original or continuous service date.
    Column("hire_date", Day, index=True),
    Column("service_date", Day, index=True),
    # The last day, which may lie ahead. One before `hire_date` is a rehire's earlier exit.
    Column("end_date", Day, index=True),
    # Counts only where the dates are silent: "left" without an end date, "future" without a hire
    # date. Being on leave or under notice is "active", since the reason is private.
    Column("status", Text, nullable=False, default="active"),
    # A plain decimal with no trailing zeros: "92368", "55.5".
    Column("salary", Text),
    # An ISO code or the file's symbol; "year", "month", "week", "day" or "hour". Null if unknown.
    Column("currency", Text),
    Column("pay_period", Text),
    # The days of a part-time week, in order: "Tue Wed Thu". Null for the country's usual week.
    Column("work_days", Text),
    # Their own days of vacation a year, which outweigh the policy's. A plain decimal.
    Column("allowance", Text),
    Column("probation_end_date", Day, index=True),
    Index(None, "country", "location"),
    _one_of("status", "active", "left", "future"),
)

KEY_START = "substr(key, 2, 4)"
"""The first letters of a name's key, by which a misspelt name is looked for."""

# One row for each of `sayso.packs.hr.names.keys(name, aliases)`.
name_keys = Table(
    "name_keys",
    metadata,
    Column("key", Text, primary_key=True),
    Column("person_id", Text, ForeignKey("people.id"), primary_key=True, index=True),
    Index("ix_name_keys_start", text(KEY_START)),
    sqlite_with_rowid=False,
)

projects = Table(
    "projects",
    metadata,
    # `sayso.packs.hr.names.fold(name)`.
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    # A `people.id`, or the file's words for an owner who is nobody there, or could be several people.
    Column("owner", Text),
    Column("status", Text),
    Column("due_date", Day),
    Column("summary", Text),
)

leave = Table(
    "leave",
    metadata,
    # Stable across imports, because a cancellation in `changes` names it.
    Column("id", Text, primary_key=True),
    # The file's own id for the request.
    Column("source_id", Text),
    # Set on leave that was booked here. An import keeps such a row. When the file has the same
    # person and days, it settles the "booked" change and updates this row instead of adding one.
    Column("call_id", Text),
    Column("person_id", Text, ForeignKey("people.id"), nullable=False),
    # In the file's words; compared with `balances.type` after folding.
    Column("type", Text),
    # Both days are included.
    Column("start_date", Day, nullable=False),
    Column("end_date", Day, nullable=False),
    # Only half of the first, or of the last, day is taken. A single half day sets `half_start`.
    Column("half_start", Boolean, nullable=False, default=False),
    Column("half_end", Boolean, nullable=False, default=False),
    # Working days. Null if the file does not say; they are then counted from the calendar.
    Column("days", Double),
    Column("status", Text, nullable=False, default="approved"),
    # Which half a single half day is: "morning" or "afternoon". Null if nobody said.
    Column("half", Text),
    # For leave that was booked here, what each day cost when it was approved: "2027-06-07=1 2027-06-08=0.5".
    Column("costs", Text),
    # Only for leave from before there were leave years. Its later days are paid for by this day's year.
    Column("paid_on", Day),
    Index(None, "person_id", "end_date"),
    Index(None, "end_date", "start_date"),
    _one_of("status", "approved", "pending", "rejected", "cancelled"),
)

# A count: what someone had left at the end of a day. The ledger goes on from there.
balances = Table(
    "balances",
    metadata,
    Column("person_id", Text, ForeignKey("people.id"), primary_key=True),
    Column("type", Text, primary_key=True),
    Column("days", Double, nullable=False),
    # The day of the import, if the file names none.
    Column("as_of", Day, nullable=False),
    # The HR system owns this type, so Sayso adds no allowance to it.
    Column("is_synced", Boolean, nullable=False, default=False, server_default=false()),
    Index(None, "type", "is_synced"),
)

# The policy's rule for a kind of leave, from the day when Sayso first ran with it. Past years keep theirs.
leave_rules = Table(
    "leave_rules",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("since", Day, primary_key=True),
    Column("rule", JSON, nullable=False),
)

# The last days before a lapse of which people have been told.
lapse_notices = Table(
    "lapse_notices",
    metadata,
    Column("person_id", Text, primary_key=True),
    Column("type", Text, primary_key=True),
    Column("day", Day, primary_key=True),
)

# A row says that the dataset holds data. "pay" is written by an import of people with salaries.
datasets = Table(
    "datasets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("imported_at", Double, nullable=False),
    # For balances: future leave that the HR system holds is off the figures already.
    Column("counts_booked_leave", Boolean),
    _one_of("name", "people", "projects", "leave", "balances", "pay"),
)

# What `--map` said, for the next file of that kind.
mappings = Table(
    "mappings",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("header", Text, primary_key=True),
    Column("field", Text, nullable=False),
)

# Which Slack user is which employee. An import of people ends with `sayso.packs.hr.people.identity.release`.
bindings = Table(
    "bindings",
    metadata,
    Column("slack_id", Text, primary_key=True),
    Column("person_id", Text, ForeignKey("people.id"), nullable=False, unique=True),
    # The address that both sides had. The binding lasts while the roster keeps it.
    Column("email", Text, nullable=False),
)

# Approved changes, one row for each field. An import adds a settled row when work days or an allowance
# change, since those hold from a date.
changes = Table(
    "changes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("call_id", Text, nullable=False, index=True),
    # A table's name, and the id of a row in it.
    Column("entity", Text, nullable=False),
    Column("entity_id", Text, nullable=False),
    # One of `sayso.packs.hr.overlay.CHANGEABLE`. For a new row, "booked" or "hired", with a description as
    # `after`. For a balance, `entity_id` is the person, this is the type, and `after` is the days to add.
    Column("field", Text, nullable=False),
    # As the column would hold it, with days in ISO form.
    Column("before", Text),
    Column("after", Text, nullable=False),
    Column("effective", Day, nullable=False),
    # The Slack id of the person who asked. The audit record has the approvers, under the call id.
    Column("requester", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("settled", Text),
    Column("settled_at", Double),
    Column("reason", Text),
    # For a change that takes effect at once: a day that had begun everywhere when it was made.
    Column("shows_from", Day),
    # When those whom it concerns are to hear of it. Null once they have.
    Column("tell_on", Day, index=True),
    Index(None, "entity_id", "field", "effective"),
    Index(None, "field", "after"),
    _one_of("entity", "people", "projects", "leave", "balances"),
    _one_of("settled", "caught_up", "overruled"),
)

# One row for each hire or exit. Its tasks are the requests whose keys start with its id.
checklists = Table(
    "checklists",
    metadata,
    Column("id", Text, primary_key=True),
    # "hire" or "exit".
    Column("kind", Text, nullable=False),
    # Null in the one row whose `day` is when this kind was turned on.
    Column("person_id", Text),
    # The id that its tasks may still name, after a file has replaced a made-up one.
    Column("first_id", Text),
    # The first or the last day.
    Column("day", Day, nullable=False),
    Column("is_skipped", Boolean, nullable=False),
    # The tasks of which HR has heard that nobody can be given them.
    Column("stuck", JSON, nullable=False),
)

# The days whose digest has been queued.
digests = Table("digests", metadata, Column("day", Day, primary_key=True))

# The company's holidays, as its HR system has them.
holidays = Table(
    "holidays", metadata, Column("day", Day, primary_key=True), Column("name", Text, nullable=False)
)

syncs = Table(
    "syncs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("started_at", Double, nullable=False),
    Column("started_by", Text, nullable=False),
    # "running", "done", "failed", "held", "stale", or "cut" if it stopped before its end.
    Column("state", Text, nullable=False),
    Column("summary", Text),
    # The request by which people approved it, or are asked to.
    Column("call_id", Text),
    # Once it is done, by kind: how many rows there were, and whether the last had no line break.
    Column("sizes", JSON(none_as_null=True)),
    # Its transactions so far, by which any other import can tell that it has written.
    Column("steps", Integer, nullable=False),
)

# Exits that the HR system has, and that wait for approval here. Their rights end on the day all the same.
leavers = Table(
    "leavers",
    metadata,
    Column("person_id", Text, primary_key=True),
    Column("last_day", Day, nullable=False),
    # The request that holds the exit. Empty until people have been asked.
    Column("call_id", Text, primary_key=True),
)

# Leave that is to be entered in the HR system, or cancelled there. `sync.write_back` has the states.
write_backs = Table(
    "write_backs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("leave_id", Text, nullable=False),
    Column("is_cancellation", Boolean, nullable=False),
    Column("marker", Text, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("tries", Integer, nullable=False),
    Column("retry_at", Double, nullable=False),
    # The request by which a person says whether it is there.
    Column("call_id", Text),
)
