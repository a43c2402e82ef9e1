"""Which language a request is in, and whether it is a question."""

import re

_QUESTION = re.compile(
    r"\?(?!\w)|[？吗呢谁几哪啥]|多少|什么|怎么|([一-鿿])[不没]\1"
    r"|(?:^|[,.!] |\bbut )(?:wh|how|(?:is|are|does|do|can|will|may|am) )",
    re.IGNORECASE,
)


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text))


def language_of(text: str) -> str:
    """Anything but Chinese counts as English."""
    # By its first paragraph, since what is attached to a request comes after that.
    text = re.sub(r"<[^>]*>", "", text.strip().partition("\n\n")[0])
    # Japanese shares the characters, but has kana among them.
    if re.search(r"[\u3041-\u3096\u30a1-\u30fa]", text):
        return "en"
    # A Chinese name in an English sentence does not make it Chinese.
    return (
        "zh" if len(re.findall(r"[\u4e00-\u9fff]", text)) > len(re.findall(r"[A-Za-z]+", text)) + 1 else "en"
    )
