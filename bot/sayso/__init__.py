"""Sayso's public API: all that a tool's author needs."""

from sayso.domain.errors import ToolError
from sayso.domain.people import User
from sayso.toolkit.context import Change, Context
from sayso.toolkit.tool import tool

__all__ = ["Change", "Context", "ToolError", "User", "tool"]
