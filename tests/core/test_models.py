"""Both wire formats, and the ways in which servers bend them."""

import asyncio
import json
import socket

import openai
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from core.office import echo
from sayso import metrics
from sayso.testing import call
from sayso.testing.model import Raw

SCALE = call("scale", service="web", replicas=5)
WEB = {"name": "get_status", "arguments": '{"service": "web"}'}
DB = {"name": "get_status", "arguments": {"service": "db"}}


@pytest.fixture(params=["chat", "responses"])
def either(request, start_on_sqlite, office):
    return start_on_sqlite(office.tools, settings={"SAYSO_MODEL_API": request.param})


def chat(finish="stop", **message):
    return Raw({"choices": [{"message": {"role": "assistant", **message}, "finish_reason": finish}]})


def reply(bot, text=None, calls=(), cut=False, refusal=None):
    """A raw reply in the bot's API. `calls` are pairs of an id and a function."""
    if bot.app.settings.model_api == "chat":
        made = [{"id": id_, "function": function} for id_, function in calls]
        return chat("length" if cut else "stop", content=text, tool_calls=made, refusal=refusal)
    content = [{"type": "refusal", "refusal": refusal} if refusal else {"type": "output_text", "text": text}]
    output = [{"type": "message", "role": "assistant", "content": content}] if text or refusal else []
    output += [{"type": "function_call", "call_id": id_, **function} for id_, function in calls]
    return Raw({"status": "incomplete" if cut else "completed", "output": output})


def failure(status, code, **headers):
    return Raw({"error": {"message": "It said: PROMPT-TEXT", "code": code}}, status, headers)


def test_reasoning_is_carried_across_an_approval_and_nothing_is_stored(start, office):
    bot = start(office.tools, settings={"SAYSO_MODEL_API": "responses", "OPENAI_MODEL": "gpt-6.1-terra"})
    bot.model.will(SCALE, echo)
    thread = bot.ask("scale")
    bot.restart()
    bot.click(thread.card, "Approve")
    request = bot.model.requests[1]
    assert [item.get("type") for item in request.items[2:]] == [
        "reasoning",
        "function_call",
        "function_call_output",
    ]
    assert request.items[2]["encrypted_content"].startswith("sealed")
    assert (request.body["store"], request.body["reasoning"]) == (False, {"effort": "low"})
    assert thread.answer == "Done. web has 5 replicas"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("chat", {"SAYSO_MODEL_API": "responses"}),
        ("responses", {"SAYSO_MODEL_API": "chat"}),
        ("responses", {"OPENAI_MODEL": "another"}),
    ],
)
def test_a_paused_run_resumes_under_another_model_or_api(start, office, before, after):
    bot = start(office.tools, settings={"SAYSO_MODEL_API": before})
    bot.model.will(SCALE, echo)
    thread = bot.ask("scale")
    bot.restart(settings=after)
    bot.click(thread.card, "Approve")
    assert thread.answer == "Done. web has 5 replicas"
    assert "sealed" not in bot.model.requests[1].text and "wire_" not in bot.model.requests[1].text


def test_fields_that_a_provider_wants_back_are_echoed(lite):
    signature = {"google": {"thought_signature": "abc"}}
    made = {"id": "c1", "type": "function", "function": WEB, "extra_content": signature}
    lite.model.will(chat(content="Guess: 5 years", reasoning_content="hmm", tool_calls=[made]), "Ok.")
    lite.ask("go")
    replayed = lite.model.requests[1].items[2]
    assert replayed == {
        "role": "assistant",
        "content": None,
        "reasoning_content": "hmm",
        "tool_calls": [made],
    }


def test_schemas_are_strict_where_they_can_be_and_only_for_openai(either, monkeypatch):
    def lenient():
        either.model.will("Hi.")
        either.ask("hi")
        tools = [tool.get("function", tool) for tool in either.model.requests[-1].body["tools"]]
        return [tool["name"] for tool in tools if not tool["strict"]]

    assert lenient() == either.model.requests[-1].tools
    monkeypatch.setattr("sayso.config._OPENAI_HOSTS", (".127.0.0.1",))
    either.restart()
    assert lenient() == ["book"]


