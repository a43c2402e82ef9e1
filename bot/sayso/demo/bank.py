"""A fictional bank, and the demo's own tool that pays through it.

Its books are files, outside the bot and its database, so they show what a crash did and did not do.
"""

import asyncio
from pathlib import Path

from sayso import Change, Context, tool
from sayso.toolkit.base import Tool

_AMOUNT, _RAISED = "£1,200", "£4,800"
# Time enough for a visitor to read a line and crash the bot.
_CONFIRM_SECONDS = 120


class Bank:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def amount(self, invoice: int) -> str:
        return _RAISED if (self._folder / f"{invoice}.raised").exists() else _AMOUNT

    def raise_amount(self, invoice: int) -> None:
        (self._folder / f"{invoice}.raised").touch()

    def pay(self, invoice: int) -> None:
        with (self._folder / f"{invoice}.paid").open("a", encoding="utf-8") as payments:
            payments.write(f"{self.amount(invoice)}\n")

    def payments(self, invoice: int) -> int:
        paid = self._folder / f"{invoice}.paid"
        return len(paid.read_text(encoding="utf-8").splitlines()) if paid.exists() else 0

    def as_tool(self) -> Tool:
        @tool(risk="high", timeout="5m", examples=["pay invoice {invoice}"])
        async def pay_sample_invoice(ctx: Context, invoice: int) -> str:
            """Pay a supplier's invoice, through a fictional bank that is slow to confirm."""
            self.pay(invoice)
            ctx.progress("The money has left. Waiting for the bank to confirm.")
            await asyncio.sleep(_CONFIRM_SECONDS)
            return f"Paid {self.amount(invoice)} for invoice {invoice}."

        @pay_sample_invoice.preview
        def _(invoice: int) -> list[Change]:
            return [Change("Pays Harbour Print", after=self.amount(invoice))]

        return pay_sample_invoice
