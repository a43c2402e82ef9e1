"""A stand-in for Slack on loopback: the Web API, Socket Mode, signed HTTP, and Slack's limits."""

from sayso.demo.slack.blocks import buttons, shown
from sayso.demo.slack.fake import FakeSlack
from sayso.demo.slack.transports import Reply
from sayso.demo.slack.workspace import Channel, Message, User

__all__ = ["Channel", "FakeSlack", "Message", "Reply", "User", "buttons", "shown"]
