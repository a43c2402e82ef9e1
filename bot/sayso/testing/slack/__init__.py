"""A stand-in for Slack on loopback: the Web API, Socket Mode, signed HTTP, and Slack's limits."""

from sayso.testing.slack.blocks import buttons, shown
from sayso.testing.slack.fake import FakeSlack
from sayso.testing.slack.transports import Reply
from sayso.testing.slack.workspace import Channel, File, Message, User

__all__ = ["Channel", "FakeSlack", "File", "Message", "Reply", "User", "buttons", "shown"]
