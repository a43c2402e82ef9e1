"""Finding tools in folders, and keeping them by name."""

import importlib
import itertools
import sys
import traceback
from collections.abc import Iterable
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

from sayso import bundled
from sayso.domain.errors import SetupError
from sayso.toolkit import own_requests, questions
from sayso.toolkit.base import Tool

_package_numbers = itertools.count()
# The first release's tools. A company may have had a tool of any other name before Sayso did.
_ALWAYS_OURS = {
    *("calculate_years_of_service", "cancel_leave", "change_job", "change_salary", "get_leave"),
    *("get_onboard_date", "get_pay", "get_person", "get_project_status", "get_weather"),
    *("list_joiners_and_leavers", "list_people", "multiply", "offboard", "post_announcement"),
    *("request_leave", "update_project", "who_is_out"),
}


class Toolbox:
    """The tools by name: those that were loaded, and those that MCP servers offer just now."""

    def __init__(self, tools: Iterable[Tool] = ()) -> None:
        self._tools: dict[str, Tool] = {}
        self._down: set[str] = set()
        for tool in tools:
            other = self._tools.setdefault(tool.name, tool)
            if other is not tool:
                raise SetupError(
                    f"Two tools are called {tool.name}: {other.source} and {tool.source}. Rename one."
                )

    def get(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def all(self) -> list[Tool]:
        """In order of name, so that the prompt's prefix is the same in every process."""
        return [self._tools[name] for name in sorted(self._tools)]

    def set_server(self, server: str, tools: Iterable[Tool] | None) -> None:
        """Replace the tools of an MCP server. None says that it is down."""
        kept = {name: tool for name, tool in self._tools.items() if not name.startswith(f"{server}__")}
        self._tools = kept | {tool.name: tool for tool in tools or ()}
        self._down = self._down | {server} if tools is None else self._down - {server}

    def is_down(self, name: str) -> bool:
        """Whether this tool's server may yet come back."""
        return any(name.startswith(f"{server}__") for server in self._down)


def load_tools(folders: Iterable[Path] = ()) -> Toolbox:
    """The built-in tools and those of `folders`."""
    own = bundled.folder("tools")
    paths = dict.fromkeys(folder.expanduser().resolve() for folder in folders)
    built_in = [*_load_folder(own), *own_requests.TOOLS, *questions.TOOLS]
    theirs = [tool for path in paths if path != own for tool in _load_folder(path)]
    taken = {tool.name for tool in theirs} - _ALWAYS_OURS
    return Toolbox([*(tool for tool in built_in if tool.name not in taken), *theirs])


def _load_folder(folder: Path) -> list[Tool]:
    if not folder.is_dir():
        raise SetupError(f"SAYSO_TOOLS names {folder}, which is not a folder. Name the folder of your tools.")
    # A private package, so that relative imports work and a file called email.py shadows nothing.
    package = ModuleSpec(f"_sayso_tools_{next(_package_numbers)}", None, is_package=True)
    package.submodule_search_locations = [str(folder)]
    sys.modules[package.name] = module_from_spec(package)
    importlib.invalidate_caches()
    tools: list[Tool] = []
    for file in sorted(folder.glob("[!_.]*.py")):
        if "." in file.stem:
            raise SetupError(f"{file} cannot be imported. Rename it so that it has no dot before .py.")
        try:
            module = importlib.import_module(f"{package.name}.{file.stem}")
        except (Exception, SystemExit) as error:
            raise SetupError(f"Cannot load {_place(error, file)}: {_cause(error)}") from None
        tools += [value for value in vars(module).values() if isinstance(value, Tool)]
    return tools


def _place(error: BaseException, file: Path) -> str:
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno}"
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent == file.parent]
    return f"{own[-1].filename}, line {own[-1].lineno}" if own else str(file)


def _cause(error: BaseException) -> str:
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    if isinstance(error, TypeError) and text.startswith("tool() "):
        text += '. Write @tool(risk="read"), or "low" or "high" for a change'
    return f"{type(error).__name__}: {text}"
