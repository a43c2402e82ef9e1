import io
import json
import sys

import pytest

from cli.served import sayso


def test_the_manifest_is_utf8_whatever_the_code_page(capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
        sayso(capsys, "manifest", "--name", "小助手")
    assert json.loads(out.buffer.getvalue().decode())["display_information"]["name"] == "小助手"


@pytest.mark.parametrize(
    ("name", "of_the_bot"),
    [("Ops-bot 2.0", "Ops-bot 2.0"), ("Zoë & Co!", "Zoe Co"), ("HR 小助手", "HR"), ("小助手 2", "Sayso")],
)
def test_the_bot_user_is_named_in_ascii(capsys, name, of_the_bot):
    made = json.loads(sayso(capsys, "manifest", "--name", name)[1])
    assert made["display_information"]["name"] == name
    assert made["features"]["bot_user"]["display_name"] == of_the_bot


def test_it_subscribes_to_changes_of_people_groups_and_channels(capsys):
    made = json.loads(sayso(capsys, "manifest")[1])
    assert set(made["settings"]["event_subscriptions"]["bot_events"]) == {
        *("app_home_opened", "app_mention", "message.im"),
        *("user_change", "team_join", "subteam_members_changed", "subteam_updated"),
        *("channel_shared", "member_joined_channel", "member_left_channel"),
    }
