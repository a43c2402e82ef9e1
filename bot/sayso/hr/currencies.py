"""Which currencies a message names beside a number."""

import re

_DOLLARS = {"$", "USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN", "TWD"}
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


def named_in(text: str) -> set[str]:
    found: set[str] = set()
    for words, codes in _WORDS.items():
        # Only a sign or a code stands before a number. There, "Pound" and "Yen" are people's names.
        before = re.search(rf"(?=[^a-z]|[a-z]{{3}} ?\d)(?!yen)(?:{words}) ?\d", text, re.IGNORECASE)
        if before or re.search(rf"\d ?[km万]? ?(?:us )?(?:{words})(?![a-z])", text, re.IGNORECASE):
            found |= codes
    return found
