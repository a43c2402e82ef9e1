"""The errors whose text is meant to be read."""


class ToolError(Exception):
    """Raised by a tool or its preview: nothing changed, and the message says why.

    The model reads the message, and a card may show it. No other exception's text gets that far.
    """


class SetupError(Exception):
    """Something that the operator must mend. Commands print it without a traceback."""
