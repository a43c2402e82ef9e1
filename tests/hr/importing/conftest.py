"""Every person, project and figure in these tests is fictional."""

import csv
import io
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pytest
from sqlalchemy import insert, select

from sayso.cli import main
from sayso.packs.hr import tables
from sayso.store.schema import open_database


@dataclass
class Result:
    code: int
    text: str


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Office:
    """A People Ops lead at the command line."""

    def __init__(self, url, capsys):
        self.db = open_database(url)
        self.capsys = capsys

    def run(self, *arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(arguments))
        printed = self.capsys.readouterr()
        return Result(stop.value.code, printed.out + printed.err)

    def file(self, content):
        if isinstance(content, Path):
            return content
        path = Path("file.csv")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def attempt(self, content, *flags, kind="people"):
        return self.run("import", kind, str(self.file(content)), *flags)

    def load(self, content, *flags, kind="people"):
        result = self.attempt(content, "--yes", *flags, kind=kind)
        assert result.code == 0, result.text
        return result.text

    def refusal(self, content, *flags, kind="people"):
        before = self.rows(kind)
        result = self.attempt(content, "--yes", *flags, kind=kind)
        assert result.code == 1, result.text
        assert self.rows(kind) == before
        return result.text

    def export(self, *arguments):
        return list(csv.DictReader(io.StringIO(self.run("export", *arguments).text)))

    def people(self, *columns):
        return [tuple(row[column] for column in columns) for row in self.export("people", "--pay")]

    def rows(self, name, *columns):
        table = getattr(tables, name)
        with self.db.reading() as tx:
            wanted = [table.c[column] for column in columns] or table.c
            return [tuple(row) for row in tx.conn.execute(select(*wanted).order_by(*wanted))]

    def approve(self, entity_id, field, before, after, entity="people", effective=date(2024, 1, 1), **more):
        change = {"entity": entity, "entity_id": entity_id, "field": field, "before": before, "after": after}
        with self.db.writing() as tx:
            made = {"call_id": "call", "effective": effective, "requester": "U1", "at": tx.now}
            tx.conn.execute(insert(tables.changes), change | made | more)


def _office(url, capsys, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", url)
    office = Office(url, capsys)
    yield office
    office.db.close()


@pytest.fixture
def office(sqlite_url, capsys, monkeypatch):
    """For reading files, in which the database plays no part."""
    yield from _office(sqlite_url, capsys, monkeypatch)


@pytest.fixture
def any_office(database_url, capsys, monkeypatch):
    """Once on each database."""
    yield from _office(database_url, capsys, monkeypatch)
