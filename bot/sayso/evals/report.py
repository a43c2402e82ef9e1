"""What `sayso eval` prints."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from statistics import mean

from sayso.evals.scoring import Result

_ANSWER_SHOWN = 300


def verdict(result: Result) -> Iterator[str]:
    outcome = result.outcome
    cost = f"{outcome.model_calls} model call{'s' * (outcome.model_calls != 1)}, {outcome.seconds:.1f} s"
    yield f"{'FAIL' if result.faults else 'pass'} ({cost})"
    yield from (f"    {fault}" for fault in result.faults)
    if outcome.doubts:
        yield f"    doubted: {', '.join(outcome.doubts)}"
    if result.faults and outcome.answer:
        answer = " ".join(outcome.answer.split())
        yield f"    answer: {answer[:_ANSWER_SHOWN]}{'…' * (len(answer) > _ANSWER_SHOWN)}"


def record(result: Result) -> str:
    """One line of JSON."""
    head = {"id": result.case.id, "kind": result.case.kind, "split": result.case.split}
    return json.dumps(
        {**head, "passed": not result.faults, "faults": result.faults, **asdict(result.outcome)}
    )


def accuracy(results: list[Result]) -> float:
    return sum(not result.faults for result in results) / len(results)


def summary(results: list[Result]) -> Iterator[str]:
    outcomes = [result.outcome for result in results]
    yield f"Accuracy: {_share(results)} ({accuracy(results):.0%})"
    yield f"Right calls: {sum(not result.call_faults for result in results)}/{len(results)}"
    yield from _by("kind", results, lambda result: result.case.kind)
    yield from _by("split", results, lambda result: result.case.split)
    yield f"Answers that the check doubted: {sum(bool(outcome.doubts) for outcome in outcomes)}"
    confused = Counter(pair for result in results for pair in result.confused)
    yield "Confused tools (expected → called):" if confused else "Confused tools: none"
    yield from (f"  {count} × {wanted} → {called}" for (wanted, called), count in confused.most_common())
    yield (
        f"Per request: {mean(o.model_calls for o in outcomes):.1f} model calls, "
        f"{mean(o.input_tokens for o in outcomes):,.0f} tokens in, "
        f"{mean(o.output_tokens for o in outcomes):,.0f} out, {mean(o.seconds for o in outcomes):.1f} s"
    )


def _by(what: str, results: list[Result], label: Callable[[Result], str | None]) -> Iterator[str]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(label(result) or "other", []).append(result)
    if len(groups) > 1:
        yield f"By {what}: " + ", ".join(f"{name} {_share(group)}" for name, group in sorted(groups.items()))


def _share(results: list[Result]) -> str:
    return f"{sum(not result.faults for result in results)}/{len(results)}"
