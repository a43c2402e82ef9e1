"""Asking the model: time-outs, retries, and every failure as one of a few plain causes."""

import asyncio
import json
import random
import re
import ssl
from dataclasses import replace

import openai
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt, stop_before_delay

from sayso import replies
from sayso.agent.apis import Api, ChatCompletions, Reply, Responses
from sayso.agent.transcript import Json, Transcript, Turn
from sayso.config import DEFAULT_MODEL_URL, Settings, is_loopback
from sayso.domain.clock import Clock
from sayso.domain.errors import UNTRUSTED_FIX, ModelError, is_untrusted
from sayso.domain.records import storable
from sayso.logs import log
from sayso.toolkit.base import Tool

_ATTEMPTS = 3
_CHOICE_TOKENS = 400
# Someone is waiting: past this many seconds, saying that the model is down beats trying again.
_RETRY_WINDOW = 8
_QUOTA = re.compile(r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded")
# vLLM and Ollama have no code for an overflow, only these words.
_OVERFLOW = re.compile(r"maximum context length|longer than the context length|exceeds the available context")


class Model:
    """The configured language model."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._name = settings.openai_model
        self._api: Api = Responses() if settings.model_api == "responses" else ChatCompletions()
        self._is_openai = settings.is_openai
        self._effort = settings.sayso_reasoning_effort or _default_effort(settings)
        self._temperature = settings.sayso_model_temperature
        self._timeout = settings.sayso_model_timeout
        self._clock = clock
        url = settings.openai_base_url or DEFAULT_MODEL_URL
        # A plain server on this machine needs no proxy, nor the certificates that are slow to load.
        direct: Json = {"trust_env": False, "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}
        transport = direct if is_loopback(url) and url.startswith("http:") else {}
        self._client = openai.AsyncOpenAI(
            api_key=settings.openai_api_key or "none",
            base_url=url,
            http_client=openai.DefaultAioHttpClient(event_hooks={"response": [replies.bound]}, **transport),
            # The SDK's limit is for each read, so a server that drips bytes would never reach it.
            timeout=openai.Timeout(None, connect=3),
            # The SDK would retry an empty account, and would wait minutes if told to.
            max_retries=0,
        )
        self._url = f"{self._client.base_url}{self._api.path}"
        self._origin = f"{settings.model_api} {self._name} {self._client.base_url.host}"

    async def ask(self, transcript: Transcript, tools: list[Tool]) -> Turn:
        shorter = None
        try:
            reply = await self._send(transcript, tools)
        except ModelError as error:
            if error.cause != "too_long" or not transcript.prompt.context:
                raise
            shorter = replace(transcript.prompt, context="(The earlier messages were too long to include.)")
            reply = await self._send(replace(transcript, prompt=shorter), tools)
        if reply.is_blocked:
            raise ModelError("blocked", "content_filter")
        used = {call.wire_id for turn in transcript.turns for call in turn.calls}
        calls = []
        for call in reply.calls:
            calls.append(replace(call, wire_id=call.id) if call.wire_id in used else call)
            used.add(call.wire_id)
        return Turn(
            origin=self._origin,
            text=storable(_without_reasoning(reply.text)).strip(),
            calls=calls,
            echo=reply.echo if calls else None,
            tools=[tool.name for tool in tools],
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            is_cut=reply.is_cut,
            lacked_context=shorter is not None,
        )

    async def choose(self, messages: list[Json], schema: Json) -> Turn:
        """A reply whose text is JSON of this schema, if the server honours it."""
        # Hosted reasoning models refuse a temperature, and count their thinking against a limit.
        local = {} if self._is_openai else {"temperature": 0, self._api.most_tokens: _CHOICE_TOKENS}
        reply = await self._retried(self._api.choice(messages, schema, self._effort) | local)
        if reply.is_blocked:
            raise ModelError("blocked", "content_filter")
        return Turn(
            self._origin,
            _without_reasoning(reply.text),
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
        )

    async def close(self) -> None:
        await self._client.close()

    async def _send(self, transcript: Transcript, tools: list[Tool]) -> Reply:
        definitions = [tool.definition if self._is_openai else tool.lenient_definition for tool in tools]
        return await self._retried(self._api.request(transcript, self._origin, definitions, self._effort))

    async def _retried(self, request: Json) -> Reply:
        body = {"model": self._name, **request}
        # Newer hosted models refuse one. Ollama takes its absence for 1, whatever the Modelfile says.
        if self._temperature is not None:
            body["temperature"] = self._temperature
        retrying = AsyncRetrying(
            sleep=self._clock.sleep,
            retry=retry_if_exception(lambda error: isinstance(error, ModelError) and error.cause == "down"),
            stop=stop_after_attempt(_ATTEMPTS) | stop_before_delay(_RETRY_WINDOW),
            wait=_pause,
            reraise=True,
        )
        return await retrying(self._post, body)

    async def _post(self, body: Json) -> Reply:
        try:
            async with asyncio.timeout(self._timeout):
                # As bytes, since the SDK's walks over a request cost more than the rest of a step.
                text = await self._client.post(self._url, content=json.dumps(body).encode(), cast_to=str)
        except TimeoutError:
            raise _logged(ModelError("down", f"no whole reply within {self._timeout:g} s")) from None
        except openai.APIStatusError as error:
            raise _logged(_classify(error)) from None
        except (openai.APIError, replies.TooLarge) as error:
            if isinstance(large := error.__cause__ or error, replies.TooLarge):
                raise _logged(ModelError("down", str(large))) from None
            if is_untrusted(error):
                log.warning("The model's certificate is not trusted. %s", UNTRUSTED_FIX)
                raise ModelError("untrusted", "its certificate is not trusted") from None
            raise _logged(ModelError("down", type(error).__name__)) from None
        try:
            return self._api.read(json.loads(text, parse_constant=lambda _: None))
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
            raise _logged(ModelError("down", "the reply was not in the API's format")) from None


def _without_reasoning(text: str) -> str:
    # The opening tag may be in the server's template, and a model may close it twice or never.
    return text.rpartition("</think>")[2].partition("<think>")[0]


def _logged(error: ModelError) -> ModelError:
    log.warning("The model request failed: %s", error)
    return error


def _pause(state: RetryCallState) -> float:
    asked_for = getattr(state.outcome and state.outcome.exception(), "retry_after", None)
    return float(max(asked_for or 0, 0.5 * 2**state.attempt_number * random.uniform(0.5, 1)))


def _default_effort(settings: Settings) -> str | None:
    # These models take tools on Chat Completions only with reasoning switched off.
    if re.match(r"gpt-(6|5\.6)", settings.openai_model):
        return "low" if settings.model_api == "responses" else "none"
    return None


def _classify(error: openai.APIStatusError) -> ModelError:
    status, codes = error.status_code, f"{error.code or ''} {error.type or ''}".strip()
    detail = f"HTTP {status} {codes}".strip()[:100]
    if status == 402 or _QUOTA.search(codes):
        return ModelError("quota", detail)
    if status in (408, 409, 429) or status >= 500:
        wait = error.response.headers.get("retry-after", "")
        return ModelError("down", detail, float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait) else None)
    if status == 413 or re.search(r"context_length_exceeded|exceed_context_size", codes):
        return ModelError("too_long", detail)
    if status == 400 and _OVERFLOW.search(error.message):
        return ModelError("too_long", detail)
    if "content_filter" in codes:
        return ModelError("blocked", detail)
    return ModelError("access" if status in (401, 403, 404) else "bad_request", detail)
