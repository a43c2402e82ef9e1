"""How each settled call ended, in words for the model."""

import json

from sayso import wording
from sayso.domain.records import Call

_QUESTION = 300


def for_model(calls: list[Call], request: str) -> dict[str, str]:
    """By call id. The calls are all of one run's, in order."""
    say = wording.for_model()
    results: dict[str, str] = {}
    for call in calls:
        text = say(call.reason) if call.reason else call.result or ""
        if call.repeat:
            earlier = results.get(call.reason.values.get("of", "")) if call.reason else None
            results[call.id] = say("result.repeat", text=earlier or text)
            continue
        if call.state == "done" and call.snapshot.wants_reply:
            # The reply reaches the asker word for word. A model could only garble it.
            text = say("result.replied")
        if call.state == "rejected":
            text = text or say("result.no_reason")
        is_read = call.state == "done" and not call.is_change
        text = text if is_read else say(f"result.{call.state}", text=text).rstrip()
        if call.edited_by:
            final = json.dumps(call.snapshot.arguments, ensure_ascii=False)
            text = say("result.edited", text=text, arguments=final)
        if is_read and call.passages:
            text += "\n\n" + say("handbook.after", question=" ".join(request.split())[:_QUESTION])
        results[call.id] = text
    return results


def quoted_people(call: Call) -> set[str]:
    """Whose words this call's result passes on to the model."""
    rejecter = call.decided_by if call.state == "rejected" and call.reason else None
    return {person for person in (rejecter, call.edited_by) if person and person != call.requester}
