"""The tools for questions about policy: to the handbook, and then to HR. They reach into the core."""

from typing import Annotated

from pydantic import Field

from sayso import wording
from sayso.domain.errors import ToolError
from sayso.domain.passages import Passage
from sayso.toolkit.base import Tool
from sayso.toolkit.context import Context
from sayso.toolkit.tool import tool


@tool(
    risk="read",
    needs="handbook",
    examples=["do I get {query}", "what is the policy on {query}"],
)
async def search_handbook(
    ctx: Context,
    query: Annotated[str, Field(description="Keywords and synonyms in the handbook's language")],
) -> str:
    """Any question on company policy, rules, benefits, expenses, payday or how much leave staff get."""
    found = await ctx._handbook.search(query, ctx.user)
    ctx._extras.passages = found
    if found:
        return "\n\n".join(map(_shown, found))
    return wording.for_model()("handbook.nothing", languages=await ctx._handbook.languages())


def _shown(passage: Passage) -> str:
    place = " > ".join(filter(None, (passage.page, passage.heading)))
    return f"[{place}]{f' (only for {passage.country})' if passage.country else ''}\n{passage.text}"


@tool(
    risk="high",
    approvers="hr",
    private=True,
    remind="1d",
    examples=["ask HR: {question}", "问人事：{question}"],
)
def ask_hr(question: Annotated[str, Field(min_length=1, max_length=2500)]) -> None:
    """Send a question or a request to a person in HR. Only if the asker wants that, or no tool serves."""
    raise ToolError("A question ends with its reply, and is never run.")


@tool(
    risk="read",
    allow="hr",
    private=True,
    needs="handbook",
    examples=["what could the handbook not answer", "手册没能回答哪些问题"],
)
async def list_unanswered_questions(ctx: Context) -> str:
    """The questions that the handbook failed to answer, without names."""
    rows = await ctx._handbook.unanswered()
    lines = [f"- {question} ({month}, asked {times}×)" for month, question, times in rows[:12]]
    if len(rows) > len(lines):
        ctx.attach("unanswered.csv", [("month", "question", "times"), *rows])
        lines.append(f"...and {len(rows) - len(lines)} more. All have been sent by DM, as unanswered.csv.")
    return "\n".join(lines) or "No question has gone unanswered."


# Five passages of 1,500 characters, with their headings.
search_handbook.result_characters = 10_000
search_handbook.quotes_others = list_unanswered_questions.quotes_others = True
ask_hr.wants_reply = True

TOOLS: list[Tool] = [search_handbook, ask_hr, list_unanswered_questions]
