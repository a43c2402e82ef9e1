"""Questions on policy: telling one, and answering it with a section of the handbook."""

import re

from sayso.demo.matcher.terms import terms

_QUESTION = re.compile(r"\b(?:how|what|when|where|who|can|may|do|does|is|are|will)\b|[?？]", re.IGNORECASE)
_TOPIC = re.compile(
    r"\b(?:polic(?:y|ies)|handbook|allowed|entitled|benefits?|carr(?:y|ied)\b.{0,20}\bover|roll over|pay ?day"
    r"|(?:get|we|salaries) paid|expenses?|receipts?|parental|[mp]aternity|remote(?:ly)?|from home|abroad|wfh"
    r"|notice|doctor|learning|training|harassment|annual leave|sick leave|pension|dress code)\b",
    re.IGNORECASE,
)
_PASSAGE = re.compile(r"(?m)^\[(.*)\].*\n")


def is_about_policy(request: str) -> bool:
    return bool(_TOPIC.search(request) and (_QUESTION.search(request) or len(request.split()) <= 3))


def is_result(result: str) -> bool:
    return result.endswith("NOT_IN_HANDBOOK") or "\n\nThe question: " in result


def quote(question: str, result: str) -> str:
    """The one section that shares most with the question. Short sections come joined in one passage."""
    asked = terms(re.sub(r"(?i)pay day|(?:get|we) paid", "payday", question))
    _, *found = _PASSAGE.split(result.rpartition("\n\n")[0])
    sections = []
    for place, passage in zip(found[::2], found[1::2], strict=True):
        for part in passage.strip().split("\n\n"):
            heading, _, text = part.partition("\n")
            is_heading = bool(text) and len(heading) < 60 and not heading.endswith(".")
            sections.append((heading, text) if is_heading else (place.rpartition(" > ")[2], part))

    def fit(section: tuple[str, str]) -> int:
        return 2 * len(asked & terms(section[0])) + len(asked & terms(section[1]))

    best = max(sections, key=fit, default=None)
    # One stray word in the text, of a question that has several, is no answer.
    if best is None or fit(best) < min(2, len(asked)):
        return "NOT_IN_HANDBOOK"
    return f"**{best[0]}.** {' '.join(best[1].split())}"