@pytest.mark.parametrize("ids", [(None, None), ("", "a"), ("same", "same")])
def test_missing_and_duplicate_ids_are_replaced_even_under_finish_reason_stop(either, ids):
    again = [(ids[1], {"name": "get_status", "arguments": '{"service": "mail"}'})]
    either.model.will(
        reply(either, calls=list(zip(ids, (WEB, DB), strict=True))), reply(either, calls=again), echo
    )
    assert either.ask("go").answer.count("replicas") == 3


def test_empty_arguments_mean_none(either):
    either.model.will(reply(either, calls=[("c1", {"name": "get_secret", "arguments": ""})]), echo)
    assert either.ask("go", dm=True).answer == "SECRET-4417"


def test_a_reply_cut_by_length_runs_nothing_and_says_so(either, office):
    either.model.will(reply(either, "Let me", [("c1", WEB)], cut=True), reply(either, "It is", cut=True))
    assert "no usable answer" in either.ask("go").answer
    assert either.ask("go").shown == "It is\nThe model's answer was cut short here."
    assert office.ran == []


def test_a_refusal_is_passed_on(either):
    either.model.will(reply(either, refusal="I can't help with that."))
    assert either.ask("go").answer == "I can't help with that."


@pytest.mark.parametrize(
    "text",
    [
        None,
        "<think>hmm</think>",
        "hmm</think>",
        "<think>hmm",
        'It is 5. <tool_call>{"name":',
        f"It is up. {json.dumps(DB)}",
    ],
)
def test_an_answer_that_is_none_is_said_to_be(either, text):
    either.model.will(reply(either, text))
    assert "no usable answer" in either.ask("go").answer


def test_json_that_names_no_tool_or_follows_a_result_is_an_answer(lite):
    lite.model.will('{"name": "Ada"}', call("get_status", service="db"), f"Up, by {json.dumps(DB)}")
    assert "Ada" in lite.ask("write some JSON").answer
    assert lite.ask("is db up").answer.startswith("Up, by")


@pytest.mark.parametrize("body", ["<html>Sign in</html>", {}, [], {"choices": [], "output": None}])
def test_a_reply_that_is_not_the_apis_is_tried_again(either, body):
    either.model.will(Raw(body), "Hello.")
    assert either.ask("go").answer == "Hello."


def test_an_overflow_drops_the_threads_past_before_giving_up(either):
    overflow = failure(400, "context_length_exceeded")
    either.model.will("LONG-PAST", overflow, "Shorter.", overflow, overflow)
    thread = either.ask("one")
    assert either.ask("two", thread=thread).answer == "Shorter."
    assert ["LONG-PAST" in request.text for request in either.model.requests[1:]] == [True, False]
    assert "more than the language model can read" in either.ask("three", thread=thread).answer


@pytest.mark.parametrize(
    ("kind", "code", "words"),
    [
        ("BadRequestError", 400, "This model's maximum context length is 4096 tokens."),
        ("invalid_request_error", None, "the prompt is longer than the context length"),
        ("invalid_request_error", None, "the request exceeds the available context size"),
    ],
)
def test_an_overflow_is_known_by_its_words_which_are_not_logged(lite, caplog, kind, code, words):
    overflow = Raw({"error": {"message": f"{words} PROMPT-TEXT", "type": kind, "code": code}}, 400)
    lite.model.will("LONG-PAST", overflow, "Shorter.")
    assert lite.ask("two", thread=lite.ask("one")).answer == "Shorter."
    assert "LONG-PAST" not in lite.model.requests[-1].text
    assert "PROMPT-TEXT" not in caplog.text + str(lite.audit())


@pytest.mark.parametrize(
    "text",
    [
        "<think>hmm</think>It is 5.",
        "hmm\n</think>\n\nIt is 5.",
        "<think>hmm</think>or 4?</think>It is 5.",
        "<think>hmm</think><think>or 4?</think>It is 5.",
        "hmm</think>It is 5.<think>or 4",
    ],
)
def test_reasoning_is_never_posted(lite, text):
    lite.model.will(text)
    assert lite.ask("go").answer == "It is 5."


