import json
import os
from pathlib import Path

import pytest

from command_line import sayso
from mcp_server import Tickets, listed

OWN = '''
from typing import Annotated
from pydantic import Field
from sayso import tool

@tool(risk="high")
def scale(service: str, n: Annotated[int, Field(description="How many")] = 1) -> None:
    """Set how many copies of a service run."""

@tool(risk="high")
def resize(service: str) -> None:
    """Set how many copies of the service run."""

@tool(risk="read")
def mystery(q: str) -> None:
    pass
'''
POLICY = """
[roles]
oncall = ["UADA"]
[tools.scale]
approvers = "oncall"
quorum = 2
expires = "4h"
escalate = { after = "90m", to = "approvers" }
"""


@pytest.fixture
def own():
    Path("own").mkdir()
    Path("own/services.py").write_text(OWN)
    Path("sayso.toml").write_text(POLICY)
    os.environ["SAYSO_TOOLS"] = "own"


def test_the_built_in_tools_give_no_warning_and_no_database_is_made():
    assert sayso("tools").endswith(" tools, 0 warnings.\n")
    assert list(Path().iterdir()) == []


def test_the_policy_in_force_is_shown(own):
    assert (
        "scale(service: string, n?: integer)\n"
        "    Set how many copies of a service run.\n"
        "    high risk; 2 approvals from oncall; expires after 4h; escalates to approvers after 90m\n"
    ) in sayso("tools")
    assert '"description": "How many"' in sayso("tools", "scale")
    (scale,) = json.loads(sayso("tools", "scale", "--json"))["tools"]
    assert (scale["policy"]["quorum"], scale["parameters"]["required"]) == (2, ["service"])
    assert "Did you mean scale?" in sayso("tools", "scael", status=1)


def test_what_would_confuse_a_model_is_warned_of(own):
    missing, bare, alike = json.loads(sayso("tools", "--json"))["warnings"]
    assert missing.startswith("mystery has no description")
    assert bare.startswith("mystery does not describe q.")
    assert alike.startswith("resize and scale are described alike")

    Path("sayso.toml").write_text("tools.resize.enabled = false\ntools.mystery.enabled = false")
    printed = sayso("tools")
    assert printed.count("disabled in the policy file") == 2
    assert "0 warnings" in printed


def test_mcp_tools_are_listed_and_a_server_that_is_down_is_a_warning():
    with Tickets() as tickets:
        tickets.tools += [listed("a.b"), listed("loud", "[red]Look\x1b[2J")]
        Path("sayso.toml").write_text(tickets.policy + '[mcp.gone]\ncommand = ["./no-such-program"]')
        printed = sayso("tools")
    assert "tickets__search(text: string)\n    Find tickets by their words.\n    read; external" in printed
    assert "[red]Look\\u001b[2J" in printed
    for warning in (
        "mcp.gone is down",
        "mcp.tickets skips 'a.b'",
        "mcp.tickets has 2 tools with undescribed",
    ):
        assert warning in printed
