"""A client of the API, for a bot of the test kit."""

import itertools
from dataclasses import dataclass

import aiohttp

POLICY = """
[clients.ci]
token = "ci-token"
actions = ["deploy", "scale", "rotate"]
[clients.other]
token = "other-token"
actions = []
[actions.deploy]
channel = "CGENERAL"
[actions.scale]
channel = "CGENERAL"
schema = { type = "object", properties = { replicas = { type = "integer", maximum = 9 } } }
[actions.rotate]
private = true
quorum = 2
"""
CLAIM = "c" * 32
_keys = itertools.count()


@dataclass
class Answer:
    status: int
    body: dict
    kind: str


class Api:
    def __init__(self, bot):
        self.bot = bot

    async def send(self, method, path="", token="ci-token", key=None, **request):
        headers = {"Authorization": f"Bearer {token}"} | ({"Idempotency-Key": key} if key else {})
        url = f"http://127.0.0.1:{self.bot.app.ports['PORT']}/api/v1/requests{path}"
        async with aiohttp.request(method, url, headers=headers, **request) as response:
            return Answer(response.status, await response.json(content_type=None), response.content_type)

    def __call__(self, *arguments, **request):
        answer = self.bot.run(self.send(*arguments, **request))
        self.bot.settle()
        return answer

    def ask(self, action="deploy", **body):
        answer = self("POST", key=f"key-{next(_keys)}", json={"action": action, "arguments": {}, **body})
        assert answer.status == 201, answer
        return answer.body["id"]

    def state(self, id):
        return self("GET", f"/{id}").body["state"]

    def claim(self, id, claim_id=CLAIM):
        return self("POST", f"/{id}/claim", json={"claim_id": claim_id})

    def report(self, id, state="done", claim_id=CLAIM, **more):
        return self("POST", f"/{id}/outcome", json={"claim_id": claim_id, "state": state, **more})

    @property
    def card(self):
        return [m for m in self.bot.slack.messages if m.channel == "CGENERAL" and len(m.blocks) > 1][-1]
