"""What an import has to say about a file, short of the data itself."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from sayso.domain.errors import SetupError


class Unsettled(SetupError):
    """The file can be read in more than one way, and nothing in it says which."""

    def __init__(self, question: str, option: str, answers: Mapping[str, str]) -> None:
        self.question, self.option, self.answers = question, option, answers
        flag = "--" + option.replace("_", "-")
        fixes = " or ".join(f"{flag} {answer} ({meaning})" for answer, meaning in answers.items())
        super().__init__(f"{question} Say which with {fixes}.")


@dataclass
class Findings:
    faults: dict[int, str] = field(default_factory=dict)
    """Why each bad row cannot be imported, by line."""
    notes: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """What was decided on the reader's behalf, and where."""

    def fault(self, line: int, cause: str) -> None:
        self.faults.setdefault(line, cause)

    def note(self, decision: str, where: str) -> None:
        self.notes[decision].append(where)
