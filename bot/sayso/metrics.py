"""What this process has done, for Prometheus. Figures that live in rows are read when scraped."""

from prometheus_client import CollectorRegistry, Counter, Histogram

_BUCKETS = (0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120)

registry = CollectorRegistry()
runs = Counter("sayso_runs", "Runs that ended.", ["state"], registry=registry)
model_failures = Counter(
    "sayso_model_failures", "Steps that the model did not answer.", ["cause"], registry=registry
)
tokens = Counter("sayso_tokens", "Model tokens used.", ["direction"], registry=registry)
model_seconds = Histogram("sayso_model_seconds", "Time per model step.", buckets=_BUCKETS, registry=registry)
tool_seconds = Histogram(
    "sayso_tool_seconds", "Time per tool call.", ["tool"], buckets=_BUCKETS, registry=registry
)
undelivered = Counter("sayso_undelivered_messages", "Messages that Slack would not take.", registry=registry)
