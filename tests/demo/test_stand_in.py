"""The Slack stand-in, through Slack's own client and Bolt."""

import asyncio
import functools
import inspect

import aiohttp
import pytest
from aiohttp import web
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from sayso.testing.slack import FakeSlack


def with_slack(test):
    """Runs an async test with a started stand-in, whose clock stands still, and a client for it."""

    async def run(**parameters):
        slack = FakeSlack(now=lambda: 1_800_000_000)
        slack.add_user("UANN", "Ann", "ann@example.com")
        slack.add_channel("C1", "general", ["UANN"])
        await slack.start()
        try:
            client = AsyncWebClient(slack.bot_token, base_url=slack.api_url, retry_handlers=[])
            await test(slack, client, **parameters)
        finally:
            await slack.stop()

    @functools.wraps(test)
    def wrapper(**parameters):
        asyncio.run(run(**parameters))

    wrapper.__signature__ = inspect.Signature(list(inspect.signature(test).parameters.values())[2:])
    return wrapper


async def error_of(call):
    with pytest.raises(SlackApiError) as caught:
        await call
    return caught.value.response["error"]


def plain(text):
    return {"type": "plain_text", "text": text}


def section(text, **more):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, **more}}


BUTTON = {"type": "button", "text": plain("Edit"), "action_id": "edit", "value": "1"}
NUMBER = {"type": "number_input", "action_id": "it", "is_decimal_allowed": False, "initial_value": "1"}
DIALOG = {
    "type": "modal",
    "callback_id": "form",
    "title": plain("Edit"),
    "submit": plain("Save"),
    "blocks": [{"type": "input", "block_id": "count", "label": plain("Count"), "element": NUMBER}],
}


@pytest.mark.parametrize(
    ("blocks", "error"),
    [
        ([], "no_text"),
        ([section("")], "invalid_blocks"),
        ([section("x" * 3001)], "invalid_blocks"),
        ([{"type": "divider"}] * 51, "invalid_blocks"),
        ([{"type": "divider", "block_id": "same"}] * 2, "invalid_blocks"),
        ([{"type": "actions", "elements": [BUTTON, BUTTON]}], "invalid_blocks"),
        ([section("x" * 3000)] * 5, "msg_blocks_too_long"),
        ([{"type": "markdown", "text": "x" * 6001}] * 2, "msg_blocks_too_long"),
    ],
)
@pytest.mark.filterwarnings("ignore:The top-level `text`")
@with_slack
async def test_a_message_past_a_limit_is_refused(slack, client, blocks, error):
    assert await error_of(client.chat_postMessage(channel="C1", text="", blocks=blocks)) == error
    assert slack.refusals == [("chat.postMessage", error)]
    assert slack.messages == []


@with_slack
async def test_tokens_scopes_and_membership_are_checked(slack, client):
    slack.add_channel("C2", "elsewhere", ["UANN"], bot_is_member=False)
    slack.scopes.remove("users:read")
    assert "chat:write" in (await client.auth_test()).headers["x-oauth-scopes"]
    assert await error_of(client.auth_test(token="xoxb-wrong")) == "invalid_auth"
    assert await error_of(client.users_info(user="UANN")) == "missing_scope"
    assert await error_of(client.chat_postMessage(channel="C2", text="hi")) == "not_in_channel"


@with_slack
async def test_posts_are_rate_limited_after_a_burst(slack, client):
    for _ in range(10):
        await client.chat_postMessage(channel="C1", text="hi")
    assert await error_of(client.chat_postMessage(channel="C1", text="hi")) == "ratelimited"
    slack.now = lambda: 1_800_000_001
    await client.chat_postMessage(channel="C1", text="hi")
    assert len({message.ts for message in slack.messages}) == 11


