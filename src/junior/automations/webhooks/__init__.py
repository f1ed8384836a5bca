"""Turns webhooks into Events. `github` and `sentry` each have a `parse_event`, and `payloads` checks signatures."""
