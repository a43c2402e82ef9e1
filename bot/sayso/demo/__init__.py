"""The demo: a Slack stand-in, a page to use it from, a sample company and a stand-in for the model."""
