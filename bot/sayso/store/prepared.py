"""The statements that every request runs, compiled once and given straight to the driver.

For statements this small, SQLAlchemy's way of executing costs several times what the database does.
It still writes the SQL and converts the values. Everything off the hot path uses `conn.execute`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ClauseElement, Connection, Dialect
from sqlalchemy.exc import DBAPIError

Row = dict[str, Any]
_Convert = Callable[[Any], Any] | None


@dataclass
class _Plan:
    sql: str
    is_positional: bool
    parameters: list[tuple[str, Any, _Convert]]
    """Name, default and conversion."""
    columns: list[tuple[str, _Convert]] | None = None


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
        sent = [
            convert(values.get(name, default)) if convert else values.get(name, default)
            for name, default, convert in plan.parameters
        ]
        try:
            cursor = conn.connection.cursor()
            names = (name for name, _, _ in plan.parameters)
            cursor.execute(plan.sql, sent if plan.is_positional else dict(zip(names, sent, strict=True)))
            found = cursor.fetchall() if cursor.description else []
        except dialect.loaded_dbapi.Error as error:
            raise DBAPIError.instance(plan.sql, None, error, dialect.loaded_dbapi.Error) from None
        if found and plan.columns is None:
            declared = zip(self._statement.exported_columns, cursor.description, strict=True)  # type: ignore[attr-defined]
            plan.columns = [
                (column.key or name, column.type.dialect_impl(dialect).result_processor(dialect, kind))
                for column, (name, kind, *_) in declared
            ]
        return cursor.rowcount, [
            {
                name: convert(value) if convert else value
                for (name, convert), value in zip(plan.columns or (), row, strict=True)
            }
            for row in found
        ]

    def _compile(self, dialect: Dialect, names: list[str]) -> _Plan:
        compiled: Any = self._statement.compile(dialect=dialect, column_keys=names)
        binds = {name: bind for bind, name in compiled.bind_names.items()}
        if missing := [name for name, bind in binds.items() if bind.required and name not in names]:
            raise TypeError(f"no value for {', '.join(missing)}")
        parameters = [
            (name, binds[name].value, binds[name].type.dialect_impl(dialect).bind_processor(dialect))
            for name in (compiled.positiontup if compiled.positional else binds)
        ]
        return _Plan(compiled.string, compiled.positional, parameters)


def changed_fields(before: object, after: object) -> Row:
    """What an update must write. Only that is written, so two writers of different fields lose nothing."""
    old = vars(before)
    return {
        name: value for name, value in vars(after).items() if value is not old[name] and value != old[name]
    }
