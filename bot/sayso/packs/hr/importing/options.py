"""What the operator may say about a file, and the question that is asked when it must be said."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sayso.domain.errors import SetupError


@dataclass(frozen=True)
class Options:
    """Each field is the flag of the same name."""

    map: list[str] = field(default_factory=list)
    sheet: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    prefer_file: bool = False
    skip_bad_rows: bool = False
    as_of: str | None = None
    unattended: bool = False
    """Not a flag: it is a sync. Nobody will see a preview or answer a question."""
    is_seen: bool = False
    """Not a flag: a person sees the preview before anything is written, and so can check a guess."""


class Unsettled(SetupError):
    """The file can be read in more than one way, and nothing in it says which."""

    def __init__(self, question: str, option: str, answers: Mapping[str, str], column: str = "") -> None:
        """`column` is the header that the option "map" is asked for."""
        self.question, self.option, self.answers, self.column = question, option, answers, column
        flag = "--" + option.replace("_", "-")
        values = (f'"{column}={answer}"' if column else answer for answer in answers)
        fixes = (
            f"{flag} {value} ({meaning})" for value, meaning in zip(values, answers.values(), strict=True)
        )
        super().__init__(f"{question} Say which with {' or '.join(fixes)}.")

    def answered(self, options: Options, answer: str) -> Options:
        value: Any = [*options.map, f"{self.column}={answer}"] if self.column else answer
        return replace(options, **{self.option: value})
