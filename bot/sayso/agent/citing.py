"""Ending an answer that rests on the handbook: with its sources, or by saying that the book is silent."""

import re
from dataclasses import dataclass

from sayso import markdown
from sayso.agent import names
from sayso.agent.language import is_question, language_of
from sayso.domain.passages import Passage
from sayso.domain.records import Call
from sayso.wording import Words

# The first is what the model is told to reply if nothing was found. The rest are its own words for that.
_SILENT = re.compile(
    r"NOT[_ ]IN[_ ]HANDBOOK"
    r"|(?:handbook|passages?|polic(?:y|ies)|results?|information|documents?|text)\b[^.]{0,40}?"
    r"\b(?:does|do|did)(?: not|n['’]t) (?:\w+ly )?"
    r"(?:say|mention|cover|address|specify|contain|include|provide|answer)"
    r"|(?:^|\b(?:I|we)(?:'m| am| was)? )(?:(?:could|did)(?: not|n['’]t)|cannot|can['’]t|unable to) find\b"
    r"|\bno (?:\w+ )?(?:mention|information)\b|\bnot (?:\w+ly )?(?:mentioned|specified|in the handbook)\b"
    r"|^they do(?: not|n['’]t) cover\b"
    r"|\bnot (?:addressed|covered (?:in|by) (?:the|these) (?:passages|handbook))"
    r"|(?:没有?|未)能?(?:明确)?(?:提到|提及|找到|说明)|找不到",
    re.IGNORECASE,
)
_SMALL_TALK = re.compile(
    r"\b(?:(?:how|who|what) (?:are|can) you|can you help)\b|你好吗|你是谁|你能做什么", re.IGNORECASE
)
_DENIAL = re.compile(r"\b(?:no|not|cannot)\b|n['’]t\b|没有", re.IGNORECASE)
_TERMS = re.compile(r"\d[\d,.]*\d|\d|[a-z]{4,}|(?=([一-鿿]{2}))")
# Of an answer's own words, less than this share in the passages means that it comes from elsewhere.
_GROUNDED = 0.4
_SOURCES = 3
_QUESTION_CHARACTERS = 250


@dataclass(frozen=True)
class Ending:
    text: str
    is_unanswered: bool = False


def passages_of(calls: list[Call]) -> list[Passage] | None:
    """None if the handbook was not searched."""
    searches = [call.passages for call in calls if call.passages is not None]
    return list(dict.fromkeys(passage for found in searches for passage in found)) if searches else None


def ending(
    say: Words, answer: str, request: str, calls: list[Call], offered: list[str], *, checks: bool
) -> Ending:
    if (passages := passages_of(calls)) is None:
        return Ending(answer)
    is_alone = all(call.passages is not None or call.repeat or call.state == "refused" for call in calls)
    book = " ".join(" ".join(f"{p.page} {p.heading} {p.text}" for p in passages).casefold().split())
    denial = _SILENT.search(answer if "HANDBOOK" in answer else _opening(answer))
    # "The travel policy does not cover alcohol" may be just what the book says.
    is_silent = not passages or bool(denial and denial[0].casefold()[-14:] not in book)
    others = " ".join(call.result or "" for call in calls if call.passages is None)
    # Words prove nothing across languages. Figures are checked in any case.
    is_comparable = any(passage.language == language_of(answer) for passage in passages)
    if is_silent or (checks and is_comparable and not _is_grounded(answer, request, f"{book} {others}")):
        has_asked = any(call.stored_snapshot and call.snapshot.wants_reply for call in calls)
        offer = "" if has_asked else say("handbook.offer" if "ask_hr" in offered else "handbook.no_offer")
        # What stands beside the admission is general advice, unless another tool has given it a source.
        kept = "" if is_alone or not is_silent else answer.replace("NOT_IN_HANDBOOK", "")
        return Ending(f"{kept}\n\n{say('handbook.silent')} {offer}".strip(), is_unanswered=True)
    sources = dict.fromkeys(_source(say, passage) for passage in _drawn_on(answer, passages))
    return Ending("\n\n".join([answer, *sources]))


def should_have_searched(request: str, answer: str) -> bool:
    """Whether an answer for which no tool was called may be general advice in the place of policy."""
    is_asking_back = answer.rstrip().endswith(("?", "？")) and len(answer) < 200
    return is_question(request) and not _SMALL_TALK.search(request) and not is_asking_back


def without_names(question: str, known: list[str]) -> str:
    """For HR's list. Only the first paragraph, since what was attached comes after it."""
    text = " ".join(question.strip().partition("\n\n")[0].split())
    for name in sorted({*names.find(text), *known}, key=len, reverse=True):
        text = re.sub(rf"(?<![a-z]){re.escape(name)}(?![a-z])", "…", text, flags=re.IGNORECASE)
    return re.sub(r"\S+@\S+", "…", text)[:_QUESTION_CHARACTERS]


def _opening(answer: str) -> str:
    return " ".join(re.split(r"(?<=[.!?。！？])\s*", answer, maxsplit=1)[:1])


def _terms(text: str) -> set[str]:
    """Figures, the starts of longer words, and pairs of Chinese characters."""
    return {found[1] or found[0].replace(",", "")[:5] for found in _TERMS.finditer(text.casefold())}


def _is_grounded(answer: str, request: str, sources: str) -> bool:
    said, known = _terms(answer) - _terms("according handbook company policy"), _terms(sources)
    if _denies_the_unnamed(_opening(answer), _terms(request), known):
        return False
    # A short answer is mostly the question's words, so those must then be in the book.
    own = said if len(said - _terms(request)) < 4 else said - _terms(request)
    return len(own & known) >= _GROUNDED * len(own)


def _denies_the_unnamed(sentence: str, asked: set[str], known: set[str]) -> bool:
    """As in "there is no gym allowance", of a book that names none: that passes its silence off as a rule."""
    said = _terms(sentence)
    # With a figure from the book, it is more likely a rule in the asker's own words.
    if not _DENIAL.search(sentence) or any(term[0].isdigit() for term in (said & known) - asked):
        return False
    return len((said & asked) - known) > len(said & asked & known)


def _drawn_on(answer: str, passages: list[Passage]) -> list[Passage]:
    """The few that together explain the most of the answer. A rare word or a figure counts for more."""
    terms = {passage: _terms(f"{passage.heading} {passage.text}") for passage in passages}
    left, chosen = _terms(answer), list[Passage]()

    def weight(passage: Passage) -> float:
        shared = left & terms[passage]
        return sum((2 if t[0].isdigit() else 1) / sum(t in other for other in terms.values()) for t in shared)

    while len(chosen) < _SOURCES and weight(best := max(passages, key=weight)) >= (3 if chosen else 0.01):
        chosen.append(best)
        left -= terms[best]
    return chosen or passages[:2]


def _source(say: Words, passage: Passage) -> str:
    place = markdown.literal(" › ".join(filter(None, (passage.page, passage.heading))))
    place += f" ({passage.country})" if passage.country else ""
    return f"{say('handbook.source', place=place, date=passage.date)} {passage.link or ''}".strip()
