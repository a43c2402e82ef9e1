"""The API's clients in a chaos run, and the verdict on what they were told."""

import asyncio
import time
from dataclasses import dataclass, field

import aiohttp

from faults.processes import until
from sayso.testing.bot import APPROVER

POLICY = """
[clients.ci]
token = "ci-token"
actions = ["deploy"]
[actions.deploy]
channel = "CDEPLOYS"
"""
_REQUESTS_PER_DEPLOY = 10


@dataclass
class Deploy:
    number: int
    approved_at: float = float("inf")
    grants: list = field(default_factory=list)
    """When each came, and its arguments."""


class Programs:
    """Two claimants race for each deploy. Every try goes to any process, and a doubtful one is repeated."""

    def __init__(self, slack, crowd, ports, rng):
        self._slack, self._crowd, self._ports, self._rng = slack, crowd, ports, rng
        self.deploys = [Deploy(number) for number in range(0, len(crowd.requests), _REQUESTS_PER_DEPLOY)]
        self.resent = 0
        slack.add_channel("CDEPLOYS", "deploys", crowd.everyone)

    async def work(self):
        async with asyncio.TaskGroup() as tasks:
            for deploy in self.deploys:
                await until(lambda deploy=deploy: self._crowd.sent >= deploy.number)
                tasks.create_task(self._deploy(deploy))

    async def _deploy(self, deploy):
        body = {"action": "deploy", "arguments": {"build": deploy.number}}
        _, asked = await self._post("", body, key=str(deploy.number))
        claims = asyncio.gather(*(self._claim(deploy, asked["id"], letter * 32) for letter in "ab"))
        while not claims.done():
            card = next((card for card in self._cards(deploy) if "Approve" in card.buttons), None)
            if card:
                deploy.approved_at = min(deploy.approved_at, time.time())
                click = self._slack.click_payload(APPROVER, card, "Approve")
                await self._crowd.insist(self._slack.interact, click)
            await asyncio.wait([claims], timeout=15 if card else 0.25)
        claims.result()

    async def _claim(self, deploy, id, claim_id):
        while True:
            status, answer = await self._post(f"/{id}/claim", {"claim_id": claim_id})
            if status == 200:
                deploy.grants.append((time.time(), answer["arguments"]))
                await self._post(f"/{id}/outcome", {"claim_id": claim_id, "state": "done"})
            if answer["state"] not in ("pending", "approved"):
                return
            await asyncio.sleep(0.25)

    async def _post(self, path, body, key=""):
        headers = {"Authorization": "Bearer ci-token", "Idempotency-Key": key}
        while True:
            if ports := self._ports():
                url = f"http://127.0.0.1:{self._rng.choice(ports)}/api/v1/requests{path}"
                try:
                    async with (
                        asyncio.timeout(2),
                        aiohttp.request("POST", url, json=body, headers=headers) as response,
                    ):
                        if response.status not in (429, 503):
                            assert response.status in (200, 201, 409), await response.text()
                            return response.status, await response.json(content_type=None)
                except (aiohttp.ClientError, TimeoutError):
                    pass
                self.resent += 1
            await asyncio.sleep(0.25)

    def _cards(self, deploy):
        return [
            message
            for message in self._slack.timeline("CDEPLOYS", None)
            if any(b["fields"][1]["text"] == str(deploy.number) for b in message.blocks if "fields" in b)
        ]

    def judge(self):
        for deploy in self.deploys:
            cards = self._cards(deploy)
            promises = {
                f"granted {len(deploy.grants)} times": len(deploy.grants) == 1,
                "granted without approval": all(at > deploy.approved_at for at, _ in deploy.grants),
                "granted other arguments": all(got == {"build": deploy.number} for _, got in deploy.grants),
                f"{len(cards)} cards": len(cards) == 1,
                "its outcome is not shown": all("*Done:*" in card.text for card in cards),
            }
            yield from (f"deploy {deploy.number}: {fault}" for fault, holds in promises.items() if not holds)
