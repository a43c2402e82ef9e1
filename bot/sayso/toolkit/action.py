"""An action: what an API client asks approval for, and then does itself."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from sayso.domain.errors import ToolError
from sayso.toolkit.base import Arguments, InvalidArguments, Tool
from sayso.toolkit.context import Context

if TYPE_CHECKING:
    from sayso.toolkit.foreign_schema import InputSchema

ACTION = "action:"
"""Before an action's name, so that it can never be taken for a tool's."""


@dataclass(kw_only=True, eq=False)
class Action(Tool):
    _input: "InputSchema | None"

    @classmethod
    def of(cls, name: str, description: str, schema: dict[str, Any] | None) -> Self:
        """Raises `ValueError` with what is wrong with the schema."""
        given = None
        if schema is not None:
            from sayso.toolkit.foreign_schema import InputSchema, Unusable

            try:
                given = InputSchema(schema)
            except Unusable as error:
                raise ValueError(str(error)) from None
        offered = given.offered if given else {"type": "object", "properties": {}}
        return cls(
            name=ACTION + name,
            description=description,
            schema=offered,
            source=f"actions.{name}",
            risk="high",
            _input=given,
        )

    @property
    def title(self) -> str:
        words = self.name.removeprefix(ACTION).replace("_", " ")
        return words[:1].upper() + words[1:]

    @property
    def can_edit(self) -> bool:
        """Without a schema, nothing would say which values the client can take."""
        return self._input is not None

    @cached_property
    def schema_digest(self) -> str:
        return self._input.digest if self._input else ""

    def validate(self, given: dict[str, Any]) -> Arguments:
        if self._input and (faults := self._input.faults(given)):
            raise InvalidArguments(faults)
        if any(not name.strip() for name in given):
            raise InvalidArguments({"": "an argument has no name"})
        kept = copy.deepcopy(given)
        return Arguments(kept, kept)

    async def invoke(self, ctx: Context, arguments: Arguments) -> object:
        raise ToolError("An action is claimed by its client, and is never run here.")
