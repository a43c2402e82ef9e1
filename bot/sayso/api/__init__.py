"""The HTTP API through which other programs ask for approval."""
