"""Logs, metrics and traces, a module each. None of them holds people's words or a secret."""
