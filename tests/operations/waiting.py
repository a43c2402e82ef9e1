"""A request that waits for approval, and the proof that a copy of its database can finish it."""

from sayso import tool
from sayso.store import audit
from sayso.testing import call


def scaler():
    """A risky tool, and the list of what it has done."""
    done = []

    @tool(risk="high")
    def scale(service: str, replicas: int) -> str:
        """Set how many copies of a service run."""
        done.append((service, replicas))
        return "scaled"

    return scale, done


def leave_waiting(bot):
    bot.model.will(call("scale", service="网关", replicas=3))
    return bot.ask("scale the gateway to 3")


def verdict(bot):
    with bot.db.reading() as tx:
        return audit.verify(tx.conn)


def assert_resumes(bot, url, thread, done):
    """Restart on the database at `url`, approve the waiting request, and then make a new one."""
    before = verdict(bot)
    bot.restart(settings={"DATABASE_URL": url})
    assert verdict(bot) == before

    bot.model.will("It runs 3 now.", "Hello.")
    bot.click(thread.card, "Approve")

    assert done == [("网关", 3)]
    assert thread.answers == ["It runs 3 now."]
    assert "Done" in thread.card.shown
    assert bot.ask("hello").answer == "Hello."
    after = verdict(bot)
    assert after.fault is None
    assert after.rows > before.rows > 0
