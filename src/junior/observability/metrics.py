"""Every Prometheus metric. A label's values come from the code or the app, never from a request or a model."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics

_SLOW = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 720)

disable_created_metrics()  # type: ignore[no-untyped-call]

RUNS_ACTIVE = Gauge("junior_runs_active", "Runs in progress in this process.")
RUN_SECONDS = Histogram("junior_run_seconds", "Runs, by how they ended.", ["source", "outcome"], buckets=_SLOW)
MODEL_SECONDS = Histogram(
    "junior_model_request_seconds", "Tries of model requests.", ["model", "outcome"], buckets=_SLOW
)
MODEL_TOKENS = Counter("junior_model_tokens", "Tokens of whole responses.", ["model", "kind"])
TOOL_SECONDS = Histogram("junior_tool_call_seconds", "Tool calls.", ["tool", "outcome"], buckets=_SLOW)
HTTP_SECONDS = Histogram(
    "junior_http_request_seconds", "Requests, until their response began.", ["method", "route", "status"]
)
DATABASE_UP = Gauge("junior_database_up", "Whether the database answered this scrape.")

BACKLOG = CollectorRegistry()
"""Read from the database at each scrape, and left out of one that it did not answer."""
WAITING_INPUTS = Gauge("junior_waiting_inputs", "Inputs in all mailboxes.", registry=BACKLOG)
WAITING_SLACK_EVENTS = Gauge(
    "junior_waiting_slack_events", "Events that are acknowledged, and in no mailbox yet.", registry=BACKLOG
)
LONGEST_WAIT = Gauge(
    "junior_longest_wait_seconds", "How long the longest-waiting Conversation has lacked a worker.", registry=BACKLOG
)
