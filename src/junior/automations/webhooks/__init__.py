"""Turns webhooks into Events. `github` and `sentry` each have an `is_signed` and a `parse_event`."""
