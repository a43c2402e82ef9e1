"""Which currencies a message names beside a number."""

import re

_DOLLARS = {"$", "USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN", "TWD"}
_NUMBER = r"\d[\d,.]{0,20}"
# Each way to write one, with all that it may mean.
_WORDS = {
    r"\$|dollars?|bucks": _DOLLARS,
    r"美元|美金": {"$", "USD"},
    r"£|pounds?|quid|英镑": {"GBP"},
    r"€|euros?|欧元": {"EUR"},
    r"[¥￥]": {"¥", "CNY", "JPY"},
    r"yuan|rmb|人民币|元": {"¥", "CNY"},
    r"yen|日元": {"¥", "JPY"},
    r"₹|rupees?": {"INR"},
    r"francs?": {"CHF"},
    **{code: {code, "$"} for code in sorted(_DOLLARS - {"$"})},
    **{code: {code, "¥"} for code in ("CNY", "JPY")},
    **{
        code: {code} for code in ("GBP", "EUR", "CHF", "INR", "SEK", "NOK", "DKK", "PLN", "CZK", "BRL", "ZAR")
    },
}


def named_in(text: str, amount: float | None = None) -> set[str]:
    """Those beside `amount`, if any are. Else those beside any number."""
    beside: list[tuple[str, set[str]]] = []
    for words, codes in _WORDS.items():
        # Only a sign or a code stands before a number. There, "Pound" and "Yen" are people's names.
        before = rf"(?=[^a-z]|[a-z]{{3}} ?\d)(?!yen)(?:{words}) ?({_NUMBER})"
        after = rf"({_NUMBER}) ?[km万]? ?(?:us )?(?:{words})(?![a-z])"
        beside += [(a or b, codes) for a, b in re.findall(f"{before}|{after}", text, re.IGNORECASE)]
    same = [codes for number, codes in beside if amount and _digits(number) == _digits(f"{amount:.2f}")]
    return set().union(*same or [codes for _, codes in beside])


def _digits(number: str) -> str:
    """The same for 90k and 90,000.00."""
    return re.sub(r"\D", "", number).rstrip("0")