@with_slack
async def test_history_and_replies_come_in_pages(slack, client):
    tops = [slack.write("UANN", "C1", f"top {n}") for n in range(5)]
    for n in range(3):
        slack.write("UANN", "C1", f"reply {n}", tops[0].ts)

    async def pages(call):
        return [[message["text"] for message in page["messages"]] async for page in await call]

    history = client.conversations_history(channel="C1", oldest=tops[0].ts, limit=3)
    assert await pages(history) == [["top 4", "top 3", "top 2"], ["top 1"]]
    replies = client.conversations_replies(channel="C1", ts=tops[0].ts, limit=3)
    assert await pages(replies) == [["top 0", "reply 0", "reply 1"], ["reply 2"]]


@with_slack
async def test_only_live_mentions_ping(slack, client):
    blocks = [
        section("<@UANN> &lt;!everyone&gt; @channel", verbatim=True),
        {"type": "markdown", "text": "@here"},
        {"type": "header", "text": plain("<!channel>")},
    ]
    await client.chat_postMessage(channel="C1", text="<!subteam^S1>", blocks=blocks)
    assert slack.messages[0].pings == {"UANN", "here", "S1"}


@with_slack
async def test_a_dropped_call_still_takes_effect(slack, client):
    slack.fail("chat.postMessage", "drop")
    with pytest.raises(aiohttp.ClientError):
        await client.chat_postMessage(channel="C1", text="hi")
    assert [message.shown for message in slack.messages] == ["hi"]
    assert slack.refusals == []


async def download(url, token):
    async with aiohttp.request("GET", url, headers={"Authorization": f"Bearer {token}"}) as response:
        return response.status, response.content_type, await response.read()


@with_slack
async def test_an_upload_becomes_the_bots_message(slack, client):
    large, top = b"x" * 2_000_000, slack.write("UANN", slack.dm("UANN"), "Everyone?")
    sent = await client.files_upload_v2(
        filename="名单.csv", content=large, channel=top.channel, thread_ts=top.ts, initial_comment="Here."
    )
    [reply] = slack.timeline(top.channel, top.ts)
    assert (reply.user, reply.shown) == ("UBOT", "Here.")
    assert [(file.name, file.content) for file in reply.files] == [("名单.csv", large)]
    assert (await client.files_info(file=sent["file"]["id"]))["file"]["size"] == len(large)


@with_slack
async def test_an_upload_needs_its_bytes_and_a_conversation_and_completes_once(slack, client):
    assert await error_of(client.files_getUploadURLExternal(filename="a", length=0)) == "missing_argument"
    begun = await client.files_getUploadURLExternal(filename="a.csv", length=3)
    complete = functools.partial(client.files_completeUploadExternal, files=[{"id": begun["file_id"]}])
    assert await error_of(complete(channel_id="C1")) == "file_not_found"
    slack.fail("upload", 503)
    for content, status in ((b"a,b", 503), (b"a", 400), (b"a,b", 200)):
        async with aiohttp.request("POST", begun["upload_url"], data=content) as response:
            assert response.status == status
    assert await error_of(complete(channel_id="UANN")) == "invalid_arguments"
    await complete(channel_id="C1")
    assert await error_of(complete(channel_id="C1")) == "file_not_found"
    assert len(slack.messages) == 1
    slack.scopes.remove("files:write")
    assert await error_of(client.files_upload_v2(content="a", channel="C1")) == "missing_scope"


@with_slack
async def test_a_shared_file_is_given_only_for_the_token_and_the_scope(slack, client):
    message = await slack.say("UANN", slack.dm("UANN"), "", uploads={"a/b #1.csv": b"a,b"})
    event = slack.event_for(message)
    [file] = event["files"]
    assert (event["subtype"], file["size"], file["mimetype"]) == ("file_share", 3, "text/csv")
    assert (await client.files_info(file=file["id"]))["file"]["name"] == "a/b #1.csv"
    for url in (file["url_private"], file["url_private_download"]):
        assert await download(url, slack.bot_token) == (200, "text/csv", b"a,b")
        assert (await download(url, slack.app_token))[:2] == (200, "text/html")
    message.files[0].deleted = True
    assert await error_of(client.files_info(file=file["id"])) == "file_deleted"
    assert (await download(url, slack.bot_token))[0] == 404
    slack.scopes.remove("files:read")
    assert (await download(url, slack.bot_token))[:2] == (200, "text/html")


