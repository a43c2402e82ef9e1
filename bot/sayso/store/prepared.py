"""The statements that every request runs, compiled once and given straight to the driver.

For statements this small, SQLAlchemy's way of executing costs several times what the database does.
It still writes the SQL and converts the values. Everything off the hot path uses `conn.execute`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ClauseElement, Connection, Dialect
from sqlalchemy.exc import DBAPIError

Row = dict[str, Any]
_Convert = Callable[[Any], Any]


@dataclass
class _Plan:
    sql: str
    is_positional: bool
    names: list[str]
    defaults: Row
    to_stored: list[tuple[str, _Convert]]
    columns: list[str] | None = None
    from_stored: list[tuple[str, _Convert]] = field(default_factory=list)


class Prepared:
    """An insert or update sets the columns that are named in the call, as with `conn.execute`."""

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._plans: dict[tuple[str, ...], _Plan] = {}

    def run(self, conn: Connection, /, **values: Any) -> int:
        """The number of rows that were changed."""
        return self._execute(conn, values)[0]

    def rows(self, conn: Connection, /, **values: Any) -> list[Row]:
        return self._execute(conn, values)[1]

    def value(self, conn: Connection, /, **values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(conn, **values)
        return next(iter(rows[0].values())) if rows else None

    def _execute(self, conn: Connection, values: Row) -> tuple[int, list[Row]]:
        dialect = conn.dialect
        key = (dialect.name, *values)
        plan = self._plans.get(key) or self._plans.setdefault(key, self._compile(dialect, list(values)))
        sent = plan.defaults | values
        for name, convert in plan.to_stored:
            sent[name] = convert(sent[name])
        try:
            cursor = conn.connection.cursor()
            cursor.execute(plan.sql, [sent[name] for name in plan.names] if plan.is_positional else sent)
            found = cursor.fetchall() if cursor.description else []
        except dialect.loaded_dbapi.Error as error:
            raise DBAPIError.instance(plan.sql, None, error, dialect.loaded_dbapi.Error) from None
        if found and plan.columns is None:
            declared = list(zip(self._statement.exported_columns, cursor.description, strict=True))  # type: ignore[attr-defined]
            conversions = {
                column.key or name: column.type.dialect_impl(dialect).result_processor(dialect, kind)
                for column, (name, kind, *_) in declared
            }
            plan.from_stored = [(name, convert) for name, convert in conversions.items() if convert]
            plan.columns = list(conversions)
        rows = [dict(zip(plan.columns or (), row, strict=True)) for row in found]
        for row in rows:
            for name, convert in plan.from_stored:
                if row[name] is not None:
                    row[name] = convert(row[name])
        return cursor.rowcount, rows

    def _compile(self, dialect: Dialect, names: list[str]) -> _Plan:
        compiled: Any = self._statement.compile(dialect=dialect, column_keys=names)
        binds = {name: bind for bind, name in compiled.bind_names.items()}
        if missing := [name for name, bind in binds.items() if bind.required and name not in names]:
            raise TypeError(f"no value for {', '.join(missing)}")
        conversions = {
            name: bind.type.dialect_impl(dialect).bind_processor(dialect) for name, bind in binds.items()
        }
        return _Plan(
            compiled.string,
            compiled.positional,
            names=list(compiled.positiontup or ()),
            defaults={name: bind.value for name, bind in binds.items()},
            to_stored=[(name, convert) for name, convert in conversions.items() if convert],
        )


def changed_fields(before: object, after: object) -> Row:
    """What an update must write. Only that is written, so two writers of different fields lose nothing."""
    old = vars(before)
    return {
        name: value for name, value in vars(after).items() if value is not old[name] and value != old[name]
    }
