"""Test a tool through the real bot: real Bolt, the real openai client and a real database, on loopback."""

from sayso.testing.bot import APPROVER, ASKER, BYSTANDER, SECOND_APPROVER, Bot
from sayso.testing.model import call

__all__ = ["APPROVER", "ASKER", "BYSTANDER", "SECOND_APPROVER", "Bot", "call"]
