"""When asking again is a new request, and when it is only a repeat."""

import pytest

from core.office import echo
from sayso import ToolError, tool
from sayso.testing import ASKER, call


def scale(replicas):
    return call("scale", service="web", replicas=replicas)


def test_a_change_is_new_once_another_has_run(lite, office):
    lite.model.will(scale(5), scale(0), scale(5), "Done.")
    thread = lite.ask("up, down and up again")
    for _ in range(3):
        lite.click(thread.card, "Approve")
    assert [replicas for *_, replicas in office.ran] == [5, 0, 5]


def test_a_change_is_new_behind_another_of_its_own_step(lite, office):
    lite.model.will(scale(5), [scale(0), scale(5)])
    thread = lite.ask("up, down and up again")
    lite.click(thread.card, "Approve")
    assert len(thread.cards) == 3


def test_a_change_is_not_made_twice_running(lite, office):
    lite.model.will(scale(5), scale(5), echo)
    thread = lite.ask("up")
    lite.click(thread.card, "Approve")
    assert (len(thread.cards), len(office.ran)) == (1, 1)
    assert "web has 5 replicas\nThis was asked already" in thread.answer


def test_a_low_risk_change_is_made_again_only_once_confirmed(lite, office):
    lite.model.will(*(call("bookmark", url=url) for url in "aba"), "Saved.")
    card = lite.ask("save").card
    assert "has already been made once" in card.shown
    assert [url for _, url in office.ran] == ["a", "b"]
    lite.click(card, "Confirm", by=ASKER)
    assert [url for _, url in office.ran] == ["a", "b", "a"]


@pytest.mark.parametrize("ending", ["Reject", "Withdraw", "unknown"])
def test_a_call_that_was_stopped_or_is_in_doubt_blocks_its_repeat_whatever_changes(lite, office, ending):
    lite.model.will(scale(5), call("refund", amount=1), scale(5), "No.")
    thread = lite.ask("up")
    office.trouble = OSError()
    if ending == "Withdraw":
        lite.click(thread.card, ending, by=ASKER)
    else:
        lite.click(thread.card, "Approve" if ending == "unknown" else ending)
    if ending == "Reject":
        lite.submit()
    assert (len(thread.cards), thread.answer) == (1, "No.")


def test_a_failure_blocks_only_until_something_else_has_changed(start_on_sqlite):
    locks, tries = ["held"], []

    @tool(risk="low")
    def deploy() -> str:
        """Deploy."""
        tries.append(bool(locks))
        if locks:
            raise ToolError("It is locked.")
        return "deployed"

    @tool(risk="low")
    def unlock() -> None:
        """Unlock."""
        locks.clear()

    bot = start_on_sqlite([deploy, unlock])
    bot.model.will(call("deploy"), call("deploy"), call("unlock"), call("deploy"), echo)
    assert bot.ask("deploy").answer.endswith("Done. deployed")
    assert tries == [True, False]


def test_an_edited_request_blocks_its_new_values_and_not_its_old_ones(lite):
    lite.model.will(scale(3), scale(3), scale(5), echo)
    lite.click(lite.ask("3").card, "Edit", by=ASKER)
    lite.submit({"replicas": "5"}, by=ASKER)
    assert "2 → 3" in lite.ask("3").card.shown
    assert "Not asked again" in lite.ask("5").answer
