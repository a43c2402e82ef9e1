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

from sayso.demo.session import running
from sayso.domain.errors import SetupError

VISIT = json.dumps({"user": "UMAYA", "place": "CGENERAL"})


def fetch(address, path, body=None, **headers):
    connection = HTTPConnection(urlsplit(address).netloc)
    connection.request("POST" if body else "GET", path, body, headers)
    with connection.getresponse() as response:
        response.text = response.read().decode()
    connection.close()
    return response


def command(folder, *arguments):
    environ = {
        name: value for name, value in os.environ.items() if not name.startswith(("OPENAI_", "SAYSO_"))
    }
    environ |= {"OPEN_METEO_URL": "http://127.0.0.1:1", "TMPDIR": str(folder)}
    words = [sys.executable, "-m", "sayso", "demo", "--no-open", *arguments]
    return subprocess.Popen(
        words, cwd=folder, env=environ, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def test_only_the_demos_own_page_is_served(demo):
    assert "default-src 'self'" in fetch(demo, "/").headers["Content-Security-Policy"]
    assert fetch(demo, "/page/state", VISIT, Origin=demo.rstrip("/")).status == 200
    assert fetch(demo, "/", Host="rebound.example").status == 403
    assert fetch(demo, "/page/state", VISIT, Origin="http://elsewhere.example").status == 403
    assert fetch(demo, "/api/auth.test", **{"Sec-Fetch-Site": "cross-site"}).status == 403
    assert fetch(demo, "/page/state", "{").status == 400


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
    assert (file["size"], got.text) == ("2.0 MB", "<p>" * 700_000)
    assert got.headers["Content-Type"] == "application/octet-stream"
    assert got.headers["Content-Disposition"] == "attachment; filename*=UTF-8''a%22%0D%0A.html"
    assert fetch(demo, file["url"].replace("UMAYA", state["people"][1]["id"])).status == 404


def test_the_command_takes_only_the_model_from_the_visitors_settings_and_leaves_nothing(tmp_path):
    (tmp_path / "sayso.toml").write_text("not toml")
    theirs = "SLACK_BOT_TOKEN=wrong\nDATABASE_URL=sqlite:///live.db\nSAYSO_APPROVERS=?\n"
    (tmp_path / ".env").write_text(f"{theirs}OPENAI_BASE_URL=http://127.0.0.1:1/v1\nOPENAI_MODEL=theirs\n")
    with command(tmp_path, "--port", "0") as process:
        try:
            address = process.stdout.readline().split()[-1]
            state = json.loads(fetch(address, "/page/state", VISIT).text)
            assert state["model"] == "theirs"
            assert state["request"] in [process.stdout.readline().strip() for _ in range(3)]
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("", 0)
    assert sorted(path.name for path in tmp_path.iterdir()) == [".env", "sayso.toml"]


def test_a_port_in_use_is_a_plain_error():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SetupError, match="with --port"):
        asyncio.run(running({}, taken.getsockname()[1]).__aenter__())
