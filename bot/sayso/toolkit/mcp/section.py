"""A server's section of the policy file. This module can be imported without the `mcp` extra."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class McpServer(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    command: Annotated[list[str], Field(min_length=1)] | None = None
    url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    read: list[str] = []
    # Values may say ${NAME}, so that secrets stay in the environment.
    env: dict[str, str] = {}
    headers: dict[str, str] = {}

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either command or url")
        if (self.env and self.url) or (self.headers and self.command):
            raise ValueError("env goes with command, and headers with url")
        return self
