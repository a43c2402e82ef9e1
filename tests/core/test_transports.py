"""Signed HTTP, start-up, and what an operator can watch."""

import json
import logging

import aiohttp
import pytest

from sayso import logs
from sayso.domain.errors import SetupError
from sayso.slack import transport
from sayso.testing import call

HTTP = {"SLACK_APP_TOKEN": "", "PORT": "0"}
SCALE = call("scale", service="web", replicas=5)


def fetch(bot, path, setting="PORT", **post):
    async def request():
        url = f"http://127.0.0.1:{bot.app.ports[setting]}{path}"
        async with aiohttp.request("POST" if post else "GET", url, **post) as response:
            return response.status, await response.text()

    return bot.run(request())


def test_the_whole_path_works_over_signed_http(start, office):
    bot = start(office.tools, settings=HTTP)
    bot.model.will(SCALE, "Done.")
    thread = bot.ask("scale")
    bot.click(thread.card, "Edit")
    assert "99" in bot.submit({"replicas": "100"})["replicas"]
    bot.click(thread.card, "Approve")
    assert (office.ran, thread.answer) == ([("scale", "web", 5)], "Done.")


def test_a_click_with_a_wrong_signature_or_none_does_nothing(start_on_sqlite, office):
    bot = start_on_sqlite(office.tools, settings=HTTP)
    bot.model.will(SCALE)
    click = bot.slack.click_payload("UADA", bot.ask("scale").card, "Approve")
    bot.slack.signing_secret = "another"
    assert not bot.run(bot.slack.interact(click)).acked
    assert fetch(bot, "/slack/events", data={"payload": json.dumps(click)})[0] == 401
    assert fetch(bot, "/slack/events", data={"payload": "{"})[0] in (400, 401)
    bot.settle()
    assert office.ran == []


@pytest.mark.parametrize("settings", [HTTP, {"PORT": "0"}])
def test_health_is_on_either_transport_and_metrics_are_not_beside_it(start_on_sqlite, settings):
    bot = start_on_sqlite([], settings=settings)
    assert [fetch(bot, path)[0] for path in ("/healthz", "/readyz", "/metrics")] == [200, 200, 404]


def test_without_its_socket_it_is_alive_but_not_ready_and_takes_no_http(start_on_sqlite):
    bot = start_on_sqlite([], settings={"PORT": "0"})
    assert fetch(bot, "/slack/events", data="{}")[0] == 404
    bot.slack.fail("apps.connections.open", 500, times=None)
    bot.run(bot.slack.sockets.close())
    assert [fetch(bot, path)[0] for path in ("/healthz", "/readyz")] == [200, 503]


@pytest.mark.parametrize("when", ["starting", "reconnecting"])
def test_a_stale_socket_address_is_replaced(start_on_sqlite, monkeypatch, when):
    bot = start_on_sqlite([])
    sockets = bot.slack.sockets
    monkeypatch.setattr(transport, "_PING_SECONDS", 0.05)
    monkeypatch.setattr(transport, "_RENEW_SECONDS", 0.05)
    sockets.stale_addresses = 2 if when == "starting" else 0
    bot.restart()
    if when == "reconnecting":
        sockets.stale_addresses = 2
        bot.run(sockets.close())
    bot.until(lambda: (sockets.stale_addresses, len(sockets)) == (0, 1))


def test_metrics(start, office):
    bot = start(office.tools, settings={"SAYSO_METRICS_PORT": "0"})

    def scrape():
        lines = fetch(bot, "/metrics", "SAYSO_METRICS_PORT")[1].splitlines()
        return {
            name: float(value)
            for name, _, value in (line.rpartition(" ") for line in lines if line[0] != "#")
        }

    before = scrape()
    bot.model.will(call("get_status", service="web"), "Up.", SCALE)
    bot.ask("status")
    bot.slack.fail("chat.postMessage", 429, times=None)
    bot.ask("scale", wait=False)
    bot.run(bot.app.drain())
    grown = {name: value - before.get(name, 0) for name, value in scrape().items()}
    expected = {
        'sayso_runs_total{state="answered"}': 1,
        'sayso_tokens_total{direction="input"}': 300,
        'sayso_tool_seconds_count{tool="get_status"}': 1,
        "sayso_model_seconds_count": 3,
        "sayso_waiting_approvals": 1,
        "sayso_delivery_backlog": 1,
    }
    assert {name: grown[name] for name in expected} == expected


@pytest.mark.parametrize("setting", ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"])
def test_a_token_that_slack_refuses_stops_the_start(start_on_sqlite, setting):
    wrong = "xoxb-wrong" if "BOT" in setting else "xapp-wrong"
    with pytest.raises(SetupError, match=rf"Slack refused {setting} \(invalid_auth\)"):
        start_on_sqlite([], settings={setting: wrong})


def test_logs_are_json_with_the_run_and_without_what_was_said(lite, office, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logs.log, "level", logs.log.level)
    logs.configure("debug")
    office.trouble = ValueError("MARKER in an exception")
    lite.model.will(call("bookmark", url="MARKER"), "MARKER")
    lite.ask("MARKER")
    written = capsys.readouterr().err
    fault, answered = map(json.loads, written.splitlines())
    assert (fault["run"], fault["message"]) == (1, "The tool bookmark raised: ValueError")
    assert fault["frames"][-1].endswith("in linger")
    assert (answered["run"], answered["message"]) == (1, "Run answered")
    assert "MARKER" not in written