@with_slack
async def test_a_file_is_hidden_where_the_bot_is_no_member(slack, client):
    slack.add_channel("C2", "elsewhere", ["UANN"], private=True, bot_is_member=False)
    [file] = slack.describe(await slack.say("UANN", "C2", "", uploads={"a.csv": b"a,b"}))["files"]
    assert await error_of(client.files_info(file=file["id"])) == "file_not_found"
    assert (await download(file["url_private"], slack.bot_token))[0] == 404


def dialog_app(slack, client):
    app = AsyncApp(client=client, signing_secret=slack.signing_secret, process_before_response=True)

    @app.event("app_mention")
    async def offer(say):
        await say("Change it?", blocks=[{"type": "actions", "elements": [BUTTON]}])

    @app.action("edit")
    async def edit(ack, body):
        await client.views_open(trigger_id=body["trigger_id"], view=DIALOG)
        await ack()

    @app.view("form")
    async def save(ack, view):
        odd = int(view["state"]["values"]["count"]["it"]["value"]) % 2
        await (ack(response_action="errors", errors={"count": "Odd."}) if odd else ack())

    @app.command("/sayso")
    async def command(ack, command, client):
        listing = DIALOG | {"blocks": [section("Count") | {"accessory": BUTTON | {"action_id": "more"}}]}
        await client.views_open(trigger_id=command["trigger_id"], view=listing)
        await ack(f"You typed {command['text']}.")

    @app.action("more")
    async def more(ack, body, client):
        await client.views_push(trigger_id=body["trigger_id"], view=DIALOG)
        await ack()

    return app


@pytest.mark.parametrize("transport", ["socket", "http"])
@with_slack
async def test_bolt_gets_events_clicks_and_dialogs(slack, client, transport):
    assert not (await slack.say("UANN", "C1", "<@UBOT> anyone?")).acked
    app = dialog_app(slack, client)
    if transport == "socket":
        handler = AsyncSocketModeHandler(app, slack.app_token)
        await handler.connect_async()
        await slack.connected()
        close = handler.close_async
    else:
        runner = web.AppRunner(app.web_app())
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        slack.request_url = f"http://127.0.0.1:{runner.addresses[0][1]}/slack/events"
        close = runner.cleanup

    assert (await slack.say("UANN", "C1", "<@UBOT> hello")).acked
    assert (await slack.click("UANN", slack.messages[-1], "Edit")).acked
    assert (await slack.submit("UANN", {})).body["errors"] == {"count": "Odd."}
    assert (await slack.submit("UANN", {"count": "2"})).acked
    assert slack.dialogs == {}
    used = next(args["trigger_id"] for method, args in slack.requests if method == "views.open")
    assert await error_of(client.views_open(trigger_id=used, view=DIALOG)) == "exchanged_trigger_id"

    assert (await slack.command("UANN", "C1", "this")).acked
    assert (slack.messages[-1].text, slack.messages[-1].only_for) == ("You typed this.", "UANN")
    first = slack.dialogs["UANN"]
    assert (await slack.click("UANN", "dialog", "Edit")).acked
    assert slack.dialogs["UANN"]["id"] != first["id"]
    assert (await slack.submit("UANN", {"count": "2"})).acked
    assert slack.dialogs["UANN"] == first
    await close()


@with_slack
async def test_a_file_given_in_a_dialog_is_the_submitters_and_the_app_can_read_it(slack, client):
    field = {"type": "input", "block_id": "it", "label": plain("File"), "element": {"type": "file_input"}}
    slack.restack("UANN", [slack.stamp(DIALOG | {"blocks": [field]})])
    await slack.submit("UANN", {"it": ("a.csv", b"a,b")})
    [file] = slack.submissions["UANN"]["view"]["state"]["values"]["it"]["it"]["files"]
    info = (await client.files_info(file=file["id"]))["file"]
    assert (info["user"], info["name"], info["size"]) == ("UANN", "a.csv", 3)
