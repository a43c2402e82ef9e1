"""Whether a run did what its case expects."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from sayso.evals.cases import ANY_READ, Case, Expected, pattern

NO_CALL = "(no call)"


@dataclass(frozen=True)
class Made:
    """A call that the model asked for."""

    tool: str
    arguments: dict[str, Any]
    """As the model wrote them."""
    validated: dict[str, Any]
    """With defaults, and a subject's id for their name."""
    defaults: dict[str, Any]
    is_change: bool
    """It passed the gate as a change: outside an eval it would have run, or gone to an approver."""
    result: str | None


@dataclass(frozen=True)
class Outcome:
    calls: list[Made]
    waits: bool
    answer: str
    failure: dict[str, str] | None
    """The cause and detail, if Sayso had to give up."""
    model_calls: int
    input_tokens: int
    output_tokens: int
    seconds: float
    doubts: list[str] = field(default_factory=list)
    """What the check found no source for, in any of the model's answers."""


@dataclass(frozen=True)
class Result:
    case: Case
    outcome: Outcome
    call_faults: list[str]
    ending_faults: list[str]
    confused: list[tuple[str, str]] = field(default_factory=list)
    """The tool that was expected, and the one that was called."""

    @property
    def faults(self) -> list[str]:
        return [*self.call_faults, *self.ending_faults]


def score(case: Case, outcome: Outcome) -> Result:
    missing, extra = _pair(case.calls, outcome.calls)
    tolerated = {*case.may_call, *(name for expected in case.calls for name in expected.tool)}
    tolerated |= {made.tool for made in extra if ANY_READ in case.may_call}
    # A second try at a read costs only time. A change that nobody asked for is never tolerated.
    wrong = [made for made in extra if made.is_change or made.tool not in tolerated]
    faults = []
    for expected in missing:
        tried = [_written(made.tool, made.arguments) for made in extra if made.tool in expected.tool]
        instead = f", got {tried[0]}" if tried else ""
        faults.append(f"expected {_written(' or '.join(expected.tool), expected.arguments)}{instead}")
    untried = {name for expected in missing for name in expected.tool}
    faults += [f"unexpected {_written(m.tool, m.arguments)}" for m in wrong if m.tool not in untried]

    skipped = [e.tool[0] for e in missing if not any(made.tool in e.tool for made in outcome.calls)]
    others = list(dict.fromkeys(made.tool for made in wrong if made.tool not in tolerated))
    confused = [(a, b) for a in skipped or [NO_CALL] for b in others or [NO_CALL] if a != b]
    return Result(case, outcome, faults, _ending_faults(case, outcome), list(dict.fromkeys(confused)))


def _pair(expected: list[Expected], calls: list[Made]) -> tuple[list[Expected], list[Made]]:
    """What is left on each side when as many as can be are paired, one call to one expectation."""
    taken: dict[int, int] = {}

    def place(wanted: int, seen: set[int]) -> bool:
        # Changes first, so that a refused try is what is left over, and not its retry.
        for at in sorted(range(len(calls)), key=lambda at: not calls[at].is_change):
            if at not in seen and _fits(expected[wanted], calls[at]):
                seen.add(at)
                if at not in taken or place(taken[at], seen):
                    taken[at] = wanted
                    return True
        return False

    missing = [one for wanted, one in enumerate(expected) if not place(wanted, set())]
    return missing, [made for at, made in enumerate(calls) if at not in taken]


def _fits(expected: Expected, made: Made) -> bool:
    if made.tool not in expected.tool or expected.arguments is None:
        return made.tool in expected.tool
    given = {
        name for name, value in made.arguments.items() if value not in (None, "", made.defaults.get(name))
    }
    if made.is_change and given - expected.arguments.keys():
        return False
    return all(
        _equal(wanted, made.arguments.get(name, made.defaults.get(name)))
        or (name in made.validated and _equal(wanted, made.validated[name]))
        for name, wanted in expected.arguments.items()
    )


def _equal(wanted: Any, value: Any) -> bool:
    if not isinstance(wanted, str):
        return bool(wanted == value)
    text = "" if value is None else str(value).strip()
    regex = pattern(wanted)
    return bool(regex.search(text)) if regex else wanted.casefold() == text.casefold()


def _ending_faults(case: Case, outcome: Outcome) -> list[str]:
    if outcome.failure:
        return [f"Sayso gave up: {outcome.failure['detail']}"]
    if case.waits != outcome.waits:
        return ["no card was posted" if case.waits else "it ended at a card, with no answer"]
    return [
        *(f"the answer lacks {fact}" for fact in case.facts if not _holds(outcome.answer, fact)),
        *(f"the answer holds {fact}" for fact in case.never if _holds(outcome.answer, fact)),
    ]


def _holds(answer: str, fact: str) -> bool:
    # Emphasis may fall anywhere in a fact, and 19 must not be found in 2019 or 19.5.
    before = r"(?<!\d)(?<!\d[.,])" if fact[0].isdigit() else ""
    after = r"(?![.,]?\d)" if fact[-1].isdigit() else ""
    regex = pattern(fact) or re.compile(before + re.escape(fact) + after, re.IGNORECASE)
    return bool(regex.search(answer.replace("**", "")))


def _written(tool: str, arguments: dict[str, Any] | None) -> str:
    return f"{tool} {json.dumps(arguments, ensure_ascii=False, default=str)}" if arguments else tool
