"""`sayso eval`."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, TextIO

import typer

from sayso import logs
from sayso.cli.output import show, visible
from sayso.config import Settings, load_settings
from sayso.domain.errors import SetupError
from sayso.evals import cases, scoring
from sayso.evals.cases import Case, CaseFile
from sayso.evals.runner import open_runner
from sayso.evals.scoring import Result

app = typer.Typer()

_UNREACHABLE = ("down", "quota", "access", "bad_request")


@app.command("eval")
def evaluate(
    file: Annotated[Path, typer.Argument(help="The cases, in TOML.")],
    sample: Annotated[bool, typer.Option("--sample", help="Use the sample company, not your data.")] = False,
    split: Annotated[str | None, typer.Option(help="Only the cases of this split, such as held-out.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Only this id; * is a wildcard. Repeatable.")] = None,
    threshold: Annotated[float, typer.Option(min=0, max=1, help="Fail under this accuracy.")] = 0.8,
    save: Annotated[
        Path | None, typer.Option(help="Write each case's calls and answer as JSON Lines.")
    ] = None,
) -> None:
    """Score the planner on a file of cases, against a scratch copy of the data. No change ever runs."""
    settings = load_settings()
    logs.configure("error")
    loaded = cases.load(file)
    chosen = _choose(loaded, split, only)
    results: list[Result] = []
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        saved = stack.enter_context(_create(save, file)) if save else None

        def keep(result: Result) -> None:
            results.append(result)
            if saved:
                print(scoring.record(result), file=saved, flush=True)

        asyncio.run(_run(settings, file, loaded, sample or loaded.sample, chosen, keep))
    if results:
        show("\n".join(["", *scoring.summary(results)]))
    if len(results) < len(chosen):
        show(f"Stopped after {len(results)} of {len(chosen)} cases.")
        raise typer.Exit(130)
    if scoring.accuracy(results) < threshold:
        show(f"Under the threshold of {threshold:.0%}.")
        raise typer.Exit(1)


def _choose(file: CaseFile, split: str | None, only: list[str] | None) -> list[Case]:
    chosen = [case for case in file.case if split in (None, case.split)]
    if not chosen:
        splits = ", ".join(sorted({case.split for case in file.case if case.split})) or "none"
        raise SetupError(f"No case is in the split {split}. The file's splits: {splits}.")
    for wanted in only or ():
        if not any(fnmatchcase(case.id, wanted) for case in chosen):
            raise SetupError(f"No case{f' of the split {split}' if split else ''} has the id {wanted}.")
    chosen = [case for case in chosen if any(fnmatchcase(case.id, wanted) for wanted in only or ["*"])]
    # One asker's cases share a prompt, which the model's server can then keep in its cache.
    askers = [case.asker for case in chosen]
    return sorted(chosen, key=lambda case: askers.index(case.asker))


def _create(path: Path, file: Path) -> TextIO:
    try:
        if path.exists() and path.samefile(file):
            raise SetupError("--save names the case file itself. Choose another name.")
        # It may come to hold private answers.
        path.touch(mode=0o600)
        return path.open("w", encoding="utf-8")
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from None


async def _run(
    settings: Settings,
    path: Path,
    file: CaseFile,
    sample: bool,
    chosen: list[Case],
    keep: Callable[[Result], None],
) -> None:
    async with open_runner(settings, file, sample) as runner:
        if faults := [fault for case in chosen for fault in runner.faults(case)]:
            raise cases.mend(path, faults)
        for case in list(chosen):
            if off := [call.tool[0] for call in case.calls if all(map(runner.is_off, call.tool))]:
                show(f"{case.id} is left out, since {off[0]} is not set up.")
                chosen.remove(case)
        if not chosen:
            raise SetupError("No case is left. Set their tools up, or enable them in the policy file.")
        data = "the sample company" if sample else "a scratch copy of the data"
        model = (
            f"{settings.openai_model} ({settings.model_api} API)"
            if settings.planner != "none"
            else "No model"
        )
        show(f"{model}, with the planner {settings.planner}, on {data}. No change will run.")
        for number, case in enumerate(chosen, 1):
            show(f"[{number}/{len(chosen)}] {case.id} ", end="")
            outcome = await runner.run(case)
            failure = outcome.failure
            if number == 1 and not outcome.model_calls and failure and failure["cause"] in _UNREACHABLE:
                show()
                raise SetupError(
                    f"The model did not answer ({visible(failure['detail'])}), so nothing was scored. "
                    "Run `sayso doctor`; a slow model may need a longer SAYSO_MODEL_TIMEOUT."
                )
            result = scoring.score(case, outcome)
            keep(result)
            show("\n".join(scoring.verdict(result)))
