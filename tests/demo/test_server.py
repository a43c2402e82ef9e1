"""The demo's server and its command."""

import asyncio
import base64
import json
import os
import signal
import socket
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from sayso.demo.page.markup import Reader
from sayso.demo.session import running
from sayso.domain.errors import SetupError
from sayso.testing.slack import FakeSlack

pytestmark = pytest.mark.slow

VISIT = json.dumps({"user": "UMAYA", "place": "CGENERAL"})


def fetch(address, path, body=None, **headers):
    connection = HTTPConnection(urlsplit(address).netloc)
    connection.request("POST" if body else "GET", path, body, headers)
    with connection.getresponse() as response:
        response.text = response.read().decode()
    connection.close()
    return response


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """`sayso demo`, in a folder with settings and a policy that it must not take."""
    folder = tmp_path_factory.mktemp("visitor")
    (folder / "sayso.toml").write_text("not toml")
    theirs = "SLACK_BOT_TOKEN=wrong\nDATABASE_URL=sqlite:///live.db\nSAYSO_APPROVERS=?\n"
    (folder / ".env").write_text(f"{theirs}OPENAI_BASE_URL=http://127.0.0.1:1/v1\nOPENAI_MODEL=theirs\n")
    environ = {
        name: value for name, value in os.environ.items() if not name.startswith(("OPENAI_", "SAYSO_"))
    }
    environ |= {"OPEN_METEO_URL": "http://127.0.0.1:1", "TMPDIR": str(folder), "SAYSO_SEARCH_MODEL": "none"}
    words = [sys.executable, "-m", "sayso", "demo", "--no-open", "--port", "0"]
    with subprocess.Popen(
        words, cwd=folder, env=environ, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        process.folder, process.address = folder, process.stdout.readline().split()[-1]
        yield process
        process.terminate()


@pytest.fixture
def demo(command):
    return command.address


def test_only_the_demos_own_page_is_served(demo):
    assert "default-src 'self'" in fetch(demo, "/").headers["Content-Security-Policy"]
    assert fetch(demo, "/page/state", VISIT, Origin=demo.rstrip("/")).status == 200
    assert fetch(demo, "/", Host="rebound.example").status == 403
    assert fetch(demo, "/page/state", VISIT, Origin="http://elsewhere.example").status == 403
    assert fetch(demo, "/api/auth.test", **{"Sec-Fetch-Site": "cross-site"}).status == 403
    assert fetch(demo, "/page/state", "{").status == 400


def test_a_guest_reads_only_their_own_channel(demo):
    state = json.loads(fetch(demo, "/page/state", json.dumps({"user": "USAM", "place": "CGENERAL"})).text)
    assert (state["place"], [each["id"] for each in state["channels"]]) == ("CDESIGN", ["CDESIGN", "DUSAM"])


@pytest.mark.parametrize("piece", ["*a ", "_a *b ~c ", "<a"])
def test_marks_that_never_close_stay_text_however_many(piece):
    # In quadratic time, this would not end.
    text = piece * 50_000
    assert Reader(FakeSlack(), "UBOT").mrkdwn(text) == [text]


def attach(demo, name, content):
    file = {"name": name, "content": base64.b64encode(content).decode()}
    return fetch(
        demo, "/page/say", json.dumps({"user": "UMAYA", "place": "DUMAYA", "text": "", "file": file})
    )


def test_a_file_is_an_attachment_for_those_who_see_its_message_and_has_a_limit(demo):
    in_dm = json.dumps({"user": "UMAYA", "place": "DUMAYA"})
    fetch(demo, "/page/state", in_dm)
    for megabytes in (11, 16):
        assert "up to 10 MB" in attach(demo, "large.csv", b"x" * megabytes * 2**20).text
    assert attach(demo, 'a"\r\n.html', b"<p>" * 700_000).status == 200

    state = json.loads(fetch(demo, "/page/state", in_dm).text)
    [file] = state["threads"][0][0]["files"]
    got = fetch(demo, file["url"])
    assert (file["size"], got.text) == ("2.1 MB", "<p>" * 700_000)
    assert got.headers["Content-Type"] == "application/octet-stream"
    assert got.headers["Content-Disposition"] == "attachment; filename*=UTF-8''a%22%0D%0A.html"
    assert fetch(demo, file["url"].replace("UMAYA", state["people"][1]["id"])).status == 404


def test_the_command_takes_only_the_model_from_the_visitors_settings_and_leaves_nothing(command):
    # The last to use the command, since it stops it.
    state = json.loads(fetch(command.address, "/page/state", VISIT).text)
    assert state["model"] == "theirs"
    assert state["request"] in [command.stdout.readline().strip() for _ in range(3)]
    command.send_signal(signal.SIGINT)
    # The bot's process shares this pipe, so its end shows that the bot is gone too.
    assert (command.stderr.read(), command.wait()) == ("", 0)
    assert sorted(path.name for path in command.folder.iterdir()) == [".env", "sayso.toml"]


def test_a_port_in_use_is_a_plain_error():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SetupError, match="with --port"):
        asyncio.run(running({}, taken.getsockname()[1]).__aenter__())
