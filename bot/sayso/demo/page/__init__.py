"""The demo's web page: a small Slack client for the stand-in."""
