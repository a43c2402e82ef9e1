"""The words of a text that say what it is about, cut down so that "carrying" meets "carry"."""

import re

_COMMON = frozenset(
    """
    a about am an and any are as at be can company could do does for from get handbook has have how i if in
    is it many me much my name of on or our policy say should that the there to us was we what when where
    which who why will with would you your
    """.split()  # noqa: SIM905
)
_SAME = {
    **dict.fromkeys(("vacation", "holiday", "holidays", "pto"), "leave"),
    **dict.fromkeys(("maternity", "paternity", "baby"), "parental"),
    **dict.fromkeys(("home", "wfh", "abroad"), "remote"),
    **dict.fromkeys(("resign", "quit"), "notice"),
    "roll": "carry",
    "ill": "sick",
    "training": "learning",
}


def terms(text: str) -> set[str]:
    words = re.findall(r"[a-z]{2,}|[一-鿿]", text.casefold())
    # Five letters keep "leave" apart from "leaving".
    return {re.sub(r"(?<=...)(ness|s)$", "", _SAME.get(w, w))[:5] for w in words if w not in _COMMON}
