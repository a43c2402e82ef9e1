"""Claims that race, across processes."""

import asyncio
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import aiohttp

from api.served import POLICY
from faults.processes import Sayso, free_port, settings, until
from sayso.testing import APPROVER


def test_eight_claims_at_once_against_two_processes_give_one_grant(start_on_sqlite, postgres_url, tmp_path):
    # For its Slack.
    bot = start_on_sqlite([], now=datetime.now(UTC))
    bot.stop()
    bot.slack.ack_timeout = 60
    Path("sayso.toml").write_text(POLICY)
    ports = [free_port(), free_port()]
    first, second = (f"http://127.0.0.1:{port}/api/v1/requests" for port in ports)

    async def race():
        headers = {"Authorization": "Bearer ci-token", "Idempotency-Key": "k"}
        async with aiohttp.ClientSession(headers=headers) as http:

            async def claim(number):
                url = f"{(first, second)[number % 2]}/{id}/claim"
                async with http.post(url, json={"claim_id": str(number) * 32}) as answer:
                    return answer.status

            id = (await (await http.post(first, json={"action": "deploy"})).json())["id"]
            await until(lambda: any(message.buttons for message in bot.slack.messages))
            await bot.slack.click(APPROVER, bot.slack.messages[-1], "Approve")
            for url in (first, second):
                assert (await (await http.get(f"{url}/{id}?wait=25")).json())["state"] == "approved"
            return [await asyncio.gather(*map(claim, range(8))) for _ in range(2)]

    with ExitStack() as stack:
        environ = settings(bot.slack, bot.model, postgres_url)
        both = [stack.enter_context(Sayso(tmp_path, environ | {"PORT": str(port)})) for port in ports]
        bot.run(until(lambda: all(process.is_up() for process in both)))
        statuses, again = bot.run(race())

    assert sorted(statuses) == [200] + [409] * 7
    assert again == statuses