def test_passing_faults_are_retried_with_a_growing_pause(either):
    either.model.will(503, failure(429, "rate_limit_exceeded", **{"Retry-After": "3"}), "Hello.")
    assert either.ask("go").answer == "Hello."
    first, second = either.clock.slept
    assert 0.5 <= first <= 1 and second == 3


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        (failure(400, "invalid_value"), "refused my request"),
        (failure(400, "content_filter"), "content filter"),
        (failure(401, "invalid_api_key"), "refused my key"),
        (failure(429, "insufficient_quota"), "out of credit"),
        (failure(429, "project_spend_limit_exceeded"), "out of credit"),
        (failure(429, "slow_down", **{"Retry-After": "100"}), "can't reach"),
    ],
)
def test_what_a_retry_cannot_mend_is_said_at_once(lite, fault, says, caplog):
    lite.model.will(fault)
    assert says in lite.ask("go").answer
    assert lite.clock.slept == []
    assert "PROMPT-TEXT" not in caplog.text


def test_a_model_that_is_down_is_reported_in_the_askers_language(start_on_sqlite):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        bot = start_on_sqlite(
            [], settings={"OPENAI_BASE_URL": f"http://127.0.0.1:{closed.getsockname()[1]}/v1"}
        )
        assert bot.ask("when did 张伟 start?").answer.startswith("I can't reach the language model")
        assert sum(bot.clock.slept) <= 3
        assert bot.ask("Ada 什么时候入职的？").answer.startswith("我暂时连不上语言模型")


def test_a_model_that_hangs_is_timed_out(start_on_sqlite):
    bot = start_on_sqlite([], settings={"SAYSO_MODEL_TIMEOUT": "0.05s"})
    bot.model.otherwise = lambda request: asyncio.Event().wait()
    assert "can't reach" in bot.ask("go").answer


def test_a_reply_that_never_stops_arriving_is_timed_out(start_on_sqlite):
    async def drip(request):
        response = web.StreamResponse()
        await response.prepare(request)
        while True:
            await response.write(b"\n")
            await asyncio.sleep(0)

    bot = start_on_sqlite([])
    server = RawTestServer(drip)
    bot.run(server.start_server())
    bot.restart(settings={"OPENAI_BASE_URL": str(server.make_url("/v1")), "SAYSO_MODEL_TIMEOUT": "0.1s"})
    before = metrics.registry.get_sample_value("sayso_model_failures_total", {"cause": "down"}) or 0
    assert "can't reach" in bot.ask("go").answer
    assert metrics.registry.get_sample_value("sayso_model_failures_total", {"cause": "down"}) == before + 1
    [failed] = [row["values"] for row in bot.audit() if row["event"] == "model_failed"]
    assert failed["detail"] == "no whole reply within 0.1 s"
    bot.run(server.close())


def test_the_scripted_model_refuses_a_broken_transcript(start_on_sqlite):
    bot = start_on_sqlite([])
    made = {"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": WEB}]}

    async def send():
        async with openai.AsyncOpenAI(base_url=bot.model.url, api_key="none") as client:
            await client.chat.completions.create(
                model="m", messages=[made, {"role": "user", "content": "hi"}]
            )

    with pytest.raises(openai.BadRequestError, match="not followed by its result"):
        bot.run(send())
    bot.model.faults.clear()


def test_a_server_on_this_machine_is_not_reached_through_a_proxy(start_on_sqlite, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:1")
    bot = start_on_sqlite([])
    bot.model.will("Hello.")
    assert bot.ask("hi").answer == "Hello."


def test_a_temperature_is_sent_only_when_set(either):
    either.model.will("One.", "Two.")
    either.ask("hi")
    either.restart(settings={"SAYSO_MODEL_TEMPERATURE": "0"})
    either.ask("hi")
    assert [request.body.get("temperature") for request in either.model.requests] == [None, 0]
