import io
import json
import sys

from cli.served import sayso


def test_the_manifest_is_utf8_whatever_the_code_page(capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
        sayso(capsys, "manifest", "--name", "小助手")
    assert json.loads(out.buffer.getvalue().decode())["display_information"]["name"] == "小助手"
