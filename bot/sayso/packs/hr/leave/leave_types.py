"""The closed list of leave types, and what people call them."""

import re
from functools import lru_cache

from sqlalchemy import select

from sayso.domain.errors import ToolError
from sayso.domain.phrase import Phrase
from sayso.packs.hr import names, tables
from sayso.packs.hr.view import View

# The usual types, each with its other names. The first that fits is taken, so "unpaid vacation" is unpaid.
_USUAL = {
    "unpaid": "unpaid(?: vacation| holiday)?|without pay|unbezahlt(?:er urlaub)?|sans solde|无薪假?|事假",
    "sick": "sick(?:ness)?|ill(?:ness)?|medical|krank(?:heit|meldung|enstand)?|(?:arret )?maladie|病假",
    "parental": "parental|[mp]aternity|adoption|elternzeit|mutterschutz|[mp]aternite|陪?产假|育儿假|收养假",
    "bereavement": "bereavement|compassionate|funeral|trauerfall|deuil|丧假",
    "jury duty": "jury(?: duty| service)?|陪审假",
    "vacation": "vacations?|annual|holidays?|pto|paid time off|"
    "(?:erholungs|jahres)?urlaub|conges? payes?|年假|年休假?",
}
# Among a company's own names, these would fit too much: "Paid sabbatical".
_ALSO_VACATION = ("", "paid", "假", "休假", "请假", "带薪假", "conge", "conges")
_UNWELL = (
    "unwell|poorly|flu|fever|migraine|covid|food poisoning|(?:stomach|tummy) bug|a (?:\\w+ )?cold|throwing up"
    "|under the weather|not feeling \\w+|feel(?:ing)? (?:awful|rough|terrible|rotten)|生?病|发烧|感冒|不舒服"
)
_FILLER = re.compile(r"\b(?:leave|days?|time off|off)\b")
_IN_A_NAME = {kind: re.compile(rf"(?<![a-z])(?:{words})(?![a-z])") for kind, words in _USUAL.items()}


def kind_of(view: View, name: str | None) -> str:
    """Which usual type a name in the records is: "Annual Leave 2026" is "vacation". Else the name, folded."""
    folded = names.fold(name or "")
    return _kind(folded, folded in map(names.fold, view.policy.leave_types))


@lru_cache
def _kind(folded: str, is_own: bool) -> str:
    # The policy's "Religious holiday" is a type of its own, and no vacation.
    if is_own and not any(re.fullmatch(words, _bare(folded)) for words in _USUAL.values()):
        return folded
    kind = next((kind for kind, pattern in _IN_A_NAME.items() if pattern.search(folded)), None)
    # Maternity and paternity leave are booked alike, but never draw on each other's balance.
    return kind if kind not in (None, "parental") else folded.removesuffix(" leave")


def among(view: View, name: str | None, types: list[str]) -> list[str]:
    """Those of `types` that leave of this name may draw on."""
    same = [known for known in types if names.fold(known) == names.fold(name or "")]
    return same or [known for known in types if kind_of(view, known) == kind_of(view, name)]


def resolve(view: View, typed: str, held: list[str]) -> str:
    """The type that someone means. `held` are those in which the person has a balance."""
    name = _known(view, typed, held)
    drawn = among(view, name, held)
    if len(drawn) > 1 or (held and not drawn and kind_of(view, name) == "vacation"):
        raise ToolError(Phrase("Which type of leave do you mean: {types}?", types=", ".join(drawn or held)))
    return drawn[0] if drawn else name


def named_in(view: View, text: str) -> list[tuple[str, int, int]]:
    """The type that a message names, as `resolve` takes it, and where. Vacation needs no naming."""
    own = {n: "|".join(map(re.escape, [n, *t.names])) for n, t in view.policy.leave_types.items()}
    usual = {kind: words for kind, words in _USUAL.items() if kind != "vacation"}
    for kind, words in [*own.items(), *usual.items(), ("sick", _UNWELL)]:
        if found := re.search(rf"(?<![a-z])(?:{words})(?![a-z])", text, re.IGNORECASE):
            return [(found[0] if kind == "parental" else kind, *found.span())]
    return []


def is_notice(view: View, name: str) -> bool:
    said = [
        view.policy.leave_types[known].notice for known in among(view, name, list(view.policy.leave_types))
    ]
    return next((notice for notice in said if notice is not None), kind_of(view, name) == "sick")


def _known(view: View, typed: str, held: list[str]) -> str:
    bare = _bare(typed)
    own = {name: [name] for name in held} | {n: [n, *t.names] for n, t in view.policy.leave_types.items()}
    if exact := [name for name in own if names.fold(name) == names.fold(typed)]:
        return exact[0]
    for name, spellings in own.items():
        if bare and bare in map(_bare, spellings):
            return name
    for kind, words in _USUAL.items():
        if re.fullmatch(words, bare) or (kind == "vacation" and bare in _ALSO_VACATION):
            return bare if kind == "parental" else kind
    with_balance = [name for (name,) in view.rows(select(tables.balances.c.type).distinct())]
    imported = select(tables.leave.c.type).where(tables.leave.c.call_id.is_(None)).distinct()
    for name in [*with_balance, *(name for (name,) in view.rows(imported) if name)]:
        if _bare(name) == bare:
            return str(name)
    # The types of other people's leave are not offered, since an export may hold their reasons there.
    choices = list({kind_of(view, name): name for name in [*_USUAL, *with_balance, *own]}.values())
    close = names.closest(bare, [*choices, "vacation"])
    said = '"{typed}" is not a type of leave here. There are: {types}.'
    if close:
        said = '"{typed}" is not a type of leave here. Do you mean {close}? There are: {types}.'
    types = ", ".join(sorted(choices, key=str.casefold))
    raise ToolError(Phrase(said, typed=typed, close=" or ".join(dict.fromkeys(close)), types=types))


def _bare(text: str) -> str:
    return " ".join(_FILLER.sub("", names.fold(text)).split())
