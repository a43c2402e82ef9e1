"""What Sayso says when the model cannot speak for it, in English or Chinese."""

import re

from sayso.domain import limits
from sayso.domain.records import Call

_DOCTOR = (
    "Whoever runs Sayso can find the cause with `sayso doctor`.",
    "管理员可以运行 `sayso doctor` 查找原因。",
)
_PHRASES = {
    "down": (
        "I can't reach the language model right now. Please ask again in a few minutes.",
        "我暂时连不上语言模型，请过几分钟再问一次。",
    ),
    "quota": (
        "The language model's account is out of credit. Whoever runs Sayso needs to top it up.",
        "语言模型的账户额度已用完，需要管理员充值。",
    ),
    "access": (
        f"The language model refused my key or does not know the model's name. {_DOCTOR[0]}",
        f"语言模型不接受当前的密钥或模型名称。{_DOCTOR[1]}",
    ),
    "bad_request": (
        f"The language model refused my request. {_DOCTOR[0]}",
        f"语言模型拒绝了我的请求。{_DOCTOR[1]}",
    ),
    "too_long": (
        "This is more than the language model can read at once. Please ask for less, in a new thread.",
        "内容超出了语言模型一次能读的长度，请在新的消息串里分开问。",
    ),
    "blocked": ("The language model's content filter blocked this.", "语言模型的内容过滤器拦截了这次请求。"),
    "unusable": (
        "The language model gave no usable answer. Please ask again, perhaps in other words.",
        "语言模型没有给出可用的回答，请换个说法再问一次。",
    ),
    "cut": ("_(The model's answer was cut short here.)_", "_（模型的回答在这里被截断了。）_"),
    "steps": (
        f"I stopped after {limits.STEPS_PER_RUN} steps with no answer. Please ask for one thing at a time.",
        f"我用了 {limits.STEPS_PER_RUN} 步仍未得到答案，已停止。请一次只问一件事。",
    ),
    "circles": (
        "I was repeating the same step, so I stopped. Please ask for one thing at a time.",
        "我在重复同一个步骤，已停止。请一次只问一件事。",
    ),
    "slack": (
        "Slack is not answering my look-ups, so I could not work on this. Please ask again.",
        "Slack 没有响应我的查询，我无法处理这条消息，请再问一次。",
    ),
    "fault": (
        "Something went wrong on my side. Whoever runs Sayso can find it in the logs.",
        "我这边出错了，管理员可以在日志里查到原因。",
    ),
}
_OUTCOMES = {
    "done": ("done", "已完成"),
    "failed": ("failed; nothing was changed", "失败，未做更改"),
    "unknown": ("outcome unknown", "结果未知"),
    "rejected": ("rejected", "已被拒绝"),
    "expired": ("expired", "已过期"),
    "withdrawn": ("withdrawn", "已撤回"),
    "refused": ("not run", "未执行"),
}


def phrase(name: str, request: str) -> str:
    return _PHRASES[name][is_chinese(request)]


def outcomes(calls: list[Call], request: str) -> str:
    """What became of a run's changes, from the rows."""
    lines = []
    for call in calls:
        if call.is_change and call.state in _OUTCOMES:
            reason = f" ({call.result})" if call.state == "rejected" and call.result else ""
            lines.append(f"- **{call.shown.title}**: {_OUTCOMES[call.state][is_chinese(request)]}{reason}")
    return "\n".join(lines)


def is_chinese(text: str) -> bool:
    text = re.sub(r"<[^>]*>", "", text)
    # Japanese shares the characters, but has kana among them.
    if re.search(r"[\u3041-\u3096\u30a1-\u30fa]", text):
        return False
    # A Chinese name in an English sentence does not make it Chinese.
    return len(re.findall(r"[\u4e00-\u9fff]", text)) > len(re.findall(r"[A-Za-z]+", text)) + 1
