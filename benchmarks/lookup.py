"""How the cost of finding a person grows with the roster: `python benchmarks/lookup.py`.

The people are made up. Exits with 1 if any look-up costs over 3 times as much among
100,000 people as among 1,000.
"""

import itertools
import random
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pypinyin import lazy_pinyin
from sqlalchemy import insert

from sayso import ToolError, User
from sayso.hr import Directory
from sayso.packs.hr import names, tables
from sayso.store.db import Database
from sayso.store.schema import open_database

SIZES = (1_000, 100_000)
LIMIT = 3
SAMPLES = 200
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def roster(size: int) -> list[dict[str, str]]:
    """One name in ten is Chinese. Given names and surnames repeat, as they do in a real company."""
    chance = random.Random(1)
    words = ["".join(parts).title() for parts in itertools.product(SYLLABLES, repeat=3)]
    given, surnames = chance.sample(words, 500), chance.sample(words, 5000)

    def name(number: int) -> str:
        if number % 10:
            return f"{chance.choice(given)} {chance.choice(surnames)}"
        return chance.choice("王李张刘陈杨黄赵吴周") + "".join(
            chr(chance.randrange(0x4E00, 0x6200)) for _ in "12"
        )

    return [
        {"id": f"E{n}", "name": name(n), "email": f"p{n}@example.com", "manager_id": f"E{n // 8}"}
        for n in range(size)
    ]


def fill(db: Database, people: list[dict[str, str]]) -> None:
    keys = [{"key": key, "person_id": row["id"]} for row in people for key in names.keys(row["name"])]
    bound = [{"slack_id": f"U{row['id']}", "person_id": row["id"], "email": row["email"]} for row in people]
    with db.writing() as tx:
        for table, rows in ((tables.people, people), (tables.name_keys, keys), (tables.bindings, bound)):
            tx.conn.execute(insert(table), rows)


def questions(people: list[dict[str, str]]) -> dict[str, list[str]]:
    latin = random.Random(2).sample([row for row in people if row["name"].isascii()], SAMPLES)
    chinese = random.Random(2).choices([row["name"] for row in people[::10]], k=SAMPLES)
    return {
        "id": [row["id"] for row in latin],
        "email": [row["email"] for row in latin],
        "mention": [f"<@U{row['id']}>" for row in latin],
        "full name": [row["name"] for row in latin],
        "surname first": [", ".join(reversed(row["name"].upper().split())) for row in latin],
        "given name alone": [row["name"].split()[0] for row in latin],
        "Hanzi": chinese,
        "pinyin": [" ".join(lazy_pinyin(name)) for name in chinese],
        "typo": [row["name"][:-1] + "x" for row in latin[:10]],
    }


def measure(size: int) -> dict[str, float]:
    """Median CPU milliseconds for each kind of look-up. SQLite's work is in this thread too."""
    people = roster(size)
    with tempfile.TemporaryDirectory() as folder:
        db = open_database(f"sqlite:///{Path(folder, 'lookup.db')}")
        fill(db, people)
        directory = Directory(db, User("U0", "Asker"), datetime.now(UTC))

        def cost(text: str) -> float:
            began = time.thread_time()
            # Namesakes end in a choice, which is part of the cost.
            with suppress(ToolError):
                directory.person(text, exact=False)
            return (time.thread_time() - began) * 1000

        medians = {kind: statistics.median(map(cost, texts)) for kind, texts in questions(people).items()}
        db.close()
    return medians


def main() -> int:
    small, large = map(measure, SIZES)
    print(
        f"| Look-up | {SIZES[0]:,} people, CPU ms | {SIZES[1]:,} people, CPU ms | Ratio |\n|---|---|---|---|"
    )
    for kind in small:
        print(f"| {kind} | {small[kind]:.2f} | {large[kind]:.2f} | {large[kind] / small[kind]:.1f} |")
    return int(any(large[kind] > LIMIT * small[kind] for kind in small))


if __name__ == "__main__":
    sys.exit(main())
