"""What waiting long polls cost, and how soon one is answered after its click."""

import asyncio
import resource
import statistics
import time
from argparse import Namespace

import aiohttp

from benchmarks import report
from benchmarks.served import serving
from benchmarks.stage import APPROVER, Failed, Stage
from sayso.client.approval import POLL_SECONDS
from sayso.domain import limits

_CLICKS = 20
_PATIENCE = 300


async def measure(options: Namespace) -> list[report.Verdict]:
    count, stage = options.polls, Stage()
    # A socket for each poll, here and in the process that inherits this.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    async with (
        serving(stage, _policy(stage, count)) as (sayso, url),
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0, force_close=True)) as http,
    ):

        async def send(number: int, path: str, body: object = None) -> dict[str, str]:
            token = f"token{number // limits.OPEN_REQUESTS_PER_CLIENT}"
            headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": str(number)}
            address = f"{url}/api/v1/requests{path}"
            async with http.request("POST" if body else "GET", address, headers=headers, json=body) as reply:
                if not reply.ok:
                    raise Failed(f"Request {number} got {reply.status}: {await reply.text()}")
                return await reply.json()

        async def poll(number: int) -> float:
            # Spread out, as the jobs that wait would be.
            await asyncio.sleep(POLL_SECONDS * number / count)
            while (
                state := (await send(number, f"/{ids[number]}?wait={POLL_SECONDS}"))["state"]
            ) == "pending":
                pass
            if state != "approved":
                raise Failed(f"Request {number} is {state}.")
            return time.monotonic()

        ids = []
        for number in range(count):
            body = {"action": f"a{number % len(stage.channels)}", "arguments": {"job": f"job{number}end"}}
            ids.append((await send(number, "", body))["id"])
        async with asyncio.timeout(_PATIENCE):
            while len(stage.slack.messages) < count:  # noqa: ASYNC110 - the cards come from another process
                await asyncio.sleep(0.2)
        polls = [asyncio.create_task(poll(number)) for number in range(count)]
        try:
            await asyncio.sleep(POLL_SECONDS + 1)
            began, used = time.monotonic(), sayso.cpu_seconds()
            await asyncio.sleep(options.idle)
            share = 100 * (sayso.cpu_seconds() - used) / (time.monotonic() - began)
            if ended := [task for task in polls if task.done()]:
                raise Failed(f"{len(ended)} polls ended before any click: {ended[0].exception()!r}")
            delays = []
            for number in range(0, count, -(-count // _CLICKS)):
                card = next(m for m in stage.slack.messages if f"job{number}end" in m.shown)
                clicked = time.monotonic()
                await stage.slack.click(APPROVER, card, "Approve")
                delays.append(await asyncio.wait_for(polls[number], _PATIENCE) - clicked)
        finally:
            for task in polls:
                task.cancel()
            await asyncio.gather(*polls, return_exceptions=True)

    figures = [f"{count:,}", f"{share:.2f}", f"{statistics.median(delays):.2f}", f"{max(delays):.2f}"]
    report.table(["Long polls", "% of a core", "Click to answer: median, s", "Slowest, s"], [figures])
    return [
        report.at_most(f"{count:,} waiting polls, share of a core", share, 5, "%"),
        report.at_most("Click to its poll's answer, slowest", max(delays), 1, " s"),
    ]


def _policy(stage: Stage, count: int) -> str:
    """An action for each channel, so that Slack's limit of a post a second in each holds nobody up."""
    actions = {f"a{number}": channel for number, channel in enumerate(stage.channels)}
    clients = range(-(-count // limits.OPEN_REQUESTS_PER_CLIENT))
    return "".join(
        [f'[clients.c{number}]\ntoken = "token{number}"\nactions = {list(actions)}\n' for number in clients]
        + [f'[actions.{name}]\nchannel = "{channel}"\n' for name, channel in actions.items()]
    )
