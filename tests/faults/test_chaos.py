import asyncio

import pytest

from faults.chaos import Chaos
from faults.processes import postgres_programs

pytestmark = pytest.mark.slow


@pytest.mark.skipif(not postgres_programs(), reason="PostgreSQL's initdb is not installed.")
@pytest.mark.timeout(600)
def test_a_short_chaos_run_breaks_no_promise():
    chaos = asyncio.run(Chaos(requests=28, seed=1).run())

    assert chaos.faults == []
    suffered = ("kill -9", "long freeze", "PostgreSQL restart", "Slack 429", "Slack 500", "Slack drop")
    assert all(chaos.counts[fault] for fault in suffered), chaos.counts
    assert chaos.counts["Done"] >= 12, chaos.counts
    assert all(chaos.counts[kind] for kind in ("grants", "batches", "paid on a delegate's vote")), (
        chaos.counts
    )
    assert chaos.counts["tasks after two steps: Done"], chaos.counts
    assert any(chaos.counts[f"tools after two steps: {end}"] for end in ("Done", "Outcome unknown"))


@pytest.mark.timeout(600)
def test_nor_does_one_on_sqlite():
    chaos = asyncio.run(Chaos(requests=28, seed=1, sqlite=True).run())

    assert chaos.faults == []
    assert chaos.counts["kill -9"] and chaos.counts["Done"] >= 12, chaos.counts
