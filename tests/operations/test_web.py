import asyncio
import socket
import threading

import aiohttp
import pytest

from sayso import web
from sayso.domain.errors import SetupError


@pytest.mark.parametrize(
    ("host", "port"), [("SAYSO_HOST", "PORT"), ("SAYSO_METRICS_HOST", "SAYSO_METRICS_PORT")]
)
def test_an_address_that_cannot_be_served_names_the_setting_at_fault(start_on_sqlite, host, port):
    with pytest.raises(SetupError, match=rf"Cannot listen on no host:0: (?!None).*Change {host}\.$"):
        start_on_sqlite([], settings={host: "no host", port: "0"})

    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SetupError) as raised:
        start_on_sqlite([], settings={port: str(taken.getsockname()[1])})
    assert str(raised.value).endswith(f"already in use. Change {port}.")


def test_a_database_that_hangs_makes_it_not_ready(start_on_sqlite, monkeypatch):
    monkeypatch.setattr(web, "_READY_SECONDS", 0.05)
    bot = start_on_sqlite([], settings={"PORT": "0"})
    url, answers = f"http://127.0.0.1:{bot.app.ports['PORT']}/readyz", threading.Event()

    async def probe():
        hung = asyncio.create_task(bot.db.read(lambda tx: answers.wait()))
        try:
            async with asyncio.timeout(5), aiohttp.request("GET", url) as response:
                return response.status, await response.text()
        finally:
            answers.set()
            await hung

    assert bot.run(probe()) == (503, "the database is not answering\n")
